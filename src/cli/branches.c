/* Looks in the repository's other branches for versions of a workspace file, so that their approvals are
 * kept. */
#include "cli/branches.h"

#include <string.h>

#include "base/path.h"
#include "cli/diff.h"

/* Elsewhere git would only complain. */
static bool is_in_repository(const char *directory, struct arena *arena)
{
    for (; directory && strcmp(directory, "/") != 0; directory = path_parent(arena, directory)) {
        const char *marker = path_join(arena, directory, ".git");
        if (marker && access(marker, F_OK) == 0)
            return true;
    }
    return false;
}

/* A failure of git's is no error: it only means that fewer approvals are kept. */
enum status branches_find(const char *root, const struct versions *versions, struct arena *arena,
                          struct versions *found, struct strings *names, struct error *error)
{
    static const char other[] = " refs/heads/"; /* git marks the current branch with a star instead */
    const char *const arguments[] = {"git",        "-C", root, "for-each-ref", "--format=%(HEAD)%(refname)",
                                     "refs/heads", NULL};
    AUTO_TEXT struct text listing = {0};
    if (versions->count == 0 || !is_in_repository(root, arena) ||
        read_from_git(arguments, &listing, error) != STATUS_OK)
        return STATUS_OK;
    char *rest = listing.data;
    for (const char *line; found->count < versions->count && (line = strsep(&rest, "\n"));) {
        AUTO_TEXT struct text content = {0};
        if (!string_starts_with(line, other) ||
            diff_read_revision(root, line + 1, &content, error) != STATUS_OK)
            continue;
        struct source there = {versions->items->name, text_string(&content), content.length};
        FOR_EACH(version, versions) {
            if (content.length == 0 || !approval_covers(version, &there) || versions_contain(found, version))
                continue;
            const char *name = arena_copy(arena, line + strlen(other));
            if (!name || !LIST_APPEND(arena, names, name) || !LIST_APPEND(arena, found, *version))
                return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

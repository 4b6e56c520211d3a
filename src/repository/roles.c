/* The table of names in a git directory, after gitrepository-layout(5). */
#include "repository/roles.h"

#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"

#define LOCK_SUFFIX ".lock"

// clang-format off
static const struct {
    const char *name;
    const char *below; /* a pattern for the rest of the path; NULL if `name` is a file */
    enum git_role role;
} rows[] = {
    {"config", NULL, GIT_CONFIG},
    {"config.worktree", NULL, GIT_CONFIG},
    {"commondir", NULL, GIT_COMMON_PATH},
    {"gitdir", NULL, GIT_WORKTREE_PATH},
    {"index", NULL, GIT_INDEX},
    {"MERGE_RR", NULL, GIT_CONFLICT_PATHS},

    {"hooks", "*.sample", GIT_DATA},
    {"hooks", "*", GIT_HOOK},
    {"hooks", "", GIT_HOOK},
    {"info", "attributes", GIT_ATTRIBUTES},
    {"objects", "info/alternates", GIT_ALTERNATES},
    {"objects", "info/http-alternates", GIT_ALTERNATES},
    {"remotes", "*", GIT_REMOTE_FILE},
    {"branches", "*", GIT_REMOTE_FILE},
    {"rebase-merge", "git-rebase-todo", GIT_TODO},
    {"rebase-merge", "strategy", GIT_STRATEGY},
    {"rebase-apply", "apply-opt", GIT_APPLY_OPTIONS},
    {"sequencer", "todo", GIT_TODO},
    {"sequencer", "opts", GIT_SEQUENCER_OPTIONS},

    /* Folders that git writes in. Any other may be a work tree, as people keep in a bare repository. */
    {"refs", "", GIT_DATA}, {"logs", "", GIT_DATA}, {"reftable", "", GIT_DATA}, {"worktrees", "", GIT_DATA},
    {"modules", "", GIT_DATA}, {"common", "", GIT_DATA}, {"rr-cache", "", GIT_DATA}, {"lfs", "", GIT_DATA},
    {"lost-found", "", GIT_DATA}, {"svn", "", GIT_DATA}, {"NOTES_MERGE_WORKTREE", "", GIT_DATA},
    {"fsmonitor--daemon", "", GIT_DATA}, {"subtree-cache", "", GIT_DATA},
};
// clang-format on

static bool is_named(const char *text, size_t length, const char *name)
{
    return (text[0] | ' ') == (name[0] | ' ') && strncasecmp(text, name, length) == 0 && !name[length];
}

static bool matches(const char *pattern, const char *rest, size_t length)
{
    return strchr(pattern, '*') ? length > 0 && fnmatch(pattern, rest, FNM_CASEFOLD) == 0
                                : length == strlen(pattern) && strncasecmp(rest, pattern, length) == 0;
}

/* Looks at the first `length` bytes, though a pattern with a star sees them all. */
static enum git_role look_up(const char *relative, size_t length)
{
    size_t first = strcspn(relative, "/");
    first = first < length ? first : length;
    size_t rest = first < length ? first + 1 : length;
    enum git_role found = GIT_UNRELATED;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!is_named(relative, first, rows[i].name))
            continue;
        if (rows[i].below ? matches(rows[i].below, relative + rest, length - rest) : first == length)
            return rows[i].role;
        found = rows[i].below ? GIT_DATA : found;
    }
    static const char migration[] = "ref_migration.";
    if (first == length && strncmp(relative, migration, strlen(migration)) == 0)
        return GIT_MIGRATION;
    static const char shared_index[] = "sharedindex.";
    return first == length && strncasecmp(relative, shared_index, strlen(shared_index)) == 0 ? GIT_INDEX
                                                                                             : found;
}

enum git_role git_role_inside(const char *relative)
{
    size_t length = strlen(relative);
    size_t stem = length - strlen(LOCK_SUFFIX);
    if (length > strlen(LOCK_SUFFIX) && strcasecmp(relative + stem, LOCK_SUFFIX) == 0 &&
        git_role_is_reviewed(look_up(relative, stem)))
        return GIT_LOCK;
    return look_up(relative, length);
}

bool git_is_dot_git(const char *path, size_t length)
{
    static const char name[] = "/.git";
    return length >= strlen(name) && strncasecmp(path + length - strlen(name), name, strlen(name)) == 0;
}

enum git_role git_role_by_name(const char *path)
{
    enum git_role role = GIT_UNRELATED;
    for (const char *slash = path; role <= GIT_DATA && *slash && (slash = strchr(slash + 1, '/'));)
        if (git_is_dot_git(path, (size_t)(slash - path)))
            role = git_role_inside(slash + 1);
    return role;
}

const char *const git_marker_names[] = {"HEAD", "commondir", "objects", "refs", "worktrees", NULL};

unsigned git_marker_named(const char *name)
{
    for (unsigned i = 0; git_marker_names[i]; i++)
        if (strcasecmp(name, git_marker_names[i]) == 0)
            return 1U << i;
    return 0;
}

/* Git wants HEAD in the directory, and `objects` and `refs` either there or where `commondir` leads. That
 * common directory needs no HEAD, and git still takes hooks and settings from it. */
bool git_markers_suffice(unsigned markers)
{
    bool has_store = (markers & MARKER_OBJECTS) && (markers & MARKER_REFS);
    return markers & MARKER_HEAD ? has_store || (markers & MARKER_COMMON)
                                 : has_store && (markers & MARKER_WORKTREES);
}

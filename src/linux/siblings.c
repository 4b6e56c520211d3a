#include "linux/siblings.h"

#include <dirent.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "policy/trie.h"

enum {
    SHORTEST_ROW = 10,
    ENTRIES_FOR_EACH_PATH = 4, /* what lies further on in a large directory is asked for by name */
};

DEFINE_CLEANUP(DIR *, closedir)

static const char *name_of(const struct bound_path *path)
{
    return strrchr(path->anchor, '/') + 1;
}

static bool are_siblings(const struct bound_path *first, const struct bound_path *other)
{
    size_t length = (size_t)(name_of(first) - first->anchor);
    return strncmp(first->anchor, other->anchor, length) == 0 && !strchr(other->anchor + length, '/');
}

/* Sets `plain` for each of `count` paths from `first` on. One that is missed for any reason is only slower.
 */
static enum status find_files(struct walker *walker, const struct bound_path *first, size_t count,
                              bool *plain, struct error *error)
{
    const char *directory = path_parent(walker->arena, first->anchor);
    if (!directory)
        return error_no_memory(error);
    struct walk_result walked;
    TRY(walk(walker, directory, &walked, error));
    CLEANUP(closedir_pointer) DIR *stream = walked.links.count == 0 ? opendir(directory) : NULL;
    if (!stream)
        return STATUS_OK;

    AUTO_ARENA struct arena arena = {0};
    struct trie_node *files = trie_new_root(&arena);
    if (!files)
        return error_no_memory(error);
    size_t most = count * ENTRIES_FOR_EACH_PATH;
    for (const struct dirent *entry; most-- > 0 && (entry = readdir(stream));)
        if (entry->d_type == DT_REG &&
            !trie_add(&arena, files, TAG_LITERAL, entry->d_name, strlen(entry->d_name)))
            return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(&first[i]);
        plain[i] = trie_find(files, TAG_LITERAL, name, strlen(name)) != NULL;
    }
    return STATUS_OK;
}

enum status siblings_find(struct siblings *siblings, struct walker *walker, const struct bound_paths *paths,
                          const struct bound_path *path, bool *is_plain, struct error *error)
{
    size_t at = (size_t)(path - paths->items);
    if (at >= siblings->end) {
        size_t count = 1;
        while (at + count < paths->count && are_siblings(path, &path[count]))
            count++;
        *siblings = (struct siblings){.first = at, .end = at + count};
        if (count >= SHORTEST_ROW) {
            if (!(siblings->plain = arena_allocate(walker->arena, count, sizeof *siblings->plain)))
                return error_no_memory(error);
            TRY(find_files(walker, path, count, siblings->plain, error));
        }
    }
    *is_plain = siblings->plain && siblings->plain[at - siblings->first];
    return STATUS_OK;
}

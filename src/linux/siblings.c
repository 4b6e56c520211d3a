#include "linux/siblings.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"

enum {
    SHORTEST_ROW = 32,
    ENTRIES_FOR_EACH_PATH = 4, /* what lies further on in a large directory is asked for by name */
};

DEFINE_CLEANUP(DIR *, closedir)

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char *name_of(const struct bound_path *path)
{
    return strrchr(path->anchor, '/') + 1;
}

static bool are_siblings(const struct bound_path *first, const struct bound_path *other)
{
    size_t length = (size_t)(name_of(first) - first->anchor);
    return strncmp(first->anchor, other->anchor, length) == 0 && !strchr(other->anchor + length, '/');
}

/* A name that is left out for any reason is only slower. */
static enum status list_files(struct walker *walker, const char *directory, size_t most,
                              struct strings *files, struct error *error)
{
    struct walk_result walked;
    TRY(walk(walker, directory, &walked, error));
    CLEANUP(closedir_pointer) DIR *stream = walked.links.count == 0 ? opendir(directory) : NULL;
    for (const struct dirent *entry; stream && most-- > 0 && (entry = readdir(stream));) {
        if (entry->d_type != DT_REG)
            continue;
        const char *name = arena_copy(walker->arena, entry->d_name);
        if (!name || !LIST_APPEND(walker->arena, files, name))
            return error_no_memory(error);
    }
    if (files->count > 0)
        qsort(files->items, files->count, sizeof *files->items, compare_names);
    return STATUS_OK;
}

enum status siblings_find(struct siblings *siblings, struct walker *walker, const struct bound_paths *paths,
                          const struct bound_path *path, bool *is_plain, struct error *error)
{
    struct strings *files = &siblings->files;
    if (!siblings->end || path >= siblings->end) {
        files->count = 0;
        siblings->end = path + 1;
        while (siblings->end < paths->items + paths->count && are_siblings(path, siblings->end))
            siblings->end++;
        size_t count = (size_t)(siblings->end - path);
        const char *directory = count < SHORTEST_ROW ? "" : path_parent(walker->arena, path->anchor);
        if (!directory)
            return error_no_memory(error);
        if (directory[0])
            TRY(list_files(walker, directory, count * ENTRIES_FOR_EACH_PATH, files, error));
    }
    const char *name = name_of(path);
    *is_plain = files->count > 0 && bsearch(&name, files->items, files->count, sizeof name, compare_names);
    return STATUS_OK;
}

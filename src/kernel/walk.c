/* Resolves paths as the kernel would, with lstat and readlink. It holds no descriptors, so an answer can be
 * outdated: whoever acts on it must open the result without following links. It runs in the launcher, on
 * trees that a sandbox may have written. */
#include "kernel/walk.h"

#include <dirent.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"

enum {
    MAX_LINKS = 40
};

/* Moves `*place` from a directory to its entry at `path`. */
static enum status find_type(struct walker *walker, const char *path, struct known_path **place, mode_t *type,
                             struct error *error)
{
    if (!(*place = known_path_find(&walker->known, walker->arena, *place, path)))
        return errno == ENOMEM ? error_no_memory(error) : error_system(error, "cannot examine %s", path);
    *type = (*place)->type;
    if (*type && walker->sees && !walker->sees(walker->state, path, *type))
        *type = 0;
    return STATUS_OK;
}

/* Notes the link at `path`, and puts its text before what is `pending`. */
static enum status follow(struct walker *walker, const char *path, const char **pending,
                          struct walk_result *result, struct error *error)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    if (length < 0)
        return error_system(error, "cannot read the link %s", path);
    struct walk_link link = {
        .path = arena_copy(walker->arena, path),
        .text = arena_copy_bytes(walker->arena, text, (size_t)length),
        .rest = *pending,
    };
    if (!link.path || !link.text || !LIST_APPEND(walker->arena, &result->links, link))
        return error_no_memory(error);
    *pending = arena_format(walker->arena, "%s%s", link.text, link.rest);
    return *pending ? STATUS_OK : error_no_memory(error);
}

static size_t drop_component(char *path, size_t length)
{
    while (length > 0 && path[--length] != '/')
        continue;
    return length;
}

enum status walk(struct walker *walker, const char *path, struct walk_result *result, struct error *error)
{
    char real[PATH_MAX];
    size_t length = 0;
    struct known_path *place = NULL; /* the last component of `real` that was examined */
    /* Nothing is examined below an absent name or a link that is not followed: lstat would follow it. */
    size_t dead_end = SIZE_MAX;
    *result = (struct walk_result){.type = S_IFDIR};
    for (const char *pending = path; *pending;) {
        const char *name = pending + (*pending == '/');
        pending = strchrnul(name, '/');
        size_t size = (size_t)(pending - name);
        if (size == 0 || (size <= 2 && name[0] == '.' && name[size - 1] == '.')) {
            if (size == 2 && place && length <= dead_end)
                place = place->parent;
            length = size == 2 ? drop_component(real, length) : length;
            dead_end = length < dead_end ? SIZE_MAX : dead_end;
            continue;
        }
        if (length + size + 2 > sizeof real)
            return error_set(error, STATUS_LIMIT, "a path is longer than %d bytes: %.200s...", PATH_MAX - 1,
                             path);
        real[length++] = '/';
        memcpy(real + length, name, size);
        real[length += size] = '\0';

        if (length > dead_end)
            continue;
        TRY(find_type(walker, real, &place, &result->type, error));
        /* The kernel gives up after as many, so the path leads nowhere for the command either. */
        if (result->type == S_IFLNK && result->links.count == MAX_LINKS)
            result->type = 0;
        if (result->type == 0)
            dead_end = length;
        if (result->type != S_IFLNK)
            continue;
        TRY(follow(walker, real, &pending, result, error));
        place = pending[0] == '/' ? NULL : place->parent;
        length = pending[0] == '/' ? 0 : drop_component(real, length);
        result->type = S_IFDIR;
    }
    result->real = length > 0 ? arena_copy_bytes(walker->arena, real, length) : "/";
    return result->real ? STATUS_OK : error_no_memory(error);
}

enum status walk_entries(const char *directory, struct arena *arena, struct strings *paths,
                         struct error *error)
{
    CLEANUP(closedir_pointer) DIR *stream = opendir(directory);
    if (!stream)
        return path_is_out_of_reach() ? STATUS_OK : error_system(error, "cannot list %s", directory);
    for (const struct dirent *entry; errno = 0, entry = readdir(stream);) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *path = path_join(arena, directory, entry->d_name);
        if (!path || !LIST_APPEND(arena, paths, path))
            return error_no_memory(error);
    }
    return errno ? error_system(error, "cannot list %s", directory) : STATUS_OK;
}

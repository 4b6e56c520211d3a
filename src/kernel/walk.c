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

/* Whether errno is an answer about the path, rather than a failure to find out. */
static bool is_out_of_reach(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ENAMETOOLONG || errno == ELOOP;
}

static bool is_known_directory(const struct walker *walker, const char *path)
{
    size_t length = strlen(path);
    for (size_t i = 0; i < WALKER_MEMORY && i < walker->directory_count; i++) {
        const char *known = walker->directories[i];
        if (strncmp(known, path, length) == 0 && (known[length] == '\0' || known[length] == '/'))
            return true;
    }
    return false;
}

/* Copies the latest known directory to `real` if `path` starts with it, and returns the length copied. */
static size_t resume(const struct walker *walker, const char *path, char *real)
{
    if (walker->directory_count == 0)
        return 0;
    const char *latest = walker->directories[(walker->directory_count - 1) % WALKER_MEMORY];
    return path_covers(latest, path) ? (size_t)(stpcpy(real, latest) - real) : 0;
}

static enum status remember(struct walker *walker, const char *path, mode_t type, struct error *error)
{
    const char **slot = &walker->missing;
    if (type == S_IFDIR) {
        /* A directory takes the place of its own ancestor, which it still stands for. */
        size_t last = (walker->directory_count - 1) % WALKER_MEMORY;
        bool deeper = walker->directory_count > 0 && path_covers(walker->directories[last], path);
        slot = &walker->directories[deeper ? last : walker->directory_count++ % WALKER_MEMORY];
    }
    const char *copy = arena_copy(walker->arena, path);
    if (!copy)
        return error_no_memory(error);
    *slot = copy;
    return STATUS_OK;
}

static enum status find_type(struct walker *walker, const char *path, mode_t *type, struct error *error)
{
    *type = is_known_directory(walker, path) ? S_IFDIR : 0;
    if (*type || (walker->missing && path_covers(walker->missing, path)))
        return STATUS_OK;
    struct stat info;
    if (lstat(path, &info) < 0)
        return is_out_of_reach() ? remember(walker, path, 0, error)
                                 : error_system(error, "cannot examine %s", path);
    if (!walker->sees || walker->sees(walker->state, path, info.st_mode & S_IFMT))
        *type = info.st_mode & S_IFMT;
    return *type == S_IFDIR ? remember(walker, path, S_IFDIR, error) : STATUS_OK;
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
    size_t length = resume(walker, path, real);
    /* Nothing is examined below an absent name or a link that is not followed: lstat would follow it. */
    size_t dead_end = SIZE_MAX;
    *result = (struct walk_result){.type = S_IFDIR};
    for (const char *pending = path + length; *(pending += strspn(pending, "/"));) {
        const char *name = pending;
        size_t size = strcspn(name, "/");
        pending += size;
        if (size <= 2 && strspn(name, ".") == size) {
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
        TRY(find_type(walker, real, &result->type, error));
        /* The kernel gives up after as many, so the path leads nowhere for the command either. */
        if (result->type == S_IFLNK && result->links.count == MAX_LINKS)
            result->type = 0;
        if (result->type == 0)
            dead_end = length;
        if (result->type != S_IFLNK)
            continue;
        TRY(follow(walker, real, &pending, result, error));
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
        return is_out_of_reach() ? STATUS_OK : error_system(error, "cannot list %s", directory);
    for (const struct dirent *entry; errno = 0, entry = readdir(stream);) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *path = path_join(arena, directory, entry->d_name);
        if (!path || !LIST_APPEND(arena, paths, path))
            return error_no_memory(error);
    }
    return errno ? error_system(error, "cannot list %s", directory) : STATUS_OK;
}

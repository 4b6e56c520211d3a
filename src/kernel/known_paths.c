/* Finds and remembers the types of paths. Runs in the launcher, on trees that a sandbox may have written.
 *
 * A policy names hundreds of files in the same few directories, and most do not exist. So a directory is
 * listed once the questions about it have cost as much as a listing does. Only two things are taken from the
 * listing: that a name is absent, and that it is a directory. A mount can change any other type. */
#include "kernel/known_paths.h"

#include <dirent.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"

enum {
    FIRST_CAPACITY = 16,
    LEAST_QUESTIONS = 16,
    BYTES_PER_QUESTION = 256, /* so much of a directory is listed in the time of one lstat */
};

static struct known_path **place_of(const struct known_paths *known, const struct known_path *parent,
                                    const char *name)
{
    uint64_t hash = (uintptr_t)parent;
    while (*name)
        hash = (hash ^ (unsigned char)*name++) * 0x9e3779b97f4a7c15U;
    return &known->table[(hash >> 32) & (known->capacity - 1)];
}

static void insert(struct known_paths *known, struct known_path *path)
{
    struct known_path **place = place_of(known, path->parent, path->name);
    path->next = *place;
    *place = path;
    known->count++;
}

static bool make_room(struct known_paths *known, struct arena *arena)
{
    if (known->count < known->capacity)
        return true;
    struct known_paths larger = {.capacity = known->capacity ? 4 * known->capacity : FIRST_CAPACITY};
    if (!(larger.table = arena_allocate(arena, larger.capacity, sizeof(struct known_path *))))
        return false;
    for (size_t i = 0; i < known->capacity; i++) {
        for (struct known_path *path = known->table[i], *next; path; path = next) {
            next = path->next;
            insert(&larger, path);
        }
    }
    *known = larger;
    return true;
}

static struct known_path *find_or_add(struct known_paths *known, struct arena *arena,
                                      struct known_path *parent, const char *name)
{
    for (struct known_path *path = known->table ? *place_of(known, parent, name) : NULL; path;
         path = path->next)
        if (path->parent == parent && strcmp(path->name, name) == 0)
            return path;
    size_t size = strlen(name) + 1;
    struct known_path *added = arena_allocate(arena, 1, offsetof(struct known_path, name) + size);
    if (!added || !make_room(known, arena)) {
        errno = ENOMEM;
        return NULL;
    }
    added->parent = parent;
    added->is_examined = parent && parent->is_listed;
    memcpy(added->name, name, size);
    insert(known, added);
    return added;
}

/* Elsewhere a name may exist that no listing shows: in another case, or as an automount. */
static bool lists_every_name(int directory)
{
    struct statfs system;
    int flags = 0;
    return fstatfs(directory, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC ||
            system.f_type == TMPFS_MAGIC) &&
           ioctl(directory, FS_IOC_GETFLAGS, &flags) == 0 && !(flags & FS_CASEFOLD_FL);
}

/* If it cannot be listed, each name is still asked for. Returns false only when memory has run out. */
static bool list_if_cheaper(struct known_paths *known, struct arena *arena, struct known_path *directory,
                            const char *path)
{
    CLEANUP(closedir_pointer) DIR *stream = opendir(path);
    struct stat info;
    if (!stream || fstat(dirfd(stream), &info) < 0 ||
        info.st_size / BYTES_PER_QUESTION > directory->spare_questions || !lists_every_name(dirfd(stream)))
        return true;
    for (const struct dirent *found; errno = 0, found = readdir(stream);) {
        struct known_path *entry = find_or_add(known, arena, directory, found->d_name);
        if (!entry)
            return false;
        if (!entry->is_examined && found->d_type == DT_DIR) {
            entry->type = S_IFDIR;
            entry->is_examined = true;
        }
    }
    directory->is_listed = errno == 0;
    return true;
}

static bool is_power_of_two(uint32_t number)
{
    return (number & (number - 1)) == 0;
}

struct known_path *known_path_find(struct known_paths *known, struct arena *arena, struct known_path *parent,
                                   const char *path)
{
    const char *slash = strrchr(path, '/');
    struct known_path *found = find_or_add(known, arena, parent, slash + 1);
    if (!found || found->is_examined)
        return found;
    struct stat info;
    bool exists = lstat(path, &info) == 0;
    if (!exists && !path_is_out_of_reach())
        return NULL;
    found->type = exists ? info.st_mode & S_IFMT : 0;
    found->is_examined = true;

    /* A directory that may not be searched gives neither answer, and so is never listed. */
    bool was_spare = exists ? found->type == S_IFDIR : errno == ENOENT;
    if (was_spare && parent && ++parent->spare_questions >= LEAST_QUESTIONS &&
        is_power_of_two(parent->spare_questions) && !parent->is_listed) {
        char directory[PATH_MAX];
        *(char *)mempcpy(directory, path, (size_t)(slash - path)) = '\0';
        if (!list_if_cheaper(known, arena, parent, directory))
            return NULL;
    }
    return found;
}

bool path_is_out_of_reach(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ENAMETOOLONG || errno == ELOOP;
}

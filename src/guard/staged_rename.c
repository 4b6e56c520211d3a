/* Renames directories in a staged run. Runs in the guard. An overlay in a user namespace answers EXDEV for a
 * directory that the real workspace has, so the guard moves it entry by entry. Each entry goes straight from
 * its old name to its new one, which have the same denies, and no link is followed. A move that fails is
 * moved back. */
#include "guard/staged_rename.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>

#include "guard/touches.h"
#include "kernel/entries.h"
#include "repository/classify.h"

enum {
    MAX_DEPTH = 128
};

struct mover {
    const struct guard *guard;
    char path[PATH_MAX]; /* of the entry that is being moved, under its first name */
    bool going_back;
};

static int set_mode(const struct mover *mover, int directory, mode_t mode)
{
    return (int)outcome_of(
        fchmodat(mover->guard->own_descriptors, DESCRIPTOR_NAME(directory), mode & ALLPERMS, 0));
}

static int move_directory(struct mover *mover, int from, const char *old_name, int to, const char *new_name,
                          unsigned depth);

static int move_entry(struct mover *mover, int from, int to, const char *name, unsigned depth)
{
    size_t length = strlen(mover->path);
    if (length + 1 + strlen(name) >= sizeof mover->path)
        return -ENAMETOOLONG;
    stpcpy(stpcpy(mover->path + length, "/"), name);
    if (!mover->going_back)
        note_touch(mover->guard, mover->path);
    int failure = (int)outcome_of(renameat2(from, name, to, name, RENAME_NOREPLACE));
    /* A directory that is not writable cannot get another parent. */
    if (failure == -EXDEV || failure == -EACCES || (failure == -EEXIST && mover->going_back))
        failure = move_directory(mover, from, name, to, name, depth + 1);
    mover->path[length] = '\0';
    return failure;
}

static int move_entries(struct mover *mover, int from, int to, unsigned depth)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};
    AUTO_TEXT struct text attributes = {0};
    AUTO_CLOSE int source = open_directly(from, ".", O_RDONLY | O_DIRECTORY);
    AUTO_CLOSE int target = open_directly(to, ".", O_RDONLY | O_DIRECTORY);
    if (source < 0 || target < 0)
        return source < 0 ? source : target;
    if (!entries_list(source, &arena, &names) || !attributes_read(source, &attributes) ||
        !attributes_write(target, &attributes))
        return -errno;
    close_descriptor(&source);
    close_descriptor(&target);
    int failure = 0;
    FOR_EACH(name, &names)
        if (!failure)
            failure = move_entry(mover, from, to, *name, depth);
    return failure;
}

static int move_directory(struct mover *mover, int from, const char *old_name, int to, const char *new_name,
                          unsigned depth)
{
    struct stat status;
    AUTO_CLOSE int source = depth > MAX_DEPTH ? -EXDEV : open_directly(from, old_name, O_PATH | O_DIRECTORY);
    if (source < 0)
        return source == -ENOTDIR || source == -ELOOP ? -EXDEV : source;
    if (fstat(source, &status) < 0 || (mkdirat(to, new_name, S_IRWXU) < 0 && errno != EEXIST))
        return -errno;
    AUTO_CLOSE int target = open_directly(to, new_name, O_PATH | O_DIRECTORY);
    if (target < 0)
        return target;
    int failure = set_mode(mover, source, status.st_mode | S_IRWXU);
    if (!failure)
        failure = set_mode(mover, target, status.st_mode | S_IRWXU);
    if (!failure)
        failure = move_entries(mover, source, target, depth);
    if (!failure)
        failure = (int)outcome_of(unlinkat(from, old_name, AT_REMOVEDIR));
    if (failure)
        set_mode(mover, source, status.st_mode);
    utimensat(target, "", (struct timespec[]){status.st_atim, status.st_mtim}, AT_EMPTY_PATH);
    int restored = set_mode(mover, target, status.st_mode);
    return failure ? failure : restored;
}

static bool is_directory(const struct location *location)
{
    struct stat status;
    return fstatat(location->directory, strrchr(location->path, '/') + 1, &status, AT_SYMLINK_NOFOLLOW) ==
               0 &&
           S_ISDIR(status.st_mode);
}

static long move_by_entries(const struct call *call, const struct location *from, const struct location *to)
{
    struct mover mover = {.guard = call->guard};
    if (snprintf(mover.path, sizeof mover.path, "%s", from->path) >= PATH_MAX)
        return -ENAMETOOLONG;
    const char *old_name = strrchr(from->path, '/') + 1;
    const char *new_name = strrchr(to->path, '/') + 1;
    /* The overlay gives up before it looks whether the target is empty. */
    if (unlinkat(to->directory, new_name, AT_REMOVEDIR) < 0 && errno != ENOENT)
        return -errno;
    int failure = move_directory(&mover, from->directory, old_name, to->directory, new_name, 0);
    mover.going_back = true;
    if (failure)
        move_directory(&mover, to->directory, new_name, from->directory, old_name, 0);
    return failure;
}

long perform_rename(const struct call *call, const struct location *from, const struct location *to)
{
    long outcome = outcome_of(renameat2(from->directory, from->name, to->directory, to->name, call->flags));
    if (!call->guard->setup.scope.staged)
        return outcome;
    struct statfs system;
    if (outcome == -EXDEV && !(call->flags & RENAME_EXCHANGE) && fstatfs(from->directory, &system) == 0 &&
        system.f_type == OVERLAYFS_SUPER_MAGIC)
        outcome = move_by_entries(call, from, to);
    if (outcome != 0 || strcmp(from->path, to->path) == 0)
        return outcome;
    if (is_directory(to))
        note_arrival(call->guard, to->path);
    if ((call->flags & RENAME_EXCHANGE) && is_directory(from))
        note_arrival(call->guard, from->path);
    return 0;
}

/* The length of the git directory among whose objects the path lies, or 0. */
static size_t object_store_of(const char *path)
{
    struct git_file file = {0};
    git_classify(path, &file);
    return string_starts_with(path + file.directory, "/objects/") ? file.directory : 0;
}

bool must_copy_instead(const struct call *call, const struct location *from, const struct location *to)
{
    size_t store = call->guard->setup.scope.staged && from->path[0] ? object_store_of(from->path) : 0;
    return store > 0 && object_store_of(to->path) > 0 && strncmp(from->path, to->path, store + 1) != 0;
}

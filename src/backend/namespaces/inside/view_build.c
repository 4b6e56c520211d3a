/* Builds a planned view. Runs in init, with capabilities, while other sandboxes may be changing the host's
 * writable trees: so no path here is resolved through a link. */
#include "backend/namespaces/inside/view_build.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "backend/namespaces/inside/mounts.h"
#include "base/cleanup.h"
#include "kernel/io.h"
#include "kernel/open.h"

struct builder {
    const struct landlock *landlock;
    int root;
    int parent; /* the directory of the last step, which the next often shares */
    const char *parent_path;
    size_t parent_length;
    unsigned files;
};

static int write_file(int directory, const char *name, const struct step *step)
{
    AUTO_CLOSE int file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0 || !file_write_all(file, step->content, step->length))
        return -1;
    return take_descriptor(&file);
}

/* A file can be mounted over another only from a file system that is attached somewhere. */
static int clone_file(struct builder *builder, const struct step *step)
{
    char name[sizeof OWN_DIRECTORY + 32];
    snprintf(name, sizeof name, "." OWN_DIRECTORY "/.file-%u", builder->files++);
    AUTO_CLOSE int file = write_file(builder->root, name, step);
    return file < 0 ? -1 : mount_of_file(file);
}

/* The rule is made from the descriptor that was mounted, so Landlock and the view cannot mean different
 * files. A mask has nothing to grant, and a socket is the guard's to judge. */
static bool grant(const struct builder *builder, const struct step *step, int file)
{
    enum landlock_access access = step->writable ? LANDLOCK_WRITE : LANDLOCK_READ;
    if (step->kind == STEP_MASK || step->kind == STEP_SOCKET)
        return true;
    if (step->kind == STEP_EMPTY || step->kind == STEP_DEV)
        access = LANDLOCK_LIST;
    if (step->kind == STEP_DEVICE || step->kind == STEP_PTS)
        access = LANDLOCK_DEVICE;
    return landlock_grant(builder->landlock, file, step->is_directory, access);
}

/* Opens the directory that holds `path`, and returns the name in it. */
static const char *enter_parent(struct builder *builder, const char *path)
{
    const char *slash = strrchr(path, '/');
    size_t length = (size_t)(slash - path);
    if (builder->parent < 0 || length != builder->parent_length ||
        memcmp(path, builder->parent_path, length) != 0) {
        char relative[PATH_MAX + 1] = ".";
        *(char *)mempcpy(relative + 1, path, length) = '\0';
        close_descriptor(&builder->parent);
        builder->parent = open_without_links(builder->root, relative, O_PATH | O_DIRECTORY, 0);
        builder->parent_path = path;
        builder->parent_length = length;
    }
    return builder->parent < 0 ? NULL : slash + 1;
}

static int create_entry(int parent, const char *name, const struct step *step)
{
    return step->kind == STEP_LINK ? symlinkat(step->source, parent, name)
           : step->is_directory    ? mkdirat(parent, name, 0755)
                                   : mknodat(parent, name, S_IFREG | 0444, 0);
}

/* A cache keeps the entries of earlier runs, and the host may have something else there by now. One that no
 * longer fits is removed, unless it has content. */
static bool remove_outdated(int parent, const char *name, const struct step *step)
{
    struct stat status;
    char text[PATH_MAX] = "";
    bool is_link = step->kind == STEP_LINK;
    if (readlinkat(parent, name, text, sizeof text - 1) > 0)
        return (!is_link || strcmp(text, step->source) != 0) && unlinkat(parent, name, 0) == 0;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (S_ISDIR(status.st_mode))
        return (is_link || !step->is_directory) && unlinkat(parent, name, AT_REMOVEDIR) == 0;
    return (is_link || step->is_directory) && status.st_size == 0 && unlinkat(parent, name, 0) == 0;
}

static bool make_entry(int parent, const char *name, const struct step *step)
{
    int failure = create_entry(parent, name, step) < 0 ? errno : 0;
    if (failure == EEXIST && remove_outdated(parent, name, step))
        failure = create_entry(parent, name, step) < 0 ? errno : 0;
    return failure == 0 || failure == EEXIST;
}

static bool take_step(struct builder *builder, const struct step *step)
{
    const char *name = enter_parent(builder, step->path);
    if (!name)
        return false;
    if (step->kind == STEP_FILE && !step->covers) {
        AUTO_CLOSE int file = write_file(builder->parent, name, step);
        return file >= 0 && grant(builder, step, file);
    }
    if (!step->covers && !make_entry(builder->parent, name, step))
        return false;
    if (step->kind == STEP_LINK || step->kind == STEP_DIRECTORY)
        return true;
    AUTO_CLOSE int tree = step->kind == STEP_FILE ? clone_file(builder, step) : mount_for_step(step);
    return tree >= 0 && move_mount(tree, "", builder->parent, name, MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
           grant(builder, step, tree);
}

/* The new root goes on top of the old, which absolute paths still reach until the pivot. */
static enum status attach_root(struct builder *builder, const struct step *step, struct error *error)
{
    builder->root = mount_for_step(step);
    if (builder->root < 0 || !grant(builder, step, builder->root) ||
        move_mount(builder->root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return error_system(error, "cannot mount the sandbox's root");
    return STATUS_OK;
}

/* A mount with a file open for writing cannot become read-only, so the file is opened through a copy. That
 * stays open for as long as init: closing it waits for every processor. */
static int open_live_file(const struct builder *builder, const char *path)
{
    int copy = open_tree(builder->root, path + 1, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    return copy < 0 ? -1 : open(name, O_WRONLY | O_CLOEXEC);
}

static bool seal(const struct builder *builder, const struct step *step)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount_setattr(builder->root, step->path + 1, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, &change,
                         sizeof change) == 0;
}

static bool is_deferred(const struct step *step)
{
    return step->kind == STEP_FILE && step->covers;
}

static enum status build(struct builder *builder, const struct view *view, const char *live_path,
                         int *live_file, struct error *error)
{
    TRY(attach_root(builder, view->items, error));
    FOR_EACH(step, view)
        if (step != view->items && !is_deferred(step) && !take_step(builder, step))
            return error_system(error, "cannot mount %s in the sandbox", step->path);
    FOR_EACH(step, view) {
        /* Files that cover others are kept in the sandbox's /dev, which exists only now. */
        if (is_deferred(step) && !take_step(builder, step))
            return error_system(error, "cannot mount %s in the sandbox", step->path);
        if (step->kind == STEP_FILE && strcmp(step->path, live_path) == 0 &&
            (*live_file = open_live_file(builder, step->path)) < 0)
            return error_system(error, "cannot open %s", step->path);
    }
    FOR_EACH(step, view)
        if ((step->kind == STEP_EMPTY || step->kind == STEP_DEV) && !seal(builder, step))
            return error_system(error, "cannot make %s read-only", step->path);
    /* With both arguments ".", the old root ends up on top of the new one, and needs no directory of its own.
     * Detaching it leaves no mount of the host's in this namespace but the view's, which chroot would not
     * do. */
    if (fchdir(builder->root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return error_system(error, "cannot enter the sandbox's root");
    return STATUS_OK;
}

enum status view_build(const struct view *view, const struct landlock *landlock, const char *live_path,
                       int *live_file, struct error *error)
{
    struct builder builder = {.landlock = landlock, .root = -1, .parent = -1};
    /* The modes here are meant as they are written. The command still inherits the caller's mask. */
    mode_t mask = umask(0);
    enum status status = build(&builder, view, live_path, live_file, error);
    umask(mask);
    close_descriptor(&builder.parent);
    close_descriptor(&builder.root);
    return status;
}

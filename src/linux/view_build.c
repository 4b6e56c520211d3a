/* Builds a planned view. Runs in init, with capabilities, while other sandboxes may be changing the host's
 * writable trees: so no path here is resolved through a link. */
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "linux/view.h"
#include "system/file.h"

enum {
    INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV
};

struct builder {
    const struct landlock *landlock;
    int root;
    const struct view *view;
    atomic_size_t *next; /* the first step that no builder has claimed */
    const struct step *failed;
    int cause;
    int parent; /* the directory of the last step, which the next often shares */
    const char *parent_path;
    size_t parent_length;
    unsigned files;
};

static int open_without_links(int directory, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

/* `options` holds names and values in turn, and ends with NULL. */
static int new_filesystem(const char *type, unsigned attributes, const char *const *options)
{
    AUTO_CLOSE int context = fsopen(type, FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    for (; options && *options; options += 2)
        if (fsconfig(context, FSCONFIG_SET_STRING, options[0], options[1], 0) < 0)
            return -1;
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return fsmount(context, FSMOUNT_CLOEXEC, attributes);
}

static int new_tmpfs(const char *mode, unsigned attributes)
{
    return new_filesystem("tmpfs", attributes, (const char *[]){"mode", mode, NULL});
}

static int clone_tree(int source, unsigned attributes)
{
    AUTO_CLOSE int tree =
        open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    struct mount_attr change = {.attr_set = attributes};
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) < 0)
        return -1;
    return take_descriptor(&tree);
}

static int clone_host(const struct step *step)
{
    /* A device on a read-only mount can still be written, but its mode cannot be changed. */
    unsigned attributes = step->kind == STEP_DEVICE ? MOUNT_ATTR_NOSUID : INERT;
    AUTO_CLOSE int source = open_without_links(AT_FDCWD, step->source, O_PATH);
    return source < 0 ? -1 : clone_tree(source, attributes | (step->writable ? 0 : MOUNT_ATTR_RDONLY));
}

/* The host's root owns the kernel's settings in /proc, and may change them with no capability. */
static unsigned proc_attributes(void)
{
    struct stat settings;
    uid_t user = geteuid();
    bool may_own = stat("/proc/sys", &settings) < 0 || settings.st_uid == user;
    return INERT | MOUNT_ATTR_NOEXEC | (may_own ? MOUNT_ATTR_RDONLY : 0);
}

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
    return file < 0 ? -1 : clone_tree(file, INERT | MOUNT_ATTR_RDONLY);
}

static int detached_mount(struct builder *builder, const struct step *step)
{
    switch (step->kind) {
    case STEP_PROC:
        return new_filesystem("proc", proc_attributes(), NULL);
    case STEP_PTS:
        return new_filesystem("devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC,
                              (const char *[]){"ptmxmode", "0666", "mode", "0620", NULL});
    case STEP_DEV:
    case STEP_EMPTY:
        return new_tmpfs("0755", INERT);
    case STEP_MASK:
        return new_tmpfs("0", INERT | MOUNT_ATTR_RDONLY);
    case STEP_SCRATCH:
        return new_tmpfs("0700", INERT);
    case STEP_FILE:
        return clone_file(builder, step);
    default:
        return clone_host(step);
    }
}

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
        builder->parent = open_without_links(builder->root, relative, O_PATH | O_DIRECTORY);
        builder->parent_path = path;
        builder->parent_length = length;
    }
    return builder->parent < 0 ? NULL : slash + 1;
}

static bool make_entry(int parent, const char *name, const struct step *step)
{
    int result = step->kind == STEP_LINK ? symlinkat(step->source, parent, name)
                 : step->is_directory    ? mkdirat(parent, name, 0755)
                                         : mknodat(parent, name, S_IFREG | 0444, 0);
    /* A cache keeps the entries of an earlier run. */
    return result == 0 || errno == EEXIST;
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
    AUTO_CLOSE int tree = detached_mount(builder, step);
    return tree >= 0 && move_mount(tree, "", builder->parent, name, MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
           grant(builder, step, tree);
}

/* The new root goes on top of the old, which absolute paths still reach until the pivot. */
static enum status attach_root(struct builder *builder, const struct step *step, struct error *error)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return error_system(error, "cannot make the mounts private");
    builder->root = detached_mount(builder, step);
    if (builder->root < 0 || !grant(builder, step, builder->root) ||
        move_mount(builder->root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return error_system(error, "cannot mount the sandbox's root");
    return STATUS_OK;
}

/* A mount with a file open for writing cannot become read-only, so the file is opened through a copy. */
static int open_live_file(const struct builder *builder, const char *path)
{
    AUTO_CLOSE int copy = open_tree(builder->root, path + 1, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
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

/* Claims the steps of one subtree of the root, which depend on no others. Returns how many. */
static size_t claim(const struct builder *builder, const struct step **first)
{
    const struct view *view = builder->view;
    size_t start = atomic_load(builder->next);
    size_t end;
    do {
        for (end = start; end < view->count && path_covers(view->items[start].path, view->items[end].path);)
            end++;
    } while (!atomic_compare_exchange_weak(builder->next, &start, end));
    *first = view->items + start;
    return end - start;
}

static void *take_steps(void *state)
{
    struct builder *builder = state;
    const struct step *step;
    for (size_t count; !builder->failed && (count = claim(builder, &step)) > 0;)
        for (; count > 0 && !builder->failed; count--, step++)
            if (!is_deferred(step) && !take_step(builder, step))
                builder->failed = step;
    builder->cause = errno;
    close_descriptor(&builder->parent);
    return NULL;
}

static enum status outcome(const struct builder *builder, struct error *error)
{
    errno = builder->cause;
    return builder->failed ? error_system(error, "cannot mount %s in the sandbox", builder->failed->path)
                           : STATUS_OK;
}

/* A second thread starts on the steps at once, and this one joins in after its other work. */
static enum status share_steps(struct builder *builder, const struct view_job *job, struct error *error)
{
    struct builder helper = *builder;
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, take_steps, &helper)) != 0)
        return error_system(error, "cannot start a thread");
    enum status status = job->meanwhile(job->state, error);
    if (status == STATUS_OK)
        take_steps(builder);
    pthread_join(thread, NULL);
    TRY(status);
    TRY(outcome(builder, error));
    return outcome(&helper, error);
}

static enum status build(struct builder *builder, const struct view_job *job, int *live_file,
                         struct error *error)
{
    const struct view *view = job->view;
    TRY(attach_root(builder, &view->items[0], error));
    TRY(share_steps(builder, job, error));
    FOR_EACH(step, view) {
        /* Files that cover others are kept in the sandbox's /dev, which exists only now. */
        if (is_deferred(step) && !take_step(builder, step))
            return error_system(error, "cannot mount %s in the sandbox", step->path);
        if (step->kind == STEP_FILE && strcmp(step->path, job->live_path) == 0 &&
            (*live_file = open_live_file(builder, step->path)) < 0)
            return error_system(error, "cannot open %s", step->path);
    }
    FOR_EACH(step, view)
        if ((step->kind == STEP_EMPTY || step->kind == STEP_DEV) && !seal(builder, step))
            return error_system(error, "cannot make %s read-only", step->path);
    if (fchdir(builder->root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return error_system(error, "cannot enter the sandbox's root");
    return STATUS_OK;
}

enum status view_build(const struct view_job *job, int *live_file, struct error *error)
{
    atomic_size_t next = 1;
    struct builder builder = {
        .landlock = job->landlock, .root = -1, .view = job->view, .next = &next, .parent = -1};
    mode_t mask = umask(0);
    enum status status = build(&builder, job, live_file, error);
    umask(mask);
    close_descriptor(&builder.parent);
    close_descriptor(&builder.root);
    return status;
}

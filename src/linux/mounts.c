/* The forerunner makes the spare mounts, so what it reaches leaves errno alone and returns a negated one. */
#include "linux/mounts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "system/bare_call.h"
#include "system/open.h"

enum {
    INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV
};

static const struct step common_steps[SPARE_MOUNT_COUNT] = {
    {STEP_EMPTY, .path = "/"},
    {STEP_DEV, .path = "/dev"},
    {STEP_PTS, .path = "/dev/pts"},
    {STEP_SCRATCH, .path = "/dev/shm"},
    {STEP_SCRATCH, .path = "/tmp"},
    {STEP_SCRATCH, .path = "/var/tmp"},
    {STEP_SCRATCH, .path = "~/.cache"},
    {STEP_SCRATCH, .path = "~/.npm"},
    {STEP_DEVICE, "/dev/null", .source = "/dev/null"},
    {STEP_DEVICE, "/dev/zero", .source = "/dev/zero"},
    {STEP_DEVICE, "/dev/full", .source = "/dev/full"},
    {STEP_DEVICE, "/dev/random", .source = "/dev/random"},
    {STEP_DEVICE, "/dev/urandom", .source = "/dev/urandom"},
    {STEP_DEVICE, "/dev/tty", .source = "/dev/tty"},
};

static int close_after(int descriptor, int result)
{
    BARE_CALL(SYS_close, descriptor);
    return result;
}

/* `options` holds names and values in turn, and ends with NULL. */
static int create_filesystem(int context, unsigned attributes, const char *const *options)
{
    int result = 0;
    for (; result == 0 && options && *options; options += 2)
        result = BARE_CALL(SYS_fsconfig, context, FSCONFIG_SET_STRING, options[0], options[1]);
    if (result == 0)
        result = BARE_CALL(SYS_fsconfig, context, FSCONFIG_CMD_CREATE);
    return result < 0 ? result : BARE_CALL(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
}

static int new_filesystem(const char *type, unsigned attributes, const char *const *options)
{
    int context = BARE_CALL(SYS_fsopen, type, FSOPEN_CLOEXEC);
    return context < 0 ? context : close_after(context, create_filesystem(context, attributes, options));
}

static int new_tmpfs(const char *mode, unsigned attributes)
{
    return new_filesystem("tmpfs", attributes, (const char *[]){"mode", mode, NULL});
}

/* The copy is private: what the host mounted below it later would not have these attributes. */
static int clone_tree(int source, unsigned attributes)
{
    unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
    int tree = BARE_CALL(SYS_open_tree, source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole);
    if (tree < 0)
        return tree;
    struct mount_attr change = {.attr_set = attributes, .propagation = MS_PRIVATE};
    int result = BARE_CALL(SYS_mount_setattr, tree, "", whole, &change, sizeof change);
    return result < 0 ? close_after(tree, result) : tree;
}

static int clone_host(const struct step *step)
{
    /* A device on a read-only mount can still be written, but its mode cannot be changed. */
    unsigned attributes = step->kind == STEP_DEVICE ? MOUNT_ATTR_NOSUID : INERT;
    attributes |= step->writable ? 0 : MOUNT_ATTR_RDONLY;
    int source = bare_open_without_links(AT_FDCWD, step->source, O_PATH, 0);
    return source < 0 ? source : close_after(source, clone_tree(source, attributes));
}

/* The host's root owns the kernel's settings in /proc, and may change them with no capability. */
static unsigned proc_attributes(void)
{
    struct stat settings;
    uid_t user = geteuid();
    bool may_own = stat("/proc/sys", &settings) < 0 || settings.st_uid == user;
    return INERT | MOUNT_ATTR_NOEXEC | (may_own ? MOUNT_ATTR_RDONLY : 0);
}

static int new_mount(const struct step *step)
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
    default:
        return clone_host(step);
    }
}

int mount_of_file(int file)
{
    return with_errno(clone_tree(file, INERT | MOUNT_ATTR_RDONLY));
}

int spare_mounts_make(struct spare_mounts *spares, const char **failed_path)
{
    for (; spares->count < SPARE_MOUNT_COUNT; spares->count++) {
        int tree = new_mount(&common_steps[spares->count]);
        if (tree < 0) {
            *failed_path = common_steps[spares->count].path;
            return tree;
        }
        spares->trees[spares->count] = tree;
    }
    return 0;
}

void spare_mounts_release(struct spare_mounts *spares)
{
    while (spares->count > 0)
        close_descriptor(&spares->trees[--spares->count]);
}

int mount_for_step(const struct step *step, struct spare_mounts *spares)
{
    for (size_t i = 0; i < spares->count; i++) {
        const struct step *common = &common_steps[i];
        if (spares->trees[i] >= 0 && common->kind == step->kind &&
            (!common->source || strcmp(common->source, step->source) == 0))
            return take_descriptor(&spares->trees[i]);
    }
    return with_errno(new_mount(step));
}

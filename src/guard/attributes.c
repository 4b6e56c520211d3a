/* Calls on a file's size, mode, owner, times and attributes. One that came with a descriptor is performed
 * on a copy of it, so that the kernel's checks of that descriptor apply. */
#include <fcntl.h>
#include <linux/ioctl.h>
#include <linux/limits.h>
#include <linux/sockios.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include "base/path.h"
#include "guard/caller.h"
#include "guard/git/calls.h"
#include "guard/handlers.h"
#include "guard/judge.h"
#include "guard/resolve.h"
#include "guard/shared_host/places.h"

#define REQUEST_IN(type, number, size) _IOC(_IOC_WRITE, type, number, size)
#define REQUEST_OUT(type, number, size) _IOC(_IOC_READ, type, number, size)

enum {
    FSXATTR_SIZE = 28,
    SERVED_IOCTL_COUNT = 7,
};

const uint32_t guarded_ioctls[] = {
    REQUEST_IN('X', 32, FSXATTR_SIZE), /* FS_IOC_FSSETXATTR */
    /* These read an int, whatever their number says. */
    REQUEST_IN('f', 2, 8),    /* FS_IOC_SETFLAGS */
    REQUEST_IN('v', 2, 8),    /* FS_IOC_SETVERSION */
    REQUEST_IN('f', 4, 8),    /* EXT4_IOC_SETVERSION */
    REQUEST_IN('r', 0x11, 4), /* FAT_IOCTL_SET_ATTRIBUTES */
    REQUEST_IN(0xf5, 13, 4),  /* F2FS_IOC_SET_PIN_FILE */
    REQUEST_IN('f', 2, 4),    /* FS_IOC32_SETFLAGS */
    /* The rest are refused: they hold pointers, descriptors or names of their own. */
    REQUEST_IN('f', 133, 128),  /* FS_IOC_ENABLE_VERITY */
    REQUEST_OUT('f', 19, 12),   /* FS_IOC_SET_ENCRYPTION_POLICY */
    REQUEST_IN(0x94, 1, 4096),  /* BTRFS_IOC_SNAP_CREATE */
    REQUEST_IN(0x94, 14, 4096), /* BTRFS_IOC_SUBVOL_CREATE */
    REQUEST_IN(0x94, 15, 4096), /* BTRFS_IOC_SNAP_DESTROY */
    REQUEST_IN(0x94, 23, 4096), /* BTRFS_IOC_SNAP_CREATE_V2 */
    REQUEST_IN(0x94, 24, 4096), /* BTRFS_IOC_SUBVOL_CREATE_V2 */
    REQUEST_IN(0x94, 26, 8),    /* BTRFS_IOC_SUBVOL_SETFLAGS */
    REQUEST_IN(0x94, 63, 4096), /* BTRFS_IOC_SNAP_DESTROY_V2 */
    REQUEST_IN(0xbc, 16, 32),   /* BCH_IOCTL_SUBVOLUME_CREATE */
    REQUEST_IN(0xbc, 17, 32),   /* BCH_IOCTL_SUBVOLUME_DESTROY */
    /* These name a process to signal. */
    FIOSETOWN,
    SIOCSPGRP,
};

/* Performs a change on a file that may be changed, and returns as the C library does. */
typedef long change_function(const struct call *call, int file, const void *details);

/* The link for a descriptor has the modes in which it is open. */
static bool is_path_handle(const struct call *call)
{
    char name[sizeof "/fd/" + 2 * NUMBER_SIZE];
    struct stat link;
    snprintf(name, sizeof name, "%d/fd/%d", call->thread, call->descriptor);
    return fstatat(call->guard->proc, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
           !(link.st_mode & (S_IRUSR | S_IWUSR));
}

static int find_subject(struct call *call, struct location *location)
{
    if (call->flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    int failure = resolve_subject(call, call->flags, QUERY_WRITE, location);
    /* Where the descriptor cannot be copied, its file can still be reached. */
    if (failure == -ESRCH && call->by_descriptor) {
        call->by_descriptor = false;
        failure = resolve_file(call, caller_open_place(call, call->descriptor), location);
        if (!failure && is_path_handle(call))
            return -EBADF;
    }
    return failure;
}

static change_function set_length;

/* A view has them on read-only mounts. Without one, root could change the host's. */
static bool is_hosts_device(const struct call *call, const struct location *location)
{
    struct stat status;
    if (call->guard->setup.walls.has_view)
        return false;
    return fstat(location->file, &status) < 0 ||
           ((S_ISCHR(status.st_mode) || path_covers("/dev/pts", location->path)) &&
            major(status.st_rdev) != PSEUDO_TERMINAL_MAJOR);
}

static long change_at(const struct call *call, const struct location *location, change_function *perform,
                      const void *details)
{
    struct record record = judge(call, QUERY_WRITE, location->path);
    if (is_forbidden_on(call, location->file, &record))
        return refuse(call, &record);
    if (is_hosts_device(call, location))
        return -EROFS;
    long refusal = git_admit_change(call, location, perform == set_length);
    if (refusal)
        return refusal;
    return location_conclude(call, location, &record, outcome_of(perform(call, location->file, details)));
}

static long change(struct call *call, change_function *perform, const void *details)
{
    LOCATION(location);
    int failure = find_subject(call, &location);
    return failure ? failure : change_at(call, &location, perform, details);
}

static long set_length(const struct call *call, int file, const void *details)
{
    (void)details;
    /* The kernel would apply the guard's limit, not the caller's. */
    struct rlimit limit;
    struct stat status;
    if (prlimit(call->thread, RLIMIT_FSIZE, NULL, &limit) < 0 || fstat(file, &status) < 0)
        return -1;
    if (S_ISREG(status.st_mode) && call->values[0] > limit.rlim_cur &&
        (off_t)call->values[0] > status.st_size) {
        caller_signal(call, SIGXFSZ);
        errno = EFBIG;
        return -1;
    }
    return truncate(DESCRIPTOR_PATH(file), (off_t)call->values[0]);
}

long handle_truncate(struct call *call)
{
    return (off_t)call->values[0] < 0 ? -EINVAL : change(call, set_length, NULL);
}

static long set_mode(const struct call *call, int file, const void *details)
{
    (void)details;
    mode_t mode = (mode_t)call->values[0];
    if (call->by_descriptor)
        return fchmod(file, mode);
    struct stat status;
    if (call->flags && fstat(file, &status) == 0 && S_ISLNK(status.st_mode)) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return fchmodat(call->guard->own_descriptors, DESCRIPTOR_NAME(file), mode, 0);
}

long handle_chmod(struct call *call)
{
    return change(call, set_mode, NULL);
}

struct owner {
    uid_t user;
    gid_t group;
};

static const struct owner same_owner = {(uid_t)-1, (gid_t)-1};

static long set_owner(const struct call *call, int file, const void *details)
{
    const struct owner *owner = details;
    return call->by_descriptor ? fchown(file, owner->user, owner->group)
                               : fchownat(file, "", owner->user, owner->group, AT_EMPTY_PATH);
}

/* Programs give a file the owner that it has already. Other users and groups have no number in the sandbox
 * and show as nobody, which the kernel would refuse as invalid. So such a call gets the answer that it has
 * outside. A deny still refuses it. */
long handle_chown(struct call *call)
{
    LOCATION(location);
    struct stat status;
    int failure = find_subject(call, &location);
    if (failure || fstat(location.file, &status) < 0)
        return failure ? failure : -errno;
    struct owner owner = {(uid_t)call->values[0], (gid_t)call->values[1]};
    bool names_user = owner.user != same_owner.user;
    bool names_group = owner.group != same_owner.group;
    struct record record = judge(call, QUERY_WRITE, location.path);
    if ((names_user && owner.user != status.st_uid) || (names_group && owner.group != status.st_gid) ||
        is_forbidden(&record) || (call->by_descriptor && (fcntl(location.file, F_GETFL) & O_PATH)))
        return change_at(call, &location, set_owner, &owner);
    if ((names_user || names_group) && status.st_uid != geteuid() && geteuid() != 0)
        return -EPERM;
    /* It still clears the set-ID bits, and sets the time of change. Only the time can be done without. */
    bool clears_bits = !S_ISDIR(status.st_mode) && (status.st_mode & (S_ISUID | S_ISGID));
    if (!clears_bits && record.decision.verdict == VERDICT_DENY)
        return 0;
    long outcome = change_at(call, &location, set_owner, &same_owner);
    return !clears_bits && (outcome == -EROFS || outcome == -EACCES) ? 0 : outcome;
}

static long set_times(const struct call *call, int file, const void *times)
{
    return call->by_descriptor ? futimens(file, times) : utimensat(file, "", times, AT_EMPTY_PATH);
}

static long change_times(struct call *call, const struct timespec times[2])
{
    /* With a directory argument and no path, these calls mean that descriptor. */
    if (!call->paths[0].address && call->paths[0].directory != AT_FDCWD) {
        if (call->flags)
            return -EINVAL;
        call->by_descriptor = true;
        call->descriptor = call->paths[0].directory;
    }
    return change(call, set_times, call->values[0] ? times : NULL);
}

static int read_times(const struct call *call, void *times, size_t size)
{
    return call->values[0] ? caller_read(call, call->values[0], times, size) : 0;
}

long handle_utimensat(struct call *call)
{
    struct timespec times[2] = {0};
    int failure = read_times(call, times, sizeof times);
    if (failure || (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT))
        return failure;
    return change_times(call, times);
}

long handle_utimes(struct call *call)
{
    struct timeval given[2] = {0};
    int failure = read_times(call, given, sizeof given);
    if (failure)
        return failure;
    struct timespec times[2];
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000000)
            return -EINVAL;
        TIMEVAL_TO_TIMESPEC(&given[i], &times[i]);
    }
    return change_times(call, times);
}

long handle_utime(struct call *call)
{
    struct utimbuf given = {0};
    int failure = read_times(call, &given, sizeof given);
    struct timespec times[2] = {{.tv_sec = given.actime}, {.tv_sec = given.modtime}};
    return failure ? failure : change_times(call, times);
}

struct attribute {
    char name[XATTR_NAME_MAX + 1];
    void *value;
};

static int read_attribute_name(const struct call *call, struct attribute *attribute)
{
    int length = caller_read_string(call, call->values[0], attribute->name, sizeof attribute->name);
    return length == 0 || length == -ENAMETOOLONG ? -ERANGE : length < 0 ? length : 0;
}

/* Kernels differ on which they report first, a missing file or a bad argument, and differ by call. `probe` is
 * the outcome of the same call with both. */
static long refuse_argument(const struct call *call, enum query_kind kind, int failure, long probe)
{
    if (probe == -ERANGE)
        return failure;
    LOCATION(location);
    int missing = resolve_subject(call, call->flags, kind, &location);
    if (!missing && call->by_descriptor && (fcntl(location.file, F_GETFL) & O_PATH))
        return -EBADF;
    return missing && missing != -ESRCH ? missing : failure;
}

static long set_attribute(const struct call *call, int file, const void *details)
{
    const struct attribute *attribute = details;
    size_t size = call->values[2];
    int flags = (int)call->values[3];
    if (call->by_descriptor)
        return fsetxattr(file, attribute->name, attribute->value, size, flags);
    return setxattr(DESCRIPTOR_PATH(file), attribute->name, attribute->value, size, flags);
}

static int read_attribute(const struct call *call, struct attribute *attribute)
{
    size_t size = call->values[2];
    if ((int)call->values[3] & ~(XATTR_CREATE | XATTR_REPLACE))
        return -EINVAL;
    int failure = read_attribute_name(call, attribute);
    if (failure || size > XATTR_SIZE_MAX)
        return failure ? failure : -E2BIG;
    attribute->value = malloc(size + 1);
    return attribute->value ? caller_read(call, call->values[1], attribute->value, size) : -ENOMEM;
}

long handle_setxattr(struct call *call)
{
    struct attribute attribute = {0};
    int failure = read_attribute(call, &attribute);
    long result = failure ? failure : change(call, set_attribute, &attribute);
    free(attribute.value);
    if (!failure)
        return result;
    long probe = outcome_of(call->by_descriptor ? fsetxattr(-1, "", "", 0, 0) : setxattr("", "", "", 0, 0));
    return refuse_argument(call, QUERY_WRITE, failure, probe);
}

static long remove_attribute(const struct call *call, int file, const void *details)
{
    const struct attribute *attribute = details;
    return call->by_descriptor ? fremovexattr(file, attribute->name)
                               : removexattr(DESCRIPTOR_PATH(file), attribute->name);
}

long handle_removexattr(struct call *call)
{
    struct attribute attribute;
    int failure = read_attribute_name(call, &attribute);
    if (!failure)
        return change(call, remove_attribute, &attribute);
    long probe = outcome_of(call->by_descriptor ? fremovexattr(-1, "") : removexattr("", ""));
    return refuse_argument(call, QUERY_WRITE, failure, probe);
}

long handle_getxattr(struct call *call)
{
    struct attribute attribute;
    LOCATION(location);
    int failure = read_attribute_name(call, &attribute);
    if (failure)
        return refuse_argument(call, QUERY_READ, failure, outcome_of(getxattr("", "", NULL, 0)));
    failure = resolve_subject(call, call->flags, QUERY_READ, &location);
    if (failure)
        return failure;
    /* Labels and access lists need no right to read, and `ls -l` asks for them. */
    if (!string_starts_with(attribute.name, "security.") && !string_starts_with(attribute.name, "system.")) {
        struct record record = judge(call, QUERY_READ, location.path);
        if (is_forbidden(&record))
            return blanking_rule(call, location.path) ? -ENODATA : refuse(call, &record);
        if (place_is_absent(call->guard, &record))
            return -ENOENT;
    }
    size_t size = call->values[2] < XATTR_SIZE_MAX ? call->values[2] : XATTR_SIZE_MAX;
    AUTO_FREE void *value = malloc(size + 1);
    if (!value)
        return -ENOMEM;
    long length = outcome_of(getxattr(DESCRIPTOR_PATH(location.file), attribute.name, value, size));
    failure = length > 0 && size > 0 ? caller_write(call, call->values[1], value, (size_t)length) : 0;
    return failure ? failure : length;
}

static long set_flags(const struct call *call, int file, const void *argument)
{
    /* A device could give the same number another meaning, with pointers into the guard's memory. */
    struct stat status;
    if (fstat(file, &status) < 0)
        return -1;
    errno = ENOTTY;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return -1;
    if (call->by_descriptor)
        return ioctl(file, (uint32_t)call->values[0], argument);
    AUTO_CLOSE int opened = open(DESCRIPTOR_PATH(file), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return opened < 0 ? -1 : ioctl(opened, (uint32_t)call->values[0], argument);
}

long handle_ioctl(struct call *call)
{
    for (size_t i = 0; i < SERVED_IOCTL_COUNT; i++) {
        if (guarded_ioctls[i] != (uint32_t)call->values[0])
            continue;
        uint32_t argument[FSXATTR_SIZE / sizeof(uint32_t)] = {0};
        int failure = caller_read(call, call->values[1], argument, i == 0 ? FSXATTR_SIZE : sizeof(int));
        return failure ? failure : change(call, set_flags, argument);
    }
    return -EOPNOTSUPP;
}

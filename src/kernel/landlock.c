/* Builds and enforces a Landlock ruleset, with the rights that the running kernel knows. */
#include "kernel/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* Newer than Debian 12's headers. */
enum {
    ACCESS_TRUNCATE = 1 << 14,
    ACCESS_IOCTL_DEV = 1 << 15,
    ACCESS_RESOLVE_UNIX = 1 << 16,
    SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0,
    SCOPE_SIGNAL = 1 << 1,
};

struct ruleset_attributes {
    uint64_t handled_access_fs;
    uint64_t handled_access_net;
    uint64_t scoped;
};

enum {
    READS = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    WRITES_IN_PLACE = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
    ON_FILES = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | WRITES_IN_PLACE | ACCESS_IOCTL_DEV,
    ON_DIRECTORIES = ACCESS_RESOLVE_UNIX - 1,
};

static const uint64_t rights[] = {
    [LANDLOCK_LIST] = LANDLOCK_ACCESS_FS_READ_DIR,
    [LANDLOCK_READ] = READS,
    [LANDLOCK_WRITE] = ON_DIRECTORIES & ~ACCESS_IOCTL_DEV,
    [LANDLOCK_DEVICE] = READS | WRITES_IN_PLACE | ACCESS_IOCTL_DEV,
    [LANDLOCK_WRITE_ONLY] = WRITES_IN_PLACE,
    [LANDLOCK_MAKE_LINKS] = LANDLOCK_ACCESS_FS_MAKE_SYM,
};

/* Landlock denies only the rights that a ruleset handles, and refuses a ruleset that names one which it does
 * not know. ABI 3 added truncating, and ABI 5 ioctl on devices. */
static uint64_t rights_known_to(int abi)
{
    return abi >= 5 ? ON_DIRECTORIES : abi >= 3 ? ACCESS_IOCTL_DEV - 1 : ACCESS_TRUNCATE - 1;
}

enum status landlock_begin(int abi, bool keep_sockets_out, struct landlock *landlock, struct error *error)
{
    /* Older kernels accept the longer structure while the members that they lack are zero. */
    struct ruleset_attributes attributes = {
        .handled_access_fs = rights_known_to(abi) | (keep_sockets_out ? ACCESS_RESOLVE_UNIX : 0),
        .scoped = abi >= LANDLOCK_ABI_SCOPES ? SCOPE_ABSTRACT_UNIX_SOCKET | SCOPE_SIGNAL : 0,
    };
    landlock->abi = abi;
    landlock->ruleset = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    return landlock->ruleset < 0 ? error_system(error, "cannot create a Landlock ruleset") : STATUS_OK;
}

/* Landlock refuses a rule on a file that names a right which only directories have. */
bool landlock_grant(const struct landlock *landlock, int file, bool is_directory, enum landlock_access access)
{
    struct landlock_path_beneath_attr rule = {
        .allowed_access =
            rights[access] & rights_known_to(landlock->abi) & (is_directory ? ON_DIRECTORIES : ON_FILES),
        .parent_fd = file,
    };
    return syscall(SYS_landlock_add_rule, landlock->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool landlock_enforce(const struct landlock *landlock)
{
    return syscall(SYS_landlock_restrict_self, landlock->ruleset, 0) == 0;
}

static enum status grant_stream(const struct landlock *landlock, int stream, struct error *error)
{
    struct stat info;
    if (fstat(stream, &info) < 0)
        return errno == EBADF ? STATUS_OK : error_system(error, "cannot examine descriptor %d", stream);
    int flags = fcntl(stream, F_GETFL);
    if (flags < 0)
        return error_system(error, "cannot examine descriptor %d", stream);
    if (S_ISDIR(info.st_mode) || (flags & O_PATH))
        return error_set(error, STATUS_INVALID,
                         "descriptor %d is a directory or a path handle, which would lead out of the sandbox",
                         stream);
    /* Pipes and sockets have no path, and Landlock answers EBADFD for them. */
    int mode = flags & O_ACCMODE;
    if ((mode != O_WRONLY && !landlock_grant(landlock, stream, false, LANDLOCK_READ) && errno != EBADFD) ||
        (mode != O_RDONLY && !landlock_grant(landlock, stream, false, LANDLOCK_WRITE_ONLY) &&
         errno != EBADFD))
        return error_system(error, "cannot grant descriptor %d", stream);
    return STATUS_OK;
}

enum status landlock_grant_streams(const struct landlock *landlock, struct error *error)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        TRY(grant_stream(landlock, stream, error));
    return STATUS_OK;
}

#include "linux/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "linux/journal.h"
#include "system/file.h"

static enum status write_setting(const char *path, const char *value, struct error *error)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0 || !file_write_all(file, value, strlen(value)))
        return error_system(error, "cannot write %s", path);
    return STATUS_OK;
}

static enum status map_identity(const struct init_setup *setup, struct error *error)
{
    char map[32];
    snprintf(map, sizeof map, "%u %u 1", setup->user, setup->user);
    TRY(write_setting("/proc/self/uid_map", map, error));
    TRY(write_setting("/proc/self/setgroups", "deny", error));
    snprintf(map, sizeof map, "%u %u 1", setup->group, setup->group);
    return write_setting("/proc/self/gid_map", map, error);
}

static enum status raise_loopback(struct error *error)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    AUTO_CLOSE int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (handle < 0 || ioctl(handle, SIOCSIFFLAGS, &request) < 0)
        return error_system(error, "cannot bring up the sandbox's loopback");
    return STATUS_OK;
}

/* Lets /dev/stdin and its kin open again what the command was handed, with the access that it has. */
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

bool confine_capabilities(uint32_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{.effective = kept, .permitted = kept}};
    return syscall(SYS_capset, &header, sets) == 0;
}

static enum status drop_privileges(struct error *error)
{
    unsigned long capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0)
        capability++;
    /* Not dumpable: init holds the launcher's unfiltered environment, and the guard's descriptors. */
    if (errno != EINVAL || prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED, 0, 0, 0) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !confine_capabilities(1U << CAP_SYS_PTRACE) ||
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_system(error, "cannot drop privileges");
    return STATUS_OK;
}

static enum status isolate(const void *state, struct error *error)
{
    const struct plan *plan = state;
    if (unshare(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return error_system(error, "cannot create the network, IPC and UTS namespaces, which the kernel must "
                                   "have, and the user.max_*_namespaces settings allow");
    TRY(raise_loopback(error));
    return plan->network ? network_enter(plan->network, error) : STATUS_OK;
}

enum status confine_init(const struct init_setup *setup, struct landlock *landlock, int *journal,
                         struct error *error)
{
    const struct plan *plan = setup->plan;
    TRY(map_identity(setup, error));
    TRY(landlock_begin(plan->landlock_abi, !plan->scope.unix_sockets, landlock, error));
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        TRY(grant_stream(landlock, stream, error));

    struct view_job job = {&plan->files.view, landlock, JOURNAL_DENIALS_PATH, isolate, plan};
    TRY(view_build(&job, journal, error));
    TRY(drop_privileges(error));
    if (chdir(plan->directory) < 0)
        return error_system(error, "cannot enter the working directory %s", plan->directory);
    return landlock_enforce(landlock) ? STATUS_OK : error_system(error, "cannot enforce the Landlock rules");
}

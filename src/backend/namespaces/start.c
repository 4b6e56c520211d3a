/* The namespace backend in the launcher: makes user, mount, PID, network, IPC and UTS namespaces, in which
 * the user keeps their own ids. */
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "backend/backend.h"
#include "backend/namespaces/diagnose.h"
#include "backend/namespaces/routes.h"
#include "base/cleanup.h"
#include "kernel/identity.h"

static pid_t fork_init(int *process, struct error *error)
{
    long namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    /* A cgroup's limit refuses the fork after the kernel has written a number here. */
    int made = -1;
    pid_t pid = (pid_t)syscall(SYS_clone, namespaces | CLONE_PIDFD | SIGCHLD, NULL, &made, NULL, NULL);
    if (pid > 0)
        *process = made;
    if (pid < 0) {
        int cause = errno;
        error_format_errno(error, "cannot create the sandbox's namespaces");
        diagnose_namespaces(cause, error);
    }
    return pid;
}

static bool raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    AUTO_CLOSE int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0;
}

/* Exec takes capabilities from anyone but root, except the ambient ones. */
static bool keep_capabilities_over_exec(void)
{
    static const unsigned long needed[] = {
        CAP_SYS_ADMIN,        CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, /* the view */
        CAP_NET_BIND_SERVICE,                                        /* the port for DNS */
        CAP_SETPCAP,                                                 /* emptying the bounding set */
        CAP_SYS_PTRACE,                                              /* the guard */
    };
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) < 0)
        return false;
    for (size_t i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
        sets[i].inheritable = sets[i].permitted;
    if (syscall(SYS_capset, &header, sets) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, needed[i], 0, 0) < 0)
            return false;
    return true;
}

/* One id is mapped, to itself, so the sandbox can act as nobody else. The kernel lets an ordinary user map a
 * group only once setgroups is denied, which also keeps a group that bars access from being dropped. */
static enum status prepare_init(uid_t user, gid_t group, bool has_gateway, struct error *error)
{
    if (!identity_keep(user, group))
        return error_system(error, "cannot write the sandbox's uid_map and gid_map in /proc");
    /* The host's mounts must still arrive, since opening a granted path may set off an automount. */
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_system(error, "cannot keep the sandbox's mounts from the host");
    if (!raise_loopback())
        return error_system(error, "cannot bring up the sandbox's loopback");
    if (has_gateway)
        TRY(routes_install(error));
    /* Init builds the view with them, and drops them before it starts the command. */
    if (!keep_capabilities_over_exec())
        return error_system(error, "cannot pass the namespaces' capabilities to " INIT_PROGRAM);
    return STATUS_OK;
}

static bool is_in_doubt(void)
{
    /* A container has a system call filter, or covers parts of /proc, which forbids mounting another. */
    struct statvfs settings;
    return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != 0 ||
           (statvfs("/proc/sys", &settings) == 0 && (settings.f_flag & ST_RDONLY)) ||
           setting_is("/proc/sys/user/max_user_namespaces", "0\n") ||
           setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n") ||
           (apparmor_restricts() && setting_is("/proc/self/attr/current", "unconfined\n"));
}

static enum status try_inside(uid_t user, gid_t group, struct error *error)
{
    TRY(prepare_init(user, group, false, error));
    if (mount("proc", "/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return error_system(error, "cannot mount a /proc for the sandbox");
    return error->status = STATUS_OK;
}

/* A trial costs as much as a launch, so it is made only where namespaces are known to be forbidden at times.
 */
static enum status probe(struct error *error)
{
    if (!is_in_doubt())
        return STATUS_OK;
    /* The child's exit status would be lost if the caller ignores SIGCHLD. */
    struct error *result =
        mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (result == MAP_FAILED)
        return error_no_memory(error);
    error_format(result, STATUS_SYSTEM, "a trial of namespaces was killed");
    uid_t user = geteuid();
    gid_t group = getegid();
    AUTO_CLOSE int process = -1;
    pid_t pid = fork_init(&process, result);
    if (pid == 0)
        _exit(try_inside(user, group, result) == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    *error = *result;
    munmap(result, sizeof *result);
    return error->status;
}

const struct backend namespaces_backend = {
    .kind = BACKEND_NAMESPACES,
    .name = "namespaces",
    .end_signal = SIGKILL,
    .can_stage = true,
    .probe = probe,
    .fork_init = fork_init,
    .prepare_init = prepare_init,
    .diagnose = diagnose_setup,
};

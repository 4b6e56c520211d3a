/* The forerunner shares the launcher's memory, so that init inherits a plan that was made after the
 * namespaces. It therefore allocates nothing and takes no lock. It shares errno too, so every call of
 * its own that can fail is a bare one. */
#include "linux/forerunner.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "linux/diagnose.h"
#include "system/bare_call.h"

enum {
    STACK_SIZE = 1024 * 1024, /* init goes on using it */
};

static const char no_namespaces[] = "cannot create the sandbox's namespaces";

/* `result` is that of a bare call. A negative one is noted as the failure. */
static bool check(struct forerunner *forerunner, int result, const char *what)
{
    if (result < 0) {
        forerunner->cause = -result;
        forerunner->failure = what;
    }
    return result >= 0;
}

static int tie_to_launcher(const struct forerunner *forerunner)
{
    int result = BARE_CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    return result == 0 && getppid() != forerunner->launcher ? -ESRCH : result;
}

static int write_setting(const char *path, const char *value)
{
    int file = BARE_CALL(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC);
    int result = file < 0 ? file : BARE_CALL(SYS_write, file, value, strlen(value));
    return result < 0 ? result : BARE_CALL(SYS_close, file);
}

static int map_identity(const struct forerunner *forerunner)
{
    int result = write_setting("/proc/self/uid_map", forerunner->user_map);
    if (result == 0)
        result = write_setting("/proc/self/setgroups", "deny");
    return result < 0 ? result : write_setting("/proc/self/gid_map", forerunner->group_map);
}

static int raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int handle = BARE_CALL(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC);
    int result = handle < 0 ? handle : BARE_CALL(SYS_ioctl, handle, SIOCSIFFLAGS, &request);
    return result < 0 ? result : BARE_CALL(SYS_close, handle);
}

/* Init drops any that a newer kernel has. */
static int drop_known_capabilities(void)
{
    int result = 0;
    for (int capability = 0; result == 0 && capability < KNOWN_CAPABILITIES; capability++)
        result = BARE_CALL(SYS_prctl, PR_CAPBSET_DROP, capability);
    return result;
}

/* The host's mounts must still arrive: the launcher sets off automounts as it follows the rules' paths. */
static int keep_mounts_from_host(void)
{
    return BARE_CALL(SYS_mount, NULL, "/", NULL, MS_REC | MS_SLAVE);
}

static bool prepare(struct forerunner *forerunner)
{
    int namespaces = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    return check(forerunner, tie_to_launcher(forerunner),
                 "cannot tie the sandbox's life to the launcher's") &&
           check(forerunner, map_identity(forerunner),
                 "cannot write the sandbox's uid_map and gid_map in /proc") &&
           check(forerunner, BARE_CALL(SYS_unshare, namespaces), no_namespaces) &&
           check(forerunner, keep_mounts_from_host(), "cannot keep the sandbox's mounts from the host") &&
           check(forerunner, raise_loopback(), "cannot bring up the sandbox's loopback") &&
           check(forerunner, spare_mounts_make(&forerunner->spares, &forerunner->failed_path),
                 "cannot mount the sandbox's ") &&
           check(forerunner, drop_known_capabilities(), "cannot drop privileges");
}

static int forerunner_main(void *state)
{
    struct forerunner *forerunner = state;
    if (!prepare(forerunner))
        return 1;
    while (!forerunner->has_orders)
        BARE_CALL(SYS_futex, &forerunner->has_orders, FUTEX_WAIT_PRIVATE, 0);
    pid_t pid = BARE_CALL(SYS_clone, CLONE_NEWPID | CLONE_PARENT | CLONE_PIDFD, NULL, &forerunner->init);
    if (pid == 0)
        forerunner->become_init(forerunner->state);
    if (check(forerunner, pid, no_namespaces))
        return 0;
    forerunner->init = -1; /* a cgroup's limit refuses the fork after the kernel has written a number here */
    return 1;
}

/* A scheduler that keeps a light load on one processor would run the two in turn. This fails, harmlessly,
 * where there is no other. */
static void send_to_another_processor(struct forerunner *forerunner)
{
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof forerunner->processors, &forerunner->processors) < 0)
        return;
    cpu_set_t others = forerunner->processors;
    CPU_CLR(own, &others);
    forerunner->was_sent_away = sched_setaffinity(forerunner->pid, sizeof others, &others) == 0;
}

static void start(struct forerunner *forerunner)
{
    forerunner->launcher = getpid();
    forerunner->init = -1;
    snprintf(forerunner->user_map, sizeof forerunner->user_map, "%u %u 1", geteuid(), geteuid());
    snprintf(forerunner->group_map, sizeof forerunner->group_map, "%u %u 1", getegid(), getegid());
    char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    if (stack == MAP_FAILED || sigprocmask(SIG_SETMASK, &all, &earlier) < 0) {
        check(forerunner, -errno, no_namespaces);
        return;
    }
    forerunner->stack = stack;
    /* With no exit signal, it and init can be waited for even if the caller ignores SIGCHLD. */
    pid_t pid =
        clone(forerunner_main, stack + STACK_SIZE, CLONE_VM | CLONE_FILES | CLONE_NEWUSER, forerunner);
    if (pid < 0)
        check(forerunner, -errno, no_namespaces);
    else
        forerunner->pid = pid;
    sigprocmask(SIG_SETMASK, &earlier, NULL);
}

void forerunner_start(struct forerunner *forerunner)
{
    start(forerunner);
    if (forerunner->pid)
        send_to_another_processor(forerunner);
}

/* Until it is gone, it may use this memory. */
static void reap(struct forerunner *forerunner)
{
    while (waitpid(forerunner->pid, NULL, __WALL) < 0 && errno != ECHILD)
        continue;
    forerunner->pid = 0;
    spare_mounts_release(&forerunner->spares);
}

enum status forerunner_finish(struct forerunner *forerunner, init_function *become_init, void *state,
                              int *init, struct error *error)
{
    if (!forerunner->launcher)
        start(forerunner);
    /* The command inherits its processors. */
    if (forerunner->was_sent_away &&
        sched_setaffinity(forerunner->pid, sizeof forerunner->processors, &forerunner->processors) < 0)
        return error_system(error, "cannot give the sandbox its processors");
    if (forerunner->pid) {
        forerunner->become_init = become_init;
        forerunner->state = state;
        forerunner->has_orders = 1;
        syscall(SYS_futex, &forerunner->has_orders, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
        reap(forerunner);
    }
    if ((*init = forerunner->init) >= 0)
        return STATUS_OK;
    if (!forerunner->failure)
        return error_set(error, STATUS_SYSTEM, "%s: the process that makes them died", no_namespaces);
    errno = forerunner->cause;
    error_format_errno(error, "%s%s", forerunner->failure,
                       forerunner->failed_path ? forerunner->failed_path : "");
    return forerunner->failure == no_namespaces ? diagnose_namespaces(forerunner->cause, error)
                                                : diagnose_setup(forerunner->cause, error);
}

void forerunner_release(struct forerunner *forerunner)
{
    if (forerunner->pid) {
        kill(forerunner->pid, SIGKILL);
        reap(forerunner);
    }
    if (forerunner->stack)
        munmap(forerunner->stack, STACK_SIZE);
    forerunner->stack = NULL;
}

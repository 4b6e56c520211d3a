/* The forerunner shares the launcher's memory, so that init inherits a plan that was made after the
 * namespaces. It therefore allocates nothing and takes no lock. It shares errno too, but until it has its
 * orders it touches that only on a failure, after which nothing is launched. */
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
#include <sys/syscall.h>
#include <sys/wait.h>

#include "linux/diagnose.h"

enum {
    STACK_SIZE = 1024 * 1024, /* init goes on using it */
};

static const char no_namespaces[] = "cannot create the sandbox's namespaces";

static bool fail(struct forerunner *forerunner, const char *what)
{
    forerunner->cause = errno;
    forerunner->failure = what;
    return false;
}

static bool write_setting(const char *path, const char *value)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && write(file, value, strlen(value)) >= 0 && close(file) == 0;
}

static bool map_identity(const struct forerunner *forerunner)
{
    return write_setting("/proc/self/uid_map", forerunner->user_map) &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/gid_map", forerunner->group_map);
}

static bool raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0 && close(handle) == 0;
}

/* Init drops any that a newer kernel has: finding the last one sets errno. */
static bool drop_known_capabilities(void)
{
    for (unsigned long capability = 0; capability < KNOWN_CAPABILITIES; capability++)
        if (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
            return false;
    return true;
}

static bool prepare(struct forerunner *forerunner)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != forerunner->launcher)
        return fail(forerunner, "cannot tie the sandbox's life to the launcher's");
    if (!map_identity(forerunner))
        return fail(forerunner, "cannot write the sandbox's uid_map and gid_map in /proc");
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return fail(forerunner, no_namespaces);
    /* The host's mounts must still arrive: the launcher sets off automounts as it follows the rules' paths.
     */
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return fail(forerunner, "cannot keep the sandbox's mounts from the host");
    if (!raise_loopback())
        return fail(forerunner, "cannot bring up the sandbox's loopback");
    if ((forerunner->failed_path = spare_mounts_make(&forerunner->spares)))
        return fail(forerunner, "cannot mount the sandbox's ");
    return drop_known_capabilities() || fail(forerunner, "cannot drop privileges");
}

static int forerunner_main(void *state)
{
    struct forerunner *forerunner = state;
    if (!prepare(forerunner))
        return 1;
    while (!forerunner->has_orders)
        syscall(SYS_futex, &forerunner->has_orders, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    long pid =
        syscall(SYS_clone, CLONE_NEWPID | CLONE_PARENT | CLONE_PIDFD, NULL, &forerunner->init, NULL, NULL);
    if (pid == 0)
        forerunner->become_init(forerunner->state);
    if (pid > 0)
        return 0;
    forerunner->init = -1; /* a cgroup's limit refuses the fork after the kernel has written a number here */
    fail(forerunner, no_namespaces);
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
        fail(forerunner, no_namespaces);
        return;
    }
    forerunner->stack = stack;
    /* With no exit signal, it and init can be waited for even if the caller ignores SIGCHLD. */
    pid_t pid =
        clone(forerunner_main, stack + STACK_SIZE, CLONE_VM | CLONE_FILES | CLONE_NEWUSER, forerunner);
    if (pid < 0)
        fail(forerunner, no_namespaces);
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

/* The least that a guard can cost: runs a command, and performs its opens and its futimens for it.
 * It judges nothing, follows any link, ignores the umask, and keeps both sides on one processor. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * 1024,
    SHORT_PATH = 256, /* the jobs have no longer one */
};

struct job {
    bool with_reads;
    char **command;
    int listener;
};

static int start_job(void *state)
{
    struct job *job = state;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_utimensat, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT, 0, !job->with_reads),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    job->listener =
        (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    if (job->listener >= 0)
        execvp(job->command[0], job->command);
    warn("cannot run %s", job->command[0]);
    return 127;
}

static void end_with_job(int signal)
{
    int status = signal;
    wait(&status);
    _exit(status != 0);
}

static int copy_descriptor(const struct seccomp_notif *call)
{
    static uint32_t latest;
    static int process = -1;
    if (call->pid != latest) {
        close(process);
        process = pidfd_open((pid_t)(latest = call->pid), 0);
    }
    return pidfd_getfd(process, (int)call->data.args[0], 0);
}

static void fetch(const struct seccomp_notif *call, uint64_t address, void *bytes, size_t size)
{
    if (process_vm_readv((pid_t)call->pid, &(struct iovec){bytes, size}, 1,
                         &(struct iovec){(void *)address, size}, 1, 0) < 0)
        err(1, "cannot read the job's memory");
}

static int open_start(const struct seccomp_notif *call, const char *path)
{
    if (path[0] == '/')
        return AT_FDCWD;
    if ((int)call->data.args[0] != AT_FDCWD)
        return copy_descriptor(call);
    char name[32];
    snprintf(name, sizeof name, "/proc/%u/cwd", call->pid);
    return open(name, O_PATH);
}

static void serve(int listener, const struct seccomp_notif *call)
{
    struct seccomp_notif_resp response = {.id = call->id};
    char path[SHORT_PATH] = "";
    if (call->data.args[1])
        fetch(call, call->data.args[1], path, sizeof path - 1);
    int directory = open_start(call, path);
    if (call->data.nr == SYS_utimensat) {
        struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_NOW}};
        if (call->data.args[2])
            fetch(call, call->data.args[2], times, sizeof times);
        response.val = syscall(SYS_utimensat, directory, path[0] ? path : NULL, times, call->data.args[3]);
    } else {
        response.val = openat(directory, path, (int)call->data.args[2], (mode_t)call->data.args[3]);
    }
    if (response.val < 0) {
        response = (struct seccomp_notif_resp){.id = call->id, .error = -errno};
    } else if (call->data.nr == SYS_openat) {
        struct seccomp_notif_addfd handover = {
            .id = call->id, .srcfd = (uint32_t)response.val, .newfd_flags = call->data.args[2] & O_CLOEXEC};
        response.val = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &handover);
        close((int)handover.srcfd);
    }
    if (directory >= 0)
        close(directory);
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) < 0 && errno != ENOENT)
        err(1, "cannot answer");
}

int main(int count, char **arguments)
{
    static char stack[STACK_SIZE];
    if (count < 3 || (strcmp(arguments[1], "changes") != 0 && strcmp(arguments[1], "reads") != 0))
        errx(2, "usage: relay changes|reads COMMAND [ARGUMENT...]");
    struct job job = {.with_reads = strcmp(arguments[1], "reads") == 0, .command = arguments + 2};
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    if (sched_setaffinity(0, sizeof here, &here) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        signal(SIGCHLD, end_with_job) == SIG_ERR ||
        clone(start_job, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &job) < 0)
        err(1, "cannot start the job");
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(job.listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            serve(job.listener, &call);
        else if (errno == ENOENT)
            usleep(100); /* a call was interrupted, or the job is ending */
        else
            err(1, "cannot receive a call");
    }
}

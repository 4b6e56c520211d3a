/* Finds Wardcell's own executables, and starts and stops the gateway. Runs in the launcher. */
#include "launch/network/program.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "kernel/channel.h"
#include "protocol/gateway_startup.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

#define PROGRAM_NAME "wardcell-gateway"

enum {

    STOP_MILLISECONDS = 30000,
};

/* Never by PATH or a variable, which a project's tools may have set. */
enum status program_find(const char *name, char real[PATH_MAX], struct error *error)
{
    char own[PATH_MAX] = {0}, candidate[2 * PATH_MAX];
    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0 || own[0] != '/')
        return error_system(error, "cannot find the running executable");
    *strrchr(own, '/') = '\0';
    static const char *const directories[] = {".", LIBEXEC_FROM_BIN};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        snprintf(candidate, sizeof candidate, "%s/%s/%s", own, directories[i], name);
        if (realpath(candidate, real))
            return STATUS_OK;
    }
    return error_system(error, "cannot find %s, in %s or in %s/" LIBEXEC_FROM_BIN, name, own, own);
}

static int sealed_copy(int file, off_t size)
{
    AUTO_CLOSE int copy = memfd_create(PROGRAM_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);
    if (copy < 0 && errno == EINVAL) /* before Linux 6.3, where it is executable anyway */
        copy = memfd_create(PROGRAM_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (copy < 0)
        return -1;
    for (off_t offset = 0; offset < size;)
        if (sendfile(copy, file, &offset, size - offset) <= 0)
            return -1;
    if (fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return -1;
    return take_descriptor(&copy);
}

/* The gateway runs on the host, and starts only when it is first needed: after the command has had time to
 * change any file that it may write. */
enum status program_open(const struct path_context *paths, int *program, struct error *error)
{
    char path[PATH_MAX];
    struct stat info;
    if (program_find(PROGRAM_NAME, path, error) != STATUS_OK)
        return error_wrap(error, "network rules need " PROGRAM_NAME);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &info) < 0)
        return error_system(error, "cannot open %s", path);
    /* The descriptor is proof against replacement, but not against writing in place, under any name. */
    struct decision write = decide_path(paths, QUERY_WRITE, path);
    bool exposed = info.st_nlink > 1 || (write.verdict != VERDICT_DENY && write.reason != REASON_PRIVATE);
    *program = exposed ? sealed_copy(file, info.st_size) : take_descriptor(&file);
    return *program < 0 ? error_system(error, "cannot copy %s", path) : STATUS_OK;
}

/* Everything first moves out of the way, since a source may have the number that another is to get. */
static bool place_descriptors(int *program, int *sources, int count)
{
    int end = DESCRIPTOR_CONTROL + count;
    if ((*program = fcntl(*program, F_DUPFD_CLOEXEC, end)) < 0)
        return false;
    for (int i = 0; i < count; i++) {
        int moved = fcntl(sources[i], F_DUPFD_CLOEXEC, end);
        if (moved < 0)
            return false;
        close(sources[i]);
        sources[i] = moved;
    }
    int null = open("/dev/null", O_RDWR);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
        return false;
    for (int i = 0; i < count; i++)
        if (dup2(sources[i], DESCRIPTOR_CONTROL + i) < 0)
            return false;
    return close_range(end, UINT_MAX, CLOSE_RANGE_CLOEXEC) == 0;
}

/* The check of the parent catches a launcher that died before the death signal was armed. The environment is
 * empty, so neither the user's tokens nor a variable such as LD_PRELOAD reaches the gateway. */
static _Noreturn void become_program(int program, const char *const *arguments, int *sources, int count,
                                     pid_t launcher)
{
    const char *all[8] = {PROGRAM_NAME};
    for (size_t i = 0; arguments[i] && i + 2 < COUNT_OF(all); i++)
        all[i + 1] = arguments[i];
    if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == launcher &&
        place_descriptors(&program, sources, count))
        fexecve(program, (char *const *)all, (char *const[]){NULL});
    struct error error;
    error_format_errno(&error, "cannot start " PROGRAM_NAME);
    _exit(channel_send(sources[0], error.message, strlen(error.message), -1) ? 1 : 2);
}

enum status child_start(int program, const char *const *arguments, const int *descriptors, size_t count,
                        struct child *child, struct error *error)
{
    int ends[2];
    TRY(channel_open(ends, error));
    AUTO_CLOSE int control = ends[0], other_end = ends[1];
    int sources[1 + CHILD_MAX_DESCRIPTORS] = {other_end};
    for (size_t i = 0; i < count; i++)
        sources[i + 1] = descriptors[i];

    /* A signal from the terminal may arrive before the child has left its session. It stays blocked. */
    sigset_t all, previous;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &previous);
    pid_t launcher = getpid(), pid = fork();
    if (pid == 0)
        become_program(program, arguments, sources, (int)count + 1, launcher);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    if (pid < 0)
        return error_system(error, "cannot start " PROGRAM_NAME);
    int process = pidfd_open(pid, 0);
    if (process < 0 && errno != ESRCH) {
        enum status status = error_system(error, "cannot watch " PROGRAM_NAME);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return status;
    }
    *child = (struct child){.running = true, .process = process, .control = take_descriptor(&control)};
    return STATUS_OK;
}

/* A process that is already exiting keeps its status. There is none if the launcher ignores SIGCHLD. */
static siginfo_t end_child(struct child *child)
{
    siginfo_t end = {0};
    pidfd_send_signal(child->process, SIGKILL, NULL, 0);
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, child->process, &end, WEXITED));
    close_descriptor(&child->process);
    close_descriptor(&child->control);
    child->running = false;
    return end;
}

bool child_notice(struct child *child, struct error *notice)
{
    char message[ERROR_MESSAGE_SIZE] = {0};
    if (recv(child->control, message, 1, MSG_PEEK | MSG_DONTWAIT) != 1 || message[0] != NOTICE_MARK[0] ||
        recv(child->control, message, sizeof message - 1, 0) < 0)
        return false;
    error_format(notice, STATUS_LIMIT, "%s", message + 1);
    return true;
}

enum status child_wait(struct child *child, struct error *error)
{
    char message[ERROR_MESSAGE_SIZE] = {0};
    ssize_t length = channel_receive(child->control, message, sizeof message - 1, NULL, 0);
    siginfo_t end = end_child(child);
    if (length > 0)
        return error_set(error, STATUS_SYSTEM, "%s", message);
    if (end.si_status == 0)
        return STATUS_OK;
    return error_set(error, STATUS_SYSTEM, PROGRAM_NAME " %s %d",
                     end.si_code == CLD_EXITED ? "exited with status" : "was killed by signal",
                     end.si_status);
}

/* SIGCONT is for a gateway that was stopped, and could not pass anything on. A kill always follows, so one
 * that was taken over cannot outlive the run. */
void child_stop(struct child *child, int milliseconds)
{
    if (!child->running)
        return;
    shutdown(child->control, SHUT_WR);
    pidfd_send_signal(child->process, SIGCONT, NULL, 0);
    if (milliseconds < 0 || milliseconds > STOP_MILLISECONDS)
        milliseconds = STOP_MILLISECONDS;
    poll(&(struct pollfd){.fd = child->control}, 1, milliseconds); /* only a hang-up ends the wait */
    end_child(child);
}

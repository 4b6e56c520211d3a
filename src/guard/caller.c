/* The caller's memory, descriptors and state. A thread ID can be used again, so whatever is fetched by ID
 * counts only if the call is still pending afterwards. */
#include "guard/caller.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "guard/procfs.h"
#include "guard/reply.h"

enum {
    SMALLEST_PAGE = 4096,
    USUAL_STRING = 512,
    PIDFD_OF_THREAD = O_EXCL, /* from Linux 6.9 */
    /* Landlock's ABI in Linux 6.9. Going by it lets a capped ABI exercise the older way too. */
    THREAD_PIDFD_ABI = 4,
};

/* Going on with the right still raised would perform calls with more than the caller has, so a failure ends
 * the run. */
bool tracing_set(const struct guard *guard, bool raised)
{
    const struct guard_walls *walls = &guard->setup.walls;
    if (walls->set_tracing && !walls->set_tracing(raised))
        guard_abort("cannot change its capabilities");
    return walls->set_tracing != NULL;
}

int caller_gather(const struct call *call, const struct iovec *pieces, size_t count, void *bytes,
                  size_t length)
{
    if (length == 0)
        return 0;
    struct iovec local = {.iov_base = bytes, .iov_len = length};
    long copied = AS_TRACER(call, process_vm_readv(call->thread, &local, 1, pieces, count, 0));
    if (copied < 0)
        return (int)copied;
    if (!call_is_pending(call->guard, call->id))
        return -ESRCH;
    return (size_t)copied == length ? 0 : -EFAULT;
}

int caller_read(const struct call *call, uint64_t address, void *bytes, size_t length)
{
    return caller_gather(call, &(struct iovec){(void *)address, length}, 1, bytes, length);
}

int caller_read_string(const struct call *call, uint64_t address, char *string, size_t size)
{
    /* Never past the end of a page, since the next one may not be mapped. */
    for (size_t done = 0; done < size;) {
        size_t length = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        if (done == 0 && length > USUAL_STRING)
            length = USUAL_STRING;
        if (length > size - done)
            length = size - done;
        int failure = caller_read(call, address + done, string + done, length);
        if (failure)
            return failure;
        const char *end = memchr(string + done, '\0', length);
        if (end)
            return (int)(end - string);
        done += length;
    }
    return -ENAMETOOLONG;
}

/* A write cannot be taken back, so here the check comes first. The ID could still pass on between the two
 * steps, but only to another process of the sandbox. */
int caller_write(const struct call *call, uint64_t address, const void *bytes, size_t length)
{
    if (!call_is_pending(call->guard, call->id))
        return -ESRCH;
    struct iovec local = {(void *)bytes, length};
    struct iovec remote = {(void *)address, length};
    long copied = AS_TRACER(call, process_vm_writev(call->thread, &local, 1, &remote, 1, 0));
    return copied < 0 ? (int)copied : (size_t)copied == length ? 0 : -EFAULT;
}

static void forget(struct caller_handles *handles)
{
    if (handles->thread) {
        close_descriptor(&handles->pidfd);
        close_descriptor(&handles->directory);
        close_descriptor(&handles->status);
        close_descriptor(&handles->tasks);
    }
    handles->thread = 0;
}

void callers_forget(struct worker_memory *memory)
{
    for (size_t i = 0; i < RECENT_CALLERS; i++)
        forget(&memory->callers[i]);
}

/* Handles that are kept from an earlier thread with this ID are safe: each stands for that thread and not for
 * its number, so it answers ESRCH, and is then opened anew. */
static struct caller_handles *handles_of(const struct call *call)
{
    struct caller_handles *handles = &call->memory->callers[call->thread % RECENT_CALLERS];
    if (handles->thread != call->thread) {
        forget(handles);
        *handles = (struct caller_handles){
            .thread = call->thread, .pidfd = -1, .directory = -1, .status = -1, .tasks = -1};
    }
    return handles;
}

static long read_status(const struct call *call, const char *field, int base)
{
    struct caller_handles *handles = handles_of(call);
    long value = handles->status < 0 ? -ESRCH : status_number(handles->status, field, base);
    if (value != -ESRCH)
        return value;
    close_descriptor(&handles->status);
    handles->status = process_open(call->guard, call->thread, "status", O_RDONLY);
    return handles->status < 0 ? -errno : status_number(handles->status, field, base);
}

pid_t caller_process(const struct call *call)
{
    return (pid_t)read_status(call, "Tgid", 10);
}

bool caller_is_alone(const struct call *call)
{
    /* The directory has two links, and one more for each thread. */
    struct caller_handles *handles = handles_of(call);
    struct stat status;
    if (handles->tasks < 0 || fstat(handles->tasks, &status) < 0 || status.st_nlink < 3) {
        close_descriptor(&handles->tasks);
        handles->tasks = process_open(call->guard, call->thread, "task", O_PATH);
        if (handles->tasks < 0 || fstat(handles->tasks, &status) < 0)
            return false;
    }
    return status.st_nlink == 3;
}

int caller_adopt_umask(const struct call *call)
{
    long mask = read_status(call, "Umask", 8);
    if (mask < 0)
        return (int)mask;
    bool differs = !call->memory->umask_known || call->memory->umask != (mode_t)mask;
    if (differs && !call->guard->setup.scope.shares_host)
        umask((mode_t)mask);
    call->memory->umask = (mode_t)mask;
    call->memory->umask_known = true;
    return 0;
}

mode_t caller_mode(const struct call *call, uint64_t mode)
{
    return (mode_t)mode & ~(call->guard->setup.scope.shares_host ? call->memory->umask : 0);
}

static int open_pidfd(const struct call *call, struct caller_handles *handles)
{
    close_descriptor(&handles->pidfd);
    handles->leader = 0;
    if (call->guard->setup.landlock_abi >= THREAD_PIDFD_ABI)
        handles->pidfd = (int)syscall(SYS_pidfd_open, call->thread, PIDFD_OF_THREAD);
    if (handles->pidfd < 0)
        handles->pidfd = (int)syscall(SYS_pidfd_open, call->thread, 0);
    if (handles->pidfd < 0) {
        pid_t leader = caller_process(call);
        if (leader < 0)
            return leader;
        handles->leader = leader;
        handles->pidfd = (int)syscall(SYS_pidfd_open, leader, 0);
    }
    if (handles->pidfd < 0)
        return -errno;
    if (call_is_pending(call->guard, call->id))
        return 0;
    close_descriptor(&handles->pidfd);
    return -ESRCH;
}

static int copy_descriptor(const struct call *call, const struct caller_handles *handles, int number)
{
    if (handles->pidfd < 0)
        return -ESRCH;
    /* The leader's descriptor is the caller's only if the two threads share one table. */
    if (handles->leader) {
        long order = AS_TRACER(call, syscall(SYS_kcmp, handles->leader, call->thread, KCMP_FILES, 0, 0));
        if (order != 0)
            return -ESRCH;
    }
    return (int)AS_TRACER(call, syscall(SYS_pidfd_getfd, handles->pidfd, number, 0));
}

int caller_open_file(const struct call *call, int number)
{
    /* A container forbids pidfd_getfd. */
    if (call->guard->setup.scope.shares_host)
        return -ESRCH;
    struct caller_handles *handles = handles_of(call);
    int file = copy_descriptor(call, handles, number);
    if (file != -ESRCH)
        return file;
    int failure = open_pidfd(call, handles);
    return failure ? failure : copy_descriptor(call, handles, number);
}

static int follow_link(const struct call *call, const struct caller_handles *handles, const char *name)
{
    if (handles->directory < 0)
        return -ESRCH;
    return (int)AS_TRACER(call, openat(handles->directory, name, O_PATH | O_CLOEXEC));
}

static int open_link(const struct call *call, const char *name)
{
    struct caller_handles *handles = handles_of(call);
    int place = follow_link(call, handles, name);
    if (place != -ESRCH)
        return place;
    close_descriptor(&handles->directory);
    AUTO_CLOSE int directory = (int)AS_TRACER(call, process_open(call->guard, call->thread, "", O_PATH));
    if (directory < 0 || !call_is_pending(call->guard, call->id))
        return directory < 0 ? directory : -ESRCH;
    handles->directory = take_descriptor(&directory);
    return follow_link(call, handles, name);
}

int caller_open_place(const struct call *call, int number)
{
    if (number == AT_FDCWD) {
        int directory = open_link(call, "cwd");
        if (directory == -EACCES && call->thread == call->guard->first_caller)
            return (int)outcome_of(fcntl(call->guard->first_directory, F_DUPFD_CLOEXEC, 0));
        return directory;
    }
    int file = caller_open_file(call, number);
    if (file != -ESRCH)
        return file;
    /* Before Linux 6.9: a thread whose leader has ended, or has other descriptors. */
    char name[sizeof "fd/" + NUMBER_SIZE];
    snprintf(name, sizeof name, "fd/%d", number);
    file = open_link(call, name);
    return file == -ENOENT ? -EBADF : file;
}

int caller_check_room(const struct call *call)
{
    struct rlimit limit;
    if (prlimit(call->thread, RLIMIT_NOFILE, NULL, &limit) < 0)
        return -errno;
    /* The kernel fills the table from below, so the first try nearly always finds a free number. */
    for (int number = limit.rlim_cur > INT_MAX ? INT_MAX : (int)limit.rlim_cur; number-- > 0;) {
        AUTO_CLOSE int file = caller_open_place(call, number);
        if (file < 0)
            return file == -EBADF ? 0 : file;
    }
    return -EMFILE;
}

void caller_signal(const struct call *call, int signal)
{
    pid_t process = caller_process(call);
    if (process > 0 && call_is_pending(call->guard, call->id))
        tgkill(process, call->thread, signal);
}

bool caller_is_interrupted(const struct guard *guard, pid_t thread, uint64_t id)
{
    /* A caller sleeps interruptibly until a signal wakes it, and then goes on waiting in state D. The lists
     * of pending signals would not tell which thread the kernel chose. */
    struct process_state state;
    return !call_is_pending(guard, id) ||
           (process_read_state(guard, thread, &state) == 0 && state.code == 'D');
}

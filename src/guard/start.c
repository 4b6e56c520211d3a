/* Starting the guard. It begins with one thread, which waits for the seccomp listener. */
#include "guard/start.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "guard/blank.h"
#include "guard/git/drafts.h"
#include "guard/name_grants.h"
#include "guard/reply.h"
#include "guard/shared_host/places.h"
#include "guard/table.h"
#include "guard/workers.h"

/* Blocked calls and sockets bound inside each hold descriptors. The command has its own limit by now. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void *run_first_thread(void *state)
{
    struct guard *guard = state;
    while (guard->listener < 0)
        syscall(SYS_futex, &guard->listener, FUTEX_WAIT_PRIVATE, -1, NULL, NULL, 0);
    /* This confines init itself, so it must come before anything of the command's is read. */
    guard->setup.before_first_call();
    raise_descriptor_limit();
    guard->switches_directly = reply_prefer_same_processor(guard);
    workers_run(guard, serve_call);
    return NULL;
}

/* The command can neither mount nor change its root, so these stay its root and its /proc for the whole
 * run. */
static enum status open_fixed_directories(struct guard *guard, struct error *error)
{
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    AUTO_CLOSE int root = open("/", flags);
    AUTO_CLOSE int proc = open("/proc", flags);
    AUTO_CLOSE int own_descriptors = open("/proc/self/fd", flags);
    struct stat status;
    if (root < 0 || proc < 0 || own_descriptors < 0 || fstat(proc, &status) < 0)
        return error_system(error, "the guard cannot open the sandbox's /proc");
    guard->root = take_descriptor(&root);
    guard->proc = take_descriptor(&proc);
    guard->own_descriptors = take_descriptor(&own_descriptors);
    guard->proc_device = status.st_dev;
    return STATUS_OK;
}

/* A file that is redirected to the command lies outside the view, on a mount that may be writable. Knowing it
 * by inode lets the guard refuse changes that come through the descriptor or /proc/self/fd. */
static void note_inputs(struct guard *guard)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        struct stat *status = &guard->inputs[guard->input_count];
        if (fstat(stream, status) == 0 && S_ISREG(status->st_mode) &&
            (fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY)
            guard->input_count++;
    }
}

enum status guard_start(const struct guard_setup *setup, struct guard **guard, struct error *error)
{
    AUTO_FREE struct guard *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct guard){
        .setup = *setup,
        .listener = -1,
        .first_directory = -1,
        .claims = {.lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER},
        .own_sockets = {.lock = PTHREAD_MUTEX_INITIALIZER},
    };
    TRY(open_fixed_directories(made, error));
    TRY(name_grants_start(setup, error));
    TRY(blank_start(setup, error));
    note_inputs(made);
    if (!places_start(setup))
        return error_no_memory(error);
    if (!thread_start(run_first_thread, made))
        return error_system(error, "cannot start the guard's thread");
    *guard = TAKE(made);
    return STATUS_OK;
}

bool guard_attach(struct guard *guard, int listener)
{
    guard->first_caller = gettid();
    guard->listener = listener;
    if (syscall(SYS_futex, &guard->listener, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0) < 0)
        return false;
    /* Without it only a command given by a relative path fails, and that failure names the cause. */
    if (guard->setup.scope.reads)
        guard->first_directory = open(".", O_PATH | O_CLOEXEC);
    return true;
}

void guard_finish(struct guard *guard)
{
    if (guard)
        git_settle_drafts(guard);
}

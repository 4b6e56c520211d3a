/* The pool of threads that receive and serve calls. The kernel wakes every thread that waits on the listener,
 * so at most one worker waits there, and it serves what it receives: an ordinary call involves no second
 * thread. A watchdog ticks while calls are coming. It brings in another worker when all are busy, and
 * interrupts one whose caller has a signal to handle. */
#include "guard/workers.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "guard/caller.h"
#include "guard/handover.h"

enum {
    INTERRUPTION = SIGSTKFLT, /* which the kernel never sends, and which does not queue up */
    STACK_SIZE = 1024 * 1024,
    SPARE_SECONDS = 2, /* after which a worker that is not needed ends */
    TICK_MICROSECONDS = 2000,
    SLOW_TICK_MICROSECONDS = 20000, /* while only long calls are in progress */
    QUIET_TICKS = 5,                /* without a new call, after which the watchdog slows down or sleeps */
};

struct worker {
    struct worker *next;
    pid_t thread;
    pid_t caller; /* 0 between calls */
    uint64_t call_id;
    uint64_t call_tick;
};

static struct {
    struct guard *guard;
    call_server *serve;
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    pthread_cond_t call_arrived;
    struct worker *workers;
    unsigned spare;
    bool receiving;       /* a worker waits on the listener */
    bool receiver_coming; /* one is on its way there */
    bool watched;         /* the watchdog exists */
    bool watchdog_resting;
    uint64_t tick;
    uint64_t last_call_tick;
    pid_t last_caller;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .wanted = PTHREAD_COND_INITIALIZER,
    .call_arrived = PTHREAD_COND_INITIALIZER,
};

bool thread_start(void *(*function)(void *), void *state)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int failure = pthread_create(&thread, &attributes, function, state);
    pthread_attr_destroy(&attributes);
    errno = failure;
    return failure == 0;
}

/* Returns false if the time ran out. */
static bool wait_for(pthread_cond_t *condition, long microseconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    long nanoseconds = deadline.tv_nsec + microseconds % 1000000 * 1000;
    deadline.tv_sec += microseconds / 1000000 + nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    return pthread_cond_clockwait(condition, &pool.lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static int listener_events(void)
{
    struct pollfd listener = {.fd = pool.guard->listener, .events = POLLIN};
    return poll(&listener, 1, 0) > 0 ? listener.revents : 0;
}

static void *run_worker(void *unused);

/* With the lock held. If no thread can be made, the watchdog tries again. */
static void ensure_receiver(void)
{
    if (pool.receiving || pool.receiver_coming)
        return;
    pool.receiver_coming =
        pool.spare > 0 ? pthread_cond_signal(&pool.wanted) == 0 : thread_start(run_worker, NULL);
}

void workers_relieve(void)
{
    pthread_mutex_lock(&pool.lock);
    ensure_receiver();
    pthread_mutex_unlock(&pool.lock);
}

/* The signal is unblocked only around a system call that may wait, so no other step of a handler is cut
 * short. */
static void mask_interruption(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, INTERRUPTION);
    pthread_sigmask(how, &signals, NULL);
}

void wait_begin(void)
{
    mask_interruption(SIG_UNBLOCK);
}

bool wait_end(const struct call *call, long *outcome)
{
    mask_interruption(SIG_BLOCK);
    if (*outcome != -EINTR)
        return false;
    /* The signal may have been meant for an earlier call, or have come from the command. */
    if (!caller_is_interrupted(call->guard, call->thread, call->id))
        return true;
    *outcome = OUTCOME_RESTART;
    return false;
}

/* Looks after calls that have lasted a whole tick, and returns whether any call is in progress. */
static bool inspect_workers(void)
{
    bool busy = false;
    for (struct worker *worker = pool.workers; worker; worker = worker->next) {
        if (!worker->caller)
            continue;
        busy = true;
        if (pool.tick - worker->call_tick < 2)
            continue;
        ensure_receiver();

        bool due = pool.watchdog_resting || (pool.tick - worker->call_tick) % QUIET_TICKS == 2;
        if (due && caller_is_interrupted(pool.guard, worker->caller, worker->call_id))
            tgkill(getpid(), worker->thread, INTERRUPTION);
    }
    if (!pool.receiving && (listener_events() & POLLIN))
        ensure_receiver();
    return busy;
}

static void *run_watchdog(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        pool.tick++;
        bool busy = inspect_workers();
        pool.watchdog_resting = pool.tick - pool.last_call_tick > QUIET_TICKS;
        if (pool.watchdog_resting && !busy)
            pthread_cond_wait(&pool.call_arrived, &pool.lock);
        else
            wait_for(&pool.call_arrived, pool.watchdog_resting ? SLOW_TICK_MICROSECONDS : TICK_MICROSECONDS);
    }
    return NULL;
}

static void leave_pool(struct worker *worker)
{
    struct worker **link = &pool.workers;
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
}

/* Waits until the listener is free. Returns false if this worker is no longer needed. */
static bool take_turn(struct worker *worker)
{
    pthread_mutex_lock(&pool.lock);
    worker->caller = 0;
    bool has_time = true;
    while (pool.receiving && has_time) {
        pool.spare++;
        has_time = wait_for(&pool.wanted, SPARE_SECONDS * 1000000L);
        pool.spare--;
    }
    bool needed = !pool.receiving;
    if (needed) {
        pool.receiving = true;
        pool.receiver_coming = false;
    } else {
        leave_pool(worker);
    }
    pthread_mutex_unlock(&pool.lock);
    return needed;
}

/* Returns false once every process under the filter has gone. */
static bool receive(struct seccomp_notif *notification)
{
    for (;;) {
        *notification = (struct seccomp_notif){0};
        if (ioctl(pool.guard->listener, SECCOMP_IOCTL_NOTIF_RECV, notification) == 0)
            return true;
        if (errno != ENOENT && errno != EINTR)
            guard_abort("cannot receive a call");
        if (listener_events() & POLLHUP)
            return false;
    }
}

static void begin_call(struct worker *worker, const struct seccomp_notif *notification)
{
    pthread_mutex_lock(&pool.lock);
    pool.receiving = false;
    worker->caller = (pid_t)notification->pid;
    worker->call_id = notification->id;
    worker->call_tick = pool.last_call_tick = pool.tick;
    if (!pool.watched)
        pool.watched = thread_start(run_watchdog, NULL);
    if (pool.watchdog_resting) {
        pool.watchdog_resting = false;
        pthread_cond_signal(&pool.call_arrived);
    }
    /* Only callers that take turns can have a queue behind them. */
    if (pool.last_caller != worker->caller && (listener_events() & POLLIN))
        ensure_receiver();
    pool.last_caller = worker->caller;
    pthread_mutex_unlock(&pool.lock);
}

static void *run_worker(void *unused)
{
    (void)unused;
    /* Each worker takes on its caller's umask, and for bind its directory. A container forbids unshare. */
    if (pool.guard->setup.scope.shares_host)
        umask(0);
    else if (unshare(CLONE_FS) < 0)
        guard_abort("cannot give a thread its own umask");
    struct worker worker = {.thread = gettid()};
    struct worker_memory memory = {0};
    worker_unpin(&memory); /* its creator may have been held */
    pthread_mutex_lock(&pool.lock);
    worker.next = pool.workers;
    pool.workers = &worker;
    pthread_mutex_unlock(&pool.lock);

    while (take_turn(&worker)) {
        struct seccomp_notif notification;
        while (!receive(&notification))
            pause(); /* init is about to end */
        begin_call(&worker, &notification);
        burst_note_call(&memory, (pid_t)notification.pid);
        pool.serve(pool.guard, &memory, &notification);
    }
    callers_forget(&memory);
    return NULL; // NOLINT(clang-analyzer-core.StackAddressEscape): take_turn() has unlinked the worker
}

static void note_interruption(int signal)
{
    (void)signal;
}

void workers_run(struct guard *guard, call_server *serve)
{
    pool.guard = guard;
    pool.serve = serve;
    if (sigaction(INTERRUPTION, &(struct sigaction){.sa_handler = note_interruption}, NULL) < 0)
        guard_abort("cannot set up its signal");
    run_worker(NULL);
}

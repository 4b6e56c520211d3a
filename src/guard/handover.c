/* Installs in the caller a descriptor that the guard has opened. To install a descriptor the kernel wakes the
 * caller, which then wakes the guard. It puts each on an idle processor if there is one, and waking that
 * costs several times as much as all the rest of a call. So both are held on the guard's processor for the
 * hand-over. The caller has its own affinity back before it returns from its call. */
#include "guard/handover.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <time.h>

#include "guard/caller.h"

/* During a burst of calls from one thread the worker stays held, which saves four system calls of each. */
enum {
    BURST_GAP_NANOSECONDS = 4000000,
    BURST_START = 32,
    BURST_END = 4096, /* lets the scheduler move the pair now and then */
};

struct pinning {
    cpu_set_t here;
    cpu_set_t allowed; /* to the caller */
};

void worker_unpin(struct worker_memory *memory)
{
    cpu_set_t inits;
    if (sched_getaffinity(getpid(), sizeof inits, &inits) == 0)
        sched_setaffinity(0, sizeof inits, &inits);
    memory->held = false;
}

void burst_note_call(struct worker_memory *memory, pid_t caller)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = clock.tv_sec * 1000000000 + clock.tv_nsec;
    bool goes_on = caller == memory->burst.caller && now - memory->burst.time < BURST_GAP_NANOSECONDS &&
                   memory->burst.length < BURST_END;
    memory->burst = (struct burst){caller, now, goes_on ? memory->burst.length + 1 : 0};
    if (memory->held && !goes_on)
        worker_unpin(memory);
}

/* Fails where it would gain nothing, or where another thread of the caller's could notice. */
static bool pin_caller(const struct call *call, struct pinning *pinning)
{
    const size_t size = sizeof(cpu_set_t);
    int processor = sched_getcpu();
    if (!call->guard->switches_directly || processor < 0 || processor >= CPU_SETSIZE ||
        !caller_is_alone(call) || sched_getaffinity(call->thread, size, &pinning->allowed) < 0 ||
        CPU_COUNT(&pinning->allowed) < 2 || !CPU_ISSET(processor, &pinning->allowed))
        return false;
    CPU_ZERO(&pinning->here);
    CPU_SET(processor, &pinning->here);
    if (sched_setaffinity(call->thread, size, &pinning->here) < 0)
        return false;
    if (!call->memory->held)
        call->memory->held = sched_setaffinity(0, size, &pinning->here) == 0;
    return true;
}

static void unpin_caller(const struct call *call, const struct pinning *pinning)
{
    /* Another process may have set the caller's affinity meanwhile. */
    cpu_set_t now;
    if (sched_getaffinity(call->thread, sizeof now, &now) == 0 && CPU_EQUAL(&now, &pinning->here))
        sched_setaffinity(call->thread, sizeof now, &pinning->allowed);
    if (call->memory->burst.length < BURST_START)
        worker_unpin(call->memory);
}

/* SECCOMP_ADDFD_FLAG_SEND would save a step, but is not exact. The caller could run on while the guard's copy
 * is still open, and so meet a stale lock or ETXTBSY. And on most kernels, stopping or freezing the guard
 * during that request makes the caller's open return 0. */
long hand_over(const struct call *call, int file, int flags)
{
    struct pinning pinning;
    bool pinned = pin_caller(call, &pinning);
    struct seccomp_notif_addfd request = {
        .id = call->id, .srcfd = (uint32_t)file, .newfd_flags = flags & O_CLOEXEC};
    long number = outcome_of(ioctl(call->guard->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
    close(file);
    if (pinned)
        unpin_caller(call, &pinning);
    return number;
}

/* To install a descriptor the kernel wakes the caller, which then wakes the guard. It puts each on an idle
 * processor if there is one, and waking that costs several times as much as all the rest of a call. So both
 * are held on the guard's processor for the hand-over. The caller has its own affinity back before it
 * returns from its call. */
#include "guard/handover.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "guard/caller.h"

struct tether {
    pid_t caller;
    cpu_set_t here;
    cpu_set_t callers;
    cpu_set_t own;
};

/* Fails where it would gain nothing, or where another thread of the caller's could notice. */
static bool tether_tie(const struct call *call, struct tether *tether)
{
    const size_t size = sizeof(cpu_set_t);
    int processor = sched_getcpu();
    tether->caller = call->thread;
    if (!call->guard->switches_directly || processor < 0 || processor >= CPU_SETSIZE ||
        !caller_is_alone(call) || sched_getaffinity(tether->caller, size, &tether->callers) < 0 ||
        CPU_COUNT(&tether->callers) < 2 || !CPU_ISSET(processor, &tether->callers) ||
        sched_getaffinity(0, size, &tether->own) < 0)
        return false;
    CPU_ZERO(&tether->here);
    CPU_SET(processor, &tether->here);
    if (sched_setaffinity(tether->caller, size, &tether->here) < 0)
        return false;
    sched_setaffinity(0, size, &tether->here);
    return true;
}

static void tether_untie(const struct tether *tether)
{
    /* Another process may have set the caller's affinity meanwhile. */
    cpu_set_t now;
    if (sched_getaffinity(tether->caller, sizeof now, &now) == 0 && CPU_EQUAL(&now, &tether->here))
        sched_setaffinity(tether->caller, sizeof now, &tether->callers);
    sched_setaffinity(0, sizeof now, &tether->own);
}

/* SECCOMP_ADDFD_FLAG_SEND would save a step, but is not exact. The caller could run on while the guard's copy
 * is still open, and so meet a stale lock or ETXTBSY. And on most kernels, stopping or freezing the guard
 * during that request makes the caller's open return 0. */
long hand_over(const struct call *call, int file, int flags)
{
    struct tether tether;
    bool tied = tether_tie(call, &tether);
    struct seccomp_notif_addfd request = {
        .id = call->id, .srcfd = (uint32_t)file, .newfd_flags = flags & O_CLOEXEC};
    long number = outcome_of(ioctl(call->guard->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
    close(file);
    if (tied)
        tether_untie(&tether);
    return number;
}

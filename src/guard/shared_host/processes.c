/* Keeps calls that name a process to those inside. Runs in the guard, where the user's other processes have
 * numbers that the command can name. Each target is in a register, which the caller cannot change while it
 * waits, so a call on a process inside may go on. */
#include <fcntl.h>
#include <linux/ioprio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "guard/caller.h"
#include "guard/handlers.h"
#include "kernel/descendants.h"

/* A process outside looks absent, as it is in a PID namespace. */
static long admit_target(const struct call *call, pid_t target)
{
    return target == 0 || target == call->thread || is_descendant(target) ? OUTCOME_CONTINUE : -ESRCH;
}

long handle_process_call(struct call *call)
{
    return admit_target(call, (pid_t)call->values[0]);
}

long handle_priority(struct call *call)
{
    return (int)call->values[0] == PRIO_PROCESS ? admit_target(call, (pid_t)call->values[1]) : -EPERM;
}

long handle_io_priority(struct call *call)
{
    return (int)call->values[0] == IOPRIO_WHO_PROCESS ? admit_target(call, (pid_t)call->values[1]) : -EPERM;
}

/* A descriptor's owner gets its signals. F_SETOWN_EX names the owner in memory. */
long handle_signal_owner(struct call *call)
{
    pid_t owner = (pid_t)call->values[1];
    if ((int)call->values[0] != F_SETOWN || owner == INT_MIN)
        return -EPERM;
    return admit_target(call, abs(owner));
}

/* The guard could not read the calls of a process that is not dumpable, so all of them would fail. */
long handle_dumpable(struct call *call)
{
    return call->values[0] == 0 ? -EPERM : OUTCOME_CONTINUE;
}

struct group_search {
    pid_t group;
    bool has_member;
};

static void look_for_member(void *state, pid_t process)
{
    struct group_search *search = state;
    search->has_member |= getpgid(process) == search->group;
}

/* A member can orphan a group, on which the kernel hangs up all the others. A group's leader may have ended.
 */
long handle_join_group(struct call *call)
{
    struct group_search search = {.group = (pid_t)call->values[0]};
    if (search.group < 0 || search.group == getpgid(0) || is_descendant(search.group))
        return OUTCOME_CONTINUE;
    return descendants_visit(look_for_member, &search) && search.has_member ? OUTCOME_CONTINUE : -EPERM;
}

/* The kernel allows a second listener once the guard's has closed. A command that outlived init for a moment
 * could then let its own calls go on. As it is trapped, this call fails then too. */
long handle_new_listener(struct call *call)
{
    (void)call;
    return -EBUSY;
}

struct broadcast {
    pid_t group; /* -1 for every process */
    pid_t sender;
    int signal;
    bool has_reached;
};

static void signal_member(void *state, pid_t process)
{
    struct broadcast *broadcast = state;
    if (process != broadcast->sender && (broadcast->group < 0 || getpgid(process) == broadcast->group))
        broadcast->has_reached |= kill(process, broadcast->signal) == 0;
}

/* Any group may have members outside, so the guard signals those inside one by one, the sender last. */
long handle_any_kill(struct call *call)
{
    pid_t target = (pid_t)call->values[0];
    if (target > 0 || target == INT_MIN)
        return admit_target(call, target);
    pid_t own_group = getpgid(call->thread);
    struct broadcast broadcast = {
        .group = target == 0    ? own_group
                 : target == -1 ? -1
                                : -target,
        .sender = caller_process(call),
        .signal = (int)call->values[1],
    };
    if (broadcast.signal < 0 || broadcast.signal >= NSIG)
        return -EINVAL;
    if (own_group < 0 || broadcast.sender < 0 || !descendants_visit(signal_member, &broadcast))
        return -ESRCH;
    if (broadcast.group == own_group)
        return outcome_of(kill(broadcast.sender, broadcast.signal));
    return broadcast.has_reached ? 0 : -ESRCH;
}

/* kill(0, signal). The command starts in the launcher's process group, which has members outside, and before
 * Landlock ABI 6 nothing else keeps the signal from them. */

#include <fcntl.h>
#include <signal.h>

#include "guard/caller.h"
#include "guard/handlers.h"

/* A group whose leader is outside has no number here. */
static bool is_in_outer_group(pid_t pid)
{
    return getpgid(pid) == 0;
}

/* /proc lists processes in the order of their numbers, so a child forked meanwhile is still to come. */
static int signal_others(pid_t caller, int signal)
{
    CLEANUP(closedir_pointer) DIR *processes = opendir("/proc");
    if (!processes)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != getpid() && pid != caller && is_in_outer_group(pid))
            kill(pid, signal);
    }
    return 0;
}

long handle_kill(struct call *call)
{
    int signal = (int)call->values[0];
    pid_t group = getpgid(call->thread);
    /* Nothing can join a group that it cannot name, so the caller's stays one of the sandbox's own. */
    if (group > 0)
        return OUTCOME_CONTINUE;
    if (signal < 0 || signal >= NSIG)
        return -EINVAL;
    pid_t caller = caller_process(call);
    int failure = caller < 0 ? caller : signal_others(caller, signal);
    return failure ? failure : outcome_of(kill(caller, signal));
}

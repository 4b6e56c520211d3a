/* Tells whose a file in /proc is. The kernel lets a process into its own /proc entries, and the guard is part
 * of init. So every file in /proc that the guard opens or follows for a caller is first checked for whose it
 * is. */
#include "guard/proc_owner.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/vfs.h>

#include "guard/caller.h"
#include "guard/procfs.h"

enum {
    MAX_ANCESTORS = 4096
};

/* A file that cannot be examined counts as being there, which is the stricter answer. */
bool is_on_procfs(int file)
{
    struct statfs system;
    return fstatfs(file, &system) < 0 || system.f_type == PROC_SUPER_MAGIC;
}

static bool is_thread_of(pid_t process, pid_t thread)
{
    return tgkill(process, thread, 0) == 0 || errno != ESRCH;
}

/* Yama lets only an ancestor or a tracer open a process's memory, and init is everybody's ancestor. */
static bool may_open_memory(const struct call *call, pid_t process, pid_t target)
{
    AUTO_CLOSE int status = process_open(call->guard, target, "status", O_RDONLY);
    long tracer = status < 0 ? 0 : status_number(status, "TracerPid", 10);
    if (tracer > 0 && is_thread_of(process, (pid_t)tracer))
        return true;
    struct process_state state = {.parent = target};
    for (int i = 0;
         i < MAX_ANCESTORS && state.parent > 0 && state.parent != getpid() && state.parent != process; i++)
        if (process_read_state(call->guard, state.parent, &state) < 0)
            return false;
    return state.parent == process;
}

enum proc_owner proc_owner(const struct call *call, int file, const char *path)
{
    if (!is_on_procfs(file))
        return PROC_NOT;
    /* Another /proc, inside a granted tree, shows init under a number that the guard does not know. */
    struct stat status;
    if (fstat(file, &status) < 0 || status.st_dev != call->guard->proc_device ||
        !string_starts_with(path, "/proc"))
        return PROC_REFUSED;
    char *rest = NULL;
    pid_t owner = string_starts_with(path, "/proc/") ? (pid_t)strtol(path + strlen("/proc/"), &rest, 10) : 0;
    if (owner <= 0 || *rest != '/')
        return PROC_PUBLIC;
    pid_t process = caller_process(call);
    if (process < 0 || is_thread_of(getpid(), owner) || !call->guard->setup.walls.is_inside(owner))
        return PROC_REFUSED;
    if (is_thread_of(process, owner))
        return PROC_CALLER;
    return string_ends_with(path, "/mem") && !may_open_memory(call, process, owner) ? PROC_REFUSED
                                                                                    : PROC_PUBLIC;
}

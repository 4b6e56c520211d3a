/* Refuses the command's attempts at namespaces and at 32-bit calls. Nothing here lets a call go on. */
#include <signal.h>

#include "guard/caller.h"
#include "guard/handlers.h"
#include "guard/judge.h"

static void report_call(const struct call *call, const char *name)
{
    send_record(call,
                &(struct record){.kind = QUERY_SYSCALL, .target = name, .decision.reason = REASON_NEVER});
}

long handle_unshare(struct call *call)
{
    report_call(call, "unshare");
    return -EPERM;
}

long handle_clone(struct call *call)
{
    report_call(call, "clone");
    return -EPERM;
}

/* The signal is the one that the filter alone would end the process with. */
long handle_foreign_call(struct call *call)
{
    report_call(call, SYSCALL_32_BIT);
    caller_signal(call, SIGSYS);
    return -ENOSYS;
}

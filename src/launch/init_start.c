/* Starts wardcell-init. The launcher's memory holds the caller's whole environment, with its tokens. So the
 * launcher's child executes wardcell-init, with no environment, before the command exists. Only the plan goes
 * along. */
#include "launch/init_start.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "kernel/channel.h"
#include "kernel/file.h"
#include "launch/init_filter.h"
#include "protocol/init_messages.h"

/* Returns only after a failure. */
static enum status execute(const char *program, int plan_file, const struct descriptors *inherited,
                           struct error *error)
{
    /* All of Wardcell's descriptors are close-on-exec, so of these init gets only the ones that the plan
     * names. */
    FOR_EACH(descriptor, inherited)
        if (fcntl(*descriptor, F_SETFD, 0) < 0)
            return error_system(error, "cannot pass a descriptor to " INIT_PROGRAM);
    char number[sizeof "-2147483648"];
    snprintf(number, sizeof number, "%d", plan_file);
    execve(program, (char *const[]){INIT_PROGRAM, number, NULL}, (char *const[]){NULL});
    return error_system(error, "cannot start %s", program);
}

enum status init_start(const struct backend *backend, const char *program, struct init_plan *plan,
                       int *process, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text bytes = {0};
    struct transfer transfer = {.output = &bytes, .arena = &arena};
    plan->backend = backend->kind;
    TRY(init_filter_compile(plan->scope.shares_host, &arena, &plan->init_filter, error));
    transfer_init_plan(&transfer, plan);
    if (!transfer_succeeded(&transfer))
        return error_no_memory(error);
    AUTO_CLOSE int file = memfd_create("plan", MFD_CLOEXEC);
    if (file < 0 || !file_write_all(file, bytes.data, bytes.length) ||
        !LIST_APPEND(&arena, &transfer.descriptors, file))
        return error_system(error, "cannot write the plan for " INIT_PROGRAM);

    uid_t user = geteuid();
    gid_t group = getegid();
    pid_t pid = backend->fork_init(process, error);
    if (pid != 0)
        return pid < 0 ? error->status : STATUS_OK;

    struct init_report report = {.kind = INIT_FAILED};
    if (!backend->prepare_init ||
        backend->prepare_init(user, group, plan->connect_requests >= 0, &report.error) == STATUS_OK)
        execute(program, file, &transfer.descriptors, &report.error);
    report.value = errno;
    /* Without the report, the launcher still learns that init has died. */
    _exit(channel_send(plan->control, &report, sizeof report, -1) ? EXIT_NOTHING_RAN : EXIT_FAILURE);
}

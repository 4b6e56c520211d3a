/* Starts wardcell-init. The launcher's memory holds the caller's whole environment, with its tokens. So the
 * launcher's child executes wardcell-init, with no environment, before the command exists. Only the plan
 * follows it. */
#include "launch/init_start.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "kernel/channel.h"
#include "kernel/io.h"
#include "launch/init_filter.h"
#include "launch/network/program.h"
#include "protocol/init_messages.h"

/* Returns only after a failure. */
static enum status execute(const char *program, int control, struct error *error)
{
    /* All of Wardcell's descriptors are close-on-exec, so of these init inherits only this one. */
    if (fcntl(control, F_SETFD, 0) < 0)
        return error_system(error, "cannot pass a descriptor to " INIT_PROGRAM);
    char number[sizeof "-2147483648"];
    snprintf(number, sizeof number, "%d", control);
    execve(program, (char *const[]){INIT_PROGRAM, number, NULL}, (char *const[]){NULL});
    return error_system(error, "cannot start %s", program);
}

static enum status fork_init(const struct backend *backend, const char *program, int control, int *process,
                             struct error *error)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    pid_t pid = backend->fork_init(process, error);
    if (pid != 0)
        return pid < 0 ? error->status : STATUS_OK;

    struct init_report report = {.kind = INIT_FAILED};
    if (!backend->prepare_init || backend->prepare_init(user, group, &report.error) == STATUS_OK)
        execute(program, control, &report.error);
    report.value = errno;
    /* Without the report, the launcher still learns that init has died. */
    _exit(channel_send(control, &report, sizeof report, -1) ? EXIT_NOTHING_RAN : EXIT_FAILURE);
}

enum status init_start(const struct backend *backend, struct init_process *init, struct error *error)
{
    char program[PATH_MAX];
    int ends[2];
    TRY(program_find(INIT_PROGRAM, program, error));
    TRY(channel_open(ends, error));
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];

    /* Init has every signal blocked from its start. The launcher can be interrupted until it has planned. */
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    if (sigprocmask(SIG_SETMASK, &all, &earlier) < 0)
        return error_system(error, "cannot block signals");
    int process = -1;
    enum status status = fork_init(backend, program, theirs, &process, error);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    if (status == STATUS_OK)
        *init = (struct init_process){true, process, take_descriptor(&ours), backend};
    return status;
}

static enum status send_part(const struct init_process *init, plan_part *transfer_part,
                             struct init_plan *plan, struct error *error)
{
    AUTO_TEXT struct text bytes = {0};
    AUTO_CLOSE int file = memfd_create("plan", MFD_CLOEXEC);
    struct transfer transfer = {.output = &bytes, .descriptors = {file}, .descriptor_count = 1};
    transfer_part(&transfer, plan);
    if (!transfer_succeeded(&transfer))
        return error_no_memory(error);
    if (file < 0 || !file_write_all(file, bytes.data, bytes.length))
        return error_system(error, "cannot write the plan for " INIT_PROGRAM);
    /* If init has failed already, its report says why. */
    if (!channel_send_many(init->control, &bytes.length, sizeof bytes.length, transfer.descriptors,
                           transfer.descriptor_count) &&
        errno != EPIPE && errno != ECONNRESET)
        return error_system(error, "cannot send the plan to " INIT_PROGRAM);
    return STATUS_OK;
}

enum status init_send_rules(const struct init_process *init, const struct path_context *paths,
                            struct error *error)
{
    return send_part(init, transfer_init_rules, &(struct init_plan){.paths = paths}, error);
}

enum status init_send_plan(const struct init_process *init, struct init_plan *plan, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    plan->backend = init->backend->kind;
    TRY(init_filter_compile(plan->scope.shares_host, &arena, &plan->init_filter, error));
    return send_part(init, transfer_init_plan, plan, error);
}

/* Waiting for init adds the processor time of all that it has reaped to the launcher's, where the caller's
 * `time` finds it. */
void init_finish(struct init_process *init, bool is_ending)
{
    if (!init->is_started)
        return;
    if (!is_ending) {
        pidfd_send_signal(init->process, init->backend->end_signal, NULL, 0);
        close_descriptor(&init->control);
    }
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)init->process, &(siginfo_t){0}, WEXITED));
    close_descriptor(&init->control);
    close_descriptor(&init->process);
    init->is_started = false;
}

void init_release(struct init_process *init)
{
    init_finish(init, false);
}

/* The launcher: stays on the host, starts init, and stands in for the command. It has all the user's rights
 * and runs no code of the command's. The paths and names in what init and the gateway report are the
 * command's choice, and so are the bytes of the streams that it relays. */
#include "launch/launch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/path.h"
#include "kernel/channel.h"
#include "launch/backend_choice.h"
#include "launch/diagnose.h"
#include "launch/init_start.h"
#include "launch/journal.h"
#include "launch/kept_files.h"
#include "launch/network/program.h"
#include "launch/plan.h"
#include "launch/runs/listing.h"
#include "launch/staging.h"
#include "launch/streams/job.h"
#include "launch/streams/streams.h"
#include "launch/streams/waiting.h"
#include "policy/path_context.h"
#include "policy/record_decode.h"
#include "protocol/init_messages.h"

enum {
    GRACE_SECONDS = 1,       /* from SIGTERM to SIGKILL at the time limit */
    LAST_MILLISECONDS = 250, /* for output and the gateway, once the time is up */
    RECORDS_AT_ONCE = 64,
    NANOSECONDS = 1000000000,
};

enum {
    LAUNCHER_END,
    INIT_END
};

struct launcher {
    const struct launch_options *options;
    struct staging *staging;
    struct plan plan;
    const struct backend *backend;
    int control[2];
    int records[2];
    int git[2];
    struct streams streams;
    int signals;
    int init; /* a pidfd */
    struct journal journal;
    struct listing listing;
    struct keeper keeper;
    struct timespec deadline;
    struct limits_reached reached;
    bool has_deadline;
    bool ended;
    bool interrupted;
    bool timed_out;
    bool ordered_kill;
    bool cancelled;
    int exit_status;
};

static void launcher_release(struct launcher *launcher)
{
    int *descriptors[] = {&launcher->control[0], &launcher->control[1], &launcher->records[0],
                          &launcher->git[0],     &launcher->git[1],     &launcher->records[1],
                          &launcher->signals,    &launcher->init};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        close_descriptor(descriptors[i]);
    streams_release(&launcher->streams);
    plan_release(&launcher->plan);
    journal_release(&launcher->journal);
    listing_release(&launcher->listing);
    staging_free(launcher->staging);
}

static void set_deadline(struct launcher *launcher, double seconds)
{
    struct timespec *deadline = &launcher->deadline;
    clock_gettime(CLOCK_MONOTONIC, deadline);
    long nanoseconds = deadline->tv_nsec + (long)((seconds - (double)(time_t)seconds) * NANOSECONDS);
    deadline->tv_sec += (time_t)seconds + nanoseconds / NANOSECONDS;
    deadline->tv_nsec = nanoseconds % NANOSECONDS;
    launcher->has_deadline = true;
}

/* For poll(): -1 with no deadline, and 0 once it has passed. */
static int milliseconds_left(const struct launcher *launcher)
{
    if (!launcher->has_deadline)
        return -1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double left = (double)(launcher->deadline.tv_sec - now.tv_sec) * 1e3 +
                  (double)(launcher->deadline.tv_nsec - now.tv_nsec) / 1e6;
    return left <= 0 ? 0 : left >= 1e9 ? (int)1e9 : (int)left + 1;
}

/* How long anything may be waited for that the command has left undone. */
static int time_to_finish(const struct launcher *launcher)
{
    int left = launcher->timed_out || launcher->cancelled ? 0 : milliseconds_left(launcher);
    return left < 0 || left > LAST_MILLISECONDS ? left : LAST_MILLISECONDS;
}

static enum status start_init(struct launcher *launcher, const char *program, const sigset_t *signal_mask,
                              struct error *error)
{
    const struct launch_options *options = launcher->options;
    const struct plan *plan = &launcher->plan;
    struct init_plan told = {
        .control = launcher->control[INIT_END],
        .records = launcher->records[INIT_END],
        .git = launcher->git[INIT_END],
        .touches = staging_touches(launcher->staging),
        .connect_requests = plan->network ? network_init_end(plan->network) : -1,
        .listens = plan->network ? network_listens_end(plan->network) : -1,
        .arguments = {.items = (const char **)options->arguments, .count = 1},
        .variables = plan->variables,
        .directory = plan->directory,
        .signal_mask = *signal_mask,
        .terminal = launcher->streams.terminal ? terminal_relay_slave(launcher->streams.terminal) : -1,
        .view = plan->files.view,
        .landlock_abi = plan->landlock_abi,
        .filter = plan->filter,
        .scope = plan->scope,
        .made_directories = plan->files.missing,
        .names = plan->names,
        .limits = plan->limits.for_init,
        .paths = options->located->context,
        .level = options->level,
    };
    while (options->arguments[told.arguments.count - 1])
        told.arguments.count++;
    TRY(init_start(launcher->backend, program, &told, &launcher->init, error));
    close_descriptor(&launcher->control[INIT_END]);
    return STATUS_OK;
}

/* A failure means that init has ended, which the launcher learns from its pidfd. */
static bool order(const struct launcher *launcher, int signal)
{
    struct init_order message;
    memset(&message, 0, sizeof message);
    message.signal = signal;
    message.to_group = signal == SIGCONT || (launcher->streams.terminal && job_gets_signal(signal));
    return channel_send(launcher->control[LAUNCHER_END], &message, sizeof message, -1);
}

/* Signals that the launcher's own work raises are not the command's. */
static void forward_signal(const struct launcher *launcher)
{
    struct signalfd_siginfo taken;
    if (read(launcher->signals, &taken, sizeof taken) != sizeof taken || taken.ssi_signo == SIGCHLD ||
        taken.ssi_pid == (uint32_t)getpid())
        return;
    struct terminal_relay *terminal = launcher->streams.terminal;
    if (!terminal || !terminal_relay_signal(terminal, (int)taken.ssi_signo, taken.ssi_code == SI_KERNEL))
        order(launcher, (int)taken.ssi_signo);
}

static void mirror_stop(const struct launcher *launcher, int signal)
{
    struct terminal_relay *terminal = launcher->streams.terminal;
    if (!terminal)
        return;
    /* `fg` may have come meanwhile. And with no shell to continue the job, Ctrl-Z does nothing. */
    bool has_shell = terminal_relay_has_job_control(terminal);
    bool goes_on = signal == SIGTTIN || signal == SIGTTOU ? terminal_relay_is_foreground(terminal)
                                                          : signal == SIGTSTP && !has_shell;
    if (!goes_on && has_shell) {
        terminal_relay_pause(terminal, time_to_finish(launcher));
        terminal_relay_share_signal(terminal, signal);
        goes_on = job_stop(signal, launcher->control[LAUNCHER_END],
                           launcher->has_deadline ? &launcher->deadline : NULL);
    }
    if (goes_on)
        order(launcher, SIGCONT);
}

static void take_ending(struct launcher *launcher, const struct init_report *report)
{
    int signal = WIFSIGNALED(report->value) ? WTERMSIG(report->value) : 0;
    const struct terminal_relay *terminal = launcher->streams.terminal;
    launcher->ended = true;
    launcher->reached = report->reached;
    launcher->interrupted = signal == SIGINT && terminal && terminal_relay_has_job_control(terminal);
    launcher->exit_status = signal ? 128 + signal : WEXITSTATUS(report->value);
    if (launcher->options->ending)
        *launcher->options->ending = (struct launch_ending){
            .interrupted = launcher->interrupted && getsid(0) != getpid(),
            .missed_network = report->missed_network,
        };
}

static enum status take_report(struct launcher *launcher, struct error *error)
{
    struct init_report report = {0};
    AUTO_CLOSE int journal = -1;
    ssize_t length = channel_receive(launcher->control[LAUNCHER_END], &report, sizeof report, &journal, 0);
    /* An init that ends with an order unread resets the channel, ahead of any report still in it. */
    if (length < 0)
        return errno == ECONNRESET ? STATUS_OK : error_system(error, "cannot hear from the sandbox");
    if (length == 0) {
        close_descriptor(&launcher->control[LAUNCHER_END]);
        return STATUS_OK;
    }
    const struct launch_observer *observer = &launcher->options->observer;
    switch (report.kind) {
    case INIT_FAILED:
        /* Init faces the command, so its text is not trusted to end. */
        error_format(error, report.error.status, "%.*s", ERROR_MESSAGE_SIZE - 1, report.error.message);
        return launcher->backend->diagnose ? launcher->backend->diagnose(report.value, error) : error->status;
    case INIT_EXEC_FAILED:
        return diagnose_command(launcher->options, report.value, &launcher->exit_status, error);
    case INIT_STOPPED:
        mirror_stop(launcher, report.value);
        break;
    case INIT_ENDED:
        take_ending(launcher, &report);
        break;
    case INIT_CONTINUED:
        break;
    case INIT_STARTED:
        launcher->journal.file = take_descriptor(&journal);
        if (observer->started)
            observer->started(observer->state);
        break;
    }
    return STATUS_OK;
}

static bool host_lacks(const char *path)
{
    return access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

/* Whether a deny has stopped only a read that would have found nothing anyway. A log has those too. */
static bool is_harmless_deny(const struct plan *plan, const struct record *record)
{
    if (record->kind != QUERY_READ || record->decision.reason != REASON_DENY_RULE ||
        plan->options->level != RECORD_DENIALS)
        return false;
    FOR_EACH(step, &plan->files.view)
        if (step->kind == STEP_CACHE && path_covers(step->path, record->target))
            return false;
    return host_lacks(record->target);
}

/* Whether a read or a connect needs no rule at all: Wardcell provides the file, or the host lacks it too.
 * Programs look for many files that nobody has. */
static bool is_beside_the_policy(const struct plan *plan, const struct record *record)
{
    if ((record->kind != QUERY_READ && record->kind != QUERY_UNIX) ||
        record->decision.reason == REASON_DENY_RULE)
        return false;
    /* The C library tries the host's name cache first, and does without. A grant would bypass the DNS rules.
     */
    if (record->decision.verdict == VERDICT_DENY && string_ends_with(record->target, "/run/nscd/socket"))
        return true;
    FOR_EACH(step, &plan->files.view)
        if (step->replaces && strcmp(step->path, record->target) == 0)
            return true;
    return record->decision.verdict == VERDICT_DENY && host_lacks(record->target);
}

static const struct sandbox *current_sandbox(const struct launcher *launcher)
{
    const struct launch_options *options = launcher->options;
    return options->grants ? options->grants->sandbox : path_context_sandbox(options->located->context);
}

static enum status take_grant(struct launcher *launcher, struct error *error)
{
    TRY(listing_serve(&launcher->listing, &launcher->journal, error));
    launcher->plan.git.network_rules = current_sandbox(launcher);
    return STATUS_OK;
}

/* The senders read hostile input, so each record is decoded against the launcher's own copy of the rules. A
 * failure to log one ends the run. `most` keeps a flood from holding up signals and the time limit. */
static enum status take_records(struct launcher *launcher, size_t most, struct error *error)
{
    const struct sandbox *sandbox = current_sandbox(launcher);
    const struct launch_observer *observer = &launcher->options->observer;
    for (; most > 0; most--) {
        uint8_t message[RECORD_MAX_SIZE];
        struct record record;
        AUTO_CLOSE int moves = -1;
        ssize_t length =
            channel_receive(launcher->records[LAUNCHER_END], message, sizeof message, &moves, MSG_DONTWAIT);
        if (length < 0)
            return errno == EAGAIN ? STATUS_OK : error_system(error, "cannot receive a record");
        if (moves >= 0) {
            keeper_start(&launcher->keeper, moves, launcher->options);
            continue;
        }
        TRY(record_decode(sandbox, message, (size_t)length, &record, error));
        if (is_beside_the_policy(&launcher->plan, &record))
            continue;
        /* The command reads the journal, and must not learn from it which denied files exist. */
        TRY(journal_add(&launcher->journal, sandbox, &record, error));
        if (!is_harmless_deny(&launcher->plan, &record))
            TRY(observer->record(observer->state, &record, error));
    }
    return STATUS_OK;
}

static void enforce_deadline(struct launcher *launcher)
{
    if (milliseconds_left(launcher) != 0)
        return;
    /* Killing init is the last resort: the kernel would drop the processor time of all that is inside. */
    if (launcher->ordered_kill)
        pidfd_send_signal(launcher->init, launcher->backend->end_signal, NULL, 0);
    else
        order(launcher, launcher->timed_out ? SIGKILL : SIGTERM);
    launcher->ordered_kill = launcher->timed_out;
    launcher->timed_out = true;
    set_deadline(launcher, GRACE_SECONDS);
}

static enum status serve_streams(struct launcher *launcher, const struct pollfd *watches, struct error *error)
{
    int stop;
    TRY(streams_serve(&launcher->streams, watches, &stop, error));
    if (stop)
        order(launcher, stop);
    return STATUS_OK;
}

static void finish_streams(struct launcher *launcher)
{
    const struct launch_observer *observer = &launcher->options->observer;
    struct error lost;
    if (streams_finish(&launcher->streams, time_to_finish(launcher), &lost) != STATUS_OK)
        observer->warning(observer->state, &lost);
    if (launcher->interrupted)
        terminal_relay_share_signal(launcher->streams.terminal, SIGINT);
}

static void exchange_logins(struct launcher *launcher, bool at_end)
{
    const struct launch_observer *observer = &launcher->options->observer;
    struct error lost;
    if (copies_exchange(&launcher->plan.copies, at_end, &lost) != STATUS_OK)
        observer->warning(observer->state, &lost);
}

/* Returns when init has reported the end, or has died. */
static enum status supervise(struct launcher *launcher, struct error *error)
{
    enum {
        CONTROL,
        SIGNALS,
        RECORDS,
        GIT,
        GRANTS,
        CANCEL,
        STREAMS,
        NETWORK = STREAMS + STREAM_WATCHES
    };
    const struct launch_observer *observer = &launcher->options->observer;
    struct network *network = launcher->plan.network;
    const int *cancel = launcher->options->cancel;
    while (!launcher->ended && launcher->control[LAUNCHER_END] >= 0) {
        struct pollfd events[NETWORK + NETWORK_MAX_WATCHES] = {
            [CONTROL] = {.fd = launcher->control[LAUNCHER_END], .events = POLLIN},
            [SIGNALS] = {.fd = launcher->signals, .events = POLLIN},
            [RECORDS] = {.fd = launcher->records[LAUNCHER_END], .events = POLLIN},
            [GIT] = {.fd = launcher->git[LAUNCHER_END], .events = POLLIN},
            [GRANTS] = {.fd = launcher->listing.socket, .events = POLLIN},
            [CANCEL] = {.fd = cancel && !launcher->cancelled ? *cancel : -1, .events = POLLRDHUP},
        };
        size_t watches = network ? network_watch(network, events + NETWORK) : 0;
        int wait = sooner(streams_watch(&launcher->streams, events + STREAMS), milliseconds_left(launcher));
        wait = sooner(wait, copies_milliseconds_left(&launcher->plan.copies));
        if (TEMP_FAILURE_RETRY(poll(events, NETWORK + watches, wait)) < 0)
            return error_system(error, "cannot wait for the sandbox");

        struct error lost;
        if (events[CANCEL].revents)
            launcher->cancelled =
                pidfd_send_signal(launcher->init, launcher->backend->end_signal, NULL, 0) == 0;
        TRY(serve_streams(launcher, events + STREAMS, error));
        /* Before a SIGCONT is passed on, since it may have been given while the run was stopped. */
        if (events[GRANTS].revents)
            TRY(take_grant(launcher, error));
        if (events[SIGNALS].revents)
            forward_signal(launcher);
        if (events[CONTROL].revents)
            TRY(take_report(launcher, error));
        if (events[GIT].revents &&
            git_service_answer(&launcher->plan.git, &launcher->git[LAUNCHER_END], &lost))
            observer->warning(observer->state, &lost);
        if (events[RECORDS].revents)
            TRY(take_records(launcher, RECORDS_AT_ONCE, error));
        if (watches > 0 && network_serve(network, events + NETWORK, watches, &lost) != STATUS_OK)
            observer->warning(observer->state, &lost);
        exchange_logins(launcher, false);
        enforce_deadline(launcher);
    }
    return STATUS_OK;
}

/* Returns when no process is left inside. Waiting for init adds the processor time of all that it has reaped
 * to the launcher's, where the caller's `time` finds it. */
static void await_end(const struct launcher *launcher)
{
    if (!launcher->ended)
        pidfd_send_signal(launcher->init, launcher->backend->end_signal, NULL, 0);
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)launcher->init, &(siginfo_t){0}, WEXITED));
}

static enum status settle_status(struct launcher *launcher, struct error *error)
{
    if (launcher->options->ending)
        launcher->options->ending->timed_out = launcher->timed_out;
    if (launcher->timed_out)
        launcher->exit_status = EXIT_TIMED_OUT;
    else if (!launcher->ended && launcher->cancelled)
        launcher->exit_status = 128 + SIGKILL;
    else if (!launcher->ended)
        return error_set(error, STATUS_SYSTEM, "the sandbox's first process died, which ended the run");
    return STATUS_OK;
}

static enum status finish_records(struct launcher *launcher, struct error *error)
{
    /* The gateway may be waiting to send one, and sends no more once it has ended. */
    enum status status = take_records(launcher, SIZE_MAX, error);
    if (launcher->plan.network)
        network_stop(launcher->plan.network, time_to_finish(launcher));
    if (status == STATUS_OK)
        status = take_records(launcher, SIZE_MAX, error);
    if (status != STATUS_OK)
        launcher->exit_status = EXIT_NOTHING_RAN;
    return status;
}

static void report_limits(const struct launcher *launcher)
{
    const struct launch_observer *observer = &launcher->options->observer;
    struct error notice;
    for (enum limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        if (limits_describe(&launcher->plan.limits, &launcher->reached, kind, &notice))
            observer->warning(observer->state, &notice);
}

enum status launch_refuse_nesting(struct error *error)
{
    if (journal_is_present())
        return error_set(
            error, STATUS_UNSUPPORTED,
            "this is already a Wardcell sandbox, and sandboxes do not nest: run the command directly");
    return STATUS_OK;
}

static enum status launch(struct launcher *launcher, struct error *error)
{
    const struct launch_options *options = launcher->options;
    TRY(launch_refuse_nesting(error));
    struct backend_choice choice;
    TRY(backend_choose(options->backend, options->environment, &choice, error));
    launcher->backend = launcher->plan.backend = choice.backend;
    TRY(staging_begin(launcher->backend, &launcher->options, &launcher->staging, error));
    options = launcher->options;
    char program[PATH_MAX];
    TRY(program_find(INIT_PROGRAM, program, error));
    TRY(streams_substitute(&launcher->streams, options->leave_terminal, error));
    TRY(channel_open(launcher->records, error));
    TRY(plan_make(options, launcher->records[INIT_END], &launcher->plan, error));
    TRY(copies_make(&launcher->plan.copies, error));
    TRY(listing_open(&launcher->listing, options, launcher->plan.network, error));
    TRY(channel_open(launcher->control, error));
    if (launcher->plan.protects_git)
        TRY(channel_open(launcher->git, error));
    if (options->timeout_seconds > 0)
        set_deadline(launcher, options->timeout_seconds);

    /* They stay blocked afterwards: a late signal was meant for the command, and must not lose its status. */
    sigset_t all;
    sigset_t earlier = {0}; /* it goes to init, and the kernel fills only a part */
    sigfillset(&all);
    if (sigprocmask(SIG_SETMASK, &all, &earlier) < 0 ||
        (launcher->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return error_system(error, "cannot take over signals");
    TRY(start_init(launcher, program, &earlier, error));
    streams_restore(&launcher->streams);

    enum status status = supervise(launcher, error);
    listing_release(&launcher->listing);
    /* The steps after this one read what the command left, so nothing inside may still be changing it. */
    await_end(launcher);
    finish_streams(launcher);
    exchange_logins(launcher, true);
    report_limits(launcher);
    if (status != STATUS_OK && launcher->ended)
        launcher->exit_status = EXIT_NOTHING_RAN;
    TRY(status);
    TRY(settle_status(launcher, error));
    return finish_records(launcher, error);
}

enum status launch_run(const struct launch_options *options, int *exit_status, struct error *error)
{
    CLEANUP(launcher_release)
    struct launcher launcher = {
        .options = options,
        .control = {-1, -1},
        .records = {-1, -1},
        .git = {-1, -1},
        .signals = -1,
        .init = -1,
        .journal = {.file = -1, .takes_grants = options->grants != NULL},
        .listing = {.entry = -1, .socket = -1},
        .exit_status = EXIT_NOTHING_RAN,
    };
    enum status status = launch(&launcher, error);
    struct error lost;
    if (keeper_finish(&launcher.keeper, &options->observer, &lost) != STATUS_OK) {
        if (status != STATUS_OK)
            options->observer.warning(options->observer.state, error);
        *error = lost;
        status = lost.status;
        launcher.exit_status = EXIT_NOTHING_RAN;
    }
    staging_finish(launcher.staging);
    if (launcher.backend && launcher.backend->clean_up && launcher.backend->clean_up(&lost) != STATUS_OK)
        options->observer.warning(options->observer.state, &lost);
    *exit_status = launcher.exit_status;
    return status;
}

/* Commands that run under a sandbox, as the library's caller sees them. Results come over the channel and not
 * from wait(), so a caller may reap or ignore its children as it likes. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "kernel/channel.h"
#include "library/library.h"
#include "library/order.h"
#include "library/start.h"
#include "policy/explanation.h"
#include "policy/network.h"
#include "policy/path_context.h"
#include "policy/record_decode.h"

enum {
    LONGEST_TIMEOUT = 365 * 24 * 3600,
    EXIT_AFTER_FAILURE = 125,
    RELEASED_SIZE = offsetof(wardcell_spawn_options, stage), /* of the options, in version 0.1 */
    REPORTS_AT_ONCE = 256, /* without blocking, so that a flood of denials cannot hold an event loop up */
};

struct wardcell_process {
    wardcell_sandbox *sandbox;
    struct started started;
    void (*on_denial)(void *state, const wardcell_denial *denial);
    void *state;
    bool running;
    bool ended;
    struct ending ending;
    wardcell_error warning;
};

static void reap(const wardcell_process *process)
{
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)process->started.helper, &(siginfo_t){0}, WEXITED));
}

/* The helper takes a hang-up as the order to end the sandbox. It is shutdown() that makes one: close() would
 * not, while a forked copy of the caller still held the descriptor. */
void wardcell_process_free(wardcell_process *process)
{
    if (!process)
        return;
    if (process->started.helper >= 0 && !process->ended) {
        shutdown(process->started.channel, SHUT_RDWR);
        reap(process);
    }
    close_descriptor(&process->started.helper);
    close_descriptor(&process->started.channel);
    wardcell_sandbox_free(process->sandbox);
    free(process);
}

DEFINE_CLEANUP(wardcell_process *, wardcell_process_free)

static enum status deliver_denial(const wardcell_process *process, struct cursor bytes, struct error *error)
{
    const struct sandbox *core = process->sandbox->core;
    struct record record;
    TRY(record_decode(core, bytes.next, bytes.left, &record, error));
    AUTO_TEXT struct text words = {0};
    AUTO_TEXT struct text message = {0};
    text_format(&words, "%s %s: ", query_kind_name(record.kind), record.target);
    decision_append_reason(&words, core, &record.decision);
    text_append(&words, "; ");
    size_t without_hint = words.length;
    record_append_hint(&words, core, &record);
    TRY(text_status(&words, error));
    if (words.length == without_hint)
        text_truncate(&words, without_hint - strlen("; "));
    /* The command chose the target, and `message` is promised to be safe to print. */
    text_append_escaped(&message, text_string(&words));
    TRY(text_status(&message, error));

    wardcell_denial denial = {
        .kind = query_kind_name(record.kind), .target = record.target, .message = message.data};
    if (record.decision.rule_count > 0)
        denial.rule = &process->sandbox->rules[record.decision.rules[0]->id];
    if (process->on_denial)
        process->on_denial(process->state, &denial);
    return STATUS_OK;
}

static void finish(wardcell_process *process, const struct ending *ending)
{
    shutdown(process->started.channel, SHUT_WR);
    reap(process);
    process->ending = *ending;
    process->ended = true;
}

/* `flags` are recv's. Sets `idle` if nothing was waiting. */
static enum status take_report(wardcell_process *process, int flags, bool *idle, struct error *error)
{
    uint8_t message[REPORT_MAX_SIZE];
    ssize_t length = channel_receive(process->started.channel, message, sizeof message, NULL, flags);
    *idle = length < 0 && errno == EAGAIN;
    if (length < 0 && errno != ECONNRESET)
        return *idle ? STATUS_OK : error_system(error, "cannot hear from the helper");
    struct cursor bytes = cursor_over(message, length > 0 ? (size_t)length : 0);
    enum report_kind kind = cursor_integer(&bytes, 1);
    if (kind == REPORT_DENIAL)
        return deliver_denial(process, bytes, error);

    struct ending ending;
    /* A closed channel comes here too, as an empty message. It must never read as an exit with 0. */
    if (!ending_decode(bytes, &ending)) {
        ending = (struct ending){.exit_status = EXIT_AFTER_FAILURE};
        error_format(&ending.error, STATUS_SYSTEM, "the helper ended unexpectedly, and the sandbox with it");
        kind = REPORT_ENDED;
    }
    if (kind == REPORT_STARTED)
        process->running = true;
    else if (kind == REPORT_WARNING)
        library_result(ending.error.status, &ending.error, &process->warning);
    else
        finish(process, &ending);
    return STATUS_OK;
}

/* Once the command runs, 126 and 127 are statuses like any other that it may exit with. */
static enum status ending_status(const wardcell_process *process, struct error *error)
{
    if (process->ending.error.status == STATUS_OK)
        return STATUS_OK;
    *error = process->ending.error;
    int status = process->ending.exit_status;
    bool blames_command =
        !process->running && (status == WARDCELL_NOT_EXECUTABLE || status == WARDCELL_NOT_FOUND);
    return blames_command ? (enum status)status : error->status;
}

static enum status check_options(const wardcell_spawn_options *options, struct error *error)
{
    REQUIRE(options, error);
    size_t known =
        options->size == RELEASED_SIZE ? RELEASED_SIZE : offsetof(wardcell_spawn_options, reserved);
    TRY(library_check_size(options, options->size, known, "options", error));
    REQUIRE(options->arguments, error);
    REQUIRE(options->arguments[0], error);
    /* Negated, so that NaN is refused too. */
    if (!(options->timeout_seconds >= 0 && options->timeout_seconds <= LONGEST_TIMEOUT))
        return error_set(error, STATUS_INVALID, "the timeout must be from 0 seconds, for none, to a year");
    if (options->directory)
        TRY(path_check_given(options->directory, "working directory", error));
    if (options->state_directory)
        TRY(path_check_given(options->state_directory, "state directory", error));
    return options->helper ? path_check_given(options->helper, "helper", error) : STATUS_OK;
}

/* The user's is named only where it is needed, since a sandbox that can read it is refused. */
static enum status choose_state_directory(const wardcell_context *context, bool stage, const char **directory,
                                          struct error *error)
{
    const struct sandbox *core = context->sandbox->core;
    if (*directory ||
        (!stage && !sandbox_may_inspect(core) && sandbox_constraint(core, 0)->by_kind[RULE_CACHE].count == 0))
        return STATUS_OK;
    *directory =
        context->sandbox->state_directory ? context->sandbox->state_directory : context->state_directory;
    return *directory ? STATUS_OK
                      : error_set(error, STATUS_INVALID,
                                  "a stage, `cache` and HTTP rules need `state_directory` in the options");
}

static enum status write_order(const wardcell_context *context, const wardcell_spawn_options *options,
                               struct text *bytes, struct error *error)
{
    struct order order = {
        .sandbox = context->sandbox->core,
        .runtime = context->given,
        .arguments = (char *const *)options->arguments,
        .state_directory = options->state_directory,
        .timeout_seconds = (uint32_t)options->timeout_seconds,
        .wants_denials = options->on_denial,
        .report_ungranted = options->report_ungranted,
        .stage = options->size > RELEASED_SIZE && options->stage,
    };
    /* Rounded up, so that the shortest timeout does not become none. */
    if (options->timeout_seconds > 0)
        order.timeout_microseconds = 1 + (uint32_t)((options->timeout_seconds - order.timeout_seconds) * 1e6);
    if (options->directory)
        order.runtime.current = options->directory;
    TRY(choose_state_directory(context, order.stage, &order.state_directory, error));
    order_encode(&order, bytes);
    return text_status(bytes, error);
}

enum status process_spawn(const wardcell_sandbox *sandbox, const wardcell_context *context,
                          const wardcell_spawn_options *options, wardcell_process **process,
                          struct error *error)
{
    REQUIRE_RESULT(process, error);
    TRY(library_check_context(sandbox, context, error));
    TRY(check_options(options, error));
    AUTO_TEXT struct text order = {0};
    TRY(write_order(context, options, &order, error));

    CLEANUP(wardcell_process_free_pointer) wardcell_process *created = malloc(sizeof *created);
    if (!created)
        return error_no_memory(error);
    *created = (wardcell_process){.sandbox = library_hold(sandbox),
                                  .started = {-1, -1},
                                  .on_denial = options->on_denial,
                                  .state = options->state};
    TRY(helper_start(options->helper, options->streams, &order, &created->started, error));
    for (bool idle; !created->running && !created->ended;)
        TRY(take_report(created, 0, &idle, error));
    TRY(ending_status(created, error));
    *process = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_spawn(const wardcell_sandbox *sandbox, const wardcell_context *context,
                               const wardcell_spawn_options *options, wardcell_process **process,
                               wardcell_error *out)
{
    struct error error;
    return library_result(process_spawn(sandbox, context, options, process, &error), &error, out);
}

void process_warn(wardcell_process *process, const char *message)
{
    struct error warning;
    if (process->warning.status == WARDCELL_OK)
        library_result(error_set(&warning, STATUS_UNTRUSTED, "%s", message), &warning, &process->warning);
}

int wardcell_process_descriptor(const wardcell_process *process)
{
    return process ? process->started.channel : -1;
}

static enum status wait_for(wardcell_process *process, bool block, wardcell_outcome *outcome,
                            struct error *error)
{
    REQUIRE_OPTIONS(outcome, error);
    *outcome = (wardcell_outcome){.size = outcome->size, .exit_status = EXIT_AFTER_FAILURE};
    REQUIRE(process, error);
    bool idle = false;
    for (size_t count = 0; !process->ended && (block || (!idle && count < REPORTS_AT_ONCE)); count++) {
        if (idle)
            poll(&(struct pollfd){.fd = process->started.channel, .events = POLLIN}, 1, -1);
        TRY(take_report(process, MSG_DONTWAIT, &idle, error));
    }
    outcome->warning = process->warning.status != WARDCELL_OK ? process->warning.message : NULL;
    if (!process->ended)
        return STATUS_OK;
    outcome->ended = true;
    outcome->timed_out = process->ending.timed_out;
    outcome->exit_status = process->ending.exit_status;
    outcome->missed_denials = process->ending.missed_denials;
    return ending_status(process, error);
}

wardcell_status wardcell_process_wait(wardcell_process *process, bool block, wardcell_outcome *outcome,
                                      wardcell_error *out)
{
    struct error error;
    return library_result(wait_for(process, block, outcome, &error), &error, out);
}

/* The helper forwards what it can catch. SIGKILL goes as a hang-up, so that the helper lives to report. */
static enum status send_signal(const wardcell_process *process, int signal_number, struct error *error)
{
    REQUIRE(process, error);
    if (signal_number <= 0 || signal_number > SIGRTMAX ||
        (signal_number > SIGSYS && signal_number < SIGRTMIN) || signal_number == SIGSTOP ||
        signal_number == SIGCHLD)
        return error_set(error, STATUS_INVALID, "signal %d cannot be forwarded to a command", signal_number);
    int result = signal_number == SIGKILL
                     ? shutdown(process->started.channel, SHUT_WR)
                     : pidfd_send_signal(process->started.helper, signal_number, NULL, 0);
    return result < 0 && errno != ESRCH ? error_system(error, "cannot signal the command") : STATUS_OK;
}

wardcell_status wardcell_process_kill(const wardcell_process *process, int signal_number, wardcell_error *out)
{
    struct error error;
    return library_result(send_signal(process, signal_number, &error), &error, out);
}

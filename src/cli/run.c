/* `wardcell run`: loads the policy, launches the command, and sums up what it was denied. */
#include "cli/run.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cli/output.h"
#include "cli/report.h"
#include "policy/network.h"

enum {
    LONGEST_TIMEOUT = 365 * 24 * 3600
};

static void warn(void *state, const struct error *error)
{
    (void)state;
    print_warning("%s", error->message);
}

int run_loaded(const struct loaded *loaded, struct launch_options options)
{
    options.located = &loaded->located;
    options.environment = environ;
    options.state_directory = loaded->config.runtime.state_directory;
    options.answers = loaded->answers;
    options.observer.warning = warn;

    struct error error;
    int exit_status;
    if (launch_run(&options, &exit_status, &error) != STATUS_OK)
        loaded_print_error(loaded, &error);
    return exit_status;
}

/* A pipe must close when the command closes it, so the launcher lets go of its copies. */
static void note_start(void *state)
{
    struct report *report = state;
    report->started = true;
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
        print_warning("pipes stay open until the run ends: cannot use /dev/null: %s", strerror(errno));
}

/* A shell leaves a loop or a script at Ctrl-C only if its child dies of the signal. It shows that as 130. */
static void die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

/* A log that is one of the caller's descriptors needs protecting only if a file is behind it. */
static bool protect_log(const char *log, struct arena *arena, struct strings *paths)
{
    char real[PATH_MAX];
    struct stat info;
    if (!report_is_stream(log))
        return LIST_APPEND(arena, paths, log);
    if (!realpath(log, real) || stat(real, &info) < 0 || !S_ISREG(info.st_mode))
        return true;
    const char *copy = arena_copy(arena, real);
    return copy && LIST_APPEND(arena, paths, copy);
}

static bool parse_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return text[strspn(text, "0123456789.")] == '\0' && *end == '\0' && *seconds > 0 &&
           *seconds <= LONGEST_TIMEOUT;
}

static int run(struct invocation *invocation)
{
    const char *timeout = option_value(invocation, "timeout");
    const char *log = option_value(invocation, "log");
    struct launch_options launch = {.arguments = invocation->operands,
                                    .backend = option_value(invocation, "backend"),
                                    .stage = option_given(invocation, "stage"),
                                    .level = log ? RECORD_LOG : RECORD_DENIALS};
    if (timeout && !parse_seconds(timeout, &launch.timeout_seconds))
        return command_misused(invocation, "--timeout takes seconds, above 0 and up to a year, not `%s`",
                               timeout);

    struct error error;
    struct load_options options = {0};
    /* It goes with the process. Freed, its memory would go back to the kernel piece by piece. */
    static struct loaded loaded;
    if (!standard_streams_reserve())
        return command_misused(invocation,
                               "a standard stream is closed, and /dev/null cannot stand in for it");
    if (launch_refuse_nesting(&error) != STATUS_OK)
        return command_fail(invocation, &error);
    if (!load_options_read(invocation, &options))
        return failure_status(invocation);
    if (log && !protect_log(log, &invocation->arena, &options.config.protected_paths))
        return command_misused(invocation, "out of memory");
    if (!load_with(&options, &loaded))
        return failure_status(invocation);

    AUTO_REPORT struct report report = {.loaded = &loaded, .grants.sandbox = loaded.sandbox};
    clock_gettime(CLOCK_REALTIME_COARSE, &report.launched);
    if (log && report_open_log(&report, log, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    launch.observer = (struct launch_observer){
        .state = &report, .started = note_start, .record = report_record, .granted = report_grant};
    struct launch_ending ending = {0};
    launch.ending = &ending;
    launch.grants = sandbox_has_network(loaded.sandbox) ? &report.grants : NULL;
    int exit_status = run_loaded(&loaded, launch);
    report.arguments = report.started ? invocation->operands : NULL;
    report.missed_network = ending.missed_network;
    if (ending.interrupted)
        die_of_interrupt();
    if (!option_given(invocation, "quiet"))
        report_print_summary(&report, exit_status);
    if (ending.has_staged_changes && !option_given(invocation, "quiet"))
        print_line(stderr, "wardcell: changes are staged: see `wardcell changes`, then `apply` or `discard`");
    return exit_status;
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a command in the sandbox",
    .operands = "-- COMMAND [ARGUMENT...]",
    .details =
        "The exit status is the command's own, or: 124 timed out, 125 wardcell failed, 126 not executable,\n"
        "127 not found, 128+N ended by signal N.\n",
    .options =
        (const struct command_option[]){
            {.name = "stage", .help = "Keep changes to the workspace aside, for review"},
            {.name = "timeout", .value = "SECONDS", .help = "End the command after this long"},
            {.name = "log",
             .value = "FILE",
             .help = "Append denials, connections and requests, as JSON lines"},
            {.name = "backend", .value = "NAME", .help = "Enforce with `namespaces` or `landlock`"},
            {.name = "quiet", .letter = 'q', .help = "Print no summary of denials"},
            {0},
        },
    .least_operands = 1,
    .most_operands = OPERANDS_UNLIMITED,
    .takes_policy = true,
    .runs_program = true,
    .run = run,
};

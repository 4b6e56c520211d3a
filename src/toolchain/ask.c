/* Runs one of the user's tools in a sandbox, and collects its answer for `wardcell init`. */
#include "toolchain/ask.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "kernel/file.h"
#include "launch/launch.h"
#include "toolchain/settings.h"

enum {
    TIMEOUT_SECONDS = 60
};

/* What the child that launches leaves for its parent. */
struct outcome {
    int exit_status;
    enum status status;
    struct error error;
};

/* The sandbox would refuse the project's programs anyway; leaving them out finds the user's behind them. */
static void append_search_path(const struct path_runtime *paths, struct text *search)
{
    const char *root = paths->workspaces.items[0];
    const char *list = environment_value(paths->environment, "PATH");
    AUTO_FREE char *copy = strdup(list ? list : "");
    search->failed |= !copy;
    char *rest, real[PATH_MAX];
    for (char *entry = copy ? strtok_r(copy, ":", &rest) : NULL; entry; entry = strtok_r(NULL, ":", &rest))
        if (entry[0] == '/' && realpath(entry, real) && !path_covers(root, real) && !strchr(real, ':'))
            text_format(search, "%s:", real);
    text_append(search, "/usr/bin:/bin");
}

/* The project is denied, so none of its code or settings can shape the answer. With no network and nothing
 * lasting to write, a tool that sees your credentials has nowhere to send them. */
static enum status build_policy(const struct path_runtime *paths, struct policy **policy, struct error *error)
{
    const struct rule_source rules[] = {
        {.kind = RULE_ALLOW_READ, .value = "/"},
        {.kind = RULE_DENY_READ, .value = paths->workspaces.items[0], .literal = true},
        {.kind = RULE_ENV_INHERIT, .value = "all"},
    };
    TRY(policy_new_request(policy, error));
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        TRY(policy_add(*policy, &rules[i], error));
    return STATUS_OK;
}

/* A tool's messages may quote a password. */
static enum status redirect_streams(int output, struct error *error)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0 || dup2(output, STDOUT_FILENO) < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(nothing, STDERR_FILENO) < 0 || chdir("/") < 0)
        return error_system(error, "cannot redirect a tool's output");
    return STATUS_OK;
}

static enum status ignore_record(void *state, const struct record *record, struct error *error)
{
    (void)state, (void)record, (void)error;
    return STATUS_OK;
}

static void ignore_warning(void *state, const struct error *error)
{
    (void)state, (void)error;
}

static enum status launch(const struct runtime *runtime, const char *script, int output, int *exit_status,
                          struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *policy = NULL;
    CLEANUP(sandbox_free_pointer) struct sandbox *sandbox = NULL;
    AUTO_LOCATED struct located located = {0};
    AUTO_TEXT struct text search = {0};
    struct path_runtime paths = runtime->paths;
    paths.current = "/";
    append_search_path(&paths, &search);
    TRY(text_status(&search, error));
    TRY(build_policy(&paths, &policy, error));
    TRY(sandbox_compose(&(struct composition){.request = policy}, &sandbox, error));
    TRY(locate_paths(sandbox, &paths, &located, error));
    TRY(redirect_streams(output, error));

    /* The search path and the script are arguments, so no directory's name is read as shell code. /dev/shm is
     * the sandbox's own, and the one place that it can write. */
    char prologue[] = "export PATH=\"$1\" TMPDIR=/dev/shm && cd /dev/shm && eval \"$2\"";
    struct launch_options options = {
        .located = &located,
        .arguments = (char *[]){"/bin/sh", "-c", prologue, "sh", search.data, (char *)script, NULL},
        .environment = paths.environment,
        .timeout_seconds = TIMEOUT_SECONDS,
        .leave_terminal = true,
        .observer = {.record = ignore_record, .warning = ignore_warning},
    };
    return launch_run(&options, exit_status, error);
}

/* Launching changes the signals and streams of the process that does it, so a child does. */
static enum status launch_in_child(const struct runtime *runtime, const char *script, int output,
                                   struct outcome *outcome, struct error *error)
{
    outcome->status = error_set(&outcome->error, STATUS_SYSTEM, "the launcher ended early");
    pid_t child = fork();
    if (child < 0)
        return error_system(error, "cannot start a process");
    if (child == 0) {
        outcome->status = launch(runtime, script, output, &outcome->exit_status, &outcome->error);
        _exit(0);
    }
    /* The outcome tells how it went, also where SIGCHLD is ignored. */
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (outcome->status == STATUS_OK || outcome->exit_status == EXIT_TIMED_OUT)
        return STATUS_OK;
    *error = outcome->error;
    return outcome->status;
}

enum status ask_tool(const struct runtime *runtime, const char *script, struct text *answer, bool *answered,
                     struct error *error)
{
    AUTO_CLOSE int output = memfd_create("answer", MFD_CLOEXEC);
    if (output < 0)
        return error_system(error, "cannot keep a tool's output");
    struct outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return error_no_memory(error);
    enum status status = launch_in_child(runtime, script, output, outcome, error);
    *answered = outcome->exit_status == 0; /* a tool that is missing, fails or times out gives no answer */
    munmap(outcome, sizeof *outcome);
    TRY(status);
    if (lseek(output, 0, SEEK_SET) < 0)
        return error_system(error, "cannot read a tool's output");
    return file_read_all(output, SETTINGS_MAX_BYTES, answer, error);
}

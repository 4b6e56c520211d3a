/* `wardcell learn`: runs a command in a wide sandbox, and writes the fragment that the policy lacked. */
#include "learn/learn.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/run.h"
#include "host/builtin.h"
#include "kernel/file.h"
#include "lang/catalogue.h"

enum {
    FRAGMENT_MODE = 0644
};

struct watcher {
    struct learning *learning;
    struct report *report;
    bool started;
};

static void note_start(void *state)
{
    ((struct watcher *)state)->started = true;
}

static enum status note_record(void *state, const struct record *record, struct error *error)
{
    struct watcher *watcher = state;
    TRY(report_record(watcher->report, record, error));
    return learning_record(watcher->learning, record, error);
}

static bool is_policy_file(const struct config *config, const struct stat *file)
{
    FOR_EACH(document, &config->catalogue->documents) {
        const char *name = (*document)->source.name;
        struct stat status;
        if (name && stat(name, &status) == 0 && status.st_dev == file->st_dev &&
            status.st_ino == file->st_ino)
            return true;
    }
    return false;
}

/* Done before the run, which may be long, or not to be repeated. */
static enum status check_output(struct invocation *invocation, const struct config *config, const char *path,
                                struct error *error)
{
    struct stat status;
    const char *directory = path_parent(&invocation->arena, path);
    if (!directory)
        return error_no_memory(error);
    if (lstat(path, &status) < 0)
        return errno == ENOENT && access(directory, W_OK | X_OK) == 0
                   ? STATUS_OK
                   : error_system(error, "cannot write %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(error, STATUS_INVALID, "%s exists, and is not a regular file", path);
    if (is_policy_file(config, &status))
        return error_set(error, STATUS_INVALID,
                         "%s is part of the policy, so its rules would be lost: choose another file", path);
    if (!option_given(invocation, "force"))
        return error_set(error, STATUS_INVALID, "%s exists: choose another file, or replace it with --force",
                         path);
    return access(directory, W_OK | X_OK) == 0 ? STATUS_OK : error_system(error, "cannot write %s", path);
}

static bool is_built_in(const char *file_name)
{
    for (const struct builtin_file *builtin = builtin_files; builtin->file; builtin++)
        if (strcmp(basename(builtin->file), file_name) == 0)
            return true;
    return false;
}

/* A fragment is found by the name of its file, so it takes that name if it can. */
static const char *fragment_name(struct arena *arena, const char *path)
{
    const char *name = basename(path);
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");
    bool usable = name[0] >= 'a' && name[0] <= 'z' && strcmp(name + length, ".sbx") == 0;
    const char *stem = usable && !is_built_in(name) ? arena_copy_bytes(arena, name, length) : NULL;
    return stem ? stem : "learned";
}

static enum status save_learning(struct invocation *invocation, struct learning *learning, const char *path,
                                 struct error *error)
{
    AUTO_TEXT struct text fragment = {0};
    TRY(learning_conclude(learning, error));
    TRY(learning_write(learning, fragment_name(&invocation->arena, path), invocation->operands[0], &fragment,
                       error));
    enum status status = (option_given(invocation, "force") ? file_replace : file_create)(
        path, fragment.data, fragment.length, FRAGMENT_MODE, error);
    if (status != STATUS_OK)
        print_source(stderr, fragment.data, fragment.length); /* the run may not be repeatable */
    return status;
}

static void print_outcome(const struct learning *learning, const char *output, int exit_status)
{
    FOR_EACH(omission, &learning->omissions)
        print_warning("left out: %s", *omission);
    if (exit_status != 0)
        print_warning("the command failed with status %d, so it may need more than it got to use",
                      exit_status);
    size_t count = learning->proposals.count;
    bool looks_like_name = !strchr(output, '/') && !string_ends_with(output, ".sbx");
    if (count == 0)
        print_line(stderr, "wardcell: wrote %s, with no rules", output);
    else
        print_line(stderr, "wardcell: wrote %zu rule%s to %s; read it, then use it with `-f %s%s`", count,
                   count == 1 ? "" : "s", output, looks_like_name ? "./" : "", output);
}

static int learn(struct invocation *invocation, const struct loaded *narrow, const struct loaded *wide,
                 const char *path)
{
    AUTO_LEARNING struct learning learning = {.narrow = &narrow->located,
                                              .wide = &wide->located,
                                              .environment = environ,
                                              .answers = &wide->answers};
    AUTO_REPORT struct report report = {.loaded = wide};
    struct watcher watcher = {.learning = &learning, .report = &report};
    print_warning("learning: `%s` runs with wide access to your files, sockets and network; only denies and "
                  "ceilings hold",
                  invocation->operands[0]);
    int exit_status =
        run_loaded(wide, (struct launch_options){
                             .arguments = invocation->operands,
                             .level = RECORD_ALL,
                             .observer = {.state = &watcher, .started = note_start, .record = note_record}});
    if (exit_status != 0)
        report_print_summary(&report, exit_status);
    if (!watcher.started)
        return exit_status;

    struct error error;
    if (save_learning(invocation, &learning, path, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    print_outcome(&learning, option_value(invocation, "output"), exit_status);
    return exit_status;
}

static enum status prepare(struct invocation *invocation, const struct loaded *narrow,
                           struct config_options *options, const char **path, struct error *error)
{
    const struct path_runtime *runtime = path_context_runtime(narrow->located.context);
    TRY(path_from_argument(runtime->current, option_value(invocation, "output"), &invocation->arena, path,
                           error));
    TRY(check_output(invocation, &narrow->config, *path, error));
    /* The command may write almost anywhere, and must not leave a file or link of its own where the fragment
     * is to go. */
    if (!LIST_APPEND(&invocation->arena, &options->protected_paths, *path))
        return error_no_memory(error);
    return learning_widen(runtime, &invocation->arena, &options->rules, error);
}

static int run_learn(struct invocation *invocation)
{
    if (!option_given(invocation, "output"))
        return command_misused(invocation, "name the file to write, with -o FILE");
    if (!standard_streams_reserve())
        return command_misused(invocation, "cannot open /dev/null in place of a closed standard stream");

    struct error error;
    if (launch_refuse_nesting(&error) != STATUS_OK)
        return command_fail(invocation, &error);
    const char *path = NULL;
    struct load_options options = {0};
    AUTO_LOADED struct loaded narrow = {0};
    AUTO_LOADED struct loaded wide = {0};
    if (!load_options_read(invocation, &options) || !load_with(&options, &narrow))
        return failure_status(invocation);
    struct load_options wide_options = options;
    if (prepare(invocation, &narrow, &wide_options.config, &path, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    return load_with(&wide_options, &wide) ? learn(invocation, &narrow, &wide, path)
                                           : failure_status(invocation);
}

static const struct command_option options[] = {
    {.name = "output", .letter = 'o', .value = "FILE", .help = "Write the fragment here"},
    {.name = "force", .help = "Replace FILE if it exists"},
    {0},
};

const struct command command_learn = {
    .name = "learn",
    .summary = "Run a trusted command with wide access, and write the fragment that it needed",
    .operands = "-o FILE -- COMMAND [ARGUMENT...]",
    .details =
        "The command may use any file, socket or host that no deny or ceiling forbids: learn only from\n"
        "commands that you trust. The exit status is as for `wardcell run`.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = OPERANDS_UNLIMITED,
    .takes_policy = true,
    .runs_program = true,
    .run = run_learn,
};

#include "cli/report.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "cli/output.h"

bool report_is_stream(const char *path)
{
    return string_starts_with(path, "/dev/std") || string_starts_with(path, "/dev/fd/") ||
           string_starts_with(path, "/proc/self/fd/") || strcmp(path, "/dev/null") == 0;
}

enum status report_open_log(struct report *report, const char *path, struct error *error)
{
    /* An earlier run may have left a link there, to have Wardcell write to a file of its choosing. */
    int follow = report_is_stream(path) ? 0 : O_NOFOLLOW;
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | follow, 0666);
    if (file < 0 && errno == ELOOP)
        return error_set(error, STATUS_INVALID, "the log %s is a symbolic link: name the file itself", path);
    if (file < 0 || !(report->log = fdopen(file, "a")))
        return error_system(error, "cannot open the log %s", path);
    take_descriptor(&file);
    return STATUS_OK;
}

static enum status write_log(FILE *log, const struct record *record, struct error *error)
{
    struct timespec now;
    struct tm fields;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &fields));

    const struct decision *decision = &record->decision;
    bool allowed = decision->verdict == VERDICT_ALLOW;
    json_t *line =
        json_pack("{so ss ss so so}", "time", json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000),
                  "decision", allowed ? "allow" : "deny", "kind", query_kind_name(record->kind), "target",
                  json_from_text(record->target), "rule",
                  json_from_rule(decision->rule_count > 0 ? decision->rules[0] : NULL));
    if (print_json(log, line, error) != STATUS_OK)
        return error_wrap(error, "cannot write the log, so the run was ended");
    return fflush(log) == 0 ? STATUS_OK : error_system(error, "cannot write the log, so the run was ended");
}

static void forget(struct report *report, size_t index)
{
    free((char *)report->latest[index].target);
    memmove(&report->latest[index], &report->latest[index + 1],
            (--report->count - index) * sizeof(struct record));
}

static enum status remember(struct report *report, const struct record *record, struct error *error)
{
    for (size_t i = 0; i < report->count; i++)
        if (report->latest[i].kind == record->kind && strcmp(report->latest[i].target, record->target) == 0)
            forget(report, i);
    if (report->count == SUMMARY_SIZE) {
        forget(report, 0);
        report->dropped_some = true;
    }
    char *target = strdup(record->target);
    if (!target)
        return error_no_memory(error);
    report->latest[report->count] = *record;
    report->latest[report->count++].target = target;
    return STATUS_OK;
}

enum status report_record(void *state, const struct record *record, struct error *error)
{
    struct report *report = state;
    if (report->log)
        TRY(write_log(report->log, record, error));
    return record->decision.verdict == VERDICT_ALLOW ? STATUS_OK : remember(report, record, error);
}

static bool is_git_configuration(const struct record *denial)
{
    const char *fragment =
        denial->decision.rule_count > 0 ? denial->decision.rules[0]->source.origin.fragment : NULL;
    return fragment && strcmp(fragment, "git") == 0 &&
           (string_ends_with(denial->target, "/config") || string_ends_with(denial->target, "/config.lock"));
}

static void print_denial(const struct sandbox *sandbox, const struct record *denial)
{
    AUTO_TEXT struct text reason = {0};
    AUTO_TEXT struct text hint = {0};
    decision_append_reason(&reason, sandbox, &denial->decision);
    if (is_git_configuration(denial))
        text_append(&hint, "git's configuration can name programs to run, so add remotes and set up branch "
                           "tracking outside the sandbox");
    else
        record_append_hint(&hint, sandbox, denial);
    print_line(stderr, "  %s %s: %s", query_kind_name(denial->kind), denial->target, text_string(&reason));
    if (hint.length > 0)
        print_line(stderr, "    next: %s", hint.data);
}

void report_print_summary(const struct report *report)
{
    if (report->missed_network)
        print_line(
            stderr,
            "wardcell: the command tried to use the network, and the policy grants none. "
            "`--log FILE` names the hosts, and `wardcell init` grants a project's package registries.");
    if (report->count == 0)
        return;
    print_line(stderr, "wardcell: the command failed after %s:",
               report->dropped_some ? "many denials, the latest of them"
               : report->count > 1  ? "these denials"
                                    : "this denial");
    for (size_t i = 0; i < report->count; i++)
        print_denial(report->sandbox, &report->latest[i]);
    if (!report->log)
        print_line(stderr,
                   "  `--log FILE` lists every denial, and also files that look absent for lack of a grant.");
}

void report_release(struct report *report)
{
    while (report->count > 0)
        forget(report, report->count - 1);
    if (report->log)
        fclose(report->log);
}

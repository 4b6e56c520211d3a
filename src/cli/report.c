/* Writes a run's records to the log, and prints the summary. The command chose the text in them. */
#include "cli/report.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "cli/output.h"
#include "cli/summary/findings.h"
#include "launch/launch.h"
#include "launch/signing/signing.h"
#include "policy/explanation.h"
#include "policy/network.h"
#include "policy/syscalls.h"

enum {
    SHOWN_AFTER_FAILURE = 8,
    SHOWN_AFTER_SUCCESS = 3,
};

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

static enum status write_log(FILE *log, const char *kind, const char *target, const struct decision *decision,
                             struct error *error)
{
    struct timespec now;
    struct tm fields;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &fields));

    bool allowed = decision->verdict == VERDICT_ALLOW;
    json_t *line =
        json_pack("{so ss ss so so}", "time", json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000),
                  "decision", allowed ? "allow" : "deny", "kind", kind, "target", json_from_text(target),
                  "rule", json_from_rule(decision->rule_count > 0 ? decision->rules[0] : NULL));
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
        if (report->latest[i].kind == record->kind && report->latest[i].creates == record->creates &&
            strcmp(report->latest[i].target, record->target) == 0)
            forget(report, i);
    if (report->count == REMEMBERED_DENIALS) {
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
        TRY(write_log(report->log, query_kind_name(record->kind), record->target, &record->decision, error));
    return record->decision.verdict == VERDICT_ALLOW || denial_is_routine(record)
               ? STATUS_OK
               : remember(report, record, error);
}

enum status report_grant(void *state, const struct rule *rule, struct error *error)
{
    const struct report *report = state;
    AUTO_TEXT struct text words = {0};
    grant_append_words(&words, &rule->source);
    TRY(text_status(&words, error));
    struct decision decision = {.verdict = VERDICT_ALLOW, .rule_count = 1, .rules = {rule}};
    return report->log ? write_log(report->log, "grant", words.data, &decision, error) : STATUS_OK;
}

static bool was_granted_later(const struct report *report, const struct record *denial, struct arena *arena)
{
    if (report->grants.count == 0 || denial->decision.reason != REASON_NO_GRANT ||
        (denial->kind != QUERY_DNS && denial->kind != QUERY_TCP && denial->kind != QUERY_HTTP))
        return false;
    struct loaded widened = *report->loaded;
    widened.sandbox = (struct sandbox *)report->grants.sandbox;
    return findings_ask_again(&widened, denial, arena).verdict == VERDICT_ALLOW;
}

static enum status gather(const struct report *report, int exit_status, bool signing_explained,
                          struct findings *findings, struct error *error)
{
    bool failed = exit_status != 0;
    if (failed && exit_status != EXIT_TIMED_OUT && report->arguments)
        TRY(findings_add_arguments(findings, report->loaded, report->arguments, exit_status, error));
    for (const struct record *denial = report->latest; denial < report->latest + report->count; denial++)
        if ((failed || denial_deserves_notice(denial)) &&
            !was_granted_later(report, denial, &findings->arena) &&
            !(signing_explained && strstr(denial->target, "/.gnupg")) &&
            !LIST_APPEND(&findings->arena, findings, (struct finding){.record = *denial}))
            return error_no_memory(error);
    return findings_reduce(findings, report->loaded, failed, error);
}

static void print_finding(const struct sandbox *sandbox, const struct finding *finding)
{
    const struct record *denial = &finding->record;
    AUTO_TEXT struct text line = {0};
    text_format(&line, "%s %s", query_kind_name(denial->kind), denial->target);
    if (finding->others > 0)
        text_format(&line, " and %zu more", finding->others);
    text_append(&line, finding->from_argument ? ", which the command line calls for: " : ": ");
    decision_append_reason(&line, sandbox, &denial->decision);
    print_line(stderr, "  %s", text_string(&line));
    if (finding->next[0])
        print_line(stderr, "    next: %s", finding->next);
    text_truncate(&line, 0);
    decision_append_grant_command(&line, "or, during a run: ", denial->kind, denial->target,
                                  &denial->decision);
    if (line.length > 0 && finding->others == 0 && sandbox_has_network(sandbox))
        print_line(stderr, "      %s", line.data);
}

/* With no guard the filter kills a 32-bit program, and only the status tells. */
static void explain_bad_call(const struct report *report)
{
    for (size_t i = 0; i < report->count; i++)
        if (strcmp(report->latest[i].target, SYSCALL_32_BIT) == 0)
            return;
    print_line(stderr, "wardcell: status 159 means a forbidden system call, most likely of a 32-bit program. "
                       "Those do not run in a sandbox: use a 64-bit build.");
}

void report_print_summary(const struct report *report, int exit_status)
{
    if (exit_status == 128 + SIGSYS)
        explain_bad_call(report);
    if (report->missed_network)
        print_line(
            stderr,
            "wardcell: the command tried to reach the network or a server on localhost, and the policy "
            "grants "
            "none. `--log FILE` names the hosts, and `wardcell init` grants a project's package registries.");
    const char *signing = report->arguments ? signing_advice(&report->loaded->located, environ,
                                                             report->arguments, report->launched)
                                            : NULL;
    if (signing)
        print_line(stderr, "wardcell: git cannot reach your signing key: %s", signing);
    struct findings findings = {0};
    struct error error;
    if (gather(report, exit_status, signing, &findings, &error) != STATUS_OK) {
        print_warning("cannot sum up the denials: %s", error.message);
    } else if (findings.count > 0) {
        size_t most = exit_status != 0 ? SHOWN_AFTER_FAILURE : SHOWN_AFTER_SUCCESS;
        size_t first = findings.count > most ? findings.count - most : 0;
        print_line(stderr,
                   "wardcell: the command %s %s:", exit_status != 0 ? "failed after" : "succeeded despite",
                   first > 0 || report->dropped_some                    ? "many denials, the latest of them"
                   : findings.count > 1 || findings.items[0].others > 0 ? "these denials"
                                                                        : "this denial");
        for (size_t i = first; i < findings.count; i++)
            print_finding(report->loaded->sandbox, &findings.items[i]);
        if (exit_status != 0 && !report->log)
            print_line(
                stderr,
                "  `--log FILE` lists every denial, and also files that look absent for lack of a grant.");
    }
    arena_release(&findings.arena);
}

void report_release(struct report *report)
{
    while (report->count > 0)
        forget(report, report->count - 1);
    if (report->log)
        fclose(report->log);
    grants_release(&report->grants);
}

/* Decisions on real paths, and the records of them. */
#include "guard/judge.h"

#include <sys/statvfs.h>

#include "guard/shared_host/places.h"
#include "guard/touches.h"
#include "kernel/channel.h"

static struct record decide(const struct call *call, enum query_kind kind, const char *path, bool is_name)
{
    struct record record = {.kind = kind, .target = path, .changes_directory = is_name};
    if (path[0])
        place_decide(call->guard, &record);
    else
        record.decision = (struct decision){.verdict = VERDICT_ALLOW, .reason = REASON_BUILT_IN};
    /* Every change is judged before it is made. */
    if (kind == QUERY_WRITE && record.decision.reason == REASON_GRANTED)
        note_touch(call->guard, path);
    return record;
}

/* An empty path is a file with no place, such as a pipe. No rule can name it, and the caller holds it
 * already. */
struct record judge(const struct call *call, enum query_kind kind, const char *path)
{
    return decide(call, kind, path, false);
}

struct record judge_name(const struct call *call, const char *path)
{
    return decide(call, QUERY_WRITE, path, true);
}

/* A path that merely lacks a grant is left to the walls, unless it is exposed to the guard. The kernel then
 * refuses the guard's attempt, with the errno that the command would have got. */
bool is_forbidden(const struct record *record)
{
    const struct decision *decision = &record->decision;
    return decision->verdict == VERDICT_DENY && (record->is_exposed || (decision->reason != REASON_NO_GRANT &&
                                                                        decision->reason != REASON_CEILING));
}

const struct rule *blanking_rule(const struct call *call, const char *path)
{
    const struct guard_setup *setup = &call->guard->setup;
    const struct rule *rule =
        setup->scope.blanks && path[0] ? path_rule_covering(setup->paths, RULE_BLANK, path) : NULL;
    return rule && !path_rule_covering(setup->paths, RULE_DENY_READ, path) ? rule : NULL;
}

static bool is_input(const struct guard *guard, const struct stat *status)
{
    for (size_t i = 0; i < guard->input_count; i++)
        if (same_file(status, &guard->inputs[i]))
            return true;
    return false;
}

bool is_forbidden_on(const struct call *call, int file, struct record *record)
{
    bool ungranted = record->decision.verdict == VERDICT_DENY;
    if (is_forbidden(record) || record->kind != QUERY_WRITE || (!ungranted && call->guard->input_count == 0))
        return is_forbidden(record);
    if (ungranted && !call->guard->setup.walls.has_view)
        return true;
    struct stat status;
    struct statvfs mount;
    if (fstat(file, &status) < 0 || fstatvfs(file, &mount) < 0)
        return ungranted;
    /* A read-only mount lets a FIFO be opened for writing, and so does Landlock below a writable tree. */
    if (mount.f_flag & ST_RDONLY)
        return ungranted && S_ISFIFO(status.st_mode);
    /* An inherited file is on the host's own mount, and its path may mean something else in the view. */
    struct stat named;
    if (!is_input(call->guard, &status) ||
        (!ungranted && lstat(record->target, &named) == 0 && same_file(&status, &named)))
        return false;
    if (!ungranted)
        record->decision = (struct decision){.reason = REASON_NO_GRANT};
    return true;
}

/* A log with gaps would pass for a whole one, so a record that cannot be sent ends the run. */
void send_record(const struct call *call, const struct record *record)
{
    uint8_t message[RECORD_MAX_SIZE];
    struct record told = *record;
    told.target = POLICY_PATH(record->target);
    told.creates = call->creates;
    size_t length = record_encode(&told, message);
    if (!channel_send(call->guard->setup.records, message, length, -1))
        guard_abort("cannot report to the launcher");
}

long refuse(const struct call *call, const struct record *record)
{
    send_record(call, record);
    return -EACCES;
}

long admit_decision(const struct call *call, const char *path, struct decision decision)
{
    struct record record = {
        .kind = QUERY_WRITE, .target = path, .decision = decision, .changes_directory = true};
    return is_forbidden(&record) ? refuse(call, &record) : 0;
}

bool absence_matters(const struct call *call, const struct record *record)
{
    return record->decision.verdict == VERDICT_DENY &&
           (is_forbidden(record) || record->kind != QUERY_READ || call->guard->setup.level >= RECORD_LOG);
}

long conclude(const struct call *call, const struct record *record, long outcome)
{
    bool walled = outcome == -EROFS || outcome == -EACCES || outcome == -EPERM || outcome == -EXDEV;
    /* In scratch space, only a directory that stands in for the host's is read-only. */
    struct record ungranted;
    if (outcome == -EROFS && record->decision.reason == REASON_PRIVATE) {
        ungranted = *record;
        ungranted.decision = (struct decision){.reason = REASON_NO_GRANT};
        record = &ungranted;
    }
    bool wanted = record->decision.verdict == VERDICT_DENY
                      ? walled && absence_matters(call, record)
                      : outcome >= 0 && record->target[0] && call->guard->setup.level == RECORD_ALL;
    if (wanted)
        send_record(call, record);
    return outcome;
}

void report_absence(const struct call *call, const struct record *record, const char *directory)
{
    if (!absence_matters(call, record))
        return;
    struct decision parent = judge(call, QUERY_READ, directory).decision;
    if (parent.verdict == VERDICT_DENY || parent.reason == REASON_PRIVATE)
        send_record(call, record);
}

/* Chooses the next step for each denial. It runs in the launcher after the run, on paths that the command
 * chose: it examines the host's files, and opens and changes none. */
#include "cli/summary/findings.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "cli/new_file.h"
#include "cli/query.h"
#include "host/shared_directory.h"
#include "launch/view.h"
#include "learn/learn.h"
#include "policy/beside.h"
#include "policy/explanation.h"
#include "policy/pattern_text.h"
#include "policy/rule_text.h"

enum {
    FOLD_LEAST = 3,      /* files in one directory, or requests to one host, that get one rule */
    RANDOM_NAME_SIZE = 6 /* as mkstemp() makes them */
};

struct reduction {
    struct findings *findings;
    const struct loaded *loaded;
    struct arena *arena;
    struct error *error;
};

static bool lacks_only_a_grant(const struct finding *finding)
{
    return finding->record.decision.reason == REASON_NO_GRANT;
}

static bool is_shared(const struct reduction *reduction, const char *directory)
{
    return directory_is_shared(path_context_runtime(reduction->loaded->located.context), environ, directory);
}

/* The ceilings, over a request that grants everything. */
static enum status load_ceilings_alone(const struct reduction *reduction, struct policy **policies,
                                       struct loaded *alone)
{
    const struct sandbox *sandbox = reduction->loaded->sandbox;
    struct error *error = reduction->error;
    struct path_runtime runtime = *path_context_runtime(reduction->loaded->located.context);
    runtime.environment = environ;
    struct rule_sources everything = {0};
    TRY(learning_widen(&runtime, reduction->arena, &everything, error));
    TRY(policy_new_request(&policies[0], error));
    FOR_EACH(source, &everything)
        TRY(policy_add(policies[0], source, error));
    size_t count = sandbox_constraint_count(sandbox);
    for (size_t i = 1; i < count; i++) {
        const struct constraint *ceiling = sandbox_constraint(sandbox, i);
        TRY(policy_new_ceiling(&ceiling->origin, &policies[i], error));
        FOR_EACH(rule, &ceiling->rules)
            if ((*rule)->source.kind != RULE_WORKSPACE_ROOT)
                TRY(policy_add(policies[i], &(*rule)->source, error));
    }
    struct composition composition = {.request = policies[0],
                                      .ceilings = (const struct policy *const *)policies + 1,
                                      .ceiling_count = count - 1};
    TRY(sandbox_compose(&composition, &alone->sandbox, error));
    return locate_paths(alone->sandbox, &runtime, &alone->located, error);
}

struct decision findings_ask_again(const struct loaded *loaded, const struct record *record,
                                   struct arena *arena)
{
    if (record->kind == QUERY_DNS)
        return decide_lookup(loaded->sandbox, record->target);
    const char *words[] = {query_kind_name(record->kind), record->target, NULL};
    const char *space = record->kind == QUERY_HTTP ? strchr(record->target, ' ') : NULL;
    if (space) {
        words[1] = arena_copy_bytes(arena, record->target, (size_t)(space - record->target));
        words[2] = space + 1;
    }
    struct answer answer;
    struct error malformed;
    return words[1] && query_answer(loaded, words, space ? 3 : 2, arena, &answer, &malformed) == STATUS_OK
               ? answer.decision
               : record->decision;
}

/* A decision names the first constraint that lacks a grant. Adding one is no use if a ceiling lacks it too.
 */
static enum status mind_ceilings(const struct reduction *reduction)
{
    size_t count = sandbox_constraint_count(reduction->loaded->sandbox);
    if (count == 1)
        return STATUS_OK;
    struct policy **policies = arena_allocate(reduction->arena, count, sizeof(struct policy *));
    if (!policies)
        return error_no_memory(reduction->error);
    AUTO_LOADED struct loaded alone = {0};
    enum status status = load_ceilings_alone(reduction, policies, &alone);
    for (size_t i = 0; i < count; i++)
        policy_free_pointer(&policies[i]);
    TRY(status);
    FOR_EACH(finding, reduction->findings) {
        struct decision limit = findings_ask_again(&alone, &finding->record, reduction->arena);
        if (lacks_only_a_grant(finding) && limit.reason == REASON_CEILING)
            finding->record.decision =
                (struct decision){.reason = REASON_CEILING, .constraint = limit.constraint};
    }
    return STATUS_OK;
}

/* Whether the next run is likely to choose another name. */
static bool looks_temporary(const char *name)
{
    size_t length = strlen(name);
    if (strcasestr(name, "tmp"))
        return true;
    bool irregular = false;
    for (size_t i = 1; i <= RANDOM_NAME_SIZE; i++) {
        if (i > length || !isalnum((unsigned char)name[length - i]))
            return false;
        irregular |= i < length && !islower((unsigned char)name[length - i]);
    }
    return irregular;
}

/* Leaves `grant` NULL if the call would have found nothing to act on outside either. */
static enum status choose_write_grant(const struct reduction *reduction, struct finding *finding)
{
    const struct record *record = &finding->record;
    const char *parent = path_parent(reduction->arena, record->target);
    if (!parent)
        return error_no_memory(reduction->error);
    struct stat info;
    if (lstat(record->target, &info) == 0) {
        bool needs_directory =
            record->creates == CREATES_NAME || (record->changes_directory && !record->creates);
        /* The view hid it, so the call may have tried to create what a grant will show. */
        finding->grant = needs_directory ? parent : record->target;
        return STATUS_OK;
    }
    if (record->creates != CREATES_DIRECTORY) {
        if (record->creates && access(parent, F_OK) == 0)
            finding->grant = parent;
        if (finding->grant && is_shared(reduction, parent) && record->creates == CREATES_FILE &&
            !looks_temporary(basename(record->target)))
            finding->caveat = "or create the file first, and grant only that";
        finding->is_new_file = finding->caveat && new_file_needs_own_grant(reduction->loaded, record->target);
        if (finding->is_new_file) {
            finding->grant = record->target;
            finding->caveat = NULL;
        }
        return STATUS_OK;
    }
    if (access(parent, F_OK) == 0 &&
        (!is_shared(reduction, parent) || looks_temporary(basename(record->target)))) {
        finding->grant = parent;
        return STATUS_OK;
    }
    finding->caveat = "which also creates the directory";
    finding->grant = arena_format(reduction->arena, "%s/", record->target);
    return finding->grant ? STATUS_OK : error_no_memory(reduction->error);
}

static bool user_may_write(const char *grant)
{
    char path[RECORD_MAX_SIZE + 1];
    struct stat info;
    stpcpy(path, grant);
    while (stat(path[0] ? path : "/", &info) < 0) {
        if (errno != ENOENT || !strrchr(path, '/'))
            return false;
        *strrchr(path, '/') = '\0';
    }
    return info.st_uid == geteuid() || access(path[0] ? path : "/", W_OK) == 0;
}

static enum status choose_grants(const struct reduction *reduction, bool failed)
{
    struct findings *findings = reduction->findings;
    size_t kept = 0;
    FOR_EACH(finding, findings) {
        const struct record *record = &finding->record;
        bool is_file =
            (record->kind == QUERY_READ || record->kind == QUERY_WRITE) && path_is_clean(record->target);
        if (is_file && lacks_only_a_grant(finding) && view_is_own(record->target)) {
            if (access(record->target, F_OK) < 0)
                continue;
            if (path_covers("/proc", record->target))
                finding->next = "the sandbox has a /proc of its own, which no grant changes";
        } else if (is_file && lacks_only_a_grant(finding) && record->kind == QUERY_READ) {
            finding->grant = record->target;
        } else if (is_file && lacks_only_a_grant(finding)) {
            TRY(choose_write_grant(reduction, finding));
            if (!finding->grant || (!failed && !user_may_write(finding->grant)))
                continue;
            if (!user_may_write(finding->grant))
                *finding =
                    (struct finding){*record, .next = "you may not write there outside the sandbox either"};
        }
        findings->items[kept++] = *finding;
    }
    findings->count = kept;
    return STATUS_OK;
}

static bool is_file_in(const struct finding *finding, enum query_kind kind, const char *directory)
{
    return finding->grant && finding->record.kind == kind && path_is_clean(finding->grant) &&
           path_covers(directory, finding->grant) &&
           strrchr(finding->grant, '/') == finding->grant + strlen(directory);
}

static enum status fold_siblings(const struct reduction *reduction)
{
    FOR_EACH(finding, reduction->findings) {
        if (!finding->grant || !path_is_clean(finding->grant))
            continue;
        const char *parent = path_parent(reduction->arena, finding->grant);
        if (!parent)
            return error_no_memory(reduction->error);
        size_t siblings = 0;
        FOR_EACH(other, reduction->findings)
            siblings +=
                is_file_in(other, finding->record.kind, parent) && other->grant == other->record.target;
        if (siblings >= FOLD_LEAST && !is_shared(reduction, parent))
            finding->grant = parent;
    }
    return STATUS_OK;
}

/* A grant may end with a slash. */
static bool grant_covers(const char *grant, const char *path)
{
    return string_ends_with(grant, "/") ? string_starts_with(path, grant) : path_covers(grant, path);
}

/* Drops each finding that another one makes needless, and counts it there. */
static void merge(struct findings *findings, bool (*absorbs)(const struct finding *, const struct finding *))
{
    for (size_t i = 0; i < findings->count;) {
        struct finding *finding = &findings->items[i];
        struct finding *wider = NULL;
        FOR_EACH(other, findings)
            if (other != finding && absorbs(other, finding))
                wider = other;
        if (!wider) {
            i++;
            continue;
        }
        wider->others += finding->others + (strcmp(wider->record.target, finding->record.target) != 0);
        memmove(finding, finding + 1, (--findings->count - i) * sizeof *finding);
    }
}

static bool has_wider_grant(const struct finding *wide, const struct finding *narrow)
{
    return wide->grant && narrow->grant && grant_covers(wide->grant, narrow->grant) &&
           (wide->record.kind == QUERY_WRITE || narrow->record.kind == QUERY_READ);
}

static bool has_same_step(const struct finding *left, const struct finding *right)
{
    return left->next[0] && strcmp(left->next, right->next) == 0 &&
           (right->from_argument || !left->from_argument);
}

/* If many requests of one method went to this one's host, appends a rule for the directory that holds them.
 */
static void append_rule_for_requests(struct text *text, const struct findings *findings, const char *target)
{
    const char *host = strstr(target, "://");
    const char *path = host ? strchr(host + strlen("://"), '/') : NULL;
    if (!path)
        return;
    /* A rule can name a path only up to where its readings part ways. */
    size_t origin = (size_t)(path - target);
    size_t common = strcspn(path, "%;\\");
    if (strstr(path, "//") && (size_t)(strstr(path, "//") - path) < common)
        common = (size_t)(strstr(path, "//") - path) + 1;
    size_t count = 0;
    FOR_EACH(other, findings) {
        if (other->record.kind != QUERY_HTTP || !lacks_only_a_grant(other) ||
            strncmp(other->record.target, target, origin + 1) != 0)
            continue;
        count++;
        while (strncmp(other->record.target + origin, path, common) != 0)
            common--;
    }
    if (count < FOLD_LEAST)
        return;
    host += strlen("://");
    AUTO_FREE char *name = strndup(host, (size_t)(path - host));
    AUTO_FREE char *directory = strndup(path, (size_t)((char *)memrchr(path, '/', common) - path));
    AUTO_TEXT struct text value = {0};
    text_format(&value, "%.*s ", (int)strcspn(target, " "), target);
    pattern_append_literal(&value, directory ? directory : "");
    text_append(&value, "/**");
    text->failed |= !name || !directory || value.failed;
    text_append(text, "add `net { ");
    rule_append_text(text, &(struct rule_source){RULE_ALLOW_REQUEST, .host = name ? name : "",
                                                 .value = text_string(&value)});
    text_append(text, " }`");
}

static enum status word_step(const struct reduction *reduction, struct finding *finding)
{
    const struct record *record = &finding->record;
    AUTO_TEXT struct text next = {0};
    if (record->kind == QUERY_HTTP && lacks_only_a_grant(finding))
        append_rule_for_requests(&next, reduction->findings, record->target);
    if (finding->is_new_file)
        new_file_append_hint(&next, record->target);
    if (next.length == 0)
        decision_append_hint(&next, reduction->loaded->sandbox, record->kind,
                             finding->grant ? finding->grant : record->target, &record->decision);
    if (finding->grant && path_is_clean(finding->grant) && is_shared(reduction, finding->grant))
        text_append(&next, ", which opens all of that directory");
    if (finding->caveat)
        text_format(&next, ", %s", finding->caveat);
    if (finding->grant && record->kind == QUERY_WRITE &&
        is_beside_workspace(reduction->loaded->located.context, record->target))
        text_append(&next, "; a file that need not last belongs in $TMPDIR");
    TRY(text_status(&next, reduction->error));
    finding->next = arena_copy(reduction->arena, text_string(&next));
    return finding->next ? STATUS_OK : error_no_memory(reduction->error);
}

enum status findings_reduce(struct findings *findings, const struct loaded *loaded, bool failed,
                            struct error *error)
{
    if (findings->count == 0)
        return STATUS_OK;
    const struct reduction reduction = {findings, loaded, &findings->arena, error};
    TRY(mind_ceilings(&reduction));
    TRY(choose_grants(&reduction, failed));
    TRY(fold_siblings(&reduction));
    merge(findings, has_wider_grant);
    FOR_EACH(finding, findings)
        if (!finding->next)
            TRY(word_step(&reduction, finding));
    merge(findings, has_same_step);
    return STATUS_OK;
}

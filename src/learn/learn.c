#include "learn/stages.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lesson_release(struct lesson *lesson)
{
    arena_release(&lesson->arena);
}

/* Variables, system calls, devices and inbound ports are not here, since their use leaves no record. */
static const struct rule_source wide_grants[] = {
    {.kind = RULE_ALLOW_WRITE, .value = "/"},         {.kind = RULE_ALLOW_UNIX, .value = "/"},
    {.kind = RULE_ALLOW_TCP, .value = "*:*"},         {.kind = RULE_ALLOW_TCP, .value = "localhost:*"},
    {.kind = RULE_ALLOW_TCP, .value = "0.0.0.0/0:*"}, {.kind = RULE_ALLOW_TCP, .value = "[::/0]:*"},
    {.kind = RULE_ALLOW_LOCAL, .value = "0.0.0.0/0"}, {.kind = RULE_ALLOW_LOCAL, .value = "::/0"},
};

static bool add_grant(struct arena *arena, struct rule_sources *rules, struct rule_source grant)
{
    grant.origin = (struct origin){.fragment = "learn", .layer = LAYER_OPTION};
    return LIST_APPEND(arena, rules, grant);
}

enum status lesson_widen(const struct path_runtime *runtime, struct arena *arena, struct rule_sources *rules,
                         struct error *error)
{
    bool added = true;
    for (size_t i = 0; i < COUNT_OF(wide_grants); i++)
        added = added && add_grant(arena, rules, wide_grants[i]);
    /* These may lie in a scratch directory, where the grants of `/` do not reach. */
    added = added &&
            add_grant(arena, rules, (struct rule_source){RULE_ALLOW_UNIX, .value = "${env.SSH_AUTH_SOCK}"});
    if (runtime->home)
        added = added && add_grant(arena, rules, (struct rule_source){RULE_ALLOW_WRITE, .value = "~"});
    FOR_EACH(root, &runtime->workspaces)
        added = added && add_grant(arena, rules,
                                   (struct rule_source){RULE_ALLOW_WRITE, .value = *root, .literal = true});
    return added ? STATUS_OK : error_no_memory(error);
}

/* Where the lesson remembers a text under a tag. NULL when memory runs out. */
static void **remember(struct lesson *lesson, const char *tag, const char *string)
{
    AUTO_TEXT struct text key = {0};
    text_format(&key, "%s %s", tag, string);
    return key.failed ? NULL : table_place(&lesson->seen, &lesson->arena, key.data, key.length);
}

enum status lesson_add_use(struct lesson *lesson, enum query_kind kind, const char *target,
                           bool changes_entry, struct error *error)
{
    void **place = remember(lesson, query_kind_name(kind), target);
    if (!place)
        return error_no_memory(error);
    struct use *use = *place;
    if (!use) {
        use = ARENA_NEW(&lesson->arena, struct use);
        if (!use || !(use->target = arena_copy(&lesson->arena, target)) ||
            !LIST_APPEND(&lesson->arena, &lesson->uses, use))
            return error_no_memory(error);
        use->kind = kind;
        *place = use;
    }
    use->entry_changes += changes_entry;
    return STATUS_OK;
}

enum status lesson_record(struct lesson *lesson, const struct record *record, struct error *error)
{
    if (record->decision.verdict != VERDICT_ALLOW)
        return STATUS_OK;
    return lesson_add_use(lesson, record->kind, record->target, record->changes_directory, error);
}

enum status lesson_omit(struct lesson *lesson, struct error *error, const char *format, ...)
{
    AUTO_FREE char *sentence = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&sentence, format, arguments) < 0)
        sentence = NULL;
    va_end(arguments);
    void **place = sentence ? remember(lesson, "omission", sentence) : NULL;
    if (!place || (!*place && (!(*place = arena_copy(&lesson->arena, sentence)) ||
                               !LIST_APPEND(&lesson->arena, &lesson->omissions, *place))))
        return error_no_memory(error);
    return STATUS_OK;
}

enum status lesson_propose(struct lesson *lesson, struct proposal proposal, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *policy = NULL;
    TRY(policy_new_request(&policy, error));
    enum status status = policy_add(policy, &proposal.source, error);
    if (status == STATUS_INVALID || status == STATUS_LIMIT)
        return lesson_omit(lesson, error, "`%s` makes no valid rule: %s", proposal.source.value,
                           error->message);
    if (status == STATUS_OK && !LIST_APPEND(&lesson->arena, &lesson->proposals, proposal))
        return error_no_memory(error);
    return status;
}

enum status lesson_trial(const struct lesson *lesson, struct sandbox **trial, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *request = NULL;
    TRY(policy_new_request(&request, error));
    FOR_EACH(rule, &sandbox_constraint(path_context_sandbox(lesson->narrow->context), 0)->rules)
        TRY(policy_add(request, &(*rule)->source, error));
    FOR_EACH(proposal, &lesson->proposals) {
        struct rule_source source = proposal->source;
        source.block = UINT_MAX; /* no block of the request's, whose injections would then apply */
        TRY(policy_add(request, &source, error));
    }
    return sandbox_compose(&(struct composition){.request = request}, trial, error);
}

static int compare_sources(const struct rule_source *left, const struct rule_source *right)
{
    int order = (int)left->kind - (int)right->kind;
    if (order == 0 && left->host)
        order = strcmp(left->host, right->host);
    return order != 0 ? order : strcmp(left->value, right->value);
}

static int compare_proposals(const void *left_pointer, const void *right_pointer)
{
    const struct proposal *left = left_pointer;
    const struct proposal *right = right_pointer;
    int order = compare_sources(&left->source, &right->source);
    return order != 0 || !left->note || !right->note ? order : strcmp(left->note, right->note);
}

/* The order of the kinds keeps the fields of a block together. */
static void sort_proposals(struct proposals *proposals)
{
    if (proposals->count == 0)
        return;
    qsort(proposals->items, proposals->count, sizeof *proposals->items, compare_proposals);
    size_t kept = 1;
    FOR_EACH(proposal, proposals)
        if (compare_sources(&proposal->source, &proposals->items[kept - 1].source) != 0)
            proposals->items[kept++] = *proposal;
    proposals->count = kept;
}

enum status lesson_conclude(struct lesson *lesson, struct error *error)
{
    TRY(learn_interpreters(lesson, error));
    TRY(learn_paths(lesson, error));
    TRY(learn_network(lesson, error));
    sort_proposals(&lesson->proposals);
    return STATUS_OK;
}

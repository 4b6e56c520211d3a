/* Widens a policy for learning, and runs the stages that turn the records into proposals. Widening only adds
 * grants to the request, so every deny and every ceiling still holds during that run. */
#include "learn/learn.h"

#include <string.h>

#include "learn/stages.h"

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

enum status learning_widen(const struct path_runtime *runtime, struct arena *arena,
                           struct rule_sources *rules, struct error *error)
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

/* What the wide run refused, a deny or a ceiling refused, and no grant would change that. */
enum status learning_record(struct learning *learning, const struct record *record, struct error *error)
{
    if (record->decision.verdict != VERDICT_ALLOW)
        return STATUS_OK;
    return learning_add_use(learning, record->kind, record->target, record->changes_directory, error);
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

enum status learning_conclude(struct learning *learning, struct error *error)
{
    TRY(learn_interpreters(learning, error));
    TRY(learn_paths(learning, error));
    TRY(learn_network(learning, error));
    sort_proposals(&learning->proposals);
    return STATUS_OK;
}

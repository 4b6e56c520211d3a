/* Composes a request and its ceilings into an effective sandbox.
 *
 * Nothing is merged or simplified. Each policy stays a constraint of its own, with its rules in their order,
 * so a rule has the same id in every process that composes the same policies. */
#include <string.h>

#include "policy/explanation.h"
#include "policy/internal.h"

static const char *const boundary_names[] = {[BOUNDARY_FILES] = "file", [BOUNDARY_NETWORK] = "network"};
static const char *const boundary_blocks[] = {[BOUNDARY_FILES] = "fs", [BOUNDARY_NETWORK] = "net"};

static const struct policy *policy_at(const struct composition *composition, size_t index)
{
    return index == 0 ? composition->request : composition->ceilings[index - 1];
}

/* Copies only the rules' outer structs, to number them. What they point to stays in the policy. */
static bool add_constraint(struct sandbox *sandbox, const struct policy *policy)
{
    struct indexed_constraint *indexed = &sandbox->constraints[sandbox->constraint_count];
    struct constraint *constraint = &indexed->constraint;
    uint32_t number = (uint32_t)sandbox->constraint_count++;
    indexed->policy = (struct policy *)policy;
    atomic_fetch_add(&indexed->policy->references, 1);
    constraint->origin = policy->origin;
    constraint->limits_roots = policy->is_ceiling && policy->limits_roots;

    size_t counts[RULE_KIND_COUNT] = {0};
    FOR_EACH(rule, &policy->rules)
        counts[(*rule)->source.kind]++;
    for (size_t kind = 0; kind < RULE_KIND_COUNT; kind++)
        if (!LIST_RESERVE(&sandbox->arena, &constraint->by_kind[kind], counts[kind]))
            return false;
    if (!LIST_RESERVE(&sandbox->arena, &constraint->rules, policy->rules.count))
        return false;
    FOR_EACH(original, &policy->rules) {
        struct rule *rule = &sandbox->rules[sandbox->rule_count];
        *rule = **original;
        rule->id = (uint32_t)sandbox->rule_count++;
        rule->constraint = number;
        if (!LIST_APPEND(&sandbox->arena, &constraint->rules, rule) ||
            !LIST_APPEND(&sandbox->arena, &constraint->by_kind[rule->source.kind], rule))
            return false;
    }
    return true;
}

static enum status add_constraints(struct sandbox *sandbox, const struct composition *composition,
                                   struct error *error)
{
    size_t rule_count = 0;
    for (size_t i = 0; i <= composition->ceiling_count; i++)
        rule_count += policy_at(composition, i)->rules.count;
    sandbox->rules = arena_allocate(&sandbox->arena, rule_count, sizeof *sandbox->rules);
    sandbox->constraints =
        arena_allocate(&sandbox->arena, composition->ceiling_count + 1, sizeof *sandbox->constraints);
    if (!sandbox->rules || !sandbox->constraints)
        return error_no_memory(error);
    for (size_t i = 0; i <= composition->ceiling_count; i++)
        if (!add_constraint(sandbox, policy_at(composition, i)))
            return error_no_memory(error);
    return STATUS_OK;
}

/* A boundary is external for every constraint or for none. Otherwise a request could shed a ceiling's rules
 * by saying that somebody else enforces them. */
static enum status compose_boundary(struct sandbox *sandbox, enum boundary boundary, struct error *error)
{
    const struct owner *owner = sandbox->constraints[0].policy->owners[boundary];
    for (size_t i = 1; i < sandbox->constraint_count; i++) {
        const struct owner *other = sandbox->constraints[i].policy->owners[boundary];
        if (!owner != !other)
            return error_set(error, STATUS_OWNERSHIP_CONFLICT,
                             "the %s boundary is external in %s, but not in %s", boundary_names[boundary],
                             owner ? "the request" : "a ceiling", owner ? "a ceiling" : "the request");
        if (owner != other)
            return error_set(error, STATUS_OWNER_MISMATCH,
                             "the request and a ceiling hand the %s boundary to different owners",
                             boundary_names[boundary]);
    }
    sandbox->external[boundary] = owner;
    for (size_t id = 0; owner && id < sandbox->rule_count; id++) {
        const char *block = rule_field(sandbox->rules[id].source.kind)->block;
        if (block && strcmp(block, boundary_blocks[boundary]) == 0)
            return rule_error(error, STATUS_CONFLICT, &sandbox->rules[id],
                              "would be ignored, since its boundary is external", NULL);
    }
    return STATUS_OK;
}

enum status sandbox_compose(const struct composition *composition, struct sandbox **sandbox,
                            struct error *error)
{
    CLEANUP(sandbox_free_pointer) struct sandbox *composed = calloc(1, sizeof *composed);
    if (!composed)
        return error_no_memory(error);
    TRY(add_constraints(composed, composition, error));
    TRY(compose_boundary(composed, BOUNDARY_FILES, error));
    TRY(compose_boundary(composed, BOUNDARY_NETWORK, error));
    TRY(roots_compose(composed, composition, error));
    TRY(environment_index(composed, error));
    TRY(network_index(composed, error));
    TRY(injections_check(composed, error));
    *sandbox = TAKE(composed);
    return STATUS_OK;
}

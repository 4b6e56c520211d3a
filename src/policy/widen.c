/* Adds grants to the request alone. Denies and ceilings are carried over untouched, so they hold whatever the
 * new grants say. */
#include "policy/widen.h"

#include <string.h>

#include "policy/internal.h"

/* The list is shared with the base, which must not change. */
static bool append_to_copy(struct arena *arena, struct rules *rules, const struct rule *rule)
{
    const struct rules shared = *rules;
    if (!LIST_RESERVE(arena, rules, shared.count + 1))
        return false;
    for (size_t i = 0; i < shared.count; i++)
        rules->items[i] = shared.items[i];
    rules->items[rules->count++] = rule;
    return true;
}

static bool copy_constraints(struct sandbox *widened, const struct sandbox *base, const struct policy *grants)
{
    widened->constraints = arena_allocate(&widened->arena, base->constraint_count, sizeof *base->constraints);
    if (!widened->constraints)
        return false;
    for (size_t i = 0; i < base->constraint_count; i++) {
        struct indexed_constraint *copy = &widened->constraints[widened->constraint_count++];
        *copy = base->constraints[i];
        /* The indexes are built anew, since adding to them would change the base, which connections still
         * use. */
        memset(copy->endpoints, 0, sizeof copy->endpoints);
        copy->injecting_blocks = NULL;
        /* The base keeps the request's earlier rules alive. */
        if (i == 0)
            copy->policy = (struct policy *)grants;
        atomic_fetch_add(&copy->policy->references, 1);
    }
    return true;
}

/* New rules are numbered after all the others, the ceilings' too. Records that are already on their way cite
 * rules by id, and must keep their meaning. */
static bool add_rules(struct sandbox *widened, const struct sandbox *base, const struct policy *grants)
{
    struct arena *arena = &widened->arena;
    struct constraint *request = &widened->constraints[0].constraint;
    widened->rules = arena_allocate(arena, base->rule_count + grants->rules.count, sizeof *base->rules);
    if (!widened->rules)
        return false;
    memcpy(widened->rules, base->rules, base->rule_count * sizeof *base->rules);
    FOR_EACH(grant, &grants->rules) {
        struct rule *rule = &widened->rules[widened->rule_count];
        *rule = **grant;
        rule->id = (uint32_t)widened->rule_count++;
        rule->constraint = 0;
        if (!append_to_copy(arena, &request->rules, rule) ||
            !append_to_copy(arena, &request->by_kind[rule->source.kind], rule))
            return false;
    }
    return true;
}

enum status sandbox_widen(const struct sandbox *base, const struct policy *grants, struct sandbox **sandbox,
                          struct error *error)
{
    FOR_EACH(grant, &grants->rules)
        if ((*grant)->source.kind != RULE_ALLOW_TCP && (*grant)->source.kind != RULE_ALLOW_REQUEST)
            return error_set(error, STATUS_INVALID, "only connections and requests can be granted later");
    CLEANUP(sandbox_free_pointer) struct sandbox *widened = malloc(sizeof *widened);
    if (!widened)
        return error_no_memory(error);
    *widened = *base;
    widened->arena = (struct arena){0};
    widened->constraint_count = 0;
    if (!copy_constraints(widened, base, grants) || !add_rules(widened, base, grants))
        return error_no_memory(error);
    TRY(network_index(widened, error));
    *sandbox = TAKE(widened);
    return STATUS_OK;
}

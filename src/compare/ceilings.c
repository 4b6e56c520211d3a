/* Two ceiling files are compared by what they would let any request have. */
#include <string.h>

#include "compare/compare.h"

struct copies {
    struct policy **items;
    size_t count;
};

static void copies_release(struct copies *copies)
{
    for (size_t i = 0; i < copies->count; i++)
        policy_free(copies->items[i]);
    free(copies->items);
}

/* The first ceiling takes the place of the request. */
static enum status copy_without_roots(const struct policy *ceiling, struct copies *copies,
                                      struct error *error)
{
    struct policy **copy = &copies->items[copies->count];
    TRY(copies->count == 0 ? policy_new_request(copy, error)
                           : policy_new_ceiling(&(struct origin){.layer = LAYER_CEILING}, copy, error));
    copies->count++;
    FOR_EACH(rule, policy_rules(ceiling))
        if ((*rule)->source.kind != RULE_WORKSPACE_ROOT)
            TRY(policy_add(*copy, &(*rule)->source, error));
    return STATUS_OK;
}

enum status compose_ceilings(const struct ceilings *ceilings, struct sandbox **sandbox, struct error *error)
{
    CLEANUP(copies_release) struct copies copies = {.items = calloc(ceilings->count, sizeof *copies.items)};
    if (!copies.items)
        return error_no_memory(error);
    for (size_t i = 0; i < ceilings->count; i++)
        TRY(copy_without_roots(ceilings->items[i], &copies, error));
    struct composition composition = {.request = copies.items[0],
                                      .ceilings = (const struct policy *const *)copies.items + 1,
                                      .ceiling_count = copies.count - 1};
    return sandbox_compose(&composition, sandbox, error);
}

static bool is_root(const struct rule *rule)
{
    return rule->source.kind == RULE_WORKSPACE_ROOT;
}

/* Roots are compared as written, since their variables may have any value. */
static bool admits(const struct policy *ceiling, const struct rule *root)
{
    FOR_EACH(rule, policy_rules(ceiling)) {
        const char *outer = (*rule)->source.value;
        size_t length = is_root(*rule) ? strlen(outer) : 0;
        length -= length > 0 && outer[length - 1] == '/';
        if (is_root(*rule) && strncmp(root->source.value, outer, length) == 0 &&
            (length == 0 || root->source.value[length] == '\0' || root->source.value[length] == '/'))
            return true;
    }
    return false;
}

/* A root of `wider` that `limit` does not admit, or NULL. */
static const struct rule *root_outside(const struct policy *wider, const struct policy *limit)
{
    FOR_EACH(rule, policy_rules(wider))
        if (is_root(*rule) && !admits(limit, *rule))
            return *rule;
    return NULL;
}

static const struct rule *first_root(const struct policy *ceiling)
{
    FOR_EACH(rule, policy_rules(ceiling))
        if (is_root(*rule))
            return *rule;
    return NULL;
}

/* Whether some ceiling of `after` keeps within a limit of `before`. If not, `change` cites a rule. */
static bool limit_is_kept(const struct policy *limit, const struct ceilings *after, bool after_is_new,
                          struct change *change)
{
    *change = (struct change){first_root(limit), .rule_is_old = after_is_new, .note = "more workspace roots"};
    for (size_t i = 0; i < after->count; i++) {
        if (!policy_limits_roots(after->items[i]))
            continue;
        change->rule = root_outside(after->items[i], limit);
        change->rule_is_old = !after_is_new;
        if (!change->rule)
            return true;
    }
    return false;
}

static bool find_lost_limits(const struct ceilings *before, const struct ceilings *after, bool after_is_new,
                             struct arena *arena, struct changes *changes)
{
    for (size_t i = 0; i < before->count; i++) {
        struct change *change = ARENA_NEW(arena, struct change);
        if (!change || (policy_limits_roots(before->items[i]) &&
                        !limit_is_kept(before->items[i], after, after_is_new, change) &&
                        !LIST_APPEND(arena, changes, change)))
            return false;
    }
    return true;
}

enum status compare_roots(const struct ceilings *old, const struct ceilings *new,
                          struct difference *difference, struct error *error)
{
    return find_lost_limits(old, new, true, &difference->arena, &difference->widens) &&
                   find_lost_limits(new, old, false, &difference->arena, &difference->narrows)
               ? STATUS_OK
               : error_no_memory(error);
}

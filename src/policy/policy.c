/* Builds a policy rule by rule.
 *
 * Every rule enters here, whether it comes from a file, an option, the library or another process. So all are
 * checked alike, and the code that decides may take each rule to be well formed. */
#include "policy/policy.h"

#include <string.h>

#include "policy/layout.h"
#include "policy/parse.h"

struct owner {
    atomic_size_t references;
};

struct owner *owner_new(void)
{
    struct owner *owner = malloc(sizeof *owner);
    if (owner)
        atomic_init(&owner->references, 1);
    return owner;
}

struct owner *owner_hold(const struct owner *owner)
{
    struct owner *held = (struct owner *)owner;
    atomic_fetch_add(&held->references, 1);
    return held;
}

void owner_free(struct owner *owner)
{
    if (owner && atomic_fetch_sub(&owner->references, 1) == 1)
        free(owner);
}

void policy_set_owner(struct policy *policy, enum boundary boundary, const struct owner *owner)
{
    struct owner *held = owner_hold(owner);
    owner_free(policy->owners[boundary]);
    policy->owners[boundary] = held;
}

const struct owner *policy_owner(const struct policy *policy, enum boundary boundary)
{
    return policy->owners[boundary];
}

enum status policy_new_request(struct policy **policy, struct error *error)
{
    struct policy *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    atomic_init(&created->references, 1);
    created->expansion_budget = POLICY_MAX_EXPANSION;
    *policy = created;
    return STATUS_OK;
}

/* Replaces a string by a copy. Neighbouring rules mostly share theirs, so `earlier` is reused if it can be.
 */
static bool keep(struct arena *arena, const char **string, const char *earlier)
{
    if (!*string)
        return true;
    *string = earlier && strcmp(earlier, *string) == 0 ? earlier : arena_copy(arena, *string);
    return *string;
}

enum status policy_new_ceiling(const struct origin *origin, struct policy **policy, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *created = NULL;
    TRY(policy_new_request(&created, error));
    created->is_ceiling = true;
    created->origin = *origin;
    if (!keep(&created->arena, &created->origin.file, NULL) ||
        !keep(&created->arena, &created->origin.fragment, NULL))
        return error_no_memory(error);
    *policy = TAKE(created);
    return STATUS_OK;
}

void policy_free(struct policy *policy)
{
    if (!policy || atomic_fetch_sub(&policy->references, 1) > 1)
        return;
    for (size_t i = 0; i < BOUNDARY_COUNT; i++)
        owner_free(policy->owners[i]);
    arena_release(&policy->arena);
    free(policy);
}

static enum status check_shape(const struct rule_source *source, struct error *error)
{
    if ((unsigned)source->kind >= RULE_KIND_COUNT || (unsigned)source->origin.layer > LAYER_PROTECTED)
        return error_set(error, STATUS_INVALID, "unknown kind of rule");
    const struct rule_field *field = rule_field(source->kind);
    if (!source->value)
        return error_set(error, STATUS_INVALID, "`%s` needs a value", field->name);
    if (!field->host_block != !source->host)
        return error_set(error, STATUS_INVALID, "`%s` %s host", field->name,
                         source->host ? "takes no" : "needs a");
    if (field->named == !source->name)
        return error_set(error, STATUS_INVALID, "`%s` %s name", field->name,
                         source->name ? "takes no" : "needs a");
    if (source->literal && !field->is_path && source->kind != RULE_ENV_SET)
        return error_set(error, STATUS_INVALID, "`%s` does not take a path", field->name);
    return STATUS_OK;
}

static enum status check_room(const struct policy *policy, enum rule_kind kind, struct error *error)
{
    if (policy->is_ceiling && (kind == RULE_SCRATCH || kind == RULE_CACHE))
        return error_set(
            error, STATUS_INVALID,
            "`%s` has no place in a ceiling: it reaches no host file, so it needs no ceiling's grant",
            rule_field(kind)->name);
    if (policy->is_ceiling && (kind == RULE_COPY || kind == RULE_LOGIN))
        return error_set(error, STATUS_INVALID, "`%s` has no place in a ceiling: admit it with `%s`",
                         rule_field(kind)->name, kind == RULE_COPY ? "allow_read" : "allow_write");
    if (!policy->is_ceiling && kind == RULE_WORKSPACE_ROOT)
        return error_set(error, STATUS_INVALID, "`workspace_roots` belongs in a ceiling");
    if (policy->rules.count >= POLICY_MAX_RULES)
        return error_set(error, STATUS_LIMIT, "the policy has more than the limit of 200,000 rules");
    if (kind == RULE_INJECT_HEADER && policy->injection_count >= POLICY_MAX_INJECTIONS)
        return error_set(error, STATUS_LIMIT, "the policy has more than the limit of 1,024 injected headers");
    return STATUS_OK;
}

static bool keep_source(struct policy *policy, struct rule_source *source)
{
    static const struct rule_source none;
    const struct rules *rules = &policy->rules;
    const struct rule_source *last = rules->count > 0 ? &rules->items[rules->count - 1]->source : &none;
    struct arena *arena = &policy->arena;
    return keep(arena, &source->host, last->host) && keep(arena, &source->name, NULL) &&
           keep(arena, &source->value, NULL) && keep(arena, &source->workspace, last->workspace) &&
           keep(arena, &source->origin.file, last->origin.file) &&
           keep(arena, &source->origin.fragment, last->origin.fragment);
}

enum status policy_add(struct policy *policy, const struct rule_source *source, struct error *error)
{
    TRY(check_shape(source, error));
    TRY(check_room(policy, source->kind, error));
    struct rule *rule = ARENA_NEW(&policy->arena, struct rule);
    if (!rule)
        return error_no_memory(error);
    rule->source = *source;
    if (!keep_source(policy, &rule->source))
        return error_no_memory(error);

    /* A refused rule still spends the budget, since the arena keeps its memory. */
    struct value_parser parser = {
        .arena = &policy->arena, .budget = policy->expansion_budget, .error = error};
    enum status status = parse_rule(&parser, rule);
    policy->expansion_budget = parser.budget;
    TRY(status);
    if (!LIST_APPEND(&policy->arena, &policy->rules, rule))
        return error_no_memory(error);
    policy->injection_count += source->kind == RULE_INJECT_HEADER;
    policy->limits_roots |= source->kind == RULE_WORKSPACE_ROOT;
    return STATUS_OK;
}

enum status policy_check_host(enum rule_kind kind, const char *host, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct value_parser parser = {.arena = &arena, .error = error};
    struct host_pattern pattern;
    return parse_block_host(&parser, kind, host, &pattern);
}

void policy_limit_roots(struct policy *policy)
{
    policy->limits_roots = true;
}

bool policy_limits_roots(const struct policy *policy)
{
    return policy->limits_roots;
}

const struct rules *policy_rules(const struct policy *policy)
{
    return &policy->rules;
}

/* A sandbox as bytes. Rules travel as they were written, and the receiver parses and composes them again.
 *
 * So the receiver trusts no parsed structure, and a malformed message can only be refused. The text of a rule
 * may hold a secret, which is why init gets protocol/path_rules.c's form instead. */
#include "base/path.h"
#include "policy/internal.h"

enum {
    MAX_CONSTRAINTS = 4096
};

static void put_optional(struct text *bytes, const char *string)
{
    text_put_integer(bytes, string != NULL, 1);
    if (string)
        text_put_string(bytes, string);
}

static const char *take_optional(struct cursor *bytes)
{
    return cursor_integer(bytes, 1) ? cursor_string(bytes) : NULL;
}

static void put_strings(struct text *bytes, const struct strings *strings)
{
    text_put_integer(bytes, (uint32_t)strings->count, 4);
    FOR_EACH(string, strings)
        text_put_string(bytes, *string);
}

static enum status take_roots(struct cursor *bytes, struct arena *arena, struct strings *roots,
                              struct error *error)
{
    for (uint32_t count = cursor_integer(bytes, 4); count > 0 && !bytes->failed; count--) {
        const char *root = arena_copy(arena, cursor_string(bytes));
        if (!root || !LIST_APPEND(arena, roots, root))
            return error_no_memory(error);
        bytes->failed |= !path_is_clean(root);
    }
    return STATUS_OK;
}

static void put_origin(struct text *bytes, const struct origin *origin)
{
    put_optional(bytes, origin->file);
    put_optional(bytes, origin->fragment);
    text_put_integer(bytes, origin->line, 4);
    text_put_integer(bytes, origin->column, 4);
    text_put_integer(bytes, origin->layer, 1);
}

static void take_origin(struct cursor *bytes, struct origin *origin)
{
    origin->file = take_optional(bytes);
    origin->fragment = take_optional(bytes);
    origin->line = cursor_integer(bytes, 4);
    origin->column = cursor_integer(bytes, 4);
    origin->layer = cursor_integer(bytes, 1);
    bytes->failed |= origin->layer > LAYER_PROTECTED;
}

static void put_source(struct text *bytes, const struct rule_source *source)
{
    text_put_integer(bytes, source->kind, 1);
    put_optional(bytes, source->host);
    put_optional(bytes, source->name);
    text_put_string(bytes, source->value);
    put_optional(bytes, source->workspace);
    text_put_integer(bytes, source->literal, 1);
    text_put_integer(bytes, source->host_origin, 1);
    text_put_integer(bytes, source->block, 4);
    put_origin(bytes, &source->origin);
}

static void take_source(struct cursor *bytes, struct rule_source *source)
{
    source->kind = cursor_integer(bytes, 1);
    source->host = take_optional(bytes);
    source->name = take_optional(bytes);
    source->value = cursor_string(bytes);
    source->workspace = take_optional(bytes);
    source->literal = cursor_integer(bytes, 1);
    source->host_origin = cursor_integer(bytes, 1);
    source->block = cursor_integer(bytes, 4);
    take_origin(bytes, &source->origin);
}

void sandbox_encode(const struct sandbox *sandbox, struct text *bytes)
{
    text_put_integer(bytes, (uint32_t)sandbox->constraint_count, 4);
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct constraint *constraint = sandbox_constraint(sandbox, i);
        put_origin(bytes, &constraint->origin);
        text_put_integer(bytes, (uint32_t)constraint->rules.count, 4);
        FOR_EACH(rule, &constraint->rules)
            put_source(bytes, &(*rule)->source);
    }
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        text_put_integer(bytes, sandbox_constraint(sandbox, i)->limits_roots, 1);
        put_strings(bytes, &sandbox_constraint(sandbox, i)->root_limits);
    }
    text_put_integer(bytes, sandbox->names_workspaces, 1);
    put_strings(bytes, &sandbox->workspaces);
    for (size_t i = 0; i < BOUNDARY_COUNT; i++)
        text_put_integer(bytes, sandbox->external[i], 1);
}

static enum status check_intact(const struct cursor *bytes, struct error *error)
{
    return bytes->failed ? error_set(error, STATUS_INVALID, "the encoded sandbox is malformed") : STATUS_OK;
}

static enum status take_policy(struct cursor *bytes, bool is_ceiling, struct policy **policy,
                               struct error *error)
{
    struct origin origin;
    take_origin(bytes, &origin);
    TRY(is_ceiling ? policy_new_ceiling(&origin, policy, error) : policy_new_request(policy, error));
    for (uint32_t count = cursor_integer(bytes, 4); count > 0; count--) {
        struct rule_source source;
        take_source(bytes, &source);
        TRY(check_intact(bytes, error));
        TRY(policy_add(*policy, &source, error));
    }
    return check_intact(bytes, error);
}

static enum status take_constraints(struct cursor *bytes, struct sandbox **sandbox, struct error *error)
{
    size_t count = cursor_integer(bytes, 4);
    bytes->failed |= count == 0 || count > MAX_CONSTRAINTS;
    TRY(check_intact(bytes, error));
    AUTO_FREE struct policy **policies = calloc(count, sizeof *policies);
    if (!policies)
        return error_no_memory(error);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = take_policy(bytes, i > 0, &policies[i], error);
    struct composition composition = {
        .request = policies[0],
        .ceilings = (const struct policy *const *)policies + 1,
        .ceiling_count = count - 1,
    };
    if (status == STATUS_OK)
        status = sandbox_compose(&composition, sandbox, error);
    for (size_t i = 0; i < count; i++)
        policy_free(policies[i]);
    return status;
}

/* The limits on roots travel resolved, since only the sender knew the runtime. */
enum status sandbox_decode(struct cursor *bytes, struct sandbox **sandbox, struct error *error)
{
    CLEANUP(sandbox_free_pointer) struct sandbox *decoded = NULL;
    TRY(take_constraints(bytes, &decoded, error));
    for (size_t i = 0; i < decoded->constraint_count; i++) {
        struct constraint *constraint = &decoded->constraints[i].constraint;
        constraint->limits_roots = cursor_integer(bytes, 1);
        constraint->root_limits.count = 0;
        TRY(take_roots(bytes, &decoded->arena, &constraint->root_limits, error));
    }
    decoded->names_workspaces = cursor_integer(bytes, 1);
    TRY(take_roots(bytes, &decoded->arena, &decoded->workspaces, error));
    for (size_t i = 0; i < BOUNDARY_COUNT; i++)
        decoded->external[i] = cursor_integer(bytes, 1);
    TRY(check_intact(bytes, error));
    *sandbox = TAKE(decoded);
    return STATUS_OK;
}

/* Sends the path rules to init. Patterns travel already parsed, so init needs no parser. The rules' text
 * stays with the launcher, which finds a rule by its id in the guard's records: an `env set` or a header to
 * inject may hold a secret. */
#include "protocol/path_rules.h"

#include "policy/path_layout.h"

static void transfer_token(struct transfer *transfer, struct glob_token *token)
{
    TRANSFER_VALUE(transfer, token->star);
    TRANSFER_VALUE(transfer, token->negated);
    TRANSFER_ARRAY(transfer, token->ranges, token->range_count);
    transfer_bytes(transfer, (void *)token->ranges, token->range_count * sizeof *token->ranges);
}

static void transfer_component(struct transfer *transfer, struct component *component)
{
    TRANSFER_VALUE(transfer, component->kind);
    TRANSFER_VALUE(transfer, component->length);
    transfer_string(transfer, &component->text);
    TRANSFER_ARRAY(transfer, component->tokens, component->token_count);
    for (size_t i = 0; i < component->token_count; i++)
        transfer_token(transfer, (struct glob_token *)&component->tokens[i]);
}

static void transfer_path(struct transfer *transfer, const struct path_context *context,
                          struct bound_path *path)
{
    uint32_t id = path->rule ? path->rule->id : 0;
    TRANSFER_VALUE(transfer, id);
    if (id < context->rule_count)
        path->rule = &context->rules[id];
    else
        transfer->failed = true;
    transfer_string(transfer, &path->anchor);
    TRANSFER_ARRAY(transfer, path->rest.components, path->rest.count);
    for (size_t i = 0; i < path->rest.count; i++)
        transfer_component(transfer, (struct component *)&path->rest.components[i]);
}

/* In the guard, any member of a rule that is not listed here is zero. */
static void transfer_rule(struct transfer *transfer, struct rule *rule)
{
    TRANSFER_VALUE(transfer, rule->id);
    TRANSFER_VALUE(transfer, rule->constraint);
    TRANSFER_VALUE(transfer, rule->source.kind);
    if (rule->source.kind >= RULE_KIND_COUNT)
        transfer->failed = true;
    else if (rule_field(rule->source.kind)->is_path)
        TRANSFER_VALUE(transfer, rule->path.root);
}

static void transfer_outline(struct transfer *transfer, struct path_context *context)
{
    TRANSFER_VALUE(transfer, context->constraint_count);
    TRANSFER_VALUE(transfer, context->external_files);
    TRANSFER_VALUE(transfer, context->external_network);
    TRANSFER_ARRAY(transfer, context->rules, context->rule_count);
    for (size_t i = 0; i < context->rule_count; i++)
        transfer_rule(transfer, &context->rules[i]);
}

static void transfer_context(struct transfer *transfer, struct path_context *context)
{
    transfer_outline(transfer, context);
    transfer_strings(transfer, &context->runtime.workspaces);
    TRANSFER_LIST(transfer, &context->paths);
    FOR_EACH(path, &context->paths)
        transfer_path(transfer, context, path);
}

void transfer_path_rules(struct transfer *transfer, const struct path_context **context)
{
    if (!transfer_is_reading(transfer)) {
        transfer_context(transfer, (struct path_context *)*context);
        return;
    }
    struct path_context *made = ARENA_NEW(transfer->arena, struct path_context);
    if (!made) {
        transfer->failed = true;
        return;
    }
    transfer_context(transfer, made);
    if (transfer->failed || transfer->input.failed || !path_context_index(made, transfer->arena))
        transfer->failed = true;
    *context = made;
}

/* Turns the syntax tree into rules. A rule that will not count is validated all the same, so that an error
 * never hides until the day that its fragment is selected. */
#include "lang/lower.h"

#include <stdio.h>
#include <string.h>

#include "lang/expand.h"
#include "policy/pattern_text.h"

#define GIT_ROOT "$GIT_DIRS"

/* The block that is being read. */
struct scope {
    struct lowering *lowering;
    struct unit *unit;
    const struct node *block;
    struct expansion *expansion;
    const char *host;
    bool host_is_bad;
};

void lowering_release(struct lowering *lowering)
{
    policy_free_pointer(&lowering->dropped);
}

static void reject(const struct scope *scope, const char *field, const struct node *node, enum status status,
                   const char *reason)
{
    char what[128];
    snprintf(what, sizeof what, "invalid `%s` entry in `%s` block", field, scope->block->text);
    struct site site = unit_site(scope->unit, node);
    diagnose(scope->lowering->diagnostics, status, &site, what, "%s", reason);
}

static bool keeps(const struct lowering *lowering, enum rule_kind kind)
{
    enum rule_effect effect = rule_field(kind)->effect;
    if (lowering->kept == KEEP_DENIES_AND_PRIVATE)
        return effect == EFFECT_DENY || kind == RULE_SCRATCH || kind == RULE_CACHE;
    return lowering->kept == KEEP_ALL || (lowering->kept == KEEP_ALL_BUT_GRANTS && effect != EFFECT_GRANT) ||
           (lowering->kept == KEEP_DENIES && effect == EFFECT_DENY);
}

/* A rule carries its own $WORKSPACE but not its own $GIT_DIRS, so those are spelt out. */
static enum status add_anchored_git_rules(const struct lowering *lowering, struct rule_source source,
                                          struct error *error)
{
    const char *rest = source.value + strlen(GIT_ROOT);
    FOR_EACH(directory, &lowering->anchor->git_dirs) {
        AUTO_TEXT struct text value = {0};
        pattern_append_literal(&value, *directory);
        text_append(&value, rest);
        TRY(text_status(&value, error));
        source.value = value.data;
        TRY(policy_add(lowering->policy, &source, error));
    }
    return STATUS_OK;
}

/* A rule that does not count goes into a policy that is thrown away, for the sake of its checks. */
static enum status add_rule(struct lowering *lowering, const struct rule_source *source, bool applies,
                            struct error *error)
{
    bool kept = applies && keeps(lowering, source->kind);
    if (!kept && !lowering->dropped)
        TRY(policy_new_request(&lowering->dropped, error));
    TRY(policy_add(kept ? lowering->policy : lowering->dropped, source, error));
    if (kept && lowering->anchor && rule_field(source->kind)->is_path &&
        string_starts_with(source->value, GIT_ROOT))
        return add_anchored_git_rules(lowering, *source, error);
    return STATUS_OK;
}

static enum status add_entry(const struct scope *scope, const char *field, const struct rule_source *written,
                             struct error *error)
{
    struct expanded_rule only;
    struct expanded_rules rules = {.items = &only, .capacity = 1};
    TRY(expand_rule(scope->expansion, field, written, &rules, error));
    FOR_EACH(rule, &rules)
        TRY(add_rule(scope->lowering, &rule->source, rule->applies, error));
    return STATUS_OK;
}

static bool is_full(const struct policy *policy)
{
    return policy && policy_rules(policy)->count >= POLICY_MAX_RULES;
}

static void lower_value(const struct scope *scope, enum rule_kind kind, const char *keyword, const char *name,
                        const struct node *value)
{
    struct lowering *lowering = scope->lowering;
    const struct rule_field *field = rule_field(kind);
    if (value->kind == NODE_INTEGER && kind != RULE_ALLOW_INBOUND && !field->named && !field->is_limit) {
        reject(scope, keyword, value, STATUS_INVALID,
               kind == RULE_ALLOW_TCP || kind == RULE_DENY_TCP
                   ? "a port needs its host, in double quotes, as in `\"localhost:5432\"`"
                   : "this field takes strings in double quotes, not numbers");
        return;
    }
    struct rule_source source = {
        .kind = kind,
        .host = scope->host,
        .name = name,
        .value = value->text,
        .workspace =
            lowering->anchor && (field->is_path || field->is_limit) ? lowering->anchor->directory : NULL,
        .block = scope->host ? lowering->block_count : 0,
        .origin = {scope->unit->document->source.name, scope->unit->name, value->span.line,
                   value->span.column, lowering->layer},
    };
    struct error error;
    if (scope->host_is_bad || add_entry(scope, keyword, &source, &error) == STATUS_OK)
        return;
    reject(scope, keyword, value, error.status, error.message);
    if (error.status == STATUS_LIMIT && (is_full(lowering->policy) || is_full(lowering->dropped)))
        lowering->diagnostics->stopped = true;
}

static void lower_rules(const struct scope *scope, enum rule_kind kind, const struct node *node)
{
    const struct rule_field *field = rule_field(kind);
    /* This decides whether a workspace file needs approval. It asks what is not a deny, so that a new kind of
     * rule needs approval unless it says otherwise. */
    if (field->effect != EFFECT_DENY)
        scope->unit->document->widens = true;
    if (kind == RULE_WORKSPACE_ROOT)
        policy_limit_roots(scope->lowering->policy);
    FOR_EACH_CHILD(child, node) {
        if (scope->lowering->diagnostics->stopped)
            return;
        if (!field->named)
            lower_value(scope, kind, node->text, NULL, child);
        else if (child->kind == NODE_FIELD && child->children && !child->children->next)
            lower_value(scope, kind, node->text, child->text, child->children);
        else
            reject(scope, node->text, child, STATUS_INVALID,
                   "each name takes exactly one value: `NAME \"value\"`");
    }
}

static void lower_block(const struct scope *scope);

static bool has_entry(const struct node *block, const char *field)
{
    FOR_EACH_CHILD(child, block)
        if (child->children && strcmp(child->text, field) == 0)
            return true;
    return false;
}

static void lower_host(const struct scope *outer, enum rule_kind kind, const struct node *block)
{
    struct lowering *lowering = outer->lowering;
    struct scope scope = {lowering, outer->unit, block, outer->expansion, .host = block->label->text};
    struct error error;
    scope.expansion->injected.count = 0;
    /* A variable's bad value is no reason to stop if the block does not count. */
    scope.expansion->machine = keeps(lowering, kind) ? lowering->machine : NULL;
    scope.host_is_bad = expand_check_label(scope.expansion, kind, scope.host, &error) != STATUS_OK;
    if (scope.host_is_bad)
        reject(outer, block->text, block->label, error.status, error.message);

    size_t earlier_errors = lowering->diagnostics->error_count;
    /* The number ties an injected header to this block's own requests. */
    lowering->block_count++;
    lower_block(&scope);
    scope.expansion->machine = lowering->machine;
    /* After a misspelt field, its absence needs no second message. */
    if (has_entry(block, rule_field(kind)->name) || lowering->diagnostics->error_count > earlier_errors)
        return;
    reject(outer, block->text, block->label, STATUS_INVALID,
           kind == RULE_ALLOW_REQUEST
               ? "it needs at least one `allow_requests` entry, such as `allow_requests [\"GET /**\"]`"
               : "it needs at least one `deny_requests` entry; to block the whole host, use `deny_tcp`");
}

static void check_strings(const struct scope *scope, const struct node *field)
{
    FOR_EACH_CHILD(value, field)
        if (value->kind != NODE_STRING)
            reject(scope, field->text, value, STATUS_INVALID,
                   "this field takes strings in double quotes, not numbers");
}

static void lower_block(const struct scope *scope)
{
    struct diagnostics *diagnostics = scope->lowering->diagnostics;
    for (const struct node *node = scope->block->children; node && !diagnostics->stopped; node = node->next) {
        struct keyword keyword;
        if (!keyword_read(scope->block->text, node, unit_site(scope->unit, node), &keyword, diagnostics))
            continue;
        /* The fragment may grant anything, now or after it changes. */
        if (keyword.role == KEYWORD_USE)
            scope->unit->document->widens = true;
        if (keyword.role == KEYWORD_RULE)
            lower_rules(scope, keyword.kind, node);
        else if (keyword.role == KEYWORD_HOST)
            lower_host(scope, keyword.kind, node);
        else if (keyword.role == KEYWORD_GROUP)
            lower_block(&(struct scope){scope->lowering, scope->unit, node, .expansion = scope->expansion});
        else
            check_strings(scope, node);
    }
}

void lower_unit(struct lowering *lowering, struct unit *unit)
{
    unit->lowered = true;
    struct expansion expansion = {.machine = lowering->machine};
    FOR_EACH(block, &unit->blocks)
        lower_block(&(struct scope){lowering, unit, *block, .expansion = &expansion});
    arena_release(&expansion.arena);
}

/* Records what the searches find. A reviewer approves a policy on the strength of an empty result, so
 * whatever could not be proved harmless is recorded as a change, and never dropped. */
#include "compare/comparison.h"

#include "policy/explanation.h"

const struct rules *side_rules(const struct side *side, size_t constraint, enum rule_kind kind)
{
    return &sandbox_constraint(side->sandbox, constraint)->by_kind[kind];
}

struct change_key {
    const struct rule *rule;
    size_t kind;
};

const struct change *reported(const struct comparison *comparison, enum query_kind kind,
                              const struct rule *rule)
{
    return table_find(&comparison->changes->by_rule, &(struct change_key){rule, kind},
                      sizeof(struct change_key));
}

bool is_settled(const struct comparison *comparison, enum query_kind kind, const struct rule *rule)
{
    const struct change *change = reported(comparison, kind, rule);
    return change && (change->is_witness || comparison->condition);
}

static const char *keep(struct comparison *comparison, const char *string)
{
    const char *copy = string ? arena_copy(comparison->arena, string) : NULL;
    work_allocated(&comparison->work, copy || !string);
    return copy;
}

static struct change copy_change(struct comparison *comparison, enum query_kind kind,
                                 const struct change *given)
{
    const struct rule *rule = given->rule;
    bool rule_is_after = rule && sandbox_rule(comparison->after.sandbox, rule->id) == rule;
    struct change change = {
        .rule = rule,
        .rule_is_old = rule_is_after != comparison->after_is_new,
        .is_witness = given->is_witness && !comparison->condition,
        .resolve = keep(comparison, given->resolve),
        .note = keep(comparison, given->note ? given->note : comparison->condition),
    };
    for (size_t i = 0; i + 1 < QUERY_MAX_WORDS && given->example[i]; i++) {
        change.example[0] = query_kind_name(kind);
        change.example[i + 1] = keep(comparison, given->example[i]);
    }
    return change;
}

void report(struct comparison *comparison, enum query_kind kind, struct change change)
{
    struct changes *changes = comparison->changes;
    void **place = table_place(&changes->by_rule, comparison->arena, &(struct change_key){change.rule, kind},
                               sizeof(struct change_key));
    if (!work_allocated(&comparison->work, place))
        return;
    struct change *kept = *place;
    if (kept && (is_settled(comparison, kind, change.rule) || !change.is_witness))
        return;
    if (!kept) {
        kept = ARENA_NEW(comparison->arena, struct change);
        if (!work_allocated(&comparison->work, kept && LIST_APPEND(comparison->arena, changes, kept)))
            return;
    }
    *kept = copy_change(comparison, kind, &change);
    *place = kept;
}

void report_limit(struct comparison *comparison, enum query_kind kind, const struct rule *rule)
{
    if (comparison->gave_up)
        return;
    comparison->gave_up = comparison->work.left == 0;
    report(comparison, kind,
           (struct change){rule, .note = comparison->gave_up
                                             ? "not proved: the work limit ended the comparison of such rules"
                                             : "not proved: the work limit was reached"});
}

const struct rule *rule_to_cite(const struct decision *before, const struct decision *after)
{
    if (before->verdict != VERDICT_ALLOW && before->reason == REASON_DENY_RULE && before->rule_count > 0)
        return before->rules[0];
    for (size_t i = 0; i < after->rule_count && before->reason == REASON_CEILING; i++)
        if (after->rules[i]->constraint == before->constraint)
            return after->rules[i];
    return after->rule_count > 0 ? after->rules[0] : NULL;
}

void report_if_gained(struct comparison *comparison, enum query_kind kind, const char *target,
                      struct decision before, struct decision after)
{
    if (after.verdict == VERDICT_ALLOW && before.verdict != VERDICT_ALLOW)
        report(comparison, kind,
               (struct change){rule_to_cite(&before, &after), .example = {target}, .is_witness = true});
}

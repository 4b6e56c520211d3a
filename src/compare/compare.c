/* Runs each kind of comparison in both directions, and keeps the results. */
#include "compare/comparison.h"

#include <string.h>

#include "policy/network.h"
#include "policy/syscalls.h"

/* For each kind of access and each direction. A unit is a few nanoseconds. */
enum {
    BASE_WORK = 60000000,
    MOST_WORK = 1000000000,
    WORK_PER_RULE = 20000,
};

void difference_release(struct difference *difference)
{
    arena_release(&difference->arena);
}

static int compare_changes(const void *left_pointer, const void *right_pointer)
{
    const struct change *left = *(struct change *const *)left_pointer;
    const struct change *right = *(struct change *const *)right_pointer;
    if (!left->rule || !right->rule)
        return !left->rule - !right->rule;
    if (left->rule_is_old != right->rule_is_old)
        return left->rule_is_old - right->rule_is_old;
    if (left->rule->id != right->rule->id)
        return left->rule->id < right->rule->id ? -1 : 1;
    return strcmp(left->example[0] ? left->example[0] : "", right->example[0] ? right->example[0] : "");
}

void difference_sort(struct difference *difference)
{
    struct changes *lists[] = {&difference->widens, &difference->narrows};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->count > 0)
            qsort(lists[i]->items, lists[i]->count, sizeof *lists[i]->items, compare_changes);
}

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

static void try_syscalls(struct comparison *comparison, const struct side *side, enum rule_kind kind)
{
    FOR_EACH_CONSTRAINT(index, side)
    FOR_EACH(rule, side_rules(side, index, kind)) {
        const char *name = (*rule)->source.value;
        report_if_gained(comparison, QUERY_SYSCALL, name, decide_syscall(comparison->before.sandbox, name),
                         decide_syscall(comparison->after.sandbox, name));
    }
}

static void compare_syscalls(struct comparison *comparison)
{
    try_syscalls(comparison, &comparison->after, RULE_ALLOW_SYSCALL);
    try_syscalls(comparison, &comparison->before, RULE_DENY_SYSCALL);
}

static void compare_inbound(struct comparison *comparison)
{
    FOR_EACH(rule, side_rules(&comparison->after, 0, RULE_ALLOW_INBOUND)) {
        uint16_t port = (*rule)->network.host.ports[0].low;
        report_if_gained(comparison, QUERY_INBOUND, (*rule)->source.value,
                         decide_inbound(comparison->before.sandbox, port),
                         decide_inbound(comparison->after.sandbox, port));
    }
}

static size_t count_rules(const struct side *side)
{
    size_t count = 0;
    FOR_EACH_CONSTRAINT(index, side)
    count += sandbox_constraint(side->sandbox, index)->rules.count;
    return count;
}

typedef void comparer(struct comparison *comparison);

static enum status run_both_ways(comparer *compare, const struct sides *sides, const char *condition,
                                 struct difference *difference, struct error *error)
{
    const struct side old = {sides->old, path_context_sandbox(sides->old)};
    const struct side new = {sides->new, path_context_sandbox(sides->new)};
    const size_t work = BASE_WORK + WORK_PER_RULE * (count_rules(&old) + count_rules(&new));
    struct comparison directions[] = {
        {.before = old, .after = new, .after_is_new = true, .changes = &difference->widens},
        {.before = new, .after = old, .changes = &difference->narrows},
    };
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        struct comparison *comparison = &directions[i];
        comparison->condition = condition;
        comparison->arena = &difference->arena;
        comparison->work.left = work < MOST_WORK ? work : MOST_WORK;
        compare(comparison);
        if (comparison->work.no_memory)
            return error_no_memory(error);
        if (comparison->work.left == 0)
            report_limit(comparison, QUERY_KIND_COUNT, NULL);
    }
    return STATUS_OK;
}

enum status compare_sides(const struct sides *sides, struct difference *difference, struct error *error)
{
    static comparer *const comparers[] = {compare_paths, compare_endpoints, compare_inbound,
                                          compare_variables, compare_syscalls};
    for (size_t i = 0; i < COUNT_OF(comparers); i++)
        TRY(run_both_ways(comparers[i], sides, NULL, difference, error));
    return STATUS_OK;
}

enum status compare_in_scenario(const struct sides *sides, const struct scenario *scenario,
                                struct difference *difference, struct error *error)
{
    return run_both_ways(compare_paths, sides, scenario->condition, difference, error);
}

/* Runs each kind of comparison in both directions. Each has a work limit of its own, so that one contrived
 * pattern cannot use up what the other kinds need. */
#include "compare/compare.h"

#include "compare/kinds.h"
#include "policy/limit.h"
#include "policy/network.h"
#include "policy/path_context.h"
#include "policy/syscalls.h"

/* For each kind of access and each direction. A unit is a few nanoseconds. */
enum {
    BASE_WORK = 60000000,
    MOST_WORK = 1000000000,
    WORK_PER_RULE = 20000,
};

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

static void compare_limits(struct comparison *comparison)
{
    for (enum limit_kind kind = 0; kind < LIMIT_COUNT; kind++) {
        struct limit before = sandbox_limit(comparison->before.sandbox, kind);
        struct limit after = sandbox_limit(comparison->after.sandbox, kind);
        if (after.amount <= before.amount)
            continue;
        char amount[LIMIT_TEXT_SIZE];
        limit_format_amount(kind, after.amount == LIMIT_NONE ? before.amount + 1024 * 1024 : after.amount,
                            amount);
        report(comparison, QUERY_LIMIT,
               (struct change){before.rule ? before.rule : after.rule, .example = {limit_name(kind), amount},
                               .is_witness = true});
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
    static comparer *const comparers[] = {compare_paths,     compare_endpoints, compare_inbound,
                                          compare_variables, compare_syscalls,  compare_limits};
    for (size_t i = 0; i < COUNT_OF(comparers); i++)
        TRY(run_both_ways(comparers[i], sides, NULL, difference, error));
    return STATUS_OK;
}

enum status compare_in_scenario(const struct sides *sides, const struct scenario *scenario,
                                struct difference *difference, struct error *error)
{
    return run_both_ways(compare_paths, sides, scenario->condition, difference, error);
}

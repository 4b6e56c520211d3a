/* Reads the amounts in `limits`, and finds the one that holds. */
#include "policy/limit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "policy/ascii.h"
#include "policy/parse.h"

enum {
    MOST_PROCESSES = 4000000, /* the kernel has no more process ids */
    LEAST_DEFAULT_PROCESSES = 4096,
    MOST_DEFAULT_PROCESSES = 16384,
    PROCESSES_PER_PROCESSOR = 256,
};

static const char units[] = "KMGT";
static const uint64_t largest_size = UINT64_C(1024) << 40;
static const uint64_t least_default_scratch = UINT64_C(4) << 30;

const char *limit_name(enum limit_kind kind)
{
    return rule_field(RULE_LIMIT_PROCESSES + kind)->name;
}

/* How far a unit such as `M`, `MB` or `MiB` shifts a number; 0 if it is none. */
static unsigned unit_shift(const char *unit)
{
    for (unsigned i = 0; units[i]; i++)
        if (ascii_lower(unit[0]) == ascii_lower(units[i]) &&
            (!unit[1] || strcasecmp(unit + 1, "B") == 0 || strcasecmp(unit + 1, "iB") == 0))
            return 10 * (i + 1);
    return 0;
}

enum status limit_parse_amount(enum limit_kind kind, const char *text, uint64_t *amount, struct error *error)
{
    const char *unit = text + strspn(text, ASCII_DIGITS);
    uint64_t number = unit == text ? 0 : strtoull(text, NULL, 10);
    if (kind == LIMIT_PROCESSES && (*unit || number == 0 || number > MOST_PROCESSES))
        return error_set(error, STATUS_INVALID, "`%.100s` is not a number of processes from 1 to 4000000",
                         text);
    unsigned shift = kind == LIMIT_PROCESSES ? 0 : unit_shift(unit);
    if (kind != LIMIT_PROCESSES && (shift == 0 || number == 0 || number > largest_size >> shift))
        return error_set(
            error, STATUS_INVALID,
            "`%.100s` is not a size from \"1K\" to \"1024T\": write a whole number and K, M, G or T, "
            "as in `%s \"512M\"`",
            text, limit_name(kind));
    *amount = number << shift;
    return STATUS_OK;
}

enum status parse_limit_rule(struct value_parser *parser, struct rule *rule)
{
    return limit_parse_amount((enum limit_kind)(rule->source.kind - RULE_LIMIT_PROCESSES), rule->source.value,
                              &rule->amount, parser->error);
}

void limit_format_amount(enum limit_kind kind, uint64_t amount, char text[LIMIT_TEXT_SIZE])
{
    size_t unit = 0;
    for (; kind != LIMIT_PROCESSES && units[unit] && amount % 1024 == 0; unit++)
        amount /= 1024;
    snprintf(text, LIMIT_TEXT_SIZE, "%" PRIu64 "%.*s", amount, unit > 0, units + (unit > 0 ? unit - 1 : 0));
}

/* Scratch space is memory: a quarter of the machine's, or more on a small one, but never over half. */
static uint64_t default_amount(enum limit_kind kind)
{
    if (kind == LIMIT_MEMORY)
        return LIMIT_NONE;
    if (kind == LIMIT_PROCESSES) {
        long wanted = PROCESSES_PER_PROCESSOR * sysconf(_SC_NPROCESSORS_ONLN);
        return (uint64_t)MIN(MAX(wanted, LEAST_DEFAULT_PROCESSES), MOST_DEFAULT_PROCESSES);
    }
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return MIN(memory / 2, MAX(memory / 4, least_default_scratch)) >> 20 << 20;
}

/* A limit counts as a deny, and so needs no approval in a project's file, where it must therefore never give
 * more than the default. Nor does a ceiling grant anything. What a file above the workspace brings has its
 * `workspace`. */
static bool may_exceed_default(const struct rule *rule)
{
    enum layer layer = rule->source.origin.layer;
    return rule->constraint == 0 && layer != LAYER_WORKSPACE && layer != LAYER_CEILING &&
           !rule->source.workspace;
}

struct limit sandbox_limit(const struct sandbox *sandbox, enum limit_kind kind)
{
    struct limit lowest = {LIMIT_NONE, NULL};
    bool replaces_default = false;
    for (size_t i = 0; i < sandbox_constraint_count(sandbox); i++) {
        FOR_EACH(rule, &sandbox_constraint(sandbox, i)->by_kind[RULE_LIMIT_PROCESSES + kind]) {
            replaces_default |= may_exceed_default(*rule);
            if ((*rule)->amount < lowest.amount)
                lowest = (struct limit){(*rule)->amount, *rule};
        }
    }
    uint64_t usual = replaces_default ? LIMIT_NONE : default_amount(kind);
    return lowest.amount <= usual ? lowest : (struct limit){usual, NULL};
}

struct decision decide_limit(const struct sandbox *sandbox, enum limit_kind kind, uint64_t amount)
{
    struct limit limit = sandbox_limit(sandbox, kind);
    if (amount > limit.amount)
        return limit.rule ? decision_denied_by(limit.rule) : (struct decision){.reason = REASON_NO_GRANT};
    return (struct decision){VERDICT_ALLOW, limit.rule ? REASON_GRANTED : REASON_BUILT_IN,
                             .rule_count = limit.rule != NULL, .rules = {limit.rule}};
}

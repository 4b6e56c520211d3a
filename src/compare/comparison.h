/* One direction of a comparison: what does `after` permit that `before` does not? */
#pragma once

#include "compare/automaton.h"
#include "compare/difference.h"
#include "policy/paths.h"
#include "policy/sandbox.h"

/* Where a scenario puts the roots that it makes up. */
#define STAND_IN_DIRECTORY "/(elsewhere)"

struct side {
    const struct path_context *paths;
    const struct sandbox *sandbox;
};

struct comparison {
    struct side before;
    struct side after;
    bool after_is_new;
    const char *condition; /* of the scenario; NULL on this machine */
    struct work work;
    bool gave_up;
    struct arena *arena; /* the difference's */
    struct changes *changes;
};

#define FOR_EACH_CONSTRAINT(index, side)                                                                     \
    for (size_t index = 0; (index) < sandbox_constraint_count((side)->sandbox); (index)++)

const struct rules *side_rules(const struct side *side, size_t constraint, enum rule_kind kind);

/* Copies a change in, unless its rule has as good a one of that kind. The example lacks its first word. */
void report(struct comparison *comparison, enum query_kind kind, struct change change);
/* Reports a query of one word if only `after` allows it. */
void report_if_gained(struct comparison *comparison, enum query_kind kind, const char *target,
                      struct decision before, struct decision after);
/* Reports that a rule could not be proved harmless. After the work is used up, only the first counts. */
void report_limit(struct comparison *comparison, enum query_kind kind, const struct rule *rule);
/* The change reported for a rule, or NULL. */
const struct change *reported(const struct comparison *comparison, enum query_kind kind,
                              const struct rule *rule);
/* Whether there is nothing better to find for a rule. */
bool is_settled(const struct comparison *comparison, enum query_kind kind, const struct rule *rule);
/* The rule to cite when only `after` allows something: the deny that is gone, or the grant that is new. */
const struct rule *rule_to_cite(const struct decision *before, const struct decision *after);

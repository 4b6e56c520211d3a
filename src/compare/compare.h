/* What one sandbox permits and another does not, judged by what their patterns match. No I/O. */
#pragma once

#include "compare/difference.h"
#include "policy/paths.h"
#include "policy/sandbox.h"

struct sides {
    const struct path_context *old;
    const struct path_context *new;
};

/* Adds every change, at most one for each rule and kind of query. What cannot be proved the same within
 * the work limit is a change too. */
enum status compare_sides(const struct sides *sides, struct difference *difference,
                          struct error *error) MUST_USE;

/* Other values for the roots, under which two policies that agree on this machine may not. */
struct scenario {
    struct path_runtime runtime;
    const char *condition; /* such as "where the variable DATA is unset" */
    bool moves_roots;      /* the home directory and the first workspace root */
};

struct scenarios {
    LIST_OF(struct scenario);
};

/* Lists the scenarios worth trying. They live in the difference's arena. */
enum status compare_scenarios(const struct sides *sides, struct difference *difference,
                              struct scenarios *scenarios, struct error *error) MUST_USE;
/* Makes one side of a scenario from paths that were located with its runtime. `real_home` is where that
 * runtime's home directory leads. */
enum status scenario_bind(const struct scenario *scenario, const struct path_context *located,
                          const char *real_home, struct path_context **context, struct error *error) MUST_USE;
/* Adds the changes to paths between two such sides. */
enum status compare_in_scenario(const struct sides *sides, const struct scenario *scenario,
                                struct difference *difference, struct error *error) MUST_USE;

/* The ceilings of one file. */
struct ceilings {
    const struct policy *const *items;
    size_t count;
};

/* Makes a sandbox that permits all that the ceilings, at least one, would let any request have. */
enum status compose_ceilings(const struct ceilings *ceilings, struct sandbox **sandbox,
                             struct error *error) MUST_USE;
/* Adds the changes to `workspace_roots`, which that sandbox does not hold. */
enum status compare_roots(const struct ceilings *old, const struct ceilings *new,
                          struct difference *difference, struct error *error) MUST_USE;

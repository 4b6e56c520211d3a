/* Finds the requested grants that a deny cancels or a ceiling cuts, for `check` and `show`. */
#pragma once

#include "cli/load.h"

struct rule_review {
    struct {
        LIST_OF(const struct place *);
    } places;
    const char *cut; /* what takes the grant away, or NULL */
    bool by_deny;
};

/* Makes an array in `arena` with an entry for each rule's id. */
enum status review_rules(const struct loaded *loaded, struct arena *arena, struct rule_review **reviews,
                         struct error *error) MUST_USE;

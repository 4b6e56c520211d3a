/* One party to an effective sandbox: the request, or one ceiling.
 *
 * Constraints are never merged. Each is asked on its own and all must allow, so no grant in one can make up
 * for what another lacks, and a decision can say which of them refused. */
#pragma once

#include "policy/rule.h"

struct constraint {
    struct origin origin; /* of a ceiling */
    struct rules rules;
    struct rules by_kind[RULE_KIND_COUNT];
    bool limits_roots;
    struct strings root_limits; /* where workspace roots may lie, if it limits them */
};

/* What a caller of the library may enforce in Wardcell's place. */
enum boundary {
    BOUNDARY_FILES,
    BOUNDARY_NETWORK,
    BOUNDARY_COUNT,
};

/* The members of a policy and of a sandbox. For this folder only. */
#pragma once

#include <stdatomic.h>

#include "policy/constraint.h"
#include "policy/endpoints.h"

/* Rules are only ever added, and never move. So a sandbox shares them by holding a reference. */
struct policy {
    atomic_size_t references;
    struct arena arena;
    struct rules rules;
    struct origin origin;
    bool is_ceiling;
    bool limits_roots;
    size_t injection_count;
    size_t expansion_budget;
    struct owner *owners[BOUNDARY_COUNT];
};

/* A constraint with its rules indexed. Path rules are indexed by the path context, which knows the roots. */
struct indexed_constraint {
    struct constraint constraint;
    struct policy *policy;
    struct endpoints endpoints[RULE_KIND_COUNT];
    struct trie_node *injecting_blocks; /* by number and host: the requests that the block allows */
    struct trie_node *variables;        /* env allow and set */
    struct trie_node *denied_variables;
    const struct rule *inherit; /* the widest; may be NULL */
};

struct sandbox {
    struct arena arena;
    struct indexed_constraint *constraints;
    size_t constraint_count;
    struct rule *rules;
    size_t rule_count;
    struct strings workspaces;
    bool names_workspaces;
    bool external[BOUNDARY_COUNT];
};

static inline const struct rules *rules_of(const struct sandbox *sandbox, size_t constraint,
                                           enum rule_kind kind)
{
    return &sandbox->constraints[constraint].constraint.by_kind[kind];
}

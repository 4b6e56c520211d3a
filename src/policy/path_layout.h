/* The members of a path context. Outside this folder, only the code that sends one to init sees them. */
#pragma once

#include "policy/bound_paths.h"
#include "policy/trie.h"

struct path_context {
    const struct sandbox *sandbox; /* NULL in init: all that a decision needs of it follows */
    size_t constraint_count;
    struct rule *rules; /* by id */
    size_t rule_count;
    bool external_files; /* the library's caller enforces this boundary */
    bool external_network;

    struct arena arena;
    struct path_runtime runtime;
    struct bound_paths paths;
    struct trie_node **roots; /* one for each constraint */
};

/* Fills in `roots` from `paths`. Returns false when memory runs out. */
bool path_context_index(struct path_context *context, struct arena *arena) MUST_USE;

/* The network rules of both sides, and one name or address of each class that they tell apart. */
#pragma once

#include "compare/comparison.h"
#include "policy/endpoints.h"

/* A rule, for one of its ranges of ports. */
struct entry {
    const struct rule *rule;
    struct port_range ports;
    bool is_after;
    bool is_change; /* a grant that only `after` has, or a deny that only `before` has */
};

struct entries {
    LIST_OF(const struct entry *);
};

struct atlas {
    struct comparison *comparison;
    struct arena arena;
    struct strings names;
    size_t spelled_count; /* the names after these stand for all that a wildcard matches */
    struct {
        LIST_OF(struct address);
    } addresses;

    struct endpoints grants;
    struct endpoints denies;
    struct endpoints locals;
    struct table entries_by_node;
    struct table known_names;
};

/* The atlas starts zeroed but for the comparison. */
void atlas_build(struct atlas *atlas);
void atlas_release(struct atlas *atlas);

/* Appends the grants and denies that match a destination at any port. */
void atlas_find(struct atlas *atlas, const struct destination *destination, struct entries *entries);
/* Appends the denies and allow_local rules that match an address which a name resolves to. */
void atlas_find_for_answer(struct atlas *atlas, const struct address *answer, struct entries *entries);
/* Appends those of some entries that hold a port. */
void atlas_select(struct atlas *atlas, const struct entries *entries, uint16_t port,
                  struct entries *selected);

/* The network rules of both sides, and one name or address of each class that they tell apart. */
#pragma once

#include "compare/comparison.h"
#include "policy/endpoints.h"
#include "policy/host.h"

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

struct host_classes {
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

/* It starts zeroed but for the comparison. */
void host_classes_build(struct host_classes *hosts);
void host_classes_release(struct host_classes *hosts);

/* Appends the grants and denies that match a destination at any port. */
void host_classes_find(struct host_classes *hosts, const struct destination *destination,
                       struct entries *entries);
/* Appends the denies and allow_local rules that match an address which a name resolves to. */
void host_classes_find_for_answer(struct host_classes *hosts, const struct address *answer,
                                  struct entries *entries);
/* Appends those of some entries that hold a port. */
void host_classes_select(struct host_classes *hosts, const struct entries *entries, uint16_t port,
                         struct entries *selected);

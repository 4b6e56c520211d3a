/* Finds the network rules of one kind whose host and port match a destination. */
#pragma once

#include "policy/host.h"
#include "policy/trie.h"

/* A zeroed value holds no rule. */
struct endpoints {
    struct trie_node *root;
    struct trie_node *any_host;
    bool has_subdomains;
    uint64_t prefixes[3]; /* a bit for each prefix length that some address range has */
};

/* The node for one range of ports on a host, made if need be. NULL when memory runs out. */
struct trie_node *endpoints_add(struct arena *arena, struct endpoints *endpoints,
                                const struct host_pattern *host, struct port_range ports) MUST_USE;
struct port_range endpoint_ports(const struct trie_node *endpoint);

struct endpoint_search {
    const struct endpoints *endpoints;
    uint16_t port; /* 0 for every port */
    void (*visit)(void *state, const struct trie_node *endpoint);
    void *state;
};

/* As a grant matches: by what was dialled, and `*` only for names other than localhost. */
void endpoints_find_grants(const struct endpoint_search *search, const struct destination *destination);
/* As a deny matches: also by every answer, and by every address that stands for the same machine. */
void endpoints_find_denies(const struct endpoint_search *search, const struct resolved *resolved);
void endpoints_find_ranges(const struct endpoint_search *search, const struct address *address);

/* The same answer for one pattern, without an index. */
bool host_pattern_matches(const struct host_pattern *host, bool deny, const struct destination *destination);

/* Indexes network rules by host and port. Under the root comes a node for each host pattern, and under that a
 * node for each range of ports.
 *
 * Grants and denies match differently on purpose. A grant covers only what was dialled, as it was spelled. A
 * deny also covers every other way of reaching the same machine that can be seen from here. */
#include "policy/endpoints.h"

#include <string.h>

static const char localhost[] = "localhost";

struct range_key {
    struct address base;
    uint8_t prefix;
};

static struct trie_node *add_host(struct arena *arena, struct endpoints *endpoints,
                                  const struct host_pattern *host)
{
    if (host->kind == HOST_ANY)
        return endpoints->any_host = trie_add(arena, endpoints->root, TAG_SUBDOMAINS, "", 0);
    if (host->kind == HOST_RANGE) {
        struct range_key key = {host->range.base, (uint8_t)host->range.prefix};
        endpoints->prefixes[key.prefix / 64] |= UINT64_C(1) << key.prefix % 64;
        return trie_add(arena, endpoints->root, TAG_ADDRESS, &key, sizeof key);
    }
    endpoints->has_subdomains |= host->kind == HOST_SUBDOMAINS;
    return trie_add(arena, endpoints->root, host->kind == HOST_NAME ? TAG_LITERAL : TAG_SUBDOMAINS,
                    host->name, strlen(host->name));
}

struct port_range endpoint_ports(const struct trie_node *endpoint)
{
    struct port_range ports;
    memcpy(&ports, endpoint->key, sizeof ports);
    return ports;
}

static bool is_range(const struct trie_node *endpoint)
{
    return endpoint && endpoint_ports(endpoint).low != endpoint_ports(endpoint).high;
}

/* A single port is found by hash, and a range by trying each. So a host lists its ranges under `members`,
 * and its single ports, which only a search for every port needs, under `next`. */
struct trie_node *endpoints_add(struct arena *arena, struct endpoints *endpoints,
                                const struct host_pattern *host, struct port_range ports)
{
    if (!endpoints->root)
        endpoints->root = trie_new_root(arena);
    struct trie_node *parent = add_host(arena, endpoints, host);
    if (!parent)
        return NULL;
    size_t count = parent->child_count;
    struct trie_node *endpoint = trie_add(arena, parent, TAG_PORTS, &ports, sizeof ports);
    if (endpoint && parent->child_count > count) {
        struct trie_node **list = is_range(endpoint) ? &parent->members : &parent->next;
        endpoint->next = *list;
        *list = endpoint;
    }
    return endpoint;
}

static void visit_list(const struct endpoint_search *search, const struct trie_node *endpoint)
{
    for (; endpoint; endpoint = endpoint->next) {
        struct port_range ports = endpoint_ports(endpoint);
        if (search->port == 0 || (search->port >= ports.low && search->port <= ports.high))
            search->visit(search->state, endpoint);
    }
}

static void visit_host(const struct endpoint_search *search, const struct trie_node *host)
{
    if (!host)
        return;
    visit_list(search, host->members);
    if (search->port == 0 || !host->next || !host->next->next) {
        visit_list(search, host->next);
        return;
    }
    struct port_range key = {search->port, search->port};
    const struct trie_node *endpoint = trie_find(host, TAG_PORTS, &key, sizeof key);
    if (endpoint)
        search->visit(search->state, endpoint);
}

/* Looks up the name, and then each of its parents among the rules for subdomains. The cuts fall only at dots,
 * so `*.example.com` never matches `badexample.com`. */
static void find_name(const struct endpoint_search *search, const char *name)
{
    const struct trie_node *root = search->endpoints->root;
    const char *end = name + strlen(name);
    visit_host(search, trie_find(root, TAG_LITERAL, name, (size_t)(end - name)));
    while (search->endpoints->has_subdomains && (name = strchr(name, '.'))) {
        name++;
        visit_host(search, trie_find(root, TAG_SUBDOMAINS, name, (size_t)(end - name)));
    }
}

/* A range is found by hashing the address under its prefix length, so this costs one lookup for each length
 * in use, however many ranges there are. */
void endpoints_find_ranges(const struct endpoint_search *search, const struct address *address)
{
    /* An IPv4 address is in no IPv6 range, though its mapped form may share that range's prefix. */
    unsigned shortest = address_is_ipv4(address) ? IPV4_PREFIX : 0;
    for (unsigned word = 0; word < COUNT_OF(search->endpoints->prefixes); word++) {
        for (uint64_t bits = search->endpoints->prefixes[word]; bits; bits &= bits - 1) {
            unsigned prefix = word * 64 + (unsigned)__builtin_ctzll(bits);
            if (prefix < shortest)
                continue;
            struct range_key key = {address_mask(address, prefix), (uint8_t)prefix};
            visit_host(search, trie_find(search->endpoints->root, TAG_ADDRESS, &key, sizeof key));
        }
    }
}

void endpoints_find_grants(const struct endpoint_search *search, const struct destination *destination)
{
    if (!search->endpoints->root)
        return;
    if (destination->name[0]) {
        find_name(search, destination->name);
        /* `*` means the internet. The host's own services must be asked for by name. */
        if (strcmp(destination->name, localhost) != 0)
            visit_host(search, search->endpoints->any_host);
        return;
    }
    endpoints_find_ranges(search, &destination->address);
    if (address_is_localhost(&destination->address))
        find_name(search, localhost);
}

/* Moves to another address at which the same machine answers, and returns whether there is one. */
static bool next_alias(struct address *address)
{
    static const struct address unspecified_ipv4 = {{[10] = 0xff, 0xff}};
    static const struct address unspecified_ipv6;
    struct address given = *address;
    /* Dialling the unspecified address reaches the loopback. */
    if (same_address(&given, &unspecified_ipv4))
        *address = localhost_addresses[0];
    else if (same_address(&given, &unspecified_ipv6))
        *address = localhost_addresses[1];
    else
        *address = address_unwrap(&given);
    return !same_address(address, &given);
}

/* A deny on `localhost` covers all of the loopback range, where a grant covers only its two usual
 * addresses. */
static void find_denied_address(const struct endpoint_search *search, const struct address *address)
{
    struct address alias = *address;
    do {
        endpoints_find_ranges(search, &alias);
        if (address_is_loopback(&alias))
            find_name(search, localhost);
    } while (next_alias(&alias));
}

void endpoints_find_denies(const struct endpoint_search *search, const struct resolved *resolved)
{
    if (!search->endpoints->root)
        return;
    if (resolved->destination->name[0])
        find_name(search, resolved->destination->name);
    else
        find_denied_address(search, &resolved->destination->address);
    for (size_t i = 0; i < resolved->answer_count; i++)
        find_denied_address(search, &resolved->answers[i]);
    visit_host(search, search->endpoints->any_host);
}

static bool pattern_matches_name(const struct host_pattern *host, bool deny, const char *name)
{
    if (host->kind == HOST_SUBDOMAINS)
        return strlen(name) > strlen(host->name) && string_ends_with(name, host->name) &&
               name[strlen(name) - strlen(host->name) - 1] == '.';
    if (host->kind == HOST_ANY)
        return deny || strcmp(name, localhost) != 0;
    return host->kind == HOST_NAME && strcmp(name, host->name) == 0;
}

static bool pattern_matches_address(const struct host_pattern *host, bool deny, struct address address)
{
    bool names_localhost = host->kind == HOST_NAME && strcmp(host->name, localhost) == 0;
    do {
        if (host->kind == HOST_RANGE && address_in_range(&address, &host->range))
            return true;
        if (names_localhost && (deny ? address_is_loopback(&address) : address_is_localhost(&address)))
            return true;
    } while (deny && next_alias(&address));
    return deny && host->kind == HOST_ANY;
}

bool host_pattern_matches(const struct host_pattern *host, bool deny, const struct destination *destination)
{
    bool port_matches = false;
    for (unsigned i = 0; i < host->port_count; i++)
        port_matches |= destination->port >= host->ports[i].low && destination->port <= host->ports[i].high;
    return port_matches && (destination->name[0] ? pattern_matches_name(host, deny, destination->name)
                                                 : pattern_matches_address(host, deny, destination->address));
}

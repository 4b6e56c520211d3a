/* Decisions on lookups and connections.
 *
 * Runs in the gateway, on names and addresses that the command or its DNS chose. Denies are asked first, in
 * every constraint. Then each constraint must have a grant of its own, and accept every answer. */
#include <string.h>

#include "policy/internal.h"
#include "policy/network.h"

const struct trie_node *injecting_block(const struct indexed_constraint *indexed,
                                        const struct rule_source *source)
{
    const struct trie_node *numbered =
        trie_find(indexed->injecting_blocks, TAG_LITERAL, &source->block, sizeof source->block);
    return trie_find(numbered, TAG_LITERAL, source->host, strlen(source->host));
}

static bool index_rule(struct arena *arena, struct indexed_constraint *indexed, const struct rule *rule)
{
    enum rule_kind kind = rule->source.kind;
    const struct host_pattern *host = &rule->network.host;
    bool is_request = kind == RULE_ALLOW_REQUEST || kind == RULE_DENY_REQUEST;
    for (unsigned i = 0; i < host->port_count; i++) {
        struct trie_node *endpoint = endpoints_add(arena, &indexed->endpoints[kind], host, host->ports[i]);
        if (!trie_attach(arena, endpoint, rule) || (is_request && !request_index(arena, endpoint, rule)))
            return false;
    }
    const struct rule_source *source = &rule->source;
    if (kind == RULE_INJECT_HEADER && !indexed->injecting_blocks)
        indexed->injecting_blocks = trie_new_root(arena);
    if (kind != RULE_INJECT_HEADER && (kind != RULE_ALLOW_REQUEST || !injecting_block(indexed, source)))
        return true;
    struct trie_node *block =
        trie_add(arena, indexed->injecting_blocks, TAG_LITERAL, &source->block, sizeof source->block);
    block = trie_add(arena, block, TAG_LITERAL, source->host, strlen(source->host));
    return kind == RULE_INJECT_HEADER ? block != NULL : request_index(arena, block, rule);
}

enum status network_index(struct sandbox *sandbox, struct error *error)
{
    /* Injections come first, since they say which blocks need an index of their own. */
    static const enum rule_kind kinds[] = {RULE_INJECT_HEADER, RULE_ALLOW_REQUEST, RULE_DENY_REQUEST,
                                           RULE_ALLOW_TCP,     RULE_DENY_TCP,      RULE_ALLOW_LOCAL,
                                           RULE_ALLOW_INBOUND};
    for (size_t i = 0; i < sandbox->constraint_count; i++)
        for (size_t k = 0; k < COUNT_OF(kinds); k++)
            FOR_EACH(rule, rules_of(sandbox, i, kinds[k]))
                if (!index_rule(&sandbox->arena, &sandbox->constraints[i], *rule))
                    return error_no_memory(error);
    return STATUS_OK;
}

static size_t constraints_with(const struct sandbox *sandbox, enum rule_kind kind, enum rule_kind or_kind)
{
    size_t count = 0;
    for (size_t i = 0; i < sandbox->constraint_count; i++)
        count += rules_of(sandbox, i, kind)->count > 0 || rules_of(sandbox, i, or_kind)->count > 0;
    return count;
}

/* One constraint without any grant closes the network, whatever the others say. */
static bool may_connect(const struct sandbox *sandbox)
{
    return constraints_with(sandbox, RULE_ALLOW_TCP, RULE_ALLOW_REQUEST) == sandbox->constraint_count;
}

bool sandbox_has_network(const struct sandbox *sandbox)
{
    return may_connect(sandbox) ||
           constraints_with(sandbox, RULE_ALLOW_INBOUND, RULE_ALLOW_INBOUND) == sandbox->constraint_count;
}

bool sandbox_may_inspect(const struct sandbox *sandbox)
{
    return may_connect(sandbox) && constraints_with(sandbox, RULE_ALLOW_REQUEST, RULE_DENY_REQUEST) > 0;
}

static struct endpoint_search search_for(const struct sandbox *sandbox, size_t constraint,
                                         enum rule_kind kind, uint16_t port,
                                         void (*visit)(void *, const struct trie_node *), void *state)
{
    return (struct endpoint_search){&sandbox->constraints[constraint].endpoints[kind], port, visit, state};
}

/* Keeps one rule, and prefers one that names its host exactly. */
static void keep_rule(void *state, const struct trie_node *endpoint)
{
    const struct rule **found = state;
    if (!*found || endpoint->parent->tag == TAG_LITERAL)
        *found = endpoint->entries->rule;
}

static void cite_denies(void *decision, const struct trie_node *endpoint)
{
    decision_cite_denies(decision, endpoint);
}

static const struct rule *find_grant(const struct sandbox *sandbox, size_t constraint, enum rule_kind kind,
                                     const struct destination *destination)
{
    const struct rule *found = NULL;
    struct endpoint_search search =
        search_for(sandbox, constraint, kind, destination->port, keep_rule, &found);
    endpoints_find_grants(&search, destination);
    return found;
}

static bool allows_local(const struct sandbox *sandbox, size_t constraint, const struct address *address)
{
    const struct rule *found = NULL;
    struct endpoint_search search = search_for(sandbox, constraint, RULE_ALLOW_LOCAL, 0, keep_rule, &found);
    struct address inner = address_unwrap(address);
    endpoints_find_ranges(&search, address);
    endpoints_find_ranges(&search, &inner);
    return found;
}

/* Whoever controls a name's DNS could point it at the user's own network, or at a cloud's metadata service.
 * So each answer must be public, or be granted by address. An exact name in `tcp`, the constraint's allow_tcp
 * rule for the destination, may also be on a private network, where databases usually are. So may the host of
 * the user's own base URL. The decision lists the answers that are refused. */
static struct decision refuse_answers(const struct sandbox *sandbox, size_t constraint,
                                      const struct resolved *resolved, const struct rule *tcp)
{
    const char *name = resolved->destination->name;
    struct decision refusal = {.reason = REASON_NOT_LOCAL, .constraint = (uint32_t)constraint};
    for (size_t i = 0; name[0] && i < resolved->answer_count; i++) {
        const struct address *answer = &resolved->answers[i];
        bool accepted = strcmp(name, "localhost") == 0
                            ? address_is_loopback(answer)
                            : address_is_public(answer) || (tcp && tcp->network.host.kind == HOST_NAME &&
                                                            address_is_private_lan(answer));
        if (!accepted && !allows_local(sandbox, constraint, answer) &&
            refusal.local_count < DECISION_MAX_ADDRESSES)
            refusal.local[refusal.local_count++] = *answer;
    }
    return refusal;
}

/* A grant on an address is matched by what was dialled. So its only answer may be itself, or the grant would
 * authorise another. */
static bool is_well_formed(const struct resolved *resolved)
{
    const struct destination *destination = resolved->destination;
    if (destination->name[0])
        return destination->port != 0 && host_name_is_valid(destination->name);
    for (size_t i = 0; i < resolved->answer_count; i++)
        if (memcmp(&resolved->answers[i], &destination->address, sizeof destination->address) != 0)
            return false;
    return destination->port != 0;
}

/* Cites the rules for which an allowed connection is inspected; none if it is not. One such rule in any
 * constraint is enough, since a tunnel would carry requests past it. */
static struct decision reasons_to_inspect(const struct sandbox *sandbox, const struct resolved *resolved)
{
    const struct destination *destination = resolved->destination;
    struct decision decision = {.reason = REASON_INSPECTED};
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct rule *found = find_grant(sandbox, i, RULE_ALLOW_TCP, destination)
                                       ? find_grant(sandbox, i, RULE_INJECT_HEADER, destination)
                                       : find_grant(sandbox, i, RULE_ALLOW_REQUEST, destination);
        struct endpoint_search denies =
            search_for(sandbox, i, RULE_DENY_REQUEST, destination->port, keep_rule, &found);
        endpoints_find_denies(&denies, resolved);
        if (found && decision.rule_count == 0)
            decision.constraint = (uint32_t)i;
        if (found)
            decision_cite(&decision, found);
    }
    return decision;
}

struct decision screen_connection(const struct sandbox *sandbox, const struct resolved *resolved)
{
    if (!is_well_formed(resolved))
        return (struct decision){.reason = REASON_NEVER};
    if (sandbox->external[BOUNDARY_NETWORK])
        return (struct decision){.verdict = VERDICT_EXTERNAL};
    struct decision decision = {0};
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        struct endpoint_search denies =
            search_for(sandbox, i, RULE_DENY_TCP, resolved->destination->port, cite_denies, &decision);
        endpoints_find_denies(&denies, resolved);
    }
    return decision.rule_count > 0 ? decision : (struct decision){.verdict = VERDICT_ALLOW};
}

struct decision decide_connection(const struct sandbox *sandbox, const struct resolved *resolved,
                                  enum passage *passage)
{
    const struct destination *destination = resolved->destination;
    if (passage)
        *passage = PASSAGE_NONE;
    struct decision decision = screen_connection(sandbox, resolved);
    if (decision.verdict != VERDICT_ALLOW)
        return decision;
    decision = (struct decision){.verdict = VERDICT_ALLOW, .reason = REASON_GRANTED};
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct rule *tcp = find_grant(sandbox, i, RULE_ALLOW_TCP, destination);
        const struct rule *grant = tcp ? tcp : find_grant(sandbox, i, RULE_ALLOW_REQUEST, destination);
        if (!grant)
            return decision_ungranted(i);
        struct decision refusal =
            refuse_answers(sandbox, i, resolved, grant->source.host_origin == HOST_WRITTEN ? tcp : grant);
        if (refusal.local_count > 0)
            return refusal;
        decision_cite(&decision, grant);
    }
    if (passage)
        *passage = reasons_to_inspect(sandbox, resolved).rule_count > 0 ? PASSAGE_INSPECT : PASSAGE_TUNNEL;
    return decision;
}

struct decision decide_endpoint(const struct sandbox *sandbox, const struct destination *destination,
                                enum passage *passage)
{
    return decide_connection(sandbox, &(struct resolved){.destination = destination}, passage);
}

struct decision decide_tunnel(const struct sandbox *sandbox, const struct resolved *resolved)
{
    enum passage passage;
    struct decision decision = decide_connection(sandbox, resolved, &passage);
    return passage == PASSAGE_INSPECT ? reasons_to_inspect(sandbox, resolved) : decision;
}

/* The address must be one of the answers that are judged here. No caller can then judge one list and dial
 * from another. */
struct decision authorise_connection(const struct sandbox *sandbox, const struct resolved *resolved,
                                     const struct address *address, uint16_t port,
                                     struct authorised_address *authorised)
{
    bool is_answer = false;
    for (size_t i = 0; i < resolved->answer_count; i++)
        is_answer |= memcmp(&resolved->answers[i], address, sizeof *address) == 0;
    if (!is_answer || port != resolved->destination->port)
        return (struct decision){.reason = REASON_NEVER};
    enum passage passage;
    struct decision decision = decide_connection(sandbox, resolved, &passage);
    if (decision.verdict == VERDICT_ALLOW)
        *authorised = (struct authorised_address){*address, port, passage};
    return decision;
}

struct decision decide_inbound(const struct sandbox *sandbox, uint16_t port)
{
    if (port == 0)
        return (struct decision){.reason = REASON_NEVER};
    if (sandbox->external[BOUNDARY_NETWORK])
        return (struct decision){.verdict = VERDICT_EXTERNAL};
    /* An inbound rule is indexed as a grant for any name. */
    struct destination anywhere = {.name = "*", .port = port};
    struct decision decision = {.verdict = VERDICT_ALLOW, .reason = REASON_GRANTED};
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct rule *grant = find_grant(sandbox, i, RULE_ALLOW_INBOUND, &anywhere);
        if (!grant)
            return decision_ungranted(i);
        decision_cite(&decision, grant);
    }
    return decision;
}

enum {
    PORT_WORDS = (UINT16_MAX + 1) / 64
};

struct port_set {
    uint64_t words[PORT_WORDS];
};

static void add_ports(void *state, const struct trie_node *endpoint)
{
    struct port_set *set = state;
    struct port_range ports = endpoint_ports(endpoint);
    for (unsigned word = ports.low / 64; word <= ports.high / 64U; word++) {
        uint64_t from_low = word == ports.low / 64U ? UINT64_MAX << ports.low % 64 : UINT64_MAX;
        uint64_t to_high = word == ports.high / 64U ? UINT64_MAX >> (63 - ports.high % 64) : UINT64_MAX;
        set->words[word] |= from_low & to_high;
    }
}

/* The lowest port in the set, or 0. */
static uint16_t first_port(const struct port_set *set)
{
    for (unsigned word = 0; word < PORT_WORDS; word++)
        if (set->words[word])
            return (uint16_t)(word * 64 + (unsigned)__builtin_ctzll(set->words[word]));
    return 0;
}

/* Looks for a port that every constraint grants and none denies. Failing that, the port that came closest
 * explains the denial. A lookup has no port, so it is allowed if any connection to the name could be. */
struct decision decide_lookup(const struct sandbox *sandbox, const char *name)
{
    if (!host_name_is_valid(name))
        return (struct decision){.reason = REASON_NEVER};
    struct destination destination = {.port = 443};
    memcpy(destination.name, name, strlen(name) + 1);
    struct resolved resolved = {.destination = &destination};

    struct port_set open;
    memset(&open, 0xff, sizeof open);
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        struct port_set granted = {0};
        struct port_set denied = {0};
        struct endpoint_search tcp = search_for(sandbox, i, RULE_ALLOW_TCP, 0, add_ports, &granted);
        struct endpoint_search http = search_for(sandbox, i, RULE_ALLOW_REQUEST, 0, add_ports, &granted);
        struct endpoint_search denies = search_for(sandbox, i, RULE_DENY_TCP, 0, add_ports, &denied);
        endpoints_find_grants(&tcp, &destination);
        endpoints_find_grants(&http, &destination);
        endpoints_find_denies(&denies, &resolved);
        if (i == 0 && first_port(&granted))
            destination.port = first_port(&granted);
        for (size_t word = 0; word < PORT_WORDS; word++)
            open.words[word] &= granted.words[word] & ~denied.words[word];
        uint16_t port = first_port(&open);
        if (port == 0)
            break;
        destination.port = port;
    }
    return decide_connection(sandbox, &resolved, NULL);
}

/* Decides which addresses a connection may be dialled at. A name is resolved once, and dial.c gets only the
 * addresses that were judged, so a second answer from DNS cannot redirect it. */
#include "gateway/route.h"

#include <stdio.h>

#include "protocol/sockets.h"

/* Any public address would do. It is never dialled. */
static const struct address some_public_address = {{0x20, [15] = 1}};

static const enum rule_kind deny_kinds[] = {RULE_DENY_TCP, RULE_DENY_REQUEST};

static bool has_requests_for(const struct sandbox *sandbox, const struct address *address)
{
    for (size_t i = 0; i < sandbox_constraint_count(sandbox); i++)
        FOR_EACH(rule, &sandbox_constraint(sandbox, i)->by_kind[RULE_ALLOW_REQUEST])
            if ((*rule)->network.host.kind == HOST_RANGE &&
                address_in_range(address, &(*rule)->network.host.range))
                return true;
    return false;
}

/* A program that dials one of localhost's addresses has most likely asked for the name, and the server may
 * listen on only the other. So it stands for the name, with both, unless the rules tell them apart. */
static void prefer_localhost(struct route *route)
{
    const struct sandbox *sandbox = route->connection.gateway->sandbox;
    const struct address *dialled = &route->destination.address;
    const struct destination named = {.name = "localhost", .port = route->destination.port};
    const struct answers both = {
        {*dialled, localhost_addresses[address_is_ipv4(dialled)]}, LOCALHOST_COUNT, NULL};
    struct authorised_address authorised = {0};
    struct decision decision = authorise_connection(
        sandbox, &(struct resolved){&named, both.items, both.count}, dialled, named.port, &authorised);
    if (authorised.passage != route->passage || decision.reason != route->connection.decision.reason ||
        (route->passage == PASSAGE_INSPECT && has_requests_for(sandbox, dialled)))
        return;
    route->destination = named;
    route->answers = both;
}

/* Only an address that the resolver gave out stands for a name. Any other is judged as an address, so a grant
 * for a name never covers a program that dials that name's real address by itself. */
void route_aim(struct route *route, const struct address *address, uint16_t port)
{
    struct destination *destination = &route->destination;
    const char *name = names_find(&route->service->names, address);
    *destination = (struct destination){.port = port};
    if (name)
        snprintf(destination->name, sizeof destination->name, "%s", name);
    else
        destination->address = *address;
    route->connection.decision =
        decide_endpoint(route->connection.gateway->sandbox, destination, &route->passage);
    lookup_known(route->service->lookups, destination, &route->answers);
    if (address_is_localhost(address))
        prefer_localhost(route);
}

/* Tries one address in each 256th of the range. */
static bool find_public_member(const struct address_range *range, struct address *member)
{
    for (unsigned part = 0; part < 256; part++) {
        *member = range->base;
        for (unsigned i = 0, bit = range->prefix; i < 8 && bit < 128; i++, bit++)
            member->bytes[bit / 8] |= (part >> i & 1) << (7 - bit % 8);
        if (address_is_public(member))
            return true;
    }
    return false;
}

/* Behind a company proxy, outside names often resolve only there. Such a name is taken to be public, and to
 * lie in every public range that a rule denies, since nothing here can show that it does not. */
static bool assume_answers(const struct sandbox *sandbox, struct answers *answers)
{
    answers->items[answers->count++] = some_public_address;
    for (size_t i = 0; i < sandbox_constraint_count(sandbox); i++)
        for (size_t kind = 0; kind < COUNT_OF(deny_kinds); kind++)
            FOR_EACH(rule, &sandbox_constraint(sandbox, i)->by_kind[deny_kinds[kind]]) {
                const struct host_pattern *host = &(*rule)->network.host;
                struct address member;
                if (host->kind != HOST_RANGE || !find_public_member(&host->range, &member))
                    continue;
                if (answers->count == MAX_ANSWERS)
                    return false;
                answers->items[answers->count++] = member;
            }
    return true;
}

bool route_has_proxy(const struct route *route)
{
    const struct proxies *proxies = &route->service->proxies;
    return proxy_for(proxies, &route->destination, false) || proxy_for(proxies, &route->destination, true);
}

void route_authorise(struct route *route)
{
    struct connection *connection = &route->connection;
    const struct sandbox *sandbox = connection->gateway->sandbox;
    struct answers *answers = &route->answers;
    route->proxy_only = answers->count == 0 && route_has_proxy(route);
    if (route->proxy_only && !assume_answers(sandbox, answers))
        answers->count = 0;
    connection->resolved = (struct resolved){&route->destination, answers->items, answers->count};

    /* One refused answer refuses them all, and `authorised_count` stays 0. The narrowest passage holds for
     * every address, since the dial may end at any of them. */
    for (size_t i = 0; i < answers->count; i++) {
        struct authorised_address *authorised = &route->authorised[i];
        connection->decision = authorise_connection(sandbox, &connection->resolved, &answers->items[i],
                                                    route->destination.port, authorised);
        if (connection->decision.verdict != VERDICT_ALLOW)
            return;
        if (authorised->passage < route->passage)
            route->passage = authorised->passage;
    }
    route->authorised_count = answers->count;
}

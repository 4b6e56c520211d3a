/* Network addresses: their text, and which of them are public.
 *
 * Whoever controls a name chooses its answers, so "public" is what stands between an allowed name and the
 * user's own network. An IPv6 address counts only if it is known to be global: unassigned space is not. */
#include "policy/address_class.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/arena.h"

// clang-format off
#define IPV4(a, b, c, d, prefix) {{{[10] = 0xff, 0xff, a, b, c, d}}, IPV4_PREFIX + (prefix)}
#define IPV6(prefix, ...) {{{__VA_ARGS__}}, prefix}
// clang-format on

static const struct address_range all_ipv4 = IPV4(0, 0, 0, 0, 0);
static const struct address_range global_unicast = IPV6(3, 0x20);
static const struct address_range nat64 = IPV6(96, 0x00, 0x64, 0xff, 0x9b);
static const struct address_range six_to_four = IPV6(16, 0x20, 0x02);
static const struct address_range loopback[] = {IPV4(127, 0, 0, 0, 8), IPV6(128, [15] = 1)};

static const struct address_range private_lan[] = {
    IPV4(10, 0, 0, 0, 8),    IPV4(172, 16, 0, 0, 12), IPV4(192, 168, 0, 0, 16),
    IPV4(100, 64, 0, 0, 10), IPV6(7, 0xfc),
};

/* The rest of what IANA's special-purpose registries do not call globally reachable, and multicast. */
static const struct address_range special[] = {
    IPV4(0, 0, 0, 0, 8),              /* this network */
    IPV4(127, 0, 0, 0, 8),            /* loopback */
    IPV4(169, 254, 0, 0, 16),         /* link-local */
    IPV4(192, 0, 0, 0, 24),           /* protocol assignments */
    IPV4(192, 0, 2, 0, 24),           /* documentation */
    IPV4(192, 88, 99, 0, 24),         /* 6to4 relays */
    IPV4(198, 18, 0, 0, 15),          /* benchmarking */
    IPV4(198, 51, 100, 0, 24),        /* documentation */
    IPV4(203, 0, 113, 0, 24),         /* documentation */
    IPV4(224, 0, 0, 0, 3),            /* multicast, reserved and broadcast */
    IPV6(23, 0x20, 0x01),             /* protocol assignments, Teredo among them */
    IPV6(32, 0x20, 0x01, 0x0d, 0xb8), /* documentation */
    IPV6(20, 0x3f, 0xff),             /* documentation */
};

/* Globally reachable parts of the protocol assignments. */
static const struct address_range reachable[] = {
    IPV4(192, 0, 0, 9, 32),                       /* PCP anycast */
    IPV4(192, 0, 0, 10, 32),                      /* TURN anycast */
    IPV6(128, 0x20, 0x01, 0x00, 0x01, [15] = 1),  /* PCP anycast */
    IPV6(127, 0x20, 0x01, 0x00, 0x01, [15] = 2),  /* TURN and DNS-SD anycast */
    IPV6(32, 0x20, 0x01, 0x00, 0x03),             /* AMT */
    IPV6(48, 0x20, 0x01, 0x00, 0x04, 0x01, 0x12), /* AS112 */
    IPV6(27, 0x20, 0x01, 0x00, 0x20),             /* ORCHIDv2 and drone identifiers */
};

bool address_parse(const char *text, struct address *address)
{
    struct address parsed = all_ipv4.base;
    if (inet_pton(AF_INET, text, parsed.bytes + 12) != 1 && inet_pton(AF_INET6, text, parsed.bytes) != 1)
        return false;
    *address = parsed;
    return true;
}

void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + 12, text, ADDRESS_TEXT_SIZE);
    else
        inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT_SIZE);
}

struct address address_mask(const struct address *address, unsigned prefix)
{
    struct address masked = *address;
    for (unsigned i = prefix / 8; i < sizeof masked.bytes; i++)
        masked.bytes[i] &= i == prefix / 8 ? (uint8_t)(0xff00 >> prefix % 8) : 0;
    return masked;
}

/* IPv4 lies inside ::/0 in its mapped form. Without the last check, a rule on IPv6 would cover it too. */
bool address_in_range(const struct address *address, const struct address_range *range)
{
    for (unsigned i = 0; i * 8 < range->prefix; i++) {
        unsigned ignored_bits = range->prefix >= i * 8 + 8 ? 0 : i * 8 + 8 - range->prefix;
        if ((address->bytes[i] ^ range->base.bytes[i]) >> ignored_bits)
            return false;
    }
    return range->prefix >= IPV4_PREFIX || !address_is_ipv4(address);
}

static bool in_any(const struct address *address, const struct address_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (address_in_range(address, &ranges[i]))
            return true;
    return false;
}

/* A translator or a relay delivers these to the IPv4 address inside, so that one decides their class. */
struct address address_unwrap(const struct address *address)
{
    size_t offset = address_in_range(address, &nat64) ? 12 : address_in_range(address, &six_to_four) ? 2 : 0;
    if (offset == 0)
        return *address;
    struct address inner = all_ipv4.base;
    memcpy(inner.bytes + 12, address->bytes + offset, 4);
    return inner;
}

bool address_is_private_lan(const struct address *address)
{
    struct address inner = address_unwrap(address);
    return in_any(&inner, private_lan, COUNT_OF(private_lan));
}

bool address_is_public(const struct address *address)
{
    struct address inner = address_unwrap(address);
    if (!address_is_ipv4(&inner) && !address_in_range(&inner, &global_unicast))
        return false;
    if (in_any(&inner, special, COUNT_OF(special)))
        return in_any(&inner, reachable, COUNT_OF(reachable));
    return !in_any(&inner, private_lan, COUNT_OF(private_lan));
}

const struct address_range *address_class_range(size_t index)
{
    static const struct {
        const struct address_range *ranges;
        size_t count;
    } tables[] = {
        {&all_ipv4, 1},
        {&global_unicast, 1},
        {&nat64, 1},
        {&six_to_four, 1},
        {loopback, COUNT_OF(loopback)},
        {private_lan, COUNT_OF(private_lan)},
        {special, COUNT_OF(special)},
        {reachable, COUNT_OF(reachable)},
    };
    for (size_t i = 0; i < COUNT_OF(tables); index -= tables[i++].count)
        if (index < tables[i].count)
            return &tables[i].ranges[index];
    return NULL;
}

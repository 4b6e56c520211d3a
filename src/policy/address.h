/* Network addresses and host patterns, as plain data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    IPV4_PREFIX = 96, /* the bits before an IPv4 address in its mapped form */
    LOCALHOST_COUNT = 2,
};

/* IPv6 in network order. An IPv4 address is held in its mapped form, ::ffff:a.b.c.d. */
struct address {
    uint8_t bytes[16];
};

struct address_range {
    struct address base;
    unsigned prefix; /* of all 128 bits */
};

enum host_kind {
    HOST_ANY,        /* "*" */
    HOST_NAME,       /* `localhost` too */
    HOST_SUBDOMAINS, /* below `name`, at any depth */
    HOST_RANGE,      /* one address too */
};

struct port_range {
    uint16_t low;
    uint16_t high;
};

struct host_pattern {
    enum host_kind kind;
    const char *name; /* lower case, with no trailing dot */
    struct address_range range;
    struct port_range ports[2]; /* a bare host in allow_http has two: 80 and 443 */
    unsigned port_count;
};

/* 127.0.0.1 and ::1 */
extern const struct address localhost_addresses[LOCALHOST_COUNT];

bool same_address(const struct address *left, const struct address *right);
bool address_is_ipv4(const struct address *address);
bool address_is_loopback(const struct address *address);
/* Whether a grant for `localhost` covers a dialled address. */
bool address_is_localhost(const struct address *address);

/* Network addresses, host patterns and destinations, as plain data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    HOST_NAME_SIZE = 254,
    ADDRESS_TEXT_SIZE = 46,
    DESTINATION_TEXT_SIZE = HOST_NAME_SIZE + 8,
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

/* What a program dialled: a name, or an address when the name is empty. */
struct destination {
    char name[HOST_NAME_SIZE]; /* lower case, with no trailing dot */
    struct address address;
    uint16_t port;
};

bool address_parse(const char *text, struct address *address) MUST_USE;
void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
bool address_is_ipv4(const struct address *address);
bool address_is_loopback(const struct address *address);
bool address_is_public(const struct address *address);
bool address_in_range(const struct address *address, const struct address_range *range);

/* Parses `host`, `host:port` or `[address]:port`. With a `default_port` of 0 the port is required. */
enum status destination_parse(const char *text, uint16_t default_port, struct destination *destination,
                              struct error *error) MUST_USE;
/* Writes `host:port`. */
void destination_format(const struct destination *destination, char text[DESTINATION_TEXT_SIZE]);

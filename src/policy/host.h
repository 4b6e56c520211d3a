/* Destinations, and the hosts and ports of rules as text. */
#pragma once

#include "base/arena.h"
#include "policy/address_class.h"

enum {
    HOST_NAME_SIZE = 254,
    DESTINATION_TEXT_SIZE = HOST_NAME_SIZE + 8,
};

/* What a program dialled: a name, or an address when the name is empty. */
struct destination {
    char name[HOST_NAME_SIZE]; /* lower case, with no trailing dot */
    struct address address;
    uint16_t port;
};

/* A destination with every address that it resolved to. An address resolves to itself. */
struct resolved {
    const struct destination *destination;
    const struct address *answers;
    size_t answer_count;
};

/* Parses `host`, `host:port` or `[address]:port`. With a `default_port` of 0 the port is required. */
enum status destination_parse(const char *text, uint16_t default_port, struct destination *destination,
                              struct error *error) MUST_USE;
/* Writes `host:port`. */
void destination_format(const struct destination *destination, char text[DESTINATION_TEXT_SIZE]);

/* Whether a name is well formed, in lower case and with no trailing dot. */
bool host_name_is_valid(const char *name);
/* Parses a host with an optional port, range of ports or `*`. Without one, `port_count` is 0. */
enum status host_pattern_parse(struct arena *arena, const char *text, struct host_pattern *pattern,
                               struct error *error) MUST_USE;
/* Parses an address or a CIDR range, without brackets. */
enum status address_range_parse(const char *text, struct address_range *range, struct error *error) MUST_USE;
/* Parses a number from 1 to 65535. */
enum status port_parse(const char *text, uint16_t *port, struct error *error) MUST_USE;

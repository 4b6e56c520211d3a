#include "gateway/http/hosts.h"

#include <string.h>

const char *destination_host(const struct destination *destination, char spare[ADDRESS_TEXT_SIZE])
{
    if (destination->name[0])
        return destination->name;
    address_format(&destination->address, spare);
    return spare;
}

bool destination_equals(const struct destination *left, const struct destination *right)
{
    return left->port == right->port && strcmp(left->name, right->name) == 0 &&
           (left->name[0] || memcmp(&left->address, &right->address, sizeof left->address) == 0);
}

static bool is_loopback(const struct destination *destination)
{
    return destination->name[0] ? strcmp(destination->name, "localhost") == 0
                                : address_is_loopback(&destination->address);
}

bool authority_agrees(const struct destination *dialled, const char *authority, struct destination *named)
{
    struct error error;
    if (destination_parse(authority, dialled->port, named, &error) != STATUS_OK)
        return false;
    /* A program looks `localhost` up by itself, so it cannot be told from a loopback address. */
    return destination_equals(named, dialled) ||
           (named->port == dialled->port && is_loopback(dialled) && is_loopback(named));
}

/* Keeps the dialled name, the TLS server name and a request's host the same. Servers that share an address
 * choose the site by the last two, so a request that named another host would escape the rules of its own. */
#include "gateway/http/hosts.h"

#include <string.h>

#include "policy/endpoints.h"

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

static bool is_localhost(const struct destination *destination)
{
    return destination->name[0] ? strcmp(destination->name, "localhost") == 0
                                : address_is_localhost(&destination->address);
}

bool authority_agrees(const struct destination *dialled, const char *authority, struct destination *named)
{
    struct error error;
    /* The parser refuses `user@host` and all else that is not a plain host, on which readers could
     * disagree. */
    if (destination_parse(authority, dialled->port, named, &error) != STATUS_OK)
        return false;
    /* A program looks `localhost` up by itself, so it cannot be told from 127.0.0.1 or ::1. */
    return destination_equals(named, dialled) ||
           (named->port == dialled->port && is_localhost(dialled) && is_localhost(named));
}

void append_origin(struct text *text, const struct destination *destination, bool secure)
{
    char endpoint[DESTINATION_TEXT_SIZE];
    destination_format(destination, endpoint);
    if (destination->port == (secure ? 443 : 80))
        *strrchr(endpoint, ':') = '\0';
    text_format(text, "%s://%s", secure ? "https" : "http", endpoint);
}

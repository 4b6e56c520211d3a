/* The addresses that mean this machine. Init runs this on addresses that the command dialled. */
#include "policy/address.h"

#include <string.h>

enum {
    LOOPBACK_NETWORK = 127
};

const struct address localhost_addresses[LOCALHOST_COUNT] = {{{[10] = 0xff, 0xff, 127, 0, 0, 1}},
                                                             {{[15] = 1}}};

bool same_address(const struct address *left, const struct address *right)
{
    return memcmp(left->bytes, right->bytes, sizeof left->bytes) == 0;
}

bool address_is_ipv4(const struct address *address)
{
    return memcmp(address->bytes, localhost_addresses[0].bytes, IPV4_PREFIX / 8) == 0;
}

bool address_is_localhost(const struct address *address)
{
    return same_address(address, &localhost_addresses[0]) || same_address(address, &localhost_addresses[1]);
}

bool address_is_loopback(const struct address *address)
{
    return address_is_ipv4(address) ? address->bytes[IPV4_PREFIX / 8] == LOOPBACK_NETWORK
                                    : address_is_localhost(address);
}

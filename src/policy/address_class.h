/* Network addresses as text, ranges of them, and which of them are public. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "policy/address.h"

enum {
    ADDRESS_TEXT_SIZE = 46
};

bool address_parse(const char *text, struct address *address) MUST_USE;
void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
bool address_is_public(const struct address *address);
/* RFC 1918, shared and unique local addresses. */
bool address_is_private_lan(const struct address *address);
/* The IPv4 address inside a NAT64 or 6to4 one; any other address as it is. */
struct address address_unwrap(const struct address *address);
/* The ranges at whose edges an address can change its class, by number; NULL after the last. */
const struct address_range *address_class_range(size_t index);
/* Clears all bits after the first `prefix`. */
struct address address_mask(const struct address *address, unsigned prefix);
/* An IPv4 address is only in IPv4 ranges, so ::/0 does not hold it. */
bool address_in_range(const struct address *address, const struct address_range *range);

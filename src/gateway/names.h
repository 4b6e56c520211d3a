/* The synthetic addresses that stand for allowed names inside the sandbox: one in 198.18.0.0/15 for each, and
 * its twin in a private IPv6 range. A name keeps its addresses for the whole run. */
#pragma once

#include "base/arena.h"
#include "policy/address.h"

enum {
    MAX_NAMES = 65536
};

/* A zeroed table is empty. */
struct names {
    struct arena arena;
    struct strings by_number;
    void *by_name; /* a tsearch() tree */
};

void names_release(struct names *names);
/* False when the table is full, or memory has run out. */
bool names_address(struct names *names, const char *name, bool ipv6, struct address *address) MUST_USE;
/* NULL for an address that was not given out. */
const char *names_find(const struct names *names, const struct address *address);

/* The known name that a misspelt one may have meant. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Set `typed`, then offer each candidate. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* Whether what was typed differs from the best candidate, but by so little that it can be refused as a slip.
 */
bool suggestion_is_slip(const struct suggestion *suggestion);

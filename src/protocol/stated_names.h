/* The host names that a policy spells out get the first synthetic addresses, in an order on which the
 * launcher and the gateway agree. So /etc/hosts can have them, for programs that look names up only by UDP.
 */
#pragma once

#include "base/text.h"
#include "policy/network.h"

/* 198.18.1.0. The range is set aside for benchmarks (RFC 2544), so no public server is there. Each name gets
 * the address after the last one's. */
#define FIRST_NAME_NUMBER (198U << 24 | 18 << 16 | 1 << 8)

/* Appends the names that may be looked up, each once. They are borrowed from the sandbox. */
bool stated_names_find(const struct sandbox *sandbox, struct arena *arena, struct strings *names) MUST_USE;
/* Appends their lines of /etc/hosts. */
void stated_names_format(const struct strings *names, struct text *hosts);

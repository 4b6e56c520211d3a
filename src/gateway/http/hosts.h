/* Compares the hosts that a client dials and names. */
#pragma once

#include "base/text.h"
#include "policy/address.h"
#include "policy/host.h"

/* The name, or else the address written to `spare`. */
const char *destination_host(const struct destination *destination, char spare[ADDRESS_TEXT_SIZE]);
bool destination_equals(const struct destination *left, const struct destination *right);
/* Whether a TLS server name or a request's authority means what was dialled. If so it is in `named`. */
bool authority_agrees(const struct destination *dialled, const char *authority, struct destination *named);
/* Appends the start of a URL, with the port unless it is the scheme's own. */
void append_origin(struct text *text, const struct destination *destination, bool secure);

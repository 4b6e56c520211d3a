/* Inbound ports, in the guard. */
#pragma once

#include "guard/call.h"

/* For a socket that has begun to listen: waits until the host's port is open, if it is to be. Returns 0 or a
 * negated errno. */
long listener_announce(const struct call *call, int socket) MUST_USE;

/* Carries connections from the host's loopback to the same port in the sandbox, for `allow_inbound`. */
#pragma once

#include "base/error.h"

/* MODE_INBOUND */
enum status serve_inbound(struct error *error) MUST_USE;

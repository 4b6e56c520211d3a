/* The calling thread's capabilities. A failure is false, with errno set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* The masks are of the first 32 capabilities. All others go, and so do the inheritable and ambient sets. */
bool capabilities_set(uint32_t permitted, uint32_t effective) MUST_USE;

/* Giving the caller a descriptor. */
#pragma once

#include "guard/call.h"

/* Moves `file`, which was opened with `flags`, into the caller. Returns the outcome of its open. */
long hand_over(const struct call *call, int file, int flags);

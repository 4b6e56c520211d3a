/* The policies that are compiled in. Nothing here does I/O. */
#pragma once

#include "lang/finder.h"

/* Finds files on SHELF_BUILT_IN only. */
extern const struct finder builtin_finder;

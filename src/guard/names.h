/* What binding a socket shares with the other calls that create a name. */
#pragma once

#include "guard/resolve.h"

/* Judges a new name. Returns 0, or the outcome of a refused call: EEXIST if the name is taken anyway. */
long admit_new_name(const struct call *call, const struct location *location, struct record *record) MUST_USE;

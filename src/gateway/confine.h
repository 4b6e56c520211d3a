/* What a gateway process gives up before it reads hostile bytes. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct confinement {
    bool resolves_names;  /* so it reads the system's configuration and loads its resolver modules */
    const char *readable; /* one more directory, or NULL */
};

/* The process must be single-threaded. Afterwards it has no capability, changes no file, starts no program,
 * and cannot signal or trace another process. */
enum status confine(const struct confinement *confinement, struct error *error) MUST_USE;

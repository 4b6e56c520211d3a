/* Finds policy files in the user's directory, the machine's, and among the built-in ones. */
#pragma once

#include "config/runtime.h"
#include "lang/finder.h"

struct shelves {
    struct finder finder;
    const char *directories[SHELF_BUILT_IN]; /* NULL for one that does not exist */
};

/* `shelves` must stay where it is, since its finder points to it. */
enum status shelves_open(const struct runtime *runtime, struct shelves *shelves,
                         struct error *error) MUST_USE;

/* cmocka with the headers that it needs first, and a seeded generator for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"

/* Fails the test with the error's message unless `call` succeeds. */
#define assert_ok(call, error)                                                                               \
    do {                                                                                                     \
        if ((call) != STATUS_OK) {                                                                           \
            fail_msg("%s", (error)->message);                                                                \
            __builtin_unreachable();                                                                         \
        }                                                                                                    \
    } while (0)

/* A number below `bound`. The same seed gives the same sequence on every machine. */
size_t random_below(uint64_t *seed, size_t bound);

#define RANDOM_ITEM(seed, array) ((array)[random_below(seed, COUNT_OF(array))])

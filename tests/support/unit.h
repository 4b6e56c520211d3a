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

/* How many of a long property test's rounds to run. The ordinary build runs them all for their verdicts.
 * Sanitizers make each round ten times slower, and the first rounds reach nearly all the code. */
#ifdef __SANITIZE_ADDRESS__
#define SHARE_OF(rounds) ((rounds) / 10)
#else
#define SHARE_OF(rounds) (rounds)
#endif

/* A number below `bound`. The same seed gives the same sequence on every machine. */
size_t random_below(uint64_t *seed, size_t bound);

#define RANDOM_ITEM(seed, array) ((array)[random_below(seed, COUNT_OF(array))])

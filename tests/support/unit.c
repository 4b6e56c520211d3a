/* The seeded generator for property tests. */
#include "unit.h"

/* The high bits of a 64-bit linear congruential generator. */
size_t random_below(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % bound;
}

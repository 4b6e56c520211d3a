/* What a comparison may still spend. Running out, of work or of memory, sticks and stops every loop, so that
 * the caller checks once at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct work {
    size_t left;
    bool no_memory;
    uint64_t mark; /* the latest value given to a position's `mark` */
};

/* Returns false once the work is used up. */
static inline bool work_spend(struct work *work, size_t amount)
{
    work->left = work->left > amount ? work->left - amount : 0;
    return work->left > 0;
}

/* Notes a failed allocation unless `succeeded`, which it returns. */
static inline bool work_allocated(struct work *work, bool succeeded)
{
    if (!succeeded) {
        work->no_memory = true;
        work->left = 0;
    }
    return succeeded;
}

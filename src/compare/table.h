/* A hash table from byte strings to pointers, in an arena. */
#pragma once

#include "base/arena.h"

/* A zeroed table is empty. */
struct table {
    struct table_entry **buckets;
    size_t bucket_count;
    size_t count;
};

/* The value for a key, or NULL. */
void *table_find(const struct table *table, const void *key, size_t length);
/* Where the value for a key is kept, which holds NULL for a new key. Returns NULL when memory runs out. */
void **table_place(struct table *table, struct arena *arena, const void *key, size_t length) MUST_USE;

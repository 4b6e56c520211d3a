/* Allocates memory that is released all at once. An arena is a chain of blocks that double in size. Nothing
 * in it is freed alone, so data that lives as long as a policy has no owner to track, and cannot be freed
 * twice. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
/* One block for each allocation, so that the sanitizer sees every overrun. */
enum {
    FIRST_BLOCK_SIZE = 0,
    LARGEST_BLOCK_SIZE = 0
};
#else
enum {
    FIRST_BLOCK_SIZE = 4096,
    LARGEST_BLOCK_SIZE = 1 << 20
};
#endif

struct arena_block {
    struct arena_block *previous;
    size_t size;
    alignas(max_align_t) unsigned char bytes[];
};

void arena_release(struct arena *arena)
{
    /* The arena may live in one of its own blocks. */
    struct arena_block *block = arena->block;
    *arena = (struct arena){0};
    while (block) {
        struct arena_block *previous = block->previous;
        free(block);
        block = previous;
    }
}

static bool add_block(struct arena *arena, size_t needed)
{
    size_t size = arena->block ? arena->block->size * 2 : FIRST_BLOCK_SIZE;
    if (size > LARGEST_BLOCK_SIZE)
        size = LARGEST_BLOCK_SIZE;
    if (size < needed)
        size = needed;
    struct arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    block->previous = arena->block;
    block->size = size;
    *arena = (struct arena){.block = block};
    return true;
}

/* The bytes are not zeroed. */
static void *reserve(struct arena *arena, size_t total, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->block || start + total > arena->block->size) {
        if (!add_block(arena, total))
            return NULL;
        start = 0;
    }
    arena->used = start + total;
    return arena->block->bytes + start;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    /* Counts may come from hostile input. The margin keeps the sums and the doubling below from overflowing
     * too. */
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4)
        return NULL;
    void *bytes = reserve(arena, total, size == 1 ? 1 : alignof(max_align_t));
    return bytes ? memset(bytes, 0, total) : NULL;
}

char *arena_copy_bytes(struct arena *arena, const void *bytes, size_t length)
{
    char *copy = length < SIZE_MAX / 4 ? reserve(arena, length + 1, 1) : NULL;
    if (!copy)
        return NULL;
    copy[length] = '\0';
    return length > 0 ? memcpy(copy, bytes, length) : copy;
}

char *arena_copy(struct arena *arena, const char *string)
{
    return arena_copy_bytes(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *string = length < 0 ? NULL : arena_allocate(arena, (size_t)length + 1, 1);
    if (!string)
        return NULL;
    va_start(arguments, format);
    vsnprintf(string, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return string;
}

/* `items` points to a pointer of any type, which C lets us reach only through memcpy(). The old array stays
 * valid, so a list may grow while a caller still reads an item of it. */
bool list_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return true;
    size_t larger = count == 0 ? 1 : count < 2 ? 4 : count * 2;
    void *moved = arena_allocate(arena, larger, size);
    if (!moved)
        return false;
    void *old;
    memcpy(&old, items, sizeof old);
    if (count > 0)
        memcpy(moved, old, count * size);
    memcpy(items, &moved, sizeof moved);
    *capacity = larger;
    return true;
}

bool strings_contain(const struct strings *strings, const char *string)
{
    FOR_EACH(item, strings)
        if (strcmp(*item, string) == 0)
            return true;
    return false;
}

/* Memory that is released all at once, and lists that grow in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A zeroed arena is ready for use. */
struct arena {
    struct arena_block *block;
    size_t used;
};

#define AUTO_ARENA __attribute__((cleanup(arena_release)))

void arena_release(struct arena *arena);

/* Each returns NULL when memory runs out. New memory is zeroed. */
void *arena_allocate(struct arena *arena, size_t count, size_t size) MUST_USE;
char *arena_copy(struct arena *arena, const char *string) MUST_USE;
/* Copies `length` bytes and ends them with NUL. */
char *arena_copy_bytes(struct arena *arena, const void *bytes, size_t length) MUST_USE;
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) MUST_USE;

#define ARENA_NEW(arena, type) ((type *)arena_allocate(arena, 1, sizeof(type)))

/* The members of a list: `struct numbers { LIST_OF(int); };`. A zeroed list is empty. */
#define LIST_OF(type)                                                                                        \
    __typeof__(type) *items;                                                                                 \
    size_t count;                                                                                            \
    size_t capacity

/* Appends a value, and yields false when memory runs out. Growth moves the items. */
#define LIST_APPEND(arena, list, ...)                                                                        \
    (list_make_room(arena, &(list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items) &&       \
     ((list)->items[(list)->count] = (__VA_ARGS__), ++(list)->count))

/* Declares `item` as a pointer to each item in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define FOR_EACH(item, list)                                                                                 \
    for (__typeof__(*(list)->items) *item = (list)->items; item && item < (list)->items + (list)->count;     \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

bool list_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size) MUST_USE;

/* Gives an empty list room for `wanted` items, and yields false when memory runs out. */
#define LIST_RESERVE(arena, list, wanted)                                                                    \
    ((list)->capacity = (wanted),                                                                            \
     ((list)->items = arena_allocate(arena, (list)->capacity, sizeof *(list)->items)) != NULL)

struct strings {
    LIST_OF(const char *);
};

bool strings_contain(const struct strings *strings, const char *string);

/* The bounds-checked reader for all wire data, and the matching writers. Integers are big-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

/* A read past the end yields zero or NULL and sets `failed`, which sticks. */
struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t length)
{
    return (struct cursor){.next = bytes, .left = length};
}

const uint8_t *cursor_bytes(struct cursor *cursor, size_t length);
/* Reads an integer of one to four bytes. */
uint32_t cursor_integer(struct cursor *cursor, size_t width);
/* Reads a length of `width` bytes, and returns a cursor over that many bytes after it. */
struct cursor cursor_block(struct cursor *cursor, size_t width);
/* Reads up to and past a NUL, and lends the string. Yields "" on failure. */
const char *cursor_string(struct cursor *cursor);
/* Whether everything was read, and nothing more. */
bool cursor_finished(const struct cursor *cursor);

void text_put_integer(struct text *text, uint32_t value, size_t width);
void text_put_string(struct text *text, const char *string);

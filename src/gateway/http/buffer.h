/* A queue of bytes that holds no memory while it is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A zeroed buffer is empty. */
struct buffer {
    uint8_t *memory;
    size_t capacity;
    size_t start;
    size_t length;
};

static inline uint8_t *buffer_bytes(const struct buffer *buffer)
{
    return buffer->memory ? buffer->memory + buffer->start : NULL;
}

/* Returns room for `size` more bytes, or NULL. The caller adds what it wrote there to `length`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size) MUST_USE;
bool buffer_append(struct buffer *buffer, const void *bytes, size_t length) MUST_USE;
/* Moves the first `length` bytes of `from` to the end of `to`, without a copy where it can. */
bool buffer_move(struct buffer *to, struct buffer *from, size_t length) MUST_USE;
void buffer_consume(struct buffer *buffer, size_t length);
void buffer_release(struct buffer *buffer);

/* The memory that all queues hold. Up to 1 MiB more is kept spare. */
size_t buffers_total(void);

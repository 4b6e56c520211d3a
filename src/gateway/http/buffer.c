/* Byte queues, with one count of the memory that they all hold. The gateway sizes its reads by that count, so
 * slow peers cannot make it grow without bound. */
#include "gateway/http/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum {
    SMALLEST_CAPACITY = 1024,
    SMALLEST_SPARE = 64 * 1024,
    LARGEST_SPARE = 512 * 1024,
};

static size_t total;
/* A bulk transfer fills and empties two large buffers for each read. If they were freed, the C library would
 * give their pages back to the kernel every time, so the largest are kept for the next read. */
static struct buffer spares[2];

size_t buffers_total(void)
{
    return total;
}

void buffer_release(struct buffer *buffer)
{
    total -= buffer->capacity;
    struct buffer *smaller = &spares[spares[1].capacity < spares[0].capacity];
    if (buffer->capacity >= SMALLEST_SPARE && buffer->capacity <= LARGEST_SPARE &&
        buffer->capacity > smaller->capacity) {
        free(smaller->memory);
        *smaller = (struct buffer){.memory = buffer->memory, .capacity = buffer->capacity};
    } else {
        free(buffer->memory);
    }
    *buffer = (struct buffer){0};
}

/* Returns an empty buffer of at least this capacity, or one with no memory. */
static struct buffer allocate(size_t capacity)
{
    for (size_t i = 0; capacity >= SMALLEST_SPARE && i < COUNT_OF(spares); i++) {
        struct buffer spare = spares[i];
        if (spare.capacity >= capacity) {
            spares[i] = (struct buffer){0};
            return spare;
        }
    }
    return (struct buffer){.memory = malloc(capacity), .capacity = capacity};
}

/* Growing moves the bytes, so no pointer into a buffer lasts past this call. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t length = buffer->length;
    if (buffer->memory && buffer->capacity - buffer->start - length >= size)
        return buffer_bytes(buffer) + length;

    size_t capacity = 2 * length + size < SMALLEST_CAPACITY ? SMALLEST_CAPACITY : 2 * length + size;
    struct buffer larger = allocate(capacity);
    if (!larger.memory)
        return NULL;
    if (buffer->memory)
        memcpy(larger.memory, buffer_bytes(buffer), length);
    larger.length = length;
    buffer_release(buffer);
    *buffer = larger;
    total += larger.capacity;
    return larger.memory + length;
}

bool buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return true;
    uint8_t *room = buffer_reserve(buffer, length);
    if (!room)
        return false;
    memcpy(room, bytes, length);
    buffer->length += length;
    return true;
}

bool buffer_move(struct buffer *to, struct buffer *from, size_t length)
{
    if (to->length == 0 && length == from->length) {
        buffer_release(to);
        *to = *from;
        *from = (struct buffer){0};
        return true;
    }
    if (!buffer_append(to, buffer_bytes(from), length))
        return false;
    buffer_consume(from, length);
    return true;
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    buffer->start += length;
    buffer->length -= length;
    if (buffer->length == 0)
        buffer_release(buffer);
}

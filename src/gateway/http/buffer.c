/* Byte queues, with one count of the memory that they all hold. The gateway sizes its reads by that count, so
 * slow peers cannot make it grow without bound. */
#include "gateway/http/buffer.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_CAPACITY = 1024
};

static size_t total;

size_t buffers_total(void)
{
    return total;
}

void buffer_release(struct buffer *buffer)
{
    total -= buffer->capacity;
    free(buffer->memory);
    *buffer = (struct buffer){0};
}

/* Growing moves the bytes, so no pointer into a buffer lasts past this call. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t length = buffer->length;
    if (buffer->memory && buffer->capacity - buffer->start - length >= size)
        return buffer_bytes(buffer) + length;

    size_t capacity = 2 * length + size < SMALLEST_CAPACITY ? SMALLEST_CAPACITY : 2 * length + size;
    uint8_t *memory = malloc(capacity);
    if (!memory)
        return NULL;
    if (buffer->memory)
        memcpy(memory, buffer_bytes(buffer), length);
    buffer_release(buffer);
    *buffer = (struct buffer){.memory = memory, .capacity = capacity, .length = length};
    total += capacity;
    return memory + length;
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

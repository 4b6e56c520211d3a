/* Reads and writes wire data. Every read of wire data goes through cursor_bytes(), the one place that checks
 * a bound. A failure sticks and later reads yield zeroes, so a parser reads on and checks once, and a
 * forgotten check cannot overrun. */
#include "base/cursor.h"

#include <string.h>

const uint8_t *cursor_bytes(struct cursor *cursor, size_t length)
{
    if (cursor->failed || length > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    if (length > 0)
        cursor->next += length;
    cursor->left -= length;
    return bytes;
}

uint32_t cursor_integer(struct cursor *cursor, size_t width)
{
    const uint8_t *bytes = cursor_bytes(cursor, width);
    uint32_t value = 0;
    for (size_t i = 0; bytes && i < width; i++)
        value = value << 8 | bytes[i];
    return value;
}

struct cursor cursor_block(struct cursor *cursor, size_t width)
{
    size_t length = cursor_integer(cursor, width);
    const uint8_t *bytes = cursor_bytes(cursor, length);
    return cursor->failed ? (struct cursor){.failed = true} : cursor_over(bytes, length);
}

const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left > 0 ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const uint8_t *bytes = cursor_bytes(cursor, length + 1);
    return bytes ? (const char *)bytes : "";
}

bool cursor_finished(const struct cursor *cursor)
{
    return !cursor->failed && cursor->left == 0;
}

void text_put_integer(struct text *text, uint32_t value, size_t width)
{
    while (width-- > 0) {
        uint8_t byte = (uint8_t)(value >> (8 * width));
        text_append_bytes(text, &byte, 1);
    }
}

void text_put_string(struct text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string) + 1);
}

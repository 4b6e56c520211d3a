/* A growing byte buffer, and the string routines that every layer needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A zeroed text is empty. A failed allocation sticks, so callers append freely and check once. */
struct text {
    char *data; /* ends with NUL; NULL until the first append */
    size_t length;
    size_t capacity;
    bool failed;
};

#define AUTO_TEXT __attribute__((cleanup(text_release)))

void text_release(struct text *text);
void text_append(struct text *text, const char *string);
void text_append_bytes(struct text *text, const void *bytes, size_t length);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_truncate(struct text *text, size_t length);
/* Never NULL. */
const char *text_string(const struct text *text);
enum status text_status(const struct text *text, struct error *error) MUST_USE;

/* A byte that is not part of valid UTF-8 decodes to this plus its value, which no character does. */
enum {
    UTF8_STRAY_BYTE = 0xdc00
};

static inline bool utf8_is_surrogate(uint32_t character)
{
    return character >= 0xd800 && character <= 0xdfff;
}

/* Decodes the character at the start of `length` bytes, at least one, and returns its size. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *character);

bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);

/* The value of `name` in a NULL-terminated list of NAME=VALUE, or NULL. */
const char *environment_value(char *const *environment, const char *name);

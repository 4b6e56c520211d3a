/* Classes and case of ASCII characters. Unlike <ctype.h>, these never depend on the caller's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/characters.h"

static inline bool ascii_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline char ascii_lower(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? (char)(byte + ('a' - 'A')) : byte;
}

static inline char ascii_upper(char byte)
{
    return byte >= 'a' && byte <= 'z' ? (char)(byte - ('a' - 'A')) : byte;
}

static inline bool ascii_is_letter(char byte)
{
    return ascii_lower(byte) != ascii_upper(byte);
}

static inline bool ascii_is_word(char byte)
{
    return ascii_is_letter(byte) || ascii_is_digit(byte) || byte == '_';
}

static inline bool ascii_is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == 0x7f;
}

/* Whether HTTP allows the byte in a method or a header's name. */
static inline bool ascii_is_token(char byte)
{
    return ascii_is_letter(byte) || ascii_is_digit(byte) || (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

/* `to` may be `from`. */
static inline void ascii_copy_lower(char *to, const char *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        to[i] = ascii_lower(from[i]);
}

static inline bool ascii_equal_blind(const char *left, const char *right)
{
    while (*left && ascii_lower(*left) == ascii_lower(*right)) {
        left++;
        right++;
    }
    return *left == *right;
}

/* The byte that `%XX` at the start of `left` bytes stands for, or -1. */
static inline int ascii_escaped_byte(const char *text, size_t left)
{
    if (left < 3 || text[0] != '%')
        return -1;
    int value = 0;
    for (size_t i = 1; i < 3; i++) {
        char digit = ascii_lower(text[i]);
        if (!ascii_is_digit(digit) && (digit < 'a' || digit > 'f'))
            return -1;
        value = value * 16 + (ascii_is_digit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return value;
}

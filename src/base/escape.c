/* Escapes untrusted text. The command chooses paths, host names and messages that the user later reads. None
 * may move the cursor, start a line that looks like Wardcell's own, or hide or reorder the text around it. */
#include "base/escape.h"

#include <string.h>

void text_append_escaped(struct text *text, const char *string)
{
    for (size_t left = strlen(string); left > 0;) {
        uint32_t character = ' ';
        size_t size = 0;
        while (string[size] >= ' ' && string[size] <= '~')
            size++;
        if (size == 0)
            size = utf8_decode(string, left, &character);
        if (text_is_printable(character))
            text_append_bytes(text, string, size);
        else
            for (size_t i = 0; i < size; i++)
                text_format(text, "\\x%02x", (unsigned char)string[i]);
        string += size;
        left -= size;
    }
}

bool text_is_printable(uint32_t character)
{
    static const uint32_t hidden[][2] = {
        {0x00, 0x1f},     {0x7f, 0x9f},     {0x061c, 0x061c}, {0x200b, 0x200f},
        {0x2028, 0x202e}, {0x2060, 0x2069}, {0xfeff, 0xfeff}, {0xe0000, 0xe007f},
    };
    for (size_t i = 0; i < sizeof hidden / sizeof hidden[0] && character >= hidden[i][0]; i++)
        if (character <= hidden[i][1])
            return false;
    return !utf8_is_surrogate(character);
}

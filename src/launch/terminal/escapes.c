/* Splits the command's output into text and the sequences of ECMA-48.
 *
 * Terminals disagree on malformed sequences, so safety does not rest on reading the input as they would. It
 * rests on the output: no ESC or C1 control is ever copied. A sequence is collected, judged and written anew,
 * whole and in its 7-bit form, so the terminal is in its ground state after each piece, and dropping one
 * cannot join its neighbours into another. */
#include "launch/terminal/escapes.h"

#include <string.h>

enum {
    ESC = 0x1b,
    SHIFT_OUT = 0x0e,
    SHIFT_IN = 0x0f,
    CANCEL = 0x18,
    SUBSTITUTE = 0x1a,
    DELETE = 0x7f,
    FIRST_C1 = 0x80,
    LAST_C1 = 0x9f,
    C1_OFFSET = 0x40, /* from the byte that follows ESC in the 7-bit form */
};

static void begin(struct escape_filter *filter, int state, char introducer)
{
    filter->state = state;
    filter->introducer = introducer;
    filter->length = 0;
    filter->string_may_end = false;
}

/* One byte past the limit is kept as the mark of a sequence that is too long. It is then dropped whole, since
 * a cut one could mean something else. */
static void collect(struct escape_filter *filter, uint8_t byte)
{
    if (filter->length <= LONGEST_SEQUENCE)
        filter->body[filter->length++] = (char)byte;
}

/* `last` is the final byte, or for a string BEL or the backslash of ST. */
static void conclude(struct escape_filter *filter, uint8_t last, struct text *output)
{
    filter->state = IN_TEXT;
    if (filter->length > LONGEST_SEQUENCE || memchr(filter->body, '\0', filter->length))
        return;
    filter->body[filter->length] = '\0';
    struct sequence sequence = {filter->introducer, filter->body, (char)last};
    sequence_pass(&sequence, &filter->screen, output);
}

/* BEL to CR. Of the others, ENQ makes a terminal type, and CAN begins a ZMODEM transfer in some. */
static bool is_plain(uint8_t byte)
{
    return (byte >= ' ' && byte < DELETE) || (byte >= '\a' && byte <= '\r');
}

static void take_in_escape(struct escape_filter *filter, uint8_t byte, struct text *output)
{
    if (byte < '0')
        collect(filter, byte);
    else if (filter->length == 0 && byte == '[')
        begin(filter, IN_CONTROL_SEQUENCE, '[');
    else if (filter->length == 0 && strchr("]PX^_k", byte)) /* the last names a window of screen or tmux */
        begin(filter, IN_STRING, (char)byte);
    else
        conclude(filter, byte, output);
}

static void take_in_text(struct escape_filter *filter, uint8_t byte, struct text *output)
{
    if (byte == ESC) {
        begin(filter, IN_ESCAPE, 0);
    } else if (byte >= 0xc2 && byte <= 0xf4) {
        begin(filter, IN_CHARACTER, 0);
        collect(filter, byte);
    } else if (byte >= FIRST_C1 && byte <= LAST_C1) {
        text_append(output, "\uFFFD");
    } else if (byte == SHIFT_OUT || byte == SHIFT_IN) {
        modes_note_shift(&filter->screen.modes, byte == SHIFT_OUT);
        text_append_bytes(output, &byte, 1);
    } else if (is_plain(byte) || byte > LAST_C1) {
        text_append_bytes(output, &byte, 1);
    }
}

/* What is not UTF-8 may be Latin-1, and passes but for the bytes that are controls there. */
static void pass_stray_bytes(struct escape_filter *filter, struct text *output)
{
    filter->state = IN_TEXT;
    for (size_t i = 0; i < filter->length; i++)
        if ((uint8_t)filter->body[i] > LAST_C1)
            text_append_bytes(output, &filter->body[i], 1);
        else
            text_append(output, "\uFFFD");
}

/* A C1 control has a UTF-8 form too, which some terminals obey. It is read as the ESC sequence that it stands
 * for, and judged as that. */
static void take_in_character(struct escape_filter *filter, uint8_t byte, struct text *output)
{
    if ((byte & 0xc0) != 0x80) {
        pass_stray_bytes(filter, output);
        take_in_text(filter, byte, output);
        return;
    }
    collect(filter, byte);
    uint8_t lead = (uint8_t)filter->body[0];
    if (filter->length < (lead >= 0xf0 ? 4U : lead >= 0xe0 ? 3U : 2U))
        return;
    uint32_t character;
    if (utf8_decode(filter->body, filter->length, &character) != filter->length) {
        pass_stray_bytes(filter, output);
    } else if (character <= LAST_C1) {
        begin(filter, IN_ESCAPE, 0);
        take_in_escape(filter, (uint8_t)(character - C1_OFFSET), output);
    } else {
        filter->state = IN_TEXT;
        text_append_bytes(output, filter->body, filter->length);
    }
}

static void take_in_sequence(struct escape_filter *filter, uint8_t byte, struct text *output)
{
    if (byte == CANCEL || byte == SUBSTITUTE || byte >= FIRST_C1) {
        filter->state = IN_TEXT;
        take_in_text(filter, byte, output);
    } else if (byte < ' ' || byte == DELETE) {
        take_in_text(filter, byte, output);
    } else if (filter->state == IN_ESCAPE) {
        take_in_escape(filter, byte, output);
    } else if (byte < '@') {
        collect(filter, byte);
    } else {
        conclude(filter, byte, output);
    }
}

/* An ESC that does not end the string abandons it. So what tmux's passthrough wraps is judged by itself. */
static void take_in_string(struct escape_filter *filter, uint8_t byte, struct text *output)
{
    bool follows_lead = filter->length > 0 && (uint8_t)filter->body[filter->length - 1] == 0xc2;
    if (filter->string_may_end ? byte == '\\' : byte == '\a' && filter->introducer == ']') {
        conclude(filter, byte, output);
    } else if (filter->string_may_end) {
        begin(filter, IN_ESCAPE, 0);
        take_in_sequence(filter, byte, output);
    } else if (follows_lead && byte == '\\' + C1_OFFSET) {
        filter->length -= filter->length <= LONGEST_SEQUENCE;
        conclude(filter, '\\', output);
    } else if (byte == CANCEL || byte == SUBSTITUTE) {
        filter->state = IN_TEXT;
    } else if (byte == ESC) {
        filter->string_may_end = true;
    } else {
        collect(filter, byte);
    }
}

void escape_filter_feed(struct escape_filter *filter, const char *bytes, size_t length, struct text *output)
{
    for (const char *next = bytes, *end = bytes + length; next < end;) {
        const char *start = next;
        while (filter->state == IN_TEXT && next < end && is_plain((uint8_t)*next))
            next++;
        if (next > start)
            text_append_bytes(output, start, (size_t)(next - start));
        else if (filter->state == IN_TEXT)
            take_in_text(filter, (uint8_t)*next++, output);
        else if (filter->state == IN_CHARACTER)
            take_in_character(filter, (uint8_t)*next++, output);
        else if (filter->state == IN_STRING)
            take_in_string(filter, (uint8_t)*next++, output);
        else
            take_in_sequence(filter, (uint8_t)*next++, output);
    }
}

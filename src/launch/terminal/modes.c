/* Keeps track of the terminal's modes, to undo them. The launcher runs this on the command's output. A mode
 * that cannot be changed back cannot be set. */
#include "launch/terminal/modes.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum {
    SCREEN_MODES = 3, /* the first rows below, which all show the alternate screen */
    SCREEN_BITS = (1 << SCREEN_MODES) - 1,
    ALL_KEY_FLAGS = 31,
    HIGHEST_OTHER_KEYS = 3,
};

static const struct private_mode {
    unsigned number;
    bool is_usually_on;
    bool affects_input;
} private_modes[] = {
    {.number = 1049},
    {.number = 1047},
    {.number = 47},
    {1, .affects_input = true},    /* application cursor keys */
    {.number = 5},                 /* reverse video, for a visible bell */
    {.number = 6},                 /* origin at the margins */
    {7, .is_usually_on = true},    /* wrapping */
    {9, .affects_input = true},    /* mouse presses */
    {.number = 12},                /* a blinking cursor */
    {25, .is_usually_on = true},   /* a visible cursor */
    {.number = 45},                /* wrapping backwards */
    {66, .affects_input = true},   /* application keypad */
    {.number = 69},                /* left and right margins */
    {1000, .affects_input = true}, /* mouse buttons, drags and movement */
    {1002, .affects_input = true},
    {1003, .affects_input = true},
    {1004, .affects_input = true}, /* focus */
    {1005, .affects_input = true}, /* encodings of mouse reports */
    {1006, .affects_input = true},
    {1015, .affects_input = true},
    {1016, .affects_input = true},
    {1007, .affects_input = true}, /* the wheel as cursor keys */
    {2004, .affects_input = true}, /* bracketed paste */
    {.number = 2026},              /* synchronised drawing */
    {.number = 2027},              /* grapheme clusters */
    {2031, .affects_input = true}, /* reports of dark or light */
    {2048, .affects_input = true}, /* reports of the size */
};

enum leftover {
    STYLE,
    LINK,
    MARGINS,
    INSERTING,
    CURSOR_SHAPE,
    KEYPAD,
    LINE_DRAWING,
    SHIFT,
    TITLE,
};

static const char *const undoings[] = {
    [STYLE] = "\033[m",
    [LINK] = "\033]8;;\033\\",
    [MARGINS] = "\0337\033[r\0338", /* it moves the cursor */
    [INSERTING] = "\033[4l",
    [CURSOR_SHAPE] = "\033[0 q",
    [KEYPAD] = "\033>",
    [LINE_DRAWING] = "\033(B",
    [SHIFT] = "\017",
    [TITLE] = "\033[23;0t",
};

static void set_bit(uint32_t *bits, size_t index, bool on)
{
    *bits = on ? *bits | 1U << index : *bits & ~(1U << index);
}

static bool has_bit(uint32_t bits, size_t index)
{
    return bits >> index & 1;
}

static void append_mode(size_t index, bool is_changed, struct text *output)
{
    const struct private_mode *mode = &private_modes[index];
    text_format(output, "\033[?%u%c", mode->number, is_changed != mode->is_usually_on ? 'h' : 'l');
}

static void undo_keys(const struct key_levels *keys, struct text *output)
{
    if (keys->depth > 0)
        text_format(output, "\033[<%uu", keys->depth);
    if (keys->flags[0])
        text_append(output, "\033[=0u");
}

static void redo_keys(const struct key_levels *keys, struct text *output)
{
    if (keys->flags[0])
        text_format(output, "\033[=%uu", keys->flags[0]);
    for (size_t level = 1; level <= keys->depth; level++)
        text_format(output, "\033[>%uu", keys->flags[level]);
}

void modes_set(struct modes *modes, unsigned number, bool on, bool is_background, struct text *output)
{
    for (size_t i = 0; i < COUNT_OF(private_modes); i++) {
        if (private_modes[i].number != number || (is_background && private_modes[i].affects_input))
            continue;
        /* The alternate screen's levels are out of reach once it is left. */
        if (i < SCREEN_MODES && !on) {
            undo_keys(&modes->keys[1], output);
            modes->keys[1] = (struct key_levels){0};
            modes->changed &= ~(uint32_t)SCREEN_BITS;
        }
        set_bit(&modes->changed, i, on != private_modes[i].is_usually_on);
        append_mode(i, has_bit(modes->changed, i), output);
    }
}

/* Returns false for a change that is not to be made. The levels below the command's are the shell's. */
static bool change_key_levels(struct key_levels *keys, char action, unsigned value, unsigned how)
{
    uint8_t *flags = &keys->flags[keys->depth];
    unsigned popped = value ? value : 1;
    if (action == '>' && keys->depth < MOST_KEY_LEVELS && value <= ALL_KEY_FLAGS)
        keys->flags[++keys->depth] = (uint8_t)value;
    else if (action == '<' && popped <= keys->depth)
        keys->depth = (uint8_t)(keys->depth - popped);
    else if (action == '=' && value <= ALL_KEY_FLAGS && how <= 3)
        *flags = (uint8_t)(how == 3 ? *flags & ~value : how == 2 ? *flags | value : value);
    else
        return false;
    return true;
}

void modes_set_keys(struct modes *modes, const char *body, char final, struct text *output)
{
    char *end;
    unsigned first = (unsigned)strtoul(body + 1, &end, 10);
    unsigned second = *end == ';' ? (unsigned)strtoul(end + 1, &end, 10) : 0;
    if (*end)
        return;
    struct key_levels *keys = &modes->keys[(modes->changed & SCREEN_BITS) != 0];
    if (final == 'u' && body[0] == '<' && first > keys->depth && keys->depth > 0) {
        text_format(output, "\033[<%uu", keys->depth);
        keys->depth = 0;
        return;
    }
    if (final == 'm' && first == 4 && second <= HIGHEST_OTHER_KEYS)
        modes->modify_other_keys = (uint8_t)second;
    else if (final == 'm' || !change_key_levels(keys, body[0], first, second))
        return;
    text_format(output, "\033[%s%c", body, final);
}

void modes_save_title(struct modes *modes, struct text *output)
{
    if (!has_bit(modes->leftovers, TITLE))
        text_append(output, "\033[22;0t");
    set_bit(&modes->leftovers, TITLE, true);
}

void modes_note_control(struct modes *modes, const char *body, char final)
{
    bool has_value = body[strspn(body, "0; ")] != '\0';
    if (final == 'm' && body[0] != '?')
        set_bit(&modes->leftovers, STYLE, has_value);
    else if (final == 'r' && !strchr(body, '$'))
        set_bit(&modes->leftovers, MARGINS, has_value);
    else if (final == 'h' || final == 'l')
        set_bit(&modes->leftovers, INSERTING, final == 'h');
    else if (final == 'q' && strchr(body, ' '))
        set_bit(&modes->leftovers, CURSOR_SHAPE, has_value);
}

void modes_note_escape(struct modes *modes, const char *intermediate, char final)
{
    if (final == '=' || final == '>')
        set_bit(&modes->leftovers, KEYPAD, final == '=');
    else if (intermediate[0] == '(')
        set_bit(&modes->leftovers, LINE_DRAWING, final != 'B');
}

void modes_note_link(struct modes *modes, bool is_open)
{
    set_bit(&modes->leftovers, LINK, is_open);
}

void modes_note_shift(struct modes *modes, bool is_out)
{
    set_bit(&modes->leftovers, SHIFT, is_out);
}

bool modes_are_changed(const struct modes *modes)
{
    const struct key_levels *keys = modes->keys;
    return modes->changed || modes->leftovers || modes->modify_other_keys || keys->depth || keys->flags[0];
}

void modes_undo(const struct modes *modes, struct text *output)
{
    undo_keys(&modes->keys[1], output);
    for (size_t i = 0; i < COUNT_OF(private_modes); i++)
        if (has_bit(modes->changed, i))
            append_mode(i, false, output);
    undo_keys(&modes->keys[0], output);
    if (modes->modify_other_keys)
        text_append(output, "\033[>4m");
    for (size_t i = 0; i < COUNT_OF(undoings); i++)
        if (has_bit(modes->leftovers, i))
            text_append(output, undoings[i]);
}

void modes_redo(const struct modes *undone, struct modes *modes, struct text *output)
{
    modes_undo(modes, output);
    *modes = *undone;
    redo_keys(&modes->keys[0], output);
    for (size_t i = 0; i < COUNT_OF(private_modes); i++)
        if (has_bit(modes->changed, i))
            append_mode(i, true, output);
    redo_keys(&modes->keys[1], output);
    if (modes->modify_other_keys)
        text_format(output, "\033[>4;%um", modes->modify_other_keys);
    modes->leftovers &= 1U << KEYPAD;
    if (modes->leftovers)
        text_append(output, "\033=");
}

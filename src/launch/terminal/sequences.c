/* Judges escape sequences. The launcher runs this on the command's output. Whatever is not listed is dropped.
 *
 * A sequence is listed if it acts on the window's contents or title alone, and if any answer to it consists
 * of numbers or of the terminal's own words. So these are absent: the clipboard, notifications, file
 * transfer, the working directory, printing, fonts, the palette, key definitions, moving or resizing the
 * window, and passthrough. So are the queries that give back the title or a checksum of the screen, or that
 * repeat their argument: the answer is typed input, which the user's shell reads once the command has
 * gone. */
#include "launch/terminal/sequences.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

#define DIGITS "0123456789"

enum {
    LONGEST_PARAMETERS = 128,
    LONGEST_NUMBER = 5,
};

enum effect {
    DRAWS,
    ASKS,
    SETS_MODES,
    SETS_KEYS,
};

/* Control sequences: ESC [, a leader, parameters, an intermediate byte, and a final byte. */
static const struct control {
    const char *leader;
    const char *intermediate;
    const char *finals;
    enum effect effect;
    const char *const *parameters; /* NULL for any */
} controls[] = {
    {"", "", "m@ABCDEFGHIJKLMPSTXZ`abdefgrsu", DRAWS, NULL}, /* style, cursor, erasing, scrolling */
    {"?", "", "JK", DRAWS, NULL},                            /* selective erasing */
    {"", " ", "@Aq", DRAWS, NULL},                           /* scrolling sideways, the cursor's shape */
    {"", "\"", "q", DRAWS, NULL},                            /* protection from erasing */
    {"", "$", "rtvxz{", DRAWS, NULL},                        /* rectangles */
    {"", "'", "}~", DRAWS, NULL},                            /* inserting and deleting columns */
    {"", "!", "p", DRAWS, NULL},                             /* soft reset */
    {"", "", "hl", DRAWS, (const char *const[]){"4", NULL}}, /* insert mode */
    {"?", "", "hl", SETS_MODES, NULL},
    {">", "", "mu", SETS_KEYS, NULL}, /* xterm's and kitty's reports of modified keys */
    {"<", "", "u", SETS_KEYS, NULL},
    {"=", "", "u", SETS_KEYS, NULL},
    {"", "", "c", ASKS, (const char *const[]){"", "0", NULL}}, /* the terminal's kind and version */
    {">", "", "cq", ASKS, (const char *const[]){"", "0", NULL}},
    {"", "", "n", ASKS, (const char *const[]){"5", "6", NULL}},    /* status, the cursor's place */
    {"?", "", "n", ASKS, (const char *const[]){"6", "996", NULL}}, /* the cursor's place, dark or light */
    {"?", "", "u", ASKS, (const char *const[]){"", NULL}},         /* how keys are reported */
    {"?", "", "m", ASKS, (const char *const[]){"4", NULL}},
    {"?", "$", "p", ASKS, NULL},                                        /* whether a mode is set */
    {"", "", "t", ASKS, (const char *const[]){"14", "16", "18", NULL}}, /* sizes */
};

static bool is_one_of(const char *text, size_t length, const char *const *choices)
{
    for (; *choices; choices++)
        if (strlen(*choices) == length && memcmp(text, *choices, length) == 0)
            return true;
    return false;
}

/* Huge counts keep some terminals busy for hours, and overflow in others. */
static bool has_small_numbers(const char *parameters, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if (strspn(parameters + at, DIGITS) > LONGEST_NUMBER)
            return false;
    return length <= LONGEST_PARAMETERS;
}

static const struct control *find_control(const struct sequence *sequence)
{
    size_t leader = strspn(sequence->body, "<=>?");
    const char *parameters = sequence->body + leader;
    size_t length = strspn(parameters, DIGITS ";:");
    for (const struct control *row = controls; row < controls + COUNT_OF(controls); row++)
        if (strchr(row->finals, sequence->last) && strlen(row->leader) == leader &&
            memcmp(row->leader, sequence->body, leader) == 0 &&
            strcmp(row->intermediate, parameters + length) == 0 &&
            (!row->parameters || is_one_of(parameters, length, row->parameters)))
            return has_small_numbers(parameters, length) ? row : NULL;
    return NULL;
}

/* One sequence may name several modes, of which only some are allowed. */
static void pass_modes(const struct sequence *sequence, struct screen *screen, struct text *output)
{
    for (const char *next = sequence->body; *next == '?' || *next == ';';) {
        char *end;
        unsigned number = (unsigned)strtoul(next + 1, &end, 10);
        modes_set(&screen->modes, number, sequence->last == 'h', screen->is_background, output);
        next = end;
    }
}

/* A terminal answers a question by typing. In the background, that would go to the user's shell. */
static void pass_control(const struct sequence *sequence, struct screen *screen, struct text *output)
{
    const struct control *control = find_control(sequence);
    if (!control || (screen->is_background && (control->effect == ASKS || control->effect == SETS_KEYS)))
        return;
    if (control->effect == SETS_MODES) {
        pass_modes(sequence, screen, output);
    } else if (control->effect == SETS_KEYS) {
        modes_set_keys(&screen->modes, sequence->body, sequence->last, output);
    } else {
        modes_note_control(&screen->modes, sequence->body, sequence->last);
        text_format(output, "\033[%s%c", sequence->body, sequence->last);
    }
}

static void pass_escape(const struct sequence *sequence, struct screen *screen, struct text *output)
{
    static const struct {
        const char *intermediate;
        const char *finals;
    } escapes[] = {
        {"", "78DEHMc=>"}, /* saving the cursor, moving it, a tab stop, reset, the keypad */
        {"(", "0AB"},      /* line drawing */
        {")", "0AB"},
        {"#", "3456"}, /* double-size lines */
    };
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (strcmp(escapes[i].intermediate, sequence->body) != 0 ||
            !strchr(escapes[i].finals, sequence->last))
            continue;
        modes_note_escape(&screen->modes, sequence->body, sequence->last);
        text_format(output, "\033%s%c", sequence->body, sequence->last);
    }
}

/* Some terminals end a string at a control, and would take the rest for something else. */
static bool is_plain_text(const char *text)
{
    uint32_t character;
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = utf8_decode(text, left, &character);
        if (character < ' ' || (character >= 0x7f && character <= 0x9f) || (character > 0x7f && size == 1))
            return false;
    }
    return true;
}

/* A click on a link of another scheme would start whatever program handles that. An empty one ends a link. */
static bool is_allowed_link(const char *parameters_and_address)
{
    const char *address = strchr(parameters_and_address, ';');
    return address && (!*++address || string_starts_with(address, "https://") ||
                       string_starts_with(address, "http://") || string_starts_with(address, "file://"));
}

static bool is_colour_query(const char *body)
{
    size_t index = string_starts_with(body, "4;") ? strspn(body + 2, DIGITS) : 0;
    return (index >= 1 && index <= 3 && strcmp(body + 2 + index, ";?") == 0) ||
           is_one_of(body, strlen(body), (const char *const[]){"10;?", "11;?", "12;?", NULL});
}

/* Titles, links and questions about colours. Every other number is dropped, the clipboard's among them. */
static bool admit_command(const char *body, struct screen *screen, struct text *output)
{
    if (!is_plain_text(body))
        return false;
    if (is_one_of(body, strnlen(body, 2), (const char *const[]){"0;", "1;", "2;", NULL})) {
        modes_save_title(&screen->modes, output);
        return true;
    }
    if (string_starts_with(body, "8;") && is_allowed_link(body + 2)) {
        modes_note_link(&screen->modes, strchr(body + 2, ';')[1] != '\0');
        return true;
    }
    return !screen->is_background && is_colour_query(body);
}

/* The current style, and the cursor's shape. Editors ask for the first to learn which colours there are. */
static bool is_setting_query(const char *body)
{
    return strcmp(body, "$qm") == 0 || strcmp(body, "$q q") == 0;
}

void sequence_pass(const struct sequence *sequence, struct screen *screen, struct text *output)
{
    if (sequence->introducer == 0)
        pass_escape(sequence, screen, output);
    else if (sequence->introducer == '[')
        pass_control(sequence, screen, output);
    else if ((sequence->introducer == ']' && admit_command(sequence->body, screen, output)) ||
             (sequence->introducer == 'P' && !screen->is_background && is_setting_query(sequence->body)))
        text_format(output, "\033%c%s%s", sequence->introducer, sequence->body,
                    sequence->last == '\a' ? "\a" : "\033\\");
}

/* Prints text and JSON. Paths and names may have been chosen by a sandboxed command, so they are escaped. */
#include "cli/output.h"

#include <string.h>

#include "base/escape.h"
#include "policy/rule_text.h"

static bool lost; /* a line for standard output was dropped for lack of memory */

bool output_was_lost(void)
{
    return lost;
}

bool stream_has_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && refusal[0]) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fileno(stream));
}

static void print_text(FILE *stream, const struct text *text)
{
    if (text->failed)
        fputs("wardcell: out of memory\n", stderr);
    else
        fputs(text_string(text), stream);
    lost = lost || (text->failed && stream == stdout);
}

static void print_formatted(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    AUTO_FREE char *plain = NULL;
    AUTO_TEXT struct text line = {0};
    if (vasprintf(&plain, format, arguments) < 0) {
        plain = NULL;
        line.failed = true;
    } else {
        text_append(&line, prefix);
        text_append_escaped(&line, plain);
        text_append(&line, "\n");
    }
    print_text(stream, &line);
}

void print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted(stream, "", format, arguments);
    va_end(arguments);
}

void print_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted(stderr, "wardcell: warning: ", format, arguments);
    va_end(arguments);
}

/* Shows a policy as the user is to judge it. A lone carriage return would let the text after it cover a rule
 * on the screen, so it becomes a new line, and what cannot be seen is escaped. */
void print_source(FILE *stream, const char *text, size_t length)
{
    AUTO_TEXT struct text shown = {0};
    for (size_t offset = 0, size; offset < length; offset += size) {
        uint32_t character;
        size = utf8_decode(text + offset, length - offset, &character);
        bool before_newline = offset + 1 < length && text[offset + 1] == '\n';
        if ((character == 0xfeff && offset == 0) || (character == '\r' && before_newline))
            continue;
        if (character == '\r' || character == '\n')
            text_append(&shown, "\n");
        else if (character == '\t' || text_is_printable(character))
            text_append_bytes(&shown, text + offset, size);
        else
            for (size_t i = 0; i < size; i++)
                text_format(&shown, "\\x%02x", (unsigned char)text[offset + i]);
    }
    if (shown.length > 0 && shown.data[shown.length - 1] != '\n')
        text_append(&shown, "\n");
    print_text(stream, &shown);
}

void print_diagnostics(const struct diagnostics *diagnostics)
{
    AUTO_TEXT struct text text = {0};
    diagnostics_append(&text, diagnostics, stream_has_colour(stderr));
    /* Where both streams go to one place, this keeps them in order. */
    fflush(stdout);
    print_text(stderr, &text);
}

void print_error(const struct error *error)
{
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    diagnose_error(&diagnostics, error);
    print_diagnostics(&diagnostics);
}

/* A path may hold any bytes, and jansson refuses a string that is not UTF-8. */
json_t *json_from_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO_TEXT struct text valid = {0};
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        uint32_t character;
        size = utf8_decode(text, left, &character);
        if (size == 1 && character >= 0x80)
            text_format(&valid, "\\x%02x", (unsigned char)*text);
        else
            text_append_bytes(&valid, text, size);
    }
    return valid.failed ? NULL : json_string(text_string(&valid));
}

json_t *json_from_rule(const struct rule *rule)
{
    if (!rule)
        return json_null();
    const struct origin *origin = &rule->source.origin;
    AUTO_TEXT struct text text = {0};
    rule_append_text(&text, &rule->source);
    if (text.failed)
        return NULL;
    return json_pack("{s:o, s:o, s:o, s:s, s:o}", "file", json_from_text(origin->file), "line",
                     origin->line > 0 ? json_integer(origin->line) : json_null(), "fragment",
                     json_from_text(origin->fragment), "layer", layer_name(origin->layer), "text",
                     json_from_text(text_string(&text)));
}

enum status print_json(FILE *stream, json_t *value, struct error *error)
{
    AUTO_JSON json_t *owned = value;
    AUTO_FREE char *encoded = owned ? json_dumps(owned, JSON_ENSURE_ASCII | JSON_ENCODE_ANY) : NULL;
    if (!encoded)
        return error_no_memory(error);
    /* DEL is the one control character that JSON leaves as it is. */
    AUTO_TEXT struct text line = {0};
    const char *next = encoded;
    for (const char *control; (control = strchr(next, '\x7f')); next = control + 1) {
        text_append_bytes(&line, next, (size_t)(control - next));
        text_append(&line, "\\u007f");
    }
    text_append(&line, next);
    text_append(&line, "\n");
    TRY(text_status(&line, error));
    return fputs(line.data, stream) < 0 ? error_system(error, "cannot write the output") : STATUS_OK;
}

/* Parses and writes git's configuration. Runs in the launcher, on text that a command or a cloned archive may
 * have written.
 *
 * A review is only as good as this parser's agreement with git's. So it follows git's grammar byte for byte,
 * and marks as invalid what git could read in another way. Each item keeps its span, so that the text around
 * it can be copied unchanged. */
#include "host/git/config_text.h"

#include <stdlib.h>
#include <string.h>

#include "policy/ascii.h"

struct parser {
    const char *text;
    size_t length;
    size_t next;
    struct text word;
    struct git_item header; /* of the section that is open */
};

/* A carriage return before a line feed is part of it, and the text ends as if with one. */
static char peek(const struct parser *parser)
{
    const char *here = parser->text + parser->next;
    size_t left = parser->length - parser->next;
    return (char)(left == 0 || (left > 1 && here[0] == '\r' && here[1] == '\n') ? '\n' : here[0]);
}

static char take(struct parser *parser)
{
    char taken = peek(parser);
    if (parser->next < parser->length)
        parser->next += taken == parser->text[parser->next] ? 1 : 2;
    return taken;
}

static bool is_among(char character, const char *set)
{
    return character && strchr(set, character);
}

static void skip(struct parser *parser, const char *set)
{
    while (is_among(peek(parser), set))
        take(parser);
}

static void skip_line(struct parser *parser)
{
    while (peek(parser) != '\n')
        take(parser);
}

static void add(struct parser *parser, char character)
{
    text_append_bytes(&parser->word, &character, 1);
}

static void read_name(struct parser *parser, const char *punctuation)
{
    while (is_among(peek(parser), ASCII_UPPER ASCII_LOWER ASCII_DIGITS) ||
           is_among(peek(parser), punctuation))
        add(parser, ascii_lower(take(parser)));
}

static bool read_header(struct parser *parser)
{
    take(parser);
    read_name(parser, "-.");
    /* A quoted subsection keeps its case, unlike the rest of a key. */
    if (is_among(peek(parser), " \t\r")) {
        skip(parser, " \t\r");
        if (peek(parser) != '"')
            return false;
        take(parser);
        add(parser, '.');
        while (peek(parser) != '"') {
            if (peek(parser) == '\\')
                take(parser);
            if (peek(parser) == '\n')
                return false;
            add(parser, take(parser));
        }
        take(parser);
    }
    return parser->word.length > 0 && peek(parser) == ']' && take(parser);
}

static bool read_escape(struct parser *parser)
{
    static const char written[] = "tbn\\\"";
    static const char meant[] = "\t\b\n\\\"";
    char escaped = take(parser);
    if (is_among(escaped, written))
        add(parser, meant[strchr(written, escaped) - written]);
    return escaped == '\n' || is_among(escaped, written);
}

/* Git before 2.45 turns each unquoted blank inside a value into a space, and later ones keep it. */
static bool read_value(struct parser *parser)
{
    size_t start = parser->word.length;
    size_t kept = start;
    bool quoted = false;
    while (peek(parser) != '\n' && (quoted || !is_among(peek(parser), "#;"))) {
        char character = take(parser);
        if (!quoted && is_among(character, " \t\r")) {
            if (parser->word.length > start)
                add(parser, character);
            continue;
        }
        if (character == '"')
            quoted = !quoted;
        else if (character != '\\')
            add(parser, character);
        else if (!read_escape(parser))
            return false;
        kept = parser->word.length;
    }
    text_truncate(&parser->word, kept);
    skip_line(parser);
    return !quoted;
}

/* Leaves the name in the word, and after a NUL any value. */
static bool read_setting(struct parser *parser)
{
    read_name(parser, "-");
    skip(parser, " \t");
    if (peek(parser) == '\n')
        return true;
    add(parser, '\0');
    return take(parser) == '=' && read_value(parser);
}

static enum git_item_kind read_item(struct parser *parser)
{
    size_t start = parser->next;
    enum git_item_kind kind = ITEM_INVALID;
    text_truncate(&parser->word, 0);
    if (is_among(peek(parser), "#;"))
        kind = ITEM_COMMENT;
    else if (peek(parser) == '[' && read_header(parser))
        kind = ITEM_SECTION;
    else if (parser->next == start && is_among(peek(parser), ASCII_UPPER ASCII_LOWER) && read_setting(parser))
        kind = ITEM_SETTING;
    if (kind == ITEM_COMMENT || kind == ITEM_INVALID)
        skip_line(parser);
    /* Git would cut the text short there, so that it meant something else than it says. */
    return memchr(parser->text + start, '\0', parser->next - start) ? ITEM_INVALID : kind;
}

static bool name_item(struct parser *parser, struct arena *arena, struct git_item *item)
{
    char *word = arena_copy_bytes(arena, text_string(&parser->word), parser->word.length);
    if (!word || parser->word.failed)
        return false;
    if (item->kind == ITEM_SECTION) {
        char *dot = strchr(word, '.');
        if (dot)
            *dot = '\0';
        parser->header = (struct git_item){.section = word, .subsection = dot ? dot + 1 : NULL};
    } else if (item->kind == ITEM_SETTING) {
        item->name = word;
        item->value = strlen(word) < parser->word.length ? word + strlen(word) + 1 : NULL;
    }
    item->section = parser->header.section;
    item->subsection = parser->header.subsection;
    return true;
}

bool git_config_parse(const char *text, size_t length, struct arena *arena, struct git_config *config)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct parser parser = {.text = text, .length = length, .header.section = ""};
    if (length >= strlen(byte_order_mark) && memcmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        parser.next = strlen(byte_order_mark);
    *config = (struct git_config){.text = text, .length = length};
    bool has_memory = true;
    while (has_memory && parser.next < length) {
        if (is_among(peek(&parser), " \t\r\n")) {
            take(&parser);
            continue;
        }
        struct git_item item = {.start = parser.next};
        item.kind = read_item(&parser);
        item.end = parser.next;
        config->invalid |= item.kind == ITEM_INVALID;
        has_memory = name_item(&parser, arena, &item) && LIST_APPEND(arena, config, item);
    }
    text_release(&parser.word);
    return has_memory;
}

bool git_item_is(const struct git_item *item, const char *key)
{
    if (item->kind != ITEM_SETTING || !string_starts_with(key, item->section))
        return false;
    const char *rest = key + strlen(item->section);
    const char *name = strrchr(key, '.');
    return rest[0] == '.' && (rest != name) == (item->subsection != NULL) &&
           (strcmp(name + 1, "*") == 0 || strcmp(name + 1, item->name) == 0);
}

bool git_item_is_true(const struct git_item *item)
{
    const char *value = item ? item->value : "";
    return !value || strcasecmp(value, "true") == 0 || strcasecmp(value, "yes") == 0 ||
           strcasecmp(value, "on") == 0 || strtol(value, NULL, 0) != 0;
}

/* The last one, since that is the one that git obeys. */
const struct git_item *git_config_find(const struct git_config *config, const char *key,
                                       const char *subsection)
{
    const struct git_item *found = NULL;
    FOR_EACH(item, config)
        if (git_item_is(item, key) &&
            (!subsection || (item->subsection && strcmp(item->subsection, subsection) == 0)))
            found = item;
    return found;
}

void git_item_append_key(struct text *text, const struct git_item *item)
{
    text_format(text, "%s%s%s.%s", item->section, item->subsection ? "." : "",
                item->subsection ? item->subsection : "", item->name);
}

static void append_quoted(struct text *text, const char *string)
{
    text_append(text, "\"");
    for (; *string; string++)
        if (*string == '\n')
            text_append(text, "\\n");
        else
            text_format(text, "%s%c", strchr("\"\\", *string) ? "\\" : "", *string);
    text_append(text, "\"");
}

void git_item_append(struct text *text, const struct git_item *item)
{
    bool is_header = item->kind == ITEM_SECTION;
    const char *quoted = is_header ? item->subsection : item->value;
    text_format(text, "%s%s", is_header ? "[" : "", is_header ? item->section : item->name);
    if (quoted) {
        text_append(text, is_header ? " " : " = ");
        append_quoted(text, quoted);
    }
    text_append(text, is_header ? "]" : "");
}

/* Parses the wildcards in one component of a pattern.
 *
 * A component whose every token is one fixed character, such as `[*]` or `a[?]`, becomes a literal. So
 * quoting a name does not turn it into a pattern, and its rule can still be a mount. */
#include <string.h>

#include "policy/pattern.h"
#include "policy/pattern_text.h"

/* As in the shell, a `]` that comes first is a member. No class spans a slash. */
const char *pattern_class_end(const char *open)
{
    const char *first = open + 1 + (open[1] == '!' || open[1] == '^');
    if (*first == '\0' || *first == '/')
        return NULL;
    const char *end = first + 1 + strcspn(first + 1, "]/");
    return *end == ']' ? end : NULL;
}

/* There is room for one token and one range for each byte of the text. */
struct glob_parser {
    const char *next;
    const char *end;
    struct glob_range *ranges;
    char *literal; /* the name so far, while every token is one fixed character; else NULL */
};

static uint32_t take_character(struct glob_parser *parser)
{
    uint32_t character;
    parser->next += utf8_decode(parser->next, (size_t)(parser->end - parser->next), &character);
    return character;
}

static void keep_literal(struct glob_parser *parser, const char *start)
{
    if (parser->literal)
        parser->literal = mempcpy(parser->literal, start, (size_t)(parser->next - start));
}

static enum status parse_class(struct glob_parser *parser, struct glob_token *token, struct error *error)
{
    const char *open = parser->next++;
    const char *close = pattern_class_end(open);
    if (!close)
        return error_set(error, STATUS_INVALID,
                         "a `[` is never closed: write `[[]` for the character itself");
    int length = (int)(close + 1 - open);
    if (length > 4 && close[-1] == ':' && (open[1] == ':' || memmem(open, (size_t)length, "[:", 2)))
        return error_set(error, STATUS_INVALID,
                         "named classes are not supported: write a range such as `[a-z]`");
    token->negated = *parser->next == '!' || *parser->next == '^';
    parser->next += token->negated;
    const char *first = parser->next;
    while (parser->next < close) {
        struct glob_range *range = &parser->ranges[token->range_count++];
        range->low = range->high = take_character(parser);
        if (*parser->next != '-' || parser->next + 1 >= close)
            continue;
        parser->next++;
        range->high = take_character(parser);
        parser->literal = NULL;
        if (range->high < range->low)
            return error_set(error, STATUS_INVALID, "a range in `%.*s` runs backwards", length, open);
    }
    if (token->negated || token->range_count > 1)
        parser->literal = NULL;
    keep_literal(parser, first);
    parser->next++;
    return STATUS_OK;
}

static enum status parse_token(struct glob_parser *parser, struct glob_token *token, struct error *error)
{
    const char *start = parser->next;
    token->ranges = parser->ranges;
    if (*start == '[') {
        TRY(parse_class(parser, token, error));
    } else if (*start == '*' || *start == '?') {
        token->star = *start == '*';
        token->negated = *start == '?';
        parser->next++;
        parser->literal = NULL;
    } else {
        parser->ranges->low = parser->ranges->high = take_character(parser);
        token->range_count = 1;
        keep_literal(parser, start);
    }
    parser->ranges += token->range_count;
    return STATUS_OK;
}

enum status component_parse(struct arena *arena, const char *text, struct component *component,
                            struct error *error)
{
    size_t length = strlen(text);
    *component = (struct component){.kind = COMPONENT_LITERAL, .text = text, .length = length};
    if (!strpbrk(text, "*?["))
        return STATUS_OK;
    if (strcmp(text, "**") == 0) {
        component->kind = COMPONENT_ANY_DEPTH;
        return STATUS_OK;
    }
    struct glob_token *tokens = arena_allocate(arena, length, sizeof *tokens);
    struct glob_range *ranges = arena_allocate(arena, length, sizeof *ranges);
    char *literal = arena_allocate(arena, length, 1);
    if (!tokens || !ranges || !literal)
        return error_no_memory(error);

    struct glob_parser parser = {.next = text, .end = text + length, .ranges = ranges, .literal = literal};
    size_t count = 0;
    for (; parser.next < parser.end; count++) {
        if (string_starts_with(parser.next, "**"))
            return error_set(error, STATUS_INVALID,
                             "`**` must stand alone between slashes, unlike in `%.200s`: write `*` within a "
                             "name, as in `**/*.pem`",
                             text);
        TRY(parse_token(&parser, &tokens[count], error));
    }
    if (parser.literal)
        *component =
            (struct component){.kind = COMPONENT_LITERAL, .text = literal, .length = strlen(literal)};
    else
        *component = (struct component){COMPONENT_GLOB, text, length, tokens, count};
    return STATUS_OK;
}

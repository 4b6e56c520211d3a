/* Whole patterns: expanding braces, splitting into components, and quoting a literal path.
 *
 * Braces multiply, and a policy may be a stranger's. So each pattern has a limit on its alternatives, and the
 * policy a budget for all of them. */
#include "policy/pattern_text.h"

#include <string.h>

#include "base/escape.h"
#include "policy/typos.h"

/* Steps over one character, or one whole class, in which braces and commas mean nothing. */
static const char *step(const char *text)
{
    const char *close = *text == '[' ? pattern_class_end(text) : NULL;
    return (close ? close : text) + 1;
}

/* The comma or closing brace that ends the choice which starts at `text`; else a slash or the end. */
static const char *choice_end(const char *text)
{
    for (size_t depth = 0; *text && *text != '/'; text = step(text)) {
        if (depth == 0 && (*text == ',' || *text == '}'))
            break;
        depth += *text == '{';
        depth -= *text == '}';
    }
    return text;
}

static enum status check_group(const char *open, const char **close, struct error *error)
{
    const char *end = choice_end(open + 1);
    if (*end == '}')
        return error_set(error, STATUS_INVALID,
                         "`%.*s` offers no choice: write `*` for any name, or `[{]` and `[}]` for braces",
                         (int)(end + 1 - open), open);
    while (*end == ',')
        end = choice_end(end + 1);
    if (*end == '/')
        return error_set(error, STATUS_INVALID,
                         "a `{` is not closed before the next `/`: braces choose within one component");
    if (*end != '}')
        return error_set(error, STATUS_INVALID,
                         "a `{` is never closed: write `[{]` for the character itself");
    *close = end;
    return STATUS_OK;
}

struct expansion {
    struct arena *arena;
    size_t *budget;
    struct patterns *patterns;
    size_t count;
    struct error *error;
};

static enum status add_alternative(struct expansion *expansion, const char *text)
{
    size_t length = strlen(text);
    if (expansion->count++ > 0) {
        if (length > *expansion->budget)
            return error_set(expansion->error, STATUS_LIMIT,
                             "braces add more than the limit of 16 MiB to this policy's patterns");
        *expansion->budget -= length;
    }
    size_t most = 0;
    for (size_t i = 0; i < length; i++)
        most += text[i] == '/';
    struct component *components = arena_allocate(expansion->arena, most, sizeof *components);
    char *rest = arena_copy_bytes(expansion->arena, text, length);
    if (!components || !rest)
        return error_no_memory(expansion->error);

    struct pattern pattern = {.components = components};
    strsep(&rest, "/");
    while (rest) {
        struct component *component = &components[pattern.count];
        TRY(component_parse(expansion->arena, strsep(&rest, "/"), component, expansion->error));
        bool repeats = pattern.count > 0 && component->kind == COMPONENT_ANY_DEPTH &&
                       component[-1].kind == COMPONENT_ANY_DEPTH;
        pattern.count += !repeats;
    }
    return LIST_APPEND(expansion->arena, expansion->patterns, pattern) ? STATUS_OK
                                                                       : error_no_memory(expansion->error);
}

/* Each level leaves another choice for later, so `depth` is a lower bound on the alternatives. */
static enum status expand(struct expansion *expansion, const char *text, size_t depth)
{
    if (depth >= PATTERN_MAX_ALTERNATIVES || expansion->count >= PATTERN_MAX_ALTERNATIVES)
        return error_set(expansion->error, STATUS_LIMIT, "braces give more than the limit of %d alternatives",
                         PATTERN_MAX_ALTERNATIVES);
    const char *open = text;
    while (*open && *open != '{' && *open != '}')
        open = step(open);
    if (*open == '\0')
        return add_alternative(expansion, text);
    if (*open == '}')
        return error_set(expansion->error, STATUS_INVALID,
                         "a `}` closes nothing: write `[}]` for the character itself");

    const char *close;
    TRY(check_group(open, &close, expansion->error));
    AUTO_TEXT struct text chosen = {0};
    for (const char *choice = open + 1; choice <= close;) {
        const char *end = choice_end(choice);
        text_truncate(&chosen, 0);
        text_append_bytes(&chosen, text, (size_t)(open - text));
        text_append_bytes(&chosen, choice, (size_t)(end - choice));
        text_append(&chosen, close + 1);
        TRY(text_status(&chosen, expansion->error));
        TRY(expand(expansion, text_string(&chosen), depth + 1));
        choice = end + 1;
    }
    return STATUS_OK;
}

enum status patterns_parse(struct arena *arena, const char *text, size_t *budget, struct patterns *patterns,
                           struct error *error)
{
    struct expansion expansion = {.arena = arena, .budget = budget, .patterns = patterns, .error = error};
    return expand(&expansion, text, 0);
}

size_t pattern_literal_count(const struct pattern *pattern)
{
    size_t count = 0;
    while (count < pattern->count && pattern->components[count].kind == COMPONENT_LITERAL)
        count++;
    return count;
}

/* `learn` and the hints write paths that the command chose into policy text. A wildcard left bare there would
 * grant more than the one file. */
bool pattern_append_literal(struct text *text, const char *path)
{
    bool exact = true;
    struct typo_site site = {.name = path, .contexts = IN_FILE_PATH | IN_REQUEST_PATH};
    for (size_t left = strlen(path); left > 0;) {
        site.at = path;
        uint32_t character;
        size_t size = utf8_decode(path, left, &character);
        if (!text_is_printable(character)) {
            text_append(text, "?");
            exact = false;
        } else if (character == '$') {
            text_append(text, "$$");
        } else if (strchr("*?[{}", *path) || typo_find(&site)) {
            text_format(text, "[%.*s]", (int)size, path);
        } else {
            text_append_bytes(text, path, size);
        }
        path += size;
        left -= size;
        if (character == '/')
            site.name = path;
    }
    return exact;
}

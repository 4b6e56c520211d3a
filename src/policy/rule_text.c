/* Writes rules, and where they came from, in the words of the policy language. */
#include "policy/rule_text.h"

#include <string.h>

#include "policy/pattern_text.h"
#include "policy/setting.h"

const char *layer_name(enum layer layer)
{
    static const char *const names[] = {
        [LAYER_GRANT] = "grant",         [LAYER_BASE] = "base",       [LAYER_FRAGMENT] = "fragment",
        [LAYER_WORKSPACE] = "workspace", [LAYER_CEILING] = "ceiling", [LAYER_OPTION] = "option",
        [LAYER_PROTECTED] = "protected",
    };
    return names[layer];
}

void rule_append_quoted(struct text *text, const char *string)
{
    text_append(text, "\"");
    while (*string) {
        size_t plain = strcspn(string, "\"\\");
        text_append_bytes(text, string, plain);
        string += plain;
        if (*string)
            text_format(text, "\\%c", *string++);
    }
    text_append(text, "\"");
}

static void append_value(struct text *text, const struct rule_source *source)
{
    if (source->kind == RULE_ALLOW_INBOUND || source->kind == RULE_LIMIT_PROCESSES) {
        text_append(text, source->value);
    } else if (source->literal) {
        AUTO_TEXT struct text pattern = {0};
        if (source->kind == RULE_ENV_SET)
            setting_append_literal(&pattern, source->value);
        else
            pattern_append_literal(&pattern, source->value);
        rule_append_quoted(text, text_string(&pattern));
        text->failed |= pattern.failed;
    } else {
        rule_append_quoted(text, source->value);
    }
}

void rule_append_text(struct text *text, const struct rule_source *source)
{
    const struct rule_field *field = rule_field(source->kind);
    if (field->host_block) {
        text_format(text, "%s ", field->host_block);
        rule_append_quoted(text, source->host);
        text_append(text, " { ");
    }
    text_append(text, field->name);
    text_append(text, " ");
    if (field->named)
        text_format(text, "{ %s ", source->name);
    append_value(text, source);
    if (field->named)
        text_append(text, " }");
    if (field->host_block)
        text_append(text, " }");
}

void rule_append_argument(struct text *text, const struct rule_source *source)
{
    const char *path = strchrnul(source->value, '/');
    if (source->host)
        text_format(text, "%.*s%s%s", (int)(path - source->value), source->value, source->host, path);
    else
        text_append(text, source->value);
}

/* Every launch writes this for every rule, where printf() would be a tenth of a rule's whole cost. */
static void append_file(struct text *text, const struct origin *origin)
{
    char suffix[sizeof ":4294967295"];
    char *start = suffix + sizeof suffix;
    for (unsigned line = origin->line; line > 0; line /= 10)
        *--start = (char)('0' + line % 10);
    if (origin->line > 0)
        *--start = ':';
    text_append(text, origin->file);
    text_append_bytes(text, start, (size_t)(suffix + sizeof suffix - start));
}

void rule_append_place(struct text *text, const struct rule_source *source)
{
    const struct origin *origin = &source->origin;
    if (origin->file)
        append_file(text, origin);
    else if (origin->layer == LAYER_OPTION)
        text_append(text, "the command line");
    else if (origin->layer == LAYER_GRANT)
        text_append(text, "`wardcell grant`");
    else if (origin->layer == LAYER_PROTECTED)
        text_append(text, "Wardcell's protected paths");
    else if (origin->fragment)
        text_format(text, "%s '%s'", origin->layer == LAYER_CEILING ? "ceiling" : "fragment",
                    origin->fragment);
    else
        text_format(text, "the %s layer", layer_name(origin->layer));
}

const char *const default_protections[] = {"editor-files", "login-files", NULL};

bool is_default_protection(const char *fragment)
{
    for (const char *const *name = default_protections; fragment && *name; name++)
        if (strcmp(*name, fragment) == 0)
            return true;
    return false;
}

/* Checks that all values share, the `env` and `native` values, and the handler for each kind of rule.
 *
 * A rule that is accepted and matches nothing is a fault: as a deny it protects nothing, and its author
 * cannot tell. So these parsers refuse what is probably a slip, and say how to write it if it is meant. */
#include "policy/parse.h"

#include "base/escape.h"
#include "base/suggestion.h"
#include "policy/ascii.h"
#include "policy/parse_typos.h"
#include "policy/pattern_text.h"
#include "policy/setting.h"
#include "policy/syscall_names.h"

static bool is_blank(uint32_t character)
{
    return character == ' ' || character == 0xa0 || !text_is_printable(character);
}

enum status parse_check_text(const char *text, const char *noun, struct error *error)
{
    size_t length = strnlen(text, PATTERN_MAX_BYTES + 1);
    if (length == 0)
        return error_set(error, STATUS_INVALID, "the %s is empty", noun);
    if (length > PATTERN_MAX_BYTES)
        return error_set(error, STATUS_LIMIT, "the %s is longer than the limit of 4,096 bytes", noun);
    for (size_t offset = 0; offset < length;) {
        if (text[offset] > ' ' && text[offset] <= '~') {
            offset++;
            continue;
        }
        uint32_t character;
        size_t size = utf8_decode(text + offset, length - offset, &character);
        if ((offset == 0 || offset + size == length) && is_blank(character))
            return error_set(error, STATUS_INVALID,
                             "`%.300s` %s with a space or an invisible character: remove the spaces around "
                             "the %s",
                             text, offset == 0 ? "starts" : "ends", noun);
        if (ascii_is_control(text[offset]))
            return error_set(error, STATUS_INVALID, "the %s holds a control character", noun);
        offset += size;
    }
    return STATUS_OK;
}

enum status parse_append_pattern(struct text *plain, const char *text, size_t length, struct error *error)
{
    const char *end = text + length;
    for (const char *dollar; (dollar = memchr(text, '$', (size_t)(end - text)));) {
        if (ascii_is_letter(dollar[1]) || dollar[1] == '{')
            return error_set(
                error, STATUS_INVALID,
                "`%.*s` is not expanded here, since a root only starts a file's path: write `$$` "
                "for a dollar sign",
                (int)strcspn(dollar, "/"), dollar);
        text_append_bytes(plain, text, (size_t)(dollar + 1 - text));
        text = dollar + 1 + (dollar + 1 < end && dollar[1] == '$');
    }
    text_append_bytes(plain, text, (size_t)(end - text));
    return text_status(plain, error);
}

size_t variable_reference_length(const char *text)
{
    return string_starts_with(text, VARIABLE_OPENING) ? strspn(text + strlen(VARIABLE_OPENING), ASCII_WORD)
                                                      : 0;
}

static enum status parse_inherit(struct value_parser *parser, struct rule *rule)
{
    static const char *const words[] = {
        [INHERIT_NONE] = "none", [INHERIT_CORE] = "core", [INHERIT_ALL] = "all"};
    struct suggestion suggestion = {.typed = rule->source.value};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        rule->inherit = (enum inherit)i;
        if (strcmp(rule->source.value, words[i]) == 0)
            return STATUS_OK;
        suggestion_offer(&suggestion, words[i]);
    }
    if (suggestion.best)
        return error_set(parser->error, STATUS_INVALID,
                         "`%s` is not `none`, `core` or `all`: did you mean `%s`?", suggestion.typed,
                         suggestion.best);
    return error_set(parser->error, STATUS_INVALID,
                     "`%.200s` is not `none`, `core` or `all`: single names go in `allow`", suggestion.typed);
}

/* The length of the one character in brackets that `text` starts with, brackets included; or 0. Letters are
 * left out, since `[A]` suggests classes, which names do not have. */
static size_t bracketed_length(const char *text)
{
    if (text[0] != '[' || !text[1] || ascii_is_word(text[1]) || strchr("=!^/", text[1]))
        return 0;
    uint32_t character;
    size_t size = utf8_decode(text + 1, strnlen(text + 1, sizeof character), &character);
    return text[1 + size] == ']' ? size + 2 : 0;
}

static enum status check_variable_name(const char *name, bool is_pattern, struct error *error)
{
    static const char refused[] = "=$[]{}, ";
    TRY(parse_check_text(name, "name", error));
    const char *odd = strpbrk(name, refused);
    while (odd && is_pattern && bracketed_length(odd) > 0)
        odd = strpbrk(odd + bracketed_length(odd), refused);
    if (!odd)
        return STATUS_OK;
    const char *advice = *odd == '='   ? "values go in `set { NAME \"value\" }`"
                         : *odd == '$' ? "write the name alone"
                                       : "give each name its own entry; only `*` and `?` are wildcards";
    return error_set(error, STATUS_INVALID, "`%.200s` is not a variable's name, for it holds `%c`: %s", name,
                     *odd, advice);
}

static enum status parse_variable(struct value_parser *parser, struct rule *rule)
{
    const char *text = rule->source.value;
    TRY(check_variable_name(text, true, parser->error));
    TRY(refuse_pattern_typo(text, text, IN_VARIABLE, parser->error));
    if (string_starts_with(text, "env."))
        return error_set(parser->error, STATUS_INVALID,
                         "`%.200s` needs no `env.` here: write `%.200s`, or `env[.]%.200s` if you mean it",
                         text, text + 4, text + 4);
    char *name = arena_copy(parser->arena, text);
    if (!name)
        return error_no_memory(parser->error);
    /* A name has no components, so a run of stars means what one does. find_denies() asks in lower case. */
    char *end = name;
    for (const char *next = text; *next; next++)
        if (next[0] != '*' || next[1] != '*')
            *end++ = rule->source.kind == RULE_ENV_DENY ? ascii_lower(*next) : *next;
    *end = '\0';
    return component_parse(parser->arena, name, &rule->variable, parser->error);
}

static enum status parse_setting(struct value_parser *parser, struct rule *rule)
{
    TRY(check_variable_name(rule->source.name, false, parser->error));
    if (strpbrk(rule->source.name, "*?"))
        return error_set(parser->error, STATUS_INVALID, "`set` takes one name, not a pattern");
    AUTO_TEXT struct text value = {0};
    if (rule->source.literal)
        text_append(&value, rule->source.value);
    else
        setting_append_value(&value, rule->source.value, "~");
    if (value.failed || !(rule->text = arena_copy(parser->arena, text_string(&value))))
        return error_no_memory(parser->error);
    if (rule->source.literal)
        return STATUS_OK;
    for (const char *next = rule->source.value; *next; next += 1 + string_starts_with(next, "$$"))
        if (string_starts_with(next, VARIABLE_OPENING))
            return error_set(parser->error, STATUS_INVALID,
                             "`set` takes literal values, so `${env.…}` is not expanded here: pass the "
                             "variable with `allow`, or write `$$` for a dollar sign");
    return refuse_setting_typo(rule->source.name, rule->source.value, parser->error);
}

static enum status parse_syscall(struct value_parser *parser, struct rule *rule)
{
    const char *name = rule->source.value;
    TRY(parse_check_text(name, "name", parser->error));
    enum syscall_class class = syscall_class(name);
    if (class == SYSCALL_FORBIDDEN && rule->source.kind == RULE_ALLOW_SYSCALL)
        return error_set(parser->error, STATUS_INVALID, "`%s` cannot be allowed: it would undo other rules",
                         name);
    if (rule->source.kind == RULE_ALLOW_SYSCALL && strcmp(name, "unshare") == 0)
        return error_set(
            parser->error, STATUS_INVALID,
            "allowing `unshare` changes nothing, since no rule lets a sandbox make namespaces: remove it");
    if (class != SYSCALL_UNKNOWN)
        return STATUS_OK;
    const char *bare = string_starts_with(name, "__NR_") ? name + strlen("__NR_")
                       : string_starts_with(name, "SYS_") || string_starts_with(name, "sys_")
                           ? name + strlen("SYS_")
                           : name;
    const char *nearest = strpbrk(name, "*?@{,") ? NULL : syscall_suggestion(bare);
    if (nearest)
        return error_set(parser->error, STATUS_INVALID, "unknown system call `%s`: did you mean `%s`?", name,
                         nearest);
    return error_set(parser->error, STATUS_INVALID,
                     "unknown system call `%.200s`: give each call its own entry, by its name in "
                     "syscalls(2), with no number, group or wildcard",
                     name);
}

static value_handler *const handlers[RULE_KIND_COUNT] = {
    [RULE_ALLOW_REQUEST] = parse_request_rule,
    [RULE_DENY_REQUEST] = parse_request_rule,
    [RULE_INJECT_HEADER] = parse_injection_rule,
    [RULE_ALLOW_TCP] = parse_tcp_rule,
    [RULE_DENY_TCP] = parse_tcp_rule,
    [RULE_ALLOW_LOCAL] = parse_local_rule,
    [RULE_ALLOW_INBOUND] = parse_inbound_rule,
    [RULE_ENV_INHERIT] = parse_inherit,
    [RULE_ENV_ALLOW] = parse_variable,
    [RULE_ENV_DENY] = parse_variable,
    [RULE_ENV_SET] = parse_setting,
    [RULE_ALLOW_SYSCALL] = parse_syscall,
    [RULE_DENY_SYSCALL] = parse_syscall,
    [RULE_LIMIT_PROCESSES] = parse_limit_rule,
    [RULE_LIMIT_SCRATCH] = parse_limit_rule,
    [RULE_LIMIT_MEMORY] = parse_limit_rule,
};

enum status parse_rule(struct value_parser *parser, struct rule *rule)
{
    enum rule_kind kind = rule->source.kind;
    return rule_field(kind)->is_path ? parse_path_rule(parser, rule) : handlers[kind](parser, rule);
}

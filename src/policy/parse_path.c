/* Understands the value of a path rule: its root, and the pattern below that.
 *
 * A root is recognised only at the start, and is filled in later by bind.c. No pattern may hold `..`, since
 * where that leads depends on links. */
#include "base/path.h"
#include "base/suggestion.h"
#include "policy/ascii.h"
#include "policy/parse.h"
#include "policy/parse_typos.h"
#include "policy/path_context.h"
#include "policy/paths.h"
#include "policy/pattern_text.h"

enum {
    MAX_NESTED_FALLBACKS = 8
};

static const struct {
    const char *name;
    enum path_root root;
} named_roots[] = {
    {"$WORKSPACE", ROOT_WORKSPACE}, {"$GIT_DIRS", ROOT_GIT_DIRS}, {"$GIT_SETTINGS", ROOT_GIT_SETTINGS},
    {"$SYSTEM", ROOT_SYSTEM},       {"$TMP", ROOT_TMP},
};

static enum status parse_path(struct value_parser *parser, const char *text, unsigned depth,
                              struct path_rule *path);

static bool has_wildcard(const struct path_rule *path)
{
    FOR_EACH(pattern, &path->alternatives)
        if (pattern_literal_count(pattern) < pattern->count)
            return true;
    return false;
}

static enum status refuse_root(struct value_parser *parser, const char *text)
{
    int length = (int)strcspn(text, "/");
    const char *word = text + 1 + (text[1] == '{');
    char *bare = arena_format(parser->arena, "$%.*s", (int)strspn(word, ASCII_WORD), word);
    if (!bare)
        return error_no_memory(parser->error);
    struct suggestion suggestion = {.typed = bare};
    for (size_t i = 0; i < COUNT_OF(named_roots); i++)
        suggestion_offer(&suggestion, named_roots[i].name);
    const char *nearest = strcmp(bare, "$HOME") == 0     ? "~"
                          : strcmp(bare, "$TMPDIR") == 0 ? "$TMP"
                                                         : suggestion.best;
    if (nearest)
        return error_set(parser->error, STATUS_INVALID, "unknown root `%.*s`: did you mean `%s`?", length,
                         text, nearest);
    return error_set(
        parser->error, STATUS_INVALID,
        "unknown root `%.*s`: the roots are `~`, `$WORKSPACE`, `$GIT_DIRS`, `$GIT_SETTINGS`, `$SYSTEM`, "
        "`$TMP`, and `${env.%s}` for a variable",
        length, text, bare[1] && word[strlen(bare) - 1] != '.' ? bare + 1 : "NAME");
}

/* `*rest` is at the fallback's first character, and moves to the brace that closes the variable. */
static enum status parse_fallback(struct value_parser *parser, const char **rest, unsigned depth,
                                  struct path_rule *path)
{
    if (depth == MAX_NESTED_FALLBACKS)
        return error_set(parser->error, STATUS_LIMIT, "fallbacks nest deeper than the limit of %d",
                         MAX_NESTED_FALLBACKS);
    const char *end = *rest;
    for (size_t open = 0; *end && (*end != '}' || open > 0); end++) {
        open += *end == '{';
        open -= *end == '}';
    }
    struct path_rule *fallback = ARENA_NEW(parser->arena, struct path_rule);
    const char *text = arena_copy_bytes(parser->arena, *rest, (size_t)(end - *rest));
    if (!fallback || !text)
        return error_no_memory(parser->error);
    TRY(parse_check_text(text, "fallback", parser->error));
    TRY(parse_path(parser, text, depth + 1, fallback));
    if (fallback->alternatives.count > 1 || has_wildcard(fallback))
        return error_set(parser->error, STATUS_INVALID,
                         "the fallback `%.300s` must be one path, not a pattern", text);
    path->fallback = fallback;
    *rest = end;
    return STATUS_OK;
}

static enum status parse_variable_root(struct value_parser *parser, const char **rest, unsigned depth,
                                       struct path_rule *path)
{
    const char *text = *rest;
    size_t length = variable_reference_length(text);
    const char *name = text + strlen(VARIABLE_OPENING);
    path->root = ROOT_VARIABLE;
    if (!(path->variable = arena_copy_bytes(parser->arena, name, length)))
        return error_no_memory(parser->error);
    *rest = name + length;
    if (string_starts_with(*rest, ":-")) {
        *rest += 2;
        TRY(parse_fallback(parser, rest, depth, path));
    }
    if (length == 0 || **rest != '}')
        return error_set(parser->error, STATUS_INVALID,
                         "`%.300s` does not start like `${env.NAME}` or `${env.NAME:-fallback}`", text);
    ++*rest;
    return STATUS_OK;
}

/* Moves `*rest` past the root. */
static enum status parse_root(struct value_parser *parser, const char **rest, unsigned depth,
                              struct path_rule *path)
{
    const char *text = *rest;
    if (string_starts_with(text, VARIABLE_OPENING))
        return parse_variable_root(parser, rest, depth, path);
    if (*text == '~') {
        path->root = ROOT_HOME;
        ++*rest;
        return STATUS_OK;
    }
    if (*text != '$' || text[1] == '$')
        return error_set(
            parser->error, STATUS_INVALID,
            "`%.300s` is a relative path: start it with `/`, `~/` or `$WORKSPACE/`, or in a deny "
            "with `**/` for anywhere",
            text);
    for (size_t i = 0; i < COUNT_OF(named_roots); i++) {
        size_t length = strlen(named_roots[i].name);
        if (strncmp(text, named_roots[i].name, length) == 0 && !ascii_is_word(text[length])) {
            path->root = named_roots[i].root;
            *rest += length;
            return STATUS_OK;
        }
    }
    return refuse_root(parser, text);
}

/* Drops the components that say nothing: empty ones, `.`, and double stars that repeat or end the pattern. */
static enum status tidy(struct pattern *pattern, const char *text, struct error *error)
{
    struct component *components = (struct component *)pattern->components;
    size_t count = 0;
    for (size_t i = 0; i < pattern->count; i++) {
        struct component component = components[i];
        if (strcmp(component.text, "..") == 0)
            return error_set(error, STATUS_INVALID,
                             "`%.300s` has a `..` component: write the path that it leads to", text);
        bool repeats = component.kind == COMPONENT_ANY_DEPTH && count > 0 &&
                       components[count - 1].kind == COMPONENT_ANY_DEPTH;
        if (!repeats && component.length > 0 && strcmp(component.text, ".") != 0)
            components[count++] = component;
    }
    pattern->count = count - (count > 0 && components[count - 1].kind == COMPONENT_ANY_DEPTH);
    return STATUS_OK;
}

static enum status parse_path(struct value_parser *parser, const char *text, unsigned depth,
                              struct path_rule *path)
{
    AUTO_TEXT struct text plain = {0};
    const char *rest = text;
    if (string_starts_with(text, "**/")) {
        text_append(&plain, "/");
    } else if (*text != '/') {
        TRY(parse_root(parser, &rest, depth, path));
        if (*rest && *rest != '/')
            return error_set(parser->error, STATUS_INVALID,
                             "in `%.300s`, the root `%.*s` must be followed by `/`, or end the path", text,
                             (int)(rest - text), text);
    }
    TRY(parse_append_pattern(&plain, rest, strlen(rest), parser->error));
    TRY(patterns_parse(parser->arena, text_string(&plain), &parser->budget, &path->alternatives,
                       parser->error));
    FOR_EACH(pattern, &path->alternatives)
        TRY(tidy(pattern, text, parser->error));
    return refuse_pattern_typo(text, rest, IN_FILE_PATH, parser->error);
}

/* For paths that were found on the machine or given as such: no character in them is special. */
static enum status parse_literal(struct value_parser *parser, const char *text, struct path_rule *path)
{
    TRY(path_check_given(text, "path", parser->error));
    size_t count = 0;
    for (const char *next = text; *next; next++)
        count += *next == '/';
    struct component *components = arena_allocate(parser->arena, count, sizeof *components);
    char *rest = arena_copy(parser->arena, text + 1);
    if (!components || !rest ||
        !LIST_APPEND(parser->arena, &path->alternatives, (struct pattern){components, count}))
        return error_no_memory(parser->error);
    for (size_t i = 0; i < count; i++) {
        const char *name = strsep(&rest, "/");
        components[i] = (struct component){.kind = COMPONENT_LITERAL, .text = name, .length = strlen(name)};
    }
    return tidy(path->alternatives.items, text, parser->error);
}

/* A grant becomes mounts, so its pattern is expanded at launch. `**` in the middle would mean a scan of the
 * whole tree. Denies are matched at each access instead, and may have it anywhere. */
static enum status check_grant(const struct rule *rule, struct error *error)
{
    bool spans = string_starts_with(rule->source.value, "**");
    FOR_EACH(pattern, &rule->path.alternatives)
        for (size_t i = 0; i < pattern->count; i++)
            spans |= pattern->components[i].kind == COMPONENT_ANY_DEPTH;
    if (spans)
        return error_set(
            error, STATUS_INVALID,
            "`**` may only end an allow pattern, which is expanded at launch: grant the directory "
            "above it, or write `*` for each level");
    return STATUS_OK;
}

/* Known by name, so that the mistake shows on every machine. A backend checks what is really there. */
static bool names_block_device(const char *name)
{
    static const char *const directories[] = {"block", "disk", "mapper"};
    static const char *const lettered[] = {"sd", "vd", "xvd"};
    static const char *const numbered[] = {"loop", "mmcblk", "dm-", "md", "nbd", "ram", "sr", "zram"};
    bool found = string_starts_with(name, "nvme") && ascii_is_digit(name[4]) && strchr(name + 4, 'n');
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        found |= strcmp(name, directories[i]) == 0;
    for (size_t i = 0; i < COUNT_OF(lettered); i++)
        found |= string_starts_with(name, lettered[i]) && ascii_is_letter(name[strlen(lettered[i])]) &&
                 !ascii_is_letter(name[strlen(lettered[i]) + 1]);
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        found |= string_starts_with(name, numbered[i]) && ascii_is_digit(name[strlen(numbered[i])]);
    return found;
}

static enum status check_device(const struct rule *rule, struct error *error)
{
    FOR_EACH(pattern, &rule->path.alternatives) {
        if (rule->path.root != ROOT_FILESYSTEM || pattern->count < 2 ||
            strcmp(pattern->components[0].text, "dev") != 0)
            return error_set(error, STATUS_INVALID,
                             "`%.300s` is not a device below `/dev`, such as `/dev/kvm`", rule->source.value);
        if (names_block_device(pattern->components[1].text))
            return error_set(error, STATUS_INVALID,
                             "`%.300s` is a block device, which would bypass every file rule",
                             rule->source.value);
    }
    return STATUS_OK;
}

static enum status check_directory(const struct rule *rule, struct error *error)
{
    const char *field = rule_field(rule->source.kind)->name;
    if (has_wildcard(&rule->path) || string_starts_with(rule->source.value, "**"))
        return error_set(error, STATUS_INVALID, "`%s` takes directories, not patterns with wildcards", field);
    if (rule->source.kind == RULE_PROTECT_GIT)
        return STATUS_OK;
    if (rule->source.kind == RULE_WORKSPACE_ROOT) {
        for (const struct path_rule *path = &rule->path; path; path = path->fallback)
            if (path->root == ROOT_WORKSPACE || path->root == ROOT_GIT_DIRS)
                return error_set(error, STATUS_INVALID,
                                 "`%.300s` depends on the workspace, so it cannot limit it",
                                 rule->source.value);
        return STATUS_OK;
    }
    FOR_EACH(pattern, &rule->path.alternatives)
        if (rule->path.root == ROOT_FILESYSTEM && pattern->count == 0)
            return error_set(error, STATUS_INVALID, "`/` cannot be a `%s` directory: name one below it",
                             field);
    return STATUS_OK;
}

enum status parse_path_rule(struct value_parser *parser, struct rule *rule)
{
    const struct rule_source *source = &rule->source;
    if (source->workspace && !path_is_clean(source->workspace))
        return error_set(parser->error, STATUS_INVALID, "the workspace `%.300s` is not a clean absolute path",
                         source->workspace);
    if (source->literal) {
        TRY(parse_literal(parser, source->value, &rule->path));
    } else {
        TRY(parse_check_text(source->value, "path", parser->error));
        TRY(parse_path(parser, source->value, 0, &rule->path));
    }
    rule->path.trailing_slash = string_ends_with(source->value, "/");

    for (const struct path_rule *path = &rule->path; path; path = path->fallback)
        if (path->root == ROOT_GIT_SETTINGS && source->kind != RULE_ALLOW_READ)
            return error_set(parser->error, STATUS_INVALID, "`$GIT_SETTINGS` can stand only in `allow_read`");

    if ((source->kind == RULE_COPY || source->kind == RULE_LOGIN) && has_wildcard(&rule->path))
        return error_set(parser->error, STATUS_INVALID, "`%s` takes files, not patterns with wildcards",
                         rule_field(source->kind)->name);

    enum rule_effect effect = rule_field(source->kind)->effect;
    if (source->kind == RULE_ALLOW_DEVICE)
        TRY(check_device(rule, parser->error));
    if (effect == EFFECT_GRANT)
        return check_grant(rule, parser->error);
    return effect == EFFECT_OTHER || source->kind == RULE_PROTECT_GIT ? check_directory(rule, parser->error)
                                                                      : STATUS_OK;
}

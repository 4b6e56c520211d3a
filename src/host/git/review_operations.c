/* The state of an unfinished rebase, cherry-pick or `git am`, which the user's `--continue` would obey. */
#include <string.h>

#include "host/git/review.h"

/* What an `exec` line becomes. Outside a sandbox it fails, and the rebase stops there. */
#define ONLY_INSIDE "exec test \"$WARDCELL\" = 1 && eval '"
#define QUOTED_QUOTE "'\\''"

static enum status refuse(const char *reason, struct error *error)
{
    return error_set(error, STATUS_INVALID,
                     "%s when you continue outside. If you want that, start outside too", reason);
}

static bool has_nul(const struct text *text)
{
    return strlen(text_string(text)) != text->length;
}

/* Whether the line is already of that form, with all of the command inside the quotes. */
static bool runs_only_inside(const char *line, size_t length)
{
    if (length <= strlen(ONLY_INSIDE) || !string_starts_with(line, ONLY_INSIDE))
        return false;
    const char *last = line + length - 1;
    const char *next = line + strlen(ONLY_INSIDE);
    while ((next = memchr(next, '\'', (size_t)(last + 1 - next))) && next + strlen(QUOTED_QUOTE) <= last &&
           string_starts_with(next, QUOTED_QUOTE))
        next += strlen(QUOTED_QUOTE);
    return next == last;
}

static bool has_line(const struct text *text, const char *line, size_t length)
{
    for (const char *next = text_string(text); *next; next += *next == '\n') {
        size_t size = strcspn(next, "\n");
        if (size == length && memcmp(next, line, length) == 0)
            return true;
        next += size;
    }
    return false;
}

/* Where the command of an `exec` line starts, or NULL for any other line. */
static const char *find_command(const char *line)
{
    line += strspn(line, " \t");
    if (string_starts_with(line, "exec"))
        return line + strlen("exec");
    return line[0] == 'x' ? line + 1 : NULL;
}

/* A line that the file has already is the user's own, from a rebase that began outside. */
enum status review_todo(const struct git_review *review, struct text *result, struct error *error)
{
    enum {
        MAX_COMMANDS = 5000 /* each is searched for in the old file */
    };
    if (has_nul(review->proposed))
        return refuse("git might misread it", error);
    size_t commands = 0;
    for (const char *line = text_string(review->proposed), *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        size_t length = (size_t)(end - line);
        const char *command = find_command(line);
        if (!command || runs_only_inside(line, length) ||
            (++commands < MAX_COMMANDS && has_line(review->old, line, length))) {
            text_append_bytes(result, line, length + (*end == '\n'));
            continue;
        }
        text_append(result, ONLY_INSIDE);
        /* The command goes in single quotes, so nothing in it can run before the test. */
        for (command += strspn(command, " \t"); command < end; command++)
            if (*command == '\'')
                text_append(result, QUOTED_QUOTE);
            else if (*command != '\r')
                text_append_bytes(result, command, 1);
        text_append(result, "'\n");
    }
    return text_status(result, error);
}

/* For any other name, git runs a program. */
static bool is_built_in_strategy(const char *name, size_t length)
{
    static const char *const names[] = {"ort", "recursive", "resolve", "octopus", "ours", "subtree"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
            return true;
    return false;
}

static const char custom_strategy[] = "a merge strategy that is not git's own would run";

enum status review_strategy(const struct git_review *review, struct text *result, struct error *error)
{
    const char *name = text_string(review->proposed);
    if (!is_built_in_strategy(name, review->proposed->length - string_ends_with(name, "\n")))
        return refuse(custom_strategy, error);
    return review_accept(review, result, error);
}

enum status review_sequencer_options(const struct git_review *review, struct text *result,
                                     struct error *error)
{
    struct git_config options;
    if (!git_config_parse(text_string(review->proposed), review->proposed->length, review->arena, &options))
        return error_no_memory(error);
    if (options.invalid)
        return refuse("git might misread it", error);
    FOR_EACH(item, &options) {
        const char *value = item->value ? item->value : "";
        if (git_item_is(item, "options.strategy") && !is_built_in_strategy(value, strlen(value)))
            return refuse(custom_strategy, error);
    }
    return review_accept(review, result, error);
}

/* Others, such as --unsafe-paths and --build-fake-ancestor, write outside the work tree. */
static bool is_harmless_apply_option(const char *option)
{
    static const char *const prefixes[] = {"--whitespace", "--ignore-",  "--directory=",
                                           "--exclude=",   "--include=", "--reject'",
                                           "-C",           "-p",         "-q'"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_starts_with(option, prefixes[i]))
            return true;
    return false;
}

/* Git writes each option in single quotes, after a space. */
enum status review_apply_options(const struct git_review *review, struct text *result, struct error *error)
{
    const char *next = text_string(review->proposed);
    while (next && *(next += strspn(next, " \n"))) {
        next = next[0] == '\'' && is_harmless_apply_option(next + 1) ? strchr(next + 1, '\'') : NULL;
        next = next && strchr(" \n", next[1]) ? next + 1 : NULL;
    }
    if (!next || has_nul(review->proposed))
        return refuse("one of its options could make `git am` write outside the project", error);
    return review_accept(review, result, error);
}

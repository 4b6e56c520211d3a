/* Points variables at where the private directories really are. Runs in the launcher. A path counts at the
 * start of a value, and after a separator, as in a list or an option. */
#include "backend/landlock/variables.h"

#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "policy/environment.h"
#include "policy/path_context.h"

#define SEPARATORS ":= "

static const struct step *deepest_step(const struct view *view, const char *text)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, view) {
        size_t length = strlen(step->path);
        if (length > 1 && strncmp(step->path, text, length) == 0 && strchr("/" SEPARATORS, text[length]) &&
            (!deepest || length > strlen(deepest->path)))
            deepest = step;
    }
    return deepest;
}

/* The length of the path that `text` starts with, if that is a directory above a private one; otherwise 0. */
static size_t length_leading_to_private(const struct view *view, const char *text)
{
    size_t longest = 0;
    FOR_EACH(step, view) {
        if (!step_is_private(step))
            continue;
        size_t length = 0;
        while (text[length] && text[length] == step->path[length])
            length++;
        if (length > longest && step->path[length] == '/' && strchr(SEPARATORS, text[length]))
            longest = length;
    }
    return longest;
}

/* Appends the real place of the path that `text` starts with, if it has moved. Returns how much that
 * replaces. A grant that is named keeps its own path. */
static size_t append_moved(const struct holders *holders, const char *text, struct text *value)
{
    char path[PATH_MAX];
    const struct step *step = deepest_step(holders->plan->view, text);
    size_t length = length_leading_to_private(holders->plan->view, text);
    if (length == 0 && step && (step_is_private(step) || path_covers(OWN_DIRECTORY, step->path)))
        length = strlen(step->path);
    if (length == 0 || length >= sizeof path)
        return 0;
    *(char *)mempcpy(path, text, length) = '\0';
    return append_real_place(holders, path, value) ? length : 0;
}

static size_t append_searched(const struct holders *holders, const char *text, struct text *value)
{
    size_t length = strcspn(text, ":");
    FOR_EACH(directory, &holders->searched)
        if (strlen(directory->written) == length && strncmp(directory->written, text, length) == 0)
            return append_real_place(holders, directory->real, value) ? length : 0;
    return 0;
}

/* Replaces the links that `text` starts with, where they lead to a private directory. */
static const char *follow_links(const struct holders *holders, const char *text)
{
    for (size_t i = 0; text && i < holders->links.count;) {
        const struct resolved_path *link = &holders->links.items[i++];
        size_t length = strlen(link->written);
        if (strncmp(text, link->written, length) == 0 && strchr("/" SEPARATORS, text[length])) {
            text = arena_format(holders->plan->arena, "%s%s", link->real, text + length);
            i = 0;
        }
    }
    return text;
}

/* Appends the real place of the path that `text` starts with, or else one byte. Returns the rest, or NULL if
 * memory runs out. */
static const char *append_path(const struct holders *holders, const char *text, bool is_searched,
                               struct text *value)
{
    size_t replaced = is_searched ? append_searched(holders, text, value) : 0;
    if (replaced)
        return text + replaced;
    const char *real = follow_links(holders, text);
    if (!real || (replaced = append_moved(holders, real, value)))
        return real ? real + replaced : NULL;
    text_append_bytes(value, text, 1);
    return text + 1;
}

static const char *relocate(const struct holders *holders, const char *variable)
{
    const struct backend_plan *plan = holders->plan;
    const char *stand_in_home = holders->home ? source_of(holders, holders->home) : NULL;
    const char *outside = environment_value(plan->environment, "HOME");
    if (stand_in_home && outside && string_starts_with(variable, "HOME=") &&
        strcmp(variable + strlen("HOME="), outside) == 0)
        return arena_format(plan->arena, "HOME=%s", stand_in_home);
    if (string_starts_with(variable, "PWD="))
        return variable;
    AUTO_TEXT struct text value = {0};
    const char *next = variable;
    while (next && *next) {
        if (*next == '/' && value.length > 0 && strchr(SEPARATORS, next[-1]))
            next = append_path(holders, next, string_starts_with(variable, "PATH="), &value);
        else
            text_append_bytes(&value, next++, 1);
    }
    return !next || value.failed ? NULL : arena_copy(plan->arena, text_string(&value));
}

/* Programs take an empty TMPDIR for a missing one. */
static enum status name_temporary_directory(const struct holders *holders, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    struct strings *variables = plan->variables;
    const char *real = follow_links(holders, "/tmp");
    if (!real)
        return error_no_memory(error);
    const struct step *temporary = deepest_step(plan->view, real);
    const char *chosen = environment_value((char *const *)variables->items, "TMPDIR");
    if (!temporary || !step_is_private(temporary) || (chosen && chosen[0]) ||
        decide_variable(path_context_sandbox(plan->located->context), "TMPDIR").reason == REASON_DENY_RULE)
        return STATUS_OK;
    const char **variable = variables->items;
    while (*variable && strcmp(*variable, "TMPDIR=") != 0)
        variable++;
    *variable = "TMPDIR=/tmp";
    return chosen || LIST_APPEND(plan->arena, variables, NULL) ? STATUS_OK : error_no_memory(error);
}

enum status variables_relocate(const struct holders *holders, struct error *error)
{
    TRY(name_temporary_directory(holders, error));
    FOR_EACH(variable, holders->plan->variables)
        if (*variable && !(*variable = relocate(holders, *variable)))
            return error_no_memory(error);
    return STATUS_OK;
}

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

/* Where a directory of the policy's really is, if it is private, provided or a stand-in. */
static const char *source_of(const struct holders *holders, const char *path)
{
    FOR_EACH(step, holders->plan->view)
        if ((step_is_private(step) || (step->replaces && step->is_directory)) &&
            strcmp(step->path, path) == 0)
            return step->source;
    FOR_EACH(step, &holders->stand_ins)
        if (strcmp(step->path, path) == 0)
            return step->source;
    return NULL;
}

/* Returns false if the path has not moved. */
static bool append_real_place(const struct holders *holders, const char *path, struct text *value)
{
    const char *source = source_of(holders, path);
    const struct step *holder = holder_of(holders, path);
    if (source)
        text_append(value, source);
    else if (holder)
        text_format(value, "%s/%s", holder->source, path_below(holder, path));
    return source || holder;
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

static const char *relocate(const struct holders *holders, const char *variable)
{
    const struct backend_plan *plan = holders->plan;
    const char *home = path_context_runtime(plan->located->context)->home;
    const char *stand_in_home = home ? source_of(holders, home) : NULL;
    const char *outside = environment_value(plan->environment, "HOME");
    if (stand_in_home && outside && string_starts_with(variable, "HOME=") &&
        strcmp(variable + strlen("HOME="), outside) == 0)
        return arena_format(plan->arena, "HOME=%s", stand_in_home);
    if (string_starts_with(variable, "PWD="))
        return variable;
    AUTO_TEXT struct text value = {0};
    for (const char *next = variable; *next;) {
        bool starts_path = *next == '/' && next > variable && strchr(SEPARATORS, next[-1]);
        size_t replaced =
            starts_path && string_starts_with(variable, "PATH=") ? append_searched(holders, next, &value) : 0;
        if (starts_path && !replaced)
            replaced = append_moved(holders, next, &value);
        if (!replaced)
            text_append_bytes(&value, next++, 1);
        next += replaced;
    }
    return value.failed ? NULL : arena_copy(plan->arena, text_string(&value));
}

enum status variables_relocate(const struct holders *holders, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    struct strings *variables = plan->variables;
    const struct step *temporary = deepest_step(plan->view, "/tmp");
    if (temporary && step_is_private(temporary) &&
        !environment_value((char *const *)variables->items, "TMPDIR") &&
        decide_variable(path_context_sandbox(plan->located->context), "TMPDIR").reason != REASON_DENY_RULE) {
        variables->items[variables->count - 1] = "TMPDIR=/tmp";
        if (!LIST_APPEND(plan->arena, variables, NULL))
            return error_no_memory(error);
    }
    FOR_EACH(variable, variables)
        if (*variable && !(*variable = relocate(holders, *variable)))
            return error_no_memory(error);
    return STATUS_OK;
}

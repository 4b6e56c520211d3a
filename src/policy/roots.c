/* Workspace roots under the ceilings' limits, and the runtime as grants see it.
 *
 * A root that was asked for by name and lies outside a limit is an error. One that the runtime only offers is
 * dropped, and with it every grant that starts there. */
#include <string.h>

#include "base/path.h"
#include "policy/internal.h"
#include "policy/path_context.h"
#include "policy/paths.h"

enum status path_check_given(const char *path, const char *noun, struct error *error)
{
    if (!*path)
        return error_set(error, STATUS_INVALID, "the %s is empty", noun);
    if (*path != '/')
        return error_set(error, STATUS_INVALID, "the %s `%.300s` is relative", noun, path);
    if (strstr(path, "/../") || string_ends_with(path, "/.."))
        return error_set(error, STATUS_INVALID, "the %s `%.300s` has a `..` component", noun, path);
    if (strlen(path) > PATTERN_MAX_BYTES)
        return error_set(error, STATUS_LIMIT, "the %s is longer than the limit of 4,096 bytes", noun);
    return STATUS_OK;
}

static enum status copy_root(struct arena *arena, const char *root, const char *noun, const char **copy,
                             struct error *error)
{
    TRY(path_check_given(root, noun, error));
    char *clean = arena_copy(arena, root);
    if (!clean)
        return error_no_memory(error);
    path_normalise(clean);
    *copy = clean;
    return STATUS_OK;
}

enum status roots_append(struct arena *arena, struct strings *roots, const char *root, const char *noun,
                         struct error *error)
{
    TRY(copy_root(arena, root, noun, &root, error));
    return strings_contain(roots, root) || LIST_APPEND(arena, roots, root) ? STATUS_OK
                                                                           : error_no_memory(error);
}

static enum status append_all(struct arena *arena, struct strings *roots, const struct strings *more,
                              const char *noun, struct error *error)
{
    FOR_EACH(root, more)
        TRY(roots_append(arena, roots, *root, noun, error));
    return STATUS_OK;
}

static bool any_covers(const struct strings *directories, const char *path)
{
    FOR_EACH(directory, directories)
        if (path_covers(*directory, path))
            return true;
    return false;
}

/* The first ceiling whose limit leaves the root out, or NULL. */
static const struct constraint *find_excluding(const struct sandbox *sandbox, const char *root)
{
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct constraint *constraint = sandbox_constraint(sandbox, i);
        if (constraint->limits_roots && !any_covers(&constraint->root_limits, root))
            return constraint;
    }
    return NULL;
}

/* Workspace roots are real paths, so a limit is compared with them only after its own links are followed. */
static enum status bind_limits(struct arena *arena, struct constraint *constraint,
                               const struct composition *composition, struct error *error)
{
    static const struct path_runtime no_runtime;
    struct bound_paths bound = {0};
    FOR_EACH(rule, &constraint->by_kind[RULE_WORKSPACE_ROOT])
        TRY(rule_bind(*rule, composition->runtime ? composition->runtime : &no_runtime, arena, &bound,
                      error));
    FOR_EACH(limit, &bound) {
        const char *real =
            composition->real_path ? composition->real_path(arena, limit->anchor) : limit->anchor;
        if (!real)
            return error_no_memory(error);
        TRY(copy_root(arena, real, "limit on workspace roots", &real, error));
        if (!LIST_APPEND(arena, &constraint->root_limits, real))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

static enum status refuse_root(const struct constraint *ceiling, const char *root, struct error *error)
{
    const struct rules *limits = &ceiling->by_kind[RULE_WORKSPACE_ROOT];
    const struct origin *origin = limits->count > 0 ? &limits->items[0]->source.origin : &ceiling->origin;
    AUTO_TEXT struct text admitted = {0};
    FOR_EACH(limit, &ceiling->root_limits)
        text_format(&admitted, "%s`%s`", admitted.length > 0 ? ", " : "", *limit);
    TRY(text_status(&admitted, error));
    error_format(error, STATUS_ROOT_OUTSIDE,
                 "the workspace `%s` is outside the `workspace_roots` of ceiling '%s', which admits %s", root,
                 ceiling->origin.fragment ? ceiling->origin.fragment : "",
                 admitted.length > 0 ? admitted.data : "no root");
    return error_locate(error, origin->file, origin->line, origin->column);
}

enum status roots_compose(struct sandbox *sandbox, const struct composition *composition, struct error *error)
{
    for (size_t i = 0; i < sandbox->constraint_count; i++)
        TRY(bind_limits(&sandbox->arena, &sandbox->constraints[i].constraint, composition, error));
    sandbox->names_workspaces = composition->workspaces;
    if (composition->workspaces)
        TRY(append_all(&sandbox->arena, &sandbox->workspaces, composition->workspaces, "workspace root",
                       error));
    FOR_EACH(root, &sandbox->workspaces) {
        const struct constraint *ceiling = find_excluding(sandbox, *root);
        if (ceiling)
            return refuse_root(ceiling, *root, error);
    }
    return STATUS_OK;
}

static enum status copy_optional(struct arena *arena, const char *directory, const char *noun,
                                 const char **copy, struct error *error)
{
    return directory && *directory ? copy_root(arena, directory, noun, copy, error) : STATUS_OK;
}

static enum status narrow_workspaces(const struct sandbox *sandbox, const struct path_runtime *runtime,
                                     struct arena *arena, struct path_runtime *narrowed, struct error *error)
{
    struct strings offered = {0};
    struct strings git_dirs = {0};
    TRY(append_all(arena, &offered, &runtime->workspaces, "workspace root", error));
    TRY(append_all(arena, &git_dirs, &runtime->git_dirs, "git directory", error));
    FOR_EACH(root, sandbox->names_workspaces ? &sandbox->workspaces : &offered)
        if (!find_excluding(sandbox, *root) && !LIST_APPEND(arena, &narrowed->workspaces, *root))
            return error_no_memory(error);

    /* A git directory outside the kept roots may be that of a dropped one. */
    bool dropped = false;
    FOR_EACH(root, &offered)
        dropped |= !strings_contain(&narrowed->workspaces, *root);
    FOR_EACH(directory, &git_dirs)
        if ((!dropped || any_covers(&narrowed->workspaces, *directory)) &&
            !LIST_APPEND(arena, &narrowed->git_dirs, *directory))
            return error_no_memory(error);
    return STATUS_OK;
}

enum status runtime_narrow(const struct sandbox *sandbox, const struct path_runtime *runtime,
                           struct arena *arena, struct path_runtime *narrowed, struct error *error)
{
    *narrowed = (struct path_runtime){0};
    TRY(copy_optional(arena, runtime->home, "home directory", &narrowed->home, error));
    TRY(copy_optional(arena, runtime->account_home, "home directory", &narrowed->account_home, error));
    TRY(copy_optional(arena, runtime->current, "current directory", &narrowed->current, error));
    TRY(append_all(arena, &narrowed->system, &runtime->system, "system directory", error));
    TRY(append_all(arena, &narrowed->temp, &runtime->temp, "temporary directory", error));
    TRY(append_all(arena, &narrowed->git_settings, &runtime->git_settings, "path in git's settings", error));
    return narrow_workspaces(sandbox, runtime, arena, narrowed, error);
}

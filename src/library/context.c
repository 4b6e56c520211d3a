/* Path contexts, from a runtime that the caller gives. */
#include <string.h>

#include "library/library.h"
#include "policy/path_context.h"

void wardcell_context_free(wardcell_context *context)
{
    if (!context)
        return;
    path_context_free(context->core);
    wardcell_sandbox_free(context->sandbox);
    arena_release(&context->arena);
    free(context);
}

static bool keep_runtime(struct arena *arena, struct path_runtime *runtime)
{
    const char **directories[] = {&runtime->home, &runtime->account_home, &runtime->current};
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        if (*directories[i] && !(*directories[i] = arena_copy(arena, *directories[i])))
            return false;
    struct strings variables = library_strings((const char *const *)runtime->environment);
    struct strings *lists[] = {&runtime->workspaces, &runtime->git_dirs,     &runtime->system,
                               &runtime->temp,       &runtime->git_settings, &variables};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!(lists[i]->items = library_copy_list(arena, lists[i]->items, lists[i]->count)))
            return false;
    runtime->environment = (char *const *)variables.items;
    return true;
}

static bool list_roots(wardcell_context *context)
{
    const struct path_runtime *runtime = path_context_runtime(context->core);
    for (enum path_root root = ROOT_HOME; root <= ROOT_TMP; root++)
        if (!path_root_values(runtime, root, &context->arena, &context->roots[root]))
            return false;
    return !runtime->current ||
           LIST_APPEND(&context->arena, &context->roots[WARDCELL_ROOT_CURRENT], runtime->current);
}

enum status context_bind(const wardcell_sandbox *sandbox, const struct path_runtime *runtime,
                         const struct bound_paths *located, wardcell_context **context, struct error *error)
{
    CLEANUP(wardcell_context_free_pointer) wardcell_context *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    created->sandbox = library_hold(sandbox);
    created->given = *runtime;
    if (!keep_runtime(&created->arena, &created->given))
        return error_no_memory(error);
    TRY(path_context_new(sandbox->core, &created->given, located, &created->core, error));
    if (!list_roots(created) || !view_paths(created))
        return error_no_memory(error);
    memcpy(created->real_roots, created->roots, sizeof created->roots);
    *context = TAKE(created);
    return STATUS_OK;
}

/* A root with no value makes a grant void, which is safe. It would void a deny too, so there the caller must
 * say that it is empty on purpose. */
enum status context_check_denies(const wardcell_sandbox *sandbox,
                                 const char *const omitted[ROOT_VARIABLE + 1], struct error *error)
{
    for (uint32_t id = 0; id < sandbox->rule_count; id++) {
        const struct rule *rule = sandbox_rule(sandbox->core, id);
        const struct rule_field *field = rule_field(rule->source.kind);
        if (!field->is_path || field->effect != EFFECT_DENY)
            continue;
        for (const struct path_rule *path = &rule->path; path; path = path->fallback) {
            if (!omitted[path->root])
                continue;
            const struct origin *origin = &rule->source.origin;
            error_format(
                error, STATUS_INVALID,
                "`%s \"%.300s\"` would deny nothing, since `%s` is NULL: give it, empty if there is none",
                field->name, rule->source.value, omitted[path->root]);
            return error_locate(error, origin->file, origin->line, origin->column);
        }
    }
    return STATUS_OK;
}

static enum status create(const wardcell_sandbox *sandbox, const wardcell_runtime *runtime,
                          wardcell_context **context, struct error *error)
{
    REQUIRE_RESULT(context, error);
    REQUIRE(sandbox, error);
    REQUIRE_OPTIONS(runtime, error);
    const char *omitted[ROOT_VARIABLE + 1] = {
        [ROOT_HOME] = runtime->home ? NULL : "home",
        [ROOT_WORKSPACE] = runtime->workspaces || sandbox_workspaces(sandbox->core) ? NULL : "workspaces",
        [ROOT_GIT_DIRS] = runtime->git_dirs ? NULL : "git_dirs",
        [ROOT_SYSTEM] = runtime->system ? NULL : "system",
        [ROOT_TMP] = runtime->temp ? NULL : "temp",
    };
    TRY(context_check_denies(sandbox, omitted, error));
    struct path_runtime inner = library_runtime(runtime);
    return context_bind(sandbox, &inner, NULL, context, error);
}

wardcell_status wardcell_context_new(const wardcell_sandbox *sandbox, const wardcell_runtime *runtime,
                                     wardcell_context **context, wardcell_error *out)
{
    struct error error;
    return library_result(create(sandbox, runtime, context, &error), &error, out);
}

const char *wardcell_context_root(const wardcell_context *context, wardcell_root root, size_t index)
{
    if (!context || (unsigned)root >= COUNT_OF(context->roots) || index >= context->roots[root].count)
        return NULL;
    return context->roots[root].items[index];
}

/* Binds a sandbox's path rules to the places of one run, and indexes them. */
#include "policy/path_context.h"

#include "base/path.h"
#include "policy/internal.h"
#include "policy/path_layout.h"

void path_context_free(struct path_context *context)
{
    if (!context)
        return;
    arena_release(&context->arena);
    free(context);
}

static enum status copy_paths(struct path_context *context, const struct bound_paths *paths,
                              struct error *error)
{
    struct bound_paths *copies = &context->paths;
    if (!LIST_RESERVE(&context->arena, copies, paths->count))
        return error_no_memory(error);
    FOR_EACH(path, paths) {
        if (!path_is_clean(path->anchor))
            return error_set(error, STATUS_INVALID, "`%.300s` is not a clean absolute path", path->anchor);
        struct bound_path *copy = &copies->items[copies->count++];
        *copy = *path;
        if (!(copy->anchor = arena_copy(&context->arena, path->anchor)))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

enum status path_context_new(const struct sandbox *sandbox, const struct path_runtime *runtime,
                             const struct bound_paths *located, struct path_context **context,
                             struct error *error)
{
    CLEANUP(path_context_free_pointer) struct path_context *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    *created = (struct path_context){.sandbox = sandbox,
                                     .constraint_count = sandbox->constraint_count,
                                     .rules = sandbox->rules,
                                     .rule_count = sandbox->rule_count,
                                     .external_files = sandbox->external[BOUNDARY_FILES],
                                     .external_network = sandbox->external[BOUNDARY_NETWORK]};
    TRY(runtime_narrow(sandbox, runtime, &created->arena, &created->runtime, error));
    TRY(located ? copy_paths(created, located, error)
                : paths_bind(sandbox, runtime, &created->arena, &created->paths, error));
    if (!path_context_index(created, &created->arena))
        return error_no_memory(error);
    *context = TAKE(created);
    return STATUS_OK;
}

const struct sandbox *path_context_sandbox(const struct path_context *context)
{
    return context->sandbox;
}

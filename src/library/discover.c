/* The path context of this machine. The launcher's own code locates the rules, so that both decide alike. */
#include "host/locate.h"
#include "host/runtime.h"
#include "kernel/walk.h"
#include "library/library.h"

static enum status find_runtime(const wardcell_sandbox *sandbox, struct surroundings surroundings,
                                struct arena *arena, struct runtime *runtime, struct error *error)
{
    static const char *const no_workspaces[ROOT_VARIABLE + 1] = {[ROOT_WORKSPACE] = "workspaces"};
    const struct strings *roots = sandbox_workspaces(sandbox->core);
    if (roots)
        surroundings.workspaces = *roots;
    else
        TRY(context_check_denies(sandbox, no_workspaces, error));
    TRY(runtime_discover(&surroundings, arena, runtime, error));
    /* The ceilings judge workspace roots when a sandbox is composed. A root that is only found now has not
     * been judged, so it grants nothing. */
    if (runtime->workspace_is_default)
        runtime->paths.workspaces = runtime->paths.git_dirs = (struct strings){0};
    FOR_EACH(root, &surroundings.workspaces)
        if (!strings_contain(&runtime->paths.workspaces, *root))
            return error_set(error, STATUS_INVALID,
                             "the workspace root `%s` goes through a symbolic link: give its real path",
                             *root);
    return STATUS_OK;
}

static enum status follow_roots(wardcell_context *context, struct error *error)
{
    struct walker walker = {.arena = &context->arena};
    for (size_t root = 0; root < COUNT_OF(context->roots); root++) {
        context->real_roots[root] = (struct strings){0};
        FOR_EACH(value, &context->roots[root]) {
            struct walk_result place;
            TRY(walk(&walker, *value, &place, error));
            if (!LIST_APPEND(&context->arena, &context->real_roots[root], place.real))
                return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

static enum status discover(const wardcell_sandbox *sandbox, const char *directory,
                            const char *const *environment, wardcell_context **context, struct error *error)
{
    REQUIRE_RESULT(context, error);
    REQUIRE(sandbox, error);
    AUTO_ARENA struct arena arena = {0};
    struct surroundings surroundings = {.environment = (char *const *)environment, .directory = directory};
    struct runtime runtime;
    TRY(find_runtime(sandbox, surroundings, &arena, &runtime, error));
    AUTO_LOCATED struct located located = {0};
    TRY(locate_paths(sandbox->core, &runtime.paths, &located, error));

    CLEANUP(wardcell_context_free_pointer) wardcell_context *created = NULL;
    TRY(context_bind(sandbox, &runtime.paths, path_context_paths(located.context), &created, error));
    TRY(follow_roots(created, error));
    const char *state = runtime.state_directory;
    if (state && !(created->state_directory = arena_copy(&created->arena, state)))
        return error_no_memory(error);
    *context = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_context_discover(const wardcell_sandbox *sandbox, const char *directory,
                                          const char *const *environment, wardcell_context **context,
                                          wardcell_error *out)
{
    struct error error;
    return library_result(discover(sandbox, directory, environment, context, &error), &error, out);
}

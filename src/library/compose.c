/* Ceilings, and the sandbox that a request makes with them. */
#include <string.h>

#include "host/builtin.h"
#include "host/config.h"
#include "library/library.h"
#include "policy/rule_text.h"

void wardcell_ceiling_free(wardcell_ceiling *ceiling)
{
    if (!ceiling)
        return;
    policies_free(&ceiling->constraints);
    arena_release(&ceiling->arena);
    free(ceiling);
}

/* A ceiling cannot hold `scratch`. The presets' own is left out so that they can serve as ceilings; one that
 * the caller wrote is an error. */
static enum status copy_rules(const struct policy *from, struct policy *to, struct error *error)
{
    FOR_EACH(rule, policy_rules(from)) {
        struct rule_source source = (*rule)->source;
        if (source.kind == RULE_SCRATCH && source.origin.file &&
            string_starts_with(source.origin.file, BUILTIN_PREFIX))
            continue;
        source.origin.layer = LAYER_CEILING;
        if (policy_add(to, &source, error) != STATUS_OK)
            return error_locate(error, source.origin.file, source.origin.line, source.origin.column);
    }
    for (enum boundary boundary = 0; boundary < BOUNDARY_COUNT; boundary++)
        if (policy_owner(from, boundary))
            policy_set_owner(to, boundary, policy_owner(from, boundary));
    return STATUS_OK;
}

static enum status create_ceiling(const wardcell_policy *policy, const char *name, const char *const *roots,
                                  wardcell_ceiling **ceiling, struct error *error)
{
    REQUIRE_RESULT(ceiling, error);
    REQUIRE(name, error);
    TRY(library_check_policy(policy, error));
    if (policy->loaded)
        return error_set(error, STATUS_INVALID,
                         "a loaded policy has ceilings of its own, so it cannot become one");

    struct origin origin = {.fragment = name, .layer = LAYER_CEILING};
    CLEANUP(policy_free_pointer) struct policy *limit = NULL;
    TRY(policy_new_ceiling(&origin, &limit, error));
    TRY(copy_rules(policy->rules, limit, error));
    if (roots)
        policy_limit_roots(limit);
    for (; roots && *roots; roots++) {
        struct rule_source root = {
            .kind = RULE_WORKSPACE_ROOT, .value = *roots, .literal = true, .origin = origin};
        TRY(policy_add(limit, &root, error));
    }
    CLEANUP(wardcell_ceiling_free_pointer) wardcell_ceiling *created = calloc(1, sizeof *created);
    if (!created || !LIST_APPEND(&created->arena, &created->constraints, TAKE(limit)))
        return error_no_memory(error);
    *ceiling = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_ceiling_new(const wardcell_policy *policy, const char *name,
                                     const char *const *roots, wardcell_ceiling **ceiling,
                                     wardcell_error *out)
{
    struct error error;
    return library_result(create_ceiling(policy, name, roots, ceiling, &error), &error, out);
}

static enum status parse_ceiling(const char *file, const char *text, size_t length,
                                 wardcell_ceiling **ceiling, struct error *error)
{
    REQUIRE_RESULT(ceiling, error);
    REQUIRE(file, error);
    REQUIRE(text, error);
    CLEANUP(wardcell_ceiling_free_pointer) wardcell_ceiling *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    if (ceilings_from_text(&(struct source){file, text, length}, &builtin_finder, &created->arena,
                           &created->constraints, &diagnostics) != STATUS_OK)
        return diagnostics_status(&diagnostics, error);
    *ceiling = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_ceiling_parse(const char *file, const char *text, size_t length,
                                       wardcell_ceiling **ceiling, wardcell_error *out)
{
    struct error error;
    return library_result(parse_ceiling(file, text, length, ceiling, &error), &error, out);
}

/* Contexts and processes hold their sandbox, which is why a caller may free objects in any order. */
wardcell_sandbox *library_hold(const wardcell_sandbox *sandbox)
{
    wardcell_sandbox *held = (wardcell_sandbox *)sandbox;
    atomic_fetch_add(&held->references, 1);
    return held;
}

void wardcell_sandbox_free(wardcell_sandbox *sandbox)
{
    if (!sandbox || atomic_fetch_sub(&sandbox->references, 1) > 1)
        return;
    sandbox_free(sandbox->core);
    arena_release(&sandbox->arena);
    free(sandbox);
}

static enum status append_constraints(struct arena *arena, struct policies *all, const struct policies *more,
                                      struct error *error)
{
    FOR_EACH(policy, more)
        if (!LIST_APPEND(arena, all, *policy))
            return error_no_memory(error);
    return STATUS_OK;
}

static enum status gather_ceilings(const wardcell_composition *composition, struct arena *arena,
                                   struct policies *all, struct error *error)
{
    /* A forgotten count would otherwise drop every ceiling in silence. */
    if (composition->ceilings && composition->ceiling_count == 0)
        return error_set(error, STATUS_INVALID, "`ceilings` is given, but `ceiling_count` is 0");
    if (composition->request->loaded)
        TRY(append_constraints(arena, all, &composition->request->loaded->ceilings, error));
    for (size_t i = 0; i < composition->ceiling_count; i++) {
        REQUIRE(composition->ceilings, error);
        REQUIRE(composition->ceilings[i], error);
        TRY(append_constraints(arena, all, &composition->ceilings[i]->constraints, error));
    }
    return STATUS_OK;
}

static enum status compose_loaded(const wardcell_composition *composition, struct policies ceilings,
                                  wardcell_sandbox *sandbox, struct error *error)
{
    if (composition->workspaces || composition->runtime)
        return error_set(
            error, STATUS_INVALID,
            "a loaded policy has its own workspace roots and runtime: give them when you load it");
    struct config config = *composition->request->loaded;
    config.request = composition->request->rules;
    config.ceilings = ceilings;
    const char *state = config.runtime.state_directory;
    if (state && !(sandbox->state_directory = arena_copy(&sandbox->arena, state)))
        return error_no_memory(error);
    return config_compose(&config, &sandbox->core, error);
}

static enum status compose_built(const wardcell_composition *composition, struct policies ceilings,
                                 wardcell_sandbox *sandbox, struct error *error)
{
    struct strings workspaces = library_strings(composition->workspaces);
    struct path_runtime runtime = {0};
    if (composition->runtime) {
        REQUIRE_OPTIONS(composition->runtime, error);
        runtime = library_runtime(composition->runtime);
    }
    struct composition inner = {
        .request = composition->request->rules,
        .ceilings = (const struct policy *const *)ceilings.items,
        .ceiling_count = ceilings.count,
        .workspaces = composition->workspaces ? &workspaces : NULL,
        .runtime = &runtime,
    };
    return sandbox_compose(&inner, &sandbox->core, error);
}

static enum status compose(const wardcell_composition *composition, wardcell_sandbox **sandbox,
                           struct error *error)
{
    REQUIRE_RESULT(sandbox, error);
    REQUIRE_OPTIONS(composition, error);
    TRY(library_check_policy(composition->request, error));
    AUTO_ARENA struct arena arena = {0};
    struct policies ceilings = {0};
    TRY(gather_ceilings(composition, &arena, &ceilings, error));

    CLEANUP(wardcell_sandbox_free_pointer) wardcell_sandbox *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    atomic_init(&created->references, 1);
    TRY((composition->request->loaded ? compose_loaded : compose_built)(composition, ceilings, created,
                                                                        error));
    if (!view_rules(created))
        return error_no_memory(error);
    *sandbox = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_compose(const wardcell_composition *composition, wardcell_sandbox **sandbox,
                                 wardcell_error *out)
{
    struct error error;
    return library_result(compose(composition, sandbox, &error), &error, out);
}

/* The part of the plan for a workspace whose parent is a temporary directory; see policy/beside.h. */
#include <string.h>

#include "launch/plan.h"
#include "policy/beside.h"
#include "policy/environment.h"
#include "policy/path_context.h"

bool plan_has_temporary_parent(const struct plan *plan)
{
    const struct path_context *paths = plan->options->located->context;
    FOR_EACH(root, &path_context_runtime(paths)->workspaces)
        if (is_temporary_parent(paths, *root, (size_t)(strrchr(*root, '/') - *root)))
            return true;
    return false;
}

static bool holds_workspace(const struct path_context *paths, const char *directory)
{
    AUTO_FREE char *real = realpath(directory, NULL);
    return real && is_temporary_parent(paths, real, strlen(real));
}

enum status plan_temporary_directory(struct plan *plan, struct strings *variables, struct error *error)
{
    static const char *const others[] = {"/var/tmp", "/tmp", "/dev/shm"};
    const struct path_context *paths = plan->options->located->context;
    struct decision passed = decide_variable(path_context_sandbox(paths), "TMPDIR");
    for (size_t i = 0; i < passed.rule_count; i++)
        if (passed.rules[i]->source.kind == RULE_ENV_SET)
            return STATUS_OK;
    const char *usual =
        passed.verdict == VERDICT_ALLOW ? environment_value(plan->options->environment, "TMPDIR") : NULL;
    if (!holds_workspace(paths, usual && usual[0] ? usual : "/tmp"))
        return STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (holds_workspace(paths, others[i]) ||
            decide_path(paths, QUERY_WRITE, others[i]).verdict != VERDICT_ALLOW)
            continue;
        const char *variable = arena_format(&plan->arena, "TMPDIR=%s", others[i]);
        return variable && LIST_APPEND(&plan->arena, variables, variable) ? STATUS_OK
                                                                          : error_no_memory(error);
    }
    return STATUS_OK;
}

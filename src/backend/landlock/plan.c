/* Turns a planned view into Landlock's grants. Runs in the launcher. Only the kinds of rules and steps that
 * are listed here pass, so that a new kind is refused until this backend enforces it. */
#include "backend/landlock/plan.h"

#include <string.h>

#include "backend/landlock/direct_reads.h"
#include "backend/landlock/private_places.h"
#include "base/path.h"
#include "host/cite.h"
#include "kernel/file.h"
#include "policy/path_context.h"
#include "protocol/stated_names.h"

static const bool enforced_rules[RULE_KIND_COUNT] = {
    [RULE_ALLOW_READ] = true,     [RULE_ALLOW_WRITE] = true,  [RULE_DENY_READ] = true,
    [RULE_DENY_WRITE] = true,     [RULE_SCRATCH] = true,      [RULE_CACHE] = true,
    [RULE_ALLOW_REQUEST] = true,  [RULE_DENY_REQUEST] = true, [RULE_INJECT_HEADER] = true,
    [RULE_ALLOW_TCP] = true,      [RULE_DENY_TCP] = true,     [RULE_ALLOW_LOCAL] = true,
    [RULE_ALLOW_UNIX] = true,     [RULE_DENY_UNIX] = true,    [RULE_ENV_INHERIT] = true,
    [RULE_ENV_ALLOW] = true,      [RULE_ENV_DENY] = true,     [RULE_ENV_SET] = true,
    [RULE_ALLOW_SYSCALL] = true,  [RULE_DENY_SYSCALL] = true, [RULE_ALLOW_DEVICE] = true,
    [RULE_WORKSPACE_ROOT] = true, [RULE_PROTECT_GIT] = true,  [RULE_BLANK] = true,
    [RULE_LIMIT_MEMORY] = true,   [RULE_COPY] = true,         [RULE_LOGIN] = true,
    [RULE_ALLOW_INBOUND] = true,
};

static const enum step_kind enforced_steps[] = {
    STEP_PROC,  STEP_DEV,  STEP_PTS,   STEP_FILE,    STEP_DEVICE, STEP_SOCKET,    STEP_MASK,
    STEP_EMPTY, STEP_HOST, STEP_CACHE, STEP_SCRATCH, STEP_LINK,   STEP_DIRECTORY,
};

static enum status refuse(const struct rule *rule, struct error *error)
{
    error_format(error, STATUS_UNSUPPORTED, "it needs namespaces, which the Landlock backend does not use");
    return cite_rule(rule, error);
}

static enum status check_rules(const struct sandbox *sandbox, struct error *error)
{
    for (size_t i = 0; i < sandbox_constraint_count(sandbox); i++) {
        FOR_EACH(rule, &sandbox_constraint(sandbox, i)->rules)
            if (!enforced_rules[(*rule)->source.kind])
                return refuse(*rule, error);
    }
    return STATUS_OK;
}

static enum status check_step(const struct step *step, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(enforced_steps); i++)
        if (enforced_steps[i] == step->kind)
            return STATUS_OK;
    return error_set(error, STATUS_UNSUPPORTED, "the Landlock backend cannot provide %s, which needs a mount",
                     step->path);
}

/* Init is an ancestor of every caller, which is enough up to scope 1. */
static enum status check_yama(struct error *error)
{
    AUTO_TEXT struct text scope = {0};
    struct error unreadable;
    if (file_read("/proc/sys/kernel/yama/ptrace_scope", 16, &scope, NULL, &unreadable) != STATUS_OK ||
        strtol(text_string(&scope), NULL, 10) <= 1)
        return STATUS_OK;
    return error_set(error, STATUS_UNSUPPORTED,
                     "the Landlock backend must read the arguments of the command's system calls, which Yama "
                     "forbids: set kernel.yama.ptrace_scope=1 with sysctl, on the container's host");
}

/* musl cannot look a name up without UDP, and static programs such as Codex are built with it. */
static enum status list_names(const struct backend_plan *plan, struct step *hosts, struct error *error)
{
    struct strings names = {0};
    AUTO_TEXT struct text content = {0};
    if (!stated_names_find(path_context_sandbox(plan->located->context), plan->arena, &names))
        return error_no_memory(error);
    text_append_bytes(&content, hosts->content, hosts->length);
    stated_names_format(&names, &content);
    TRY(text_status(&content, error));
    hosts->content = arena_copy_bytes(plan->arena, content.data, content.length);
    hosts->length = content.length;
    return hosts->content ? STATUS_OK : error_no_memory(error);
}

enum status landlock_adapt_plan(const struct backend_plan *plan, struct error *error)
{
    const struct path_context *paths = plan->located->context;
    TRY(check_rules(path_context_sandbox(paths), error));
    bool hides_in_grants = plan->scope->reads;
    FOR_EACH(step, plan->view) {
        TRY(check_step(step, error));
        if (step->kind == STEP_FILE && strcmp(step->path, "/etc/hosts") == 0)
            TRY(list_names(plan, step, error));
        /* With this, readlink() too finds the private directories by their usual paths. Other runs are spared
         * that, since a compiler makes a thousand such calls for each file. */
        plan->scope->names |= step->is_listed || step->kind == STEP_CACHE;
        /* A view shows such a directory entry by entry, to make room for a mount. */
        if (step->kind == STEP_EMPTY && decide_path(paths, QUERY_READ, step->path).reason == REASON_GRANTED &&
            access(step->path, F_OK) == 0) {
            *step = (struct step){
                .kind = STEP_HOST, .path = step->path, .source = step->path, .is_directory = true};
            hides_in_grants = true;
        }
    }
    TRY(check_yama(error));
    struct holders holders = {.plan = plan};
    TRY(holders_choose(&holders, error));

    /* Every open is guarded, since /proc, /dev/pts and the provided files are the host's. */
    struct guard_scope *scope = plan->scope;
    scope->direct_reads = !hides_in_grants && grants_are_exact(plan->view);
    scope->shares_host = scope->changes = scope->reads = scope->unix_sockets = true;
    return plan->only_checks ? STATUS_OK : private_places_make(&holders, error);
}

const char *landlock_mechanism(const struct rule *rule)
{
    static const char *const mechanisms[RULE_KIND_COUNT] = {
        [RULE_ALLOW_READ] = "Landlock, guard",
        [RULE_ALLOW_WRITE] = "Landlock, guard",
        [RULE_DENY_READ] = "not granted; guard inside grants",
        [RULE_DENY_WRITE] = "not granted; guard inside writable grants",
        [RULE_SCRATCH] = "directory of the run's, reached by a variable",
        [RULE_CACHE] = "in the state directory, reached by a variable",
        [RULE_ALLOW_UNIX] = "guard",
        [RULE_ALLOW_DEVICE] = "Landlock",
    };
    enum rule_kind kind = rule->source.kind;
    return enforced_rules[kind] ? mechanisms[kind] : "refused by the Landlock backend";
}

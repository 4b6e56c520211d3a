/* Works out what a backend must be able to enforce for a sandbox, so that one which cannot refuses to start,
 * and never runs with a rule left out. */
#include "policy/requirements.h"

#include <stdio.h>

#include "policy/explanation.h"
#include "policy/internal.h"
#include "policy/path_context.h"
#include "policy/pattern_text.h"

/* In the order of their bits. */
static const char *const capability_names[] = {
    "patterns in a grant",
    "patterns in a deny",
    "a write deny inside a grant",
    "a read deny inside a grant",
    "scratch directories",
    "cache directories",
    "TCP rules",
    "HTTP request rules",
    "local address rules",
    "inbound ports",
    "Unix socket rules",
    "header injection",
    "Linux system call rules",
    "Linux device rules",
    "an external file boundary",
    "an external network boundary",
    "protecting git in a writable directory",
    "blanked files",
    "limits",
};

static const uint32_t capability_of_kind[RULE_KIND_COUNT] = {
    [RULE_SCRATCH] = CAPABILITY_SCRATCH,
    [RULE_CACHE] = CAPABILITY_CACHE,
    [RULE_COPY] = CAPABILITY_CACHE,
    [RULE_LOGIN] = CAPABILITY_CACHE,
    [RULE_ALLOW_REQUEST] = CAPABILITY_REQUESTS,
    [RULE_DENY_REQUEST] = CAPABILITY_REQUESTS,
    [RULE_INJECT_HEADER] = CAPABILITY_INJECTION,
    [RULE_ALLOW_TCP] = CAPABILITY_TCP,
    [RULE_DENY_TCP] = CAPABILITY_TCP,
    [RULE_ALLOW_LOCAL] = CAPABILITY_LOCAL_ADDRESSES,
    [RULE_ALLOW_INBOUND] = CAPABILITY_INBOUND,
    [RULE_ALLOW_UNIX] = CAPABILITY_UNIX_SOCKETS,
    [RULE_DENY_UNIX] = CAPABILITY_UNIX_SOCKETS,
    [RULE_ALLOW_SYSCALL] = CAPABILITY_LINUX_SYSCALLS,
    [RULE_DENY_SYSCALL] = CAPABILITY_LINUX_SYSCALLS,
    [RULE_ALLOW_DEVICE] = CAPABILITY_LINUX_DEVICES,
    [RULE_BLANK] = CAPABILITY_BLANK,
    [RULE_LIMIT_PROCESSES] = CAPABILITY_LIMITS,
    [RULE_LIMIT_SCRATCH] = CAPABILITY_LIMITS,
    [RULE_LIMIT_MEMORY] = CAPABILITY_LIMITS,
};

struct needs {
    uint32_t capabilities;
    const struct rule *rules[COUNT_OF(capability_names)]; /* the first rule that needs each */
};

static void need(struct needs *needs, uint32_t capability, const struct rule *rule)
{
    if (!rule || !capability || (needs->capabilities & capability))
        return;
    needs->capabilities |= capability;
    needs->rules[__builtin_ctz(capability)] = rule;
}

/* A deny on or above a grant cancels it whole, which needs no capability: a backend asks before it grants. */
static void need_denies_inside(struct needs *needs, const struct path_context *context, const char *directory,
                               bool writable)
{
    const struct rule *reading = path_rule_below(context, RULE_DENY_READ, directory);
    const struct rule *writing = writable ? path_rule_below(context, RULE_DENY_WRITE, directory) : NULL;
    if (reading && decide_path(context, QUERY_READ, directory).reason != REASON_DENY_RULE)
        need(needs, CAPABILITY_DENY_READ_IN_GRANT, reading);
    if (writing && decide_path(context, QUERY_WRITE, directory).reason != REASON_DENY_RULE)
        need(needs, CAPABILITY_DENY_WRITE_IN_GRANT, writing);
}

/* No grant stands for these directories, so a deny on them cannot cancel one. */
static void need_denies_in_built_in(struct needs *needs, const struct path_context *context,
                                    const char *directory)
{
    need_denies_inside(needs, context, directory, true);
    struct decision decision = decide_path(context, QUERY_WRITE, directory);
    for (size_t i = 0; decision.reason == REASON_DENY_RULE && i < decision.rule_count; i++)
        need(needs,
             decision.rules[i]->source.kind == RULE_DENY_READ ? CAPABILITY_DENY_READ_IN_GRANT
                                                              : CAPABILITY_DENY_WRITE_IN_GRANT,
             decision.rules[i]);
}

static struct needs find_needs(const struct path_context *context)
{
    const struct sandbox *sandbox = path_context_sandbox(context);
    struct needs needs = {0};
    for (size_t id = 0; id < sandbox->rule_count; id++)
        need(&needs, capability_of_kind[sandbox->rules[id].source.kind], &sandbox->rules[id]);
    FOR_EACH(path, path_context_paths(context)) {
        enum rule_kind kind = path->rule->source.kind;
        bool denies = rule_field(kind)->effect == EFFECT_DENY;
        if (path->rest.count > 0)
            need(&needs, denies ? CAPABILITY_DENY_PATTERNS : CAPABILITY_ALLOW_PATTERNS, path->rule);
        if (!denies && path->rule->constraint == 0 && kind != RULE_ALLOW_UNIX)
            need_denies_inside(&needs, context, path->anchor, kind != RULE_ALLOW_READ);
        if (path->rule->constraint == 0 && (kind == RULE_ALLOW_WRITE || kind == RULE_CACHE)) {
            need(&needs, CAPABILITY_GIT_PROTECTION,
                 path_rule_covering(context, RULE_PROTECT_GIT, path->anchor));
            need(&needs, CAPABILITY_GIT_PROTECTION, path_rule_below(context, RULE_PROTECT_GIT, path->anchor));
        }
    }
    need_denies_in_built_in(&needs, context, "/proc");
    need_denies_in_built_in(&needs, context, "/dev");
    if (sandbox->external[BOUNDARY_FILES])
        needs.capabilities |= CAPABILITY_EXTERNAL_FILES;
    if (sandbox->external[BOUNDARY_NETWORK])
        needs.capabilities |= CAPABILITY_EXTERNAL_NETWORK;
    return needs;
}

uint32_t requirements_of(const struct path_context *context)
{
    return find_needs(context).capabilities;
}

enum status requirements_check(const struct path_context *context, uint32_t capabilities, struct error *error)
{
    struct needs needs = find_needs(context);
    uint32_t missing = needs.capabilities & ~capabilities;
    if (!missing)
        return STATUS_OK;
    int first = __builtin_ctz(missing);
    if (!needs.rules[first])
        return error_set(error, STATUS_UNSUPPORTED, "this backend does not support %s",
                         capability_names[first]);
    char problem[128];
    snprintf(problem, sizeof problem, "cannot be enforced: this backend does not support %s",
             capability_names[first]);
    return rule_error(error, STATUS_UNSUPPORTED, needs.rules[first], problem, NULL);
}

static size_t scan_depth(const struct pattern *pattern)
{
    for (size_t i = 0; i < pattern->count; i++)
        if (pattern->components[i].kind == COMPONENT_ANY_DEPTH)
            return SIZE_MAX;
    return pattern->count - pattern_literal_count(pattern);
}

size_t sandbox_scan_depth(const struct sandbox *sandbox)
{
    size_t widest = 0;
    for (size_t id = 0; id < sandbox->rule_count; id++) {
        const struct rule_field *field = rule_field(sandbox->rules[id].source.kind);
        if (field->is_path && field->effect == EFFECT_DENY)
            FOR_EACH(pattern, &sandbox->rules[id].path.alternatives)
                widest = scan_depth(pattern) > widest ? scan_depth(pattern) : widest;
    }
    return widest;
}

/* The table of fields: where each kind of rule stands in the language. */
#include "policy/rule.h"

static const struct rule_field fields[RULE_KIND_COUNT] = {
    [RULE_ALLOW_READ] = {"fs", NULL, "allow_read", EFFECT_GRANT, .is_path = true},
    [RULE_ALLOW_WRITE] = {"fs", NULL, "allow_write", EFFECT_GRANT, .is_path = true},
    [RULE_DENY_READ] = {"fs", NULL, "deny_read", EFFECT_DENY, .is_path = true},
    [RULE_DENY_WRITE] = {"fs", NULL, "deny_write", EFFECT_DENY, .is_path = true},
    [RULE_SCRATCH] = {"fs", NULL, "scratch", EFFECT_OTHER, .is_path = true},
    [RULE_CACHE] = {"fs", NULL, "cache", EFFECT_OTHER, .is_path = true},
    [RULE_ALLOW_REQUEST] = {"net", "allow_http", "allow_requests", .effect = EFFECT_GRANT},
    [RULE_DENY_REQUEST] = {"net", "deny_http", "deny_requests", .effect = EFFECT_DENY},
    [RULE_INJECT_HEADER] = {"net", "allow_http", "inject_headers", EFFECT_GRANT, .named = true},
    [RULE_ALLOW_TCP] = {"net", NULL, "allow_tcp", .effect = EFFECT_GRANT},
    [RULE_DENY_TCP] = {"net", NULL, "deny_tcp", .effect = EFFECT_DENY},
    [RULE_ALLOW_LOCAL] = {"net", NULL, "allow_local", .effect = EFFECT_GRANT},
    [RULE_ALLOW_INBOUND] = {"net", NULL, "allow_inbound", .effect = EFFECT_GRANT},
    [RULE_ALLOW_UNIX] = {"net", NULL, "allow_unix", EFFECT_GRANT, .is_path = true},
    [RULE_DENY_UNIX] = {"net", NULL, "deny_unix", EFFECT_DENY, .is_path = true},
    [RULE_ENV_INHERIT] = {"env", NULL, "inherit", .effect = EFFECT_GRANT},
    [RULE_ENV_ALLOW] = {"env", NULL, "allow", .effect = EFFECT_GRANT},
    [RULE_ENV_DENY] = {"env", NULL, "deny", .effect = EFFECT_DENY},
    [RULE_ENV_SET] = {"env", NULL, "set", EFFECT_OTHER, .named = true},
    [RULE_ALLOW_SYSCALL] = {"linux", NULL, "allow_syscalls", .effect = EFFECT_GRANT},
    [RULE_DENY_SYSCALL] = {"linux", NULL, "deny_syscalls", .effect = EFFECT_DENY},
    [RULE_ALLOW_DEVICE] = {"linux", NULL, "allow_devices", EFFECT_GRANT, .is_path = true},
    [RULE_WORKSPACE_ROOT] = {NULL, NULL, "workspace_roots", EFFECT_OTHER, .is_path = true},
    [RULE_PROTECT_GIT] = {"fs", NULL, "protect_git", EFFECT_DENY, .is_path = true},
    [RULE_BLANK] = {"fs", NULL, "blank", EFFECT_DENY, .is_path = true},
    [RULE_LIMIT_PROCESSES] = {"limits", NULL, "processes", EFFECT_DENY, .is_limit = true},
    [RULE_LIMIT_SCRATCH] = {"limits", NULL, "scratch", EFFECT_DENY, .is_limit = true},
    [RULE_LIMIT_MEMORY] = {"limits", NULL, "memory", EFFECT_DENY, .is_limit = true},
    [RULE_COPY] = {"fs", NULL, "copy", EFFECT_GRANT, .is_path = true},
    [RULE_LOGIN] = {"fs", NULL, "login", EFFECT_GRANT, .is_path = true},
};

const struct rule_field *rule_field(enum rule_kind kind)
{
    return &fields[kind];
}

/* Denials that ordinary programs meet all day. The log and /dev/wardcell/denials have them all the same. */
#include <fnmatch.h>

#include "cli/summary/findings.h"
#include "policy/rule_text.h"

/* A star here matches slashes too. */
static const char *const never_a_cause[] = {
    /* Caches beside installed files */
    "*/__pycache__",
    "*/__pycache__/*",
    "/var/cache/fontconfig*",
    "*/.fontconfig",
    "*/.fontconfig/*",
    "/var/cache/man/*",
    "*/fonts/*.uuid*",
    /* Histories of shells and other prompts */
    "*/.*_history*",
    "*/.lesshs[tQ]",
    "*/.viminf*",
    "*/.wget-hsts",
    "*/.zcompdump*",
    /* Services that the C library and systemd's try first */
    "/dev/log",
    "/run/systemd/journal/*",
    "/run/systemd/userdb/*",
};

/* A command that succeeded did without these. */
static const char *const optional[] = {
    "/proc/*",
    "/dev/tty",
    "*/.git/index.lock",
    /* Tools' own logs, counters and locks */
    "*/.npm",
    "*/.npm/*",
    "*/.config/go",
    "*/.config/go/telemetry*",
    "*/.cargo/.*-cache*",
    "*/.config/configstore*",
    "*/.local/state",
    "*/.local/state/lesshs*",
    "*/.claude.lock",
    "*/.claude/plugins/store",
    "*/.codex/skills",
    "*/.codex/skills/.system*",
    "*/.config/procps",
    /* What fontconfig and Chromium create if they are run by root */
    "/var/cache",
    "/usr/lib*/chromium*/extensions",
    "/opt/google/chrome*/extensions",
};

static bool matches_any(const char *const *patterns, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    return false;
}

bool denial_is_routine(const struct record *denial)
{
    return (denial->kind == QUERY_WRITE || denial->kind == QUERY_UNIX) &&
           matches_any(never_a_cause, COUNT_OF(never_a_cause), denial->target);
}

/* The built-in fragments deny no other destinations. */
static bool is_telemetry(const struct record *denial)
{
    if (denial->decision.reason != REASON_DENY_RULE)
        return false;
    const struct rule_source *deny = &denial->decision.rules[0]->source;
    return (deny->kind == RULE_DENY_TCP || deny->kind == RULE_DENY_REQUEST) && deny->origin.file &&
           string_starts_with(deny->origin.file, BUILTIN_PREFIX);
}

bool denial_deserves_notice(const struct record *denial)
{
    /* It has been told when it happened, with its reason. */
    if (denial->decision.reason == REASON_DENY_RULE &&
        denial->decision.rules[0]->source.kind == RULE_PROTECT_GIT)
        return false;
    if (is_telemetry(denial))
        return false;
    if (denial->kind == QUERY_WRITE)
        return !matches_any(optional, COUNT_OF(optional), denial->target);
    return denial->kind != QUERY_READ;
}

/* Tells the names of temporary files from those of work. The guard runs this on paths that the command chose.
 * It protects the user's work from being lost, and is no part of the confinement. */
#include "policy/beside.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/characters.h"
#include "base/path.h"

enum {
    RANDOM_HEX_DIGITS = 12,     /* as at the end of a UUID */
    RANDOM_DECIMAL_DIGITS = 15, /* more than in a date with its time */
};

/* What programs keep in /tmp whatever TMPDIR says, and what the C library makes of a semaphore. */
static const char *const fixed_names[] = {
    "hsperfdata_*", ".java_pid*", ".attach_pid*", ".dotnet*",   ".X11-unix",
    ".ICE-unix",    ".X*-lock",   ".tX*-lock",    ".s.PGSQL.*", "sem.*",
};

static bool has_random_number(const char *name)
{
    for (; *name; name++) {
        size_t digits = strspn(name, ASCII_DIGITS "abcdefABCDEF");
        if (digits >= (strspn(name, ASCII_DIGITS) == digits ? RANDOM_DECIMAL_DIGITS : RANDOM_HEX_DIGITS))
            return true;
        name += digits > 0 ? digits - 1 : 0;
    }
    return false;
}

static bool is_named_by_program(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        if (fnmatch(fixed_names[i], name, 0) == 0)
            return true;
    return has_random_number(name);
}

static bool holds_workspace(const struct path_context *context, const char *path, size_t length)
{
    FOR_EACH(root, &path_context_runtime(context)->workspaces)
        if (strrchr(*root, '/') == *root + length && strncmp(*root, path, length) == 0 &&
            decide_path(context, QUERY_READ, *root).reason == REASON_GRANTED)
            return true;
    return false;
}

bool is_temporary_parent(const struct path_context *context, const char *path, size_t length)
{
    char directory[PATH_MAX];
    if (length == 0 || length >= sizeof directory || !holds_workspace(context, path, length))
        return false;
    snprintf(directory, sizeof directory, "%.*s", (int)length, path);
    struct decision decision = decide_path(context, QUERY_WRITE, directory);
    if (decision.reason != REASON_PRIVATE)
        return decision.reason == REASON_BUILT_IN && strcmp(directory, "/dev/shm") == 0;
    FOR_EACH(bound, path_context_paths(context))
        if (bound->rule->source.kind == RULE_SCRATCH && bound->rule->path.root != ROOT_TMP &&
            strcmp(bound->anchor, directory) == 0)
            return false;
    return decision.rules[0]->source.kind == RULE_SCRATCH && decision.rules[0]->path.root == ROOT_TMP;
}

bool is_beside_workspace(const struct path_context *context, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash || !is_temporary_parent(context, path, (size_t)(slash - path)))
        return false;
    enum reason reason = decide_path(context, QUERY_WRITE, path).reason;
    return (reason == REASON_PRIVATE || reason == REASON_BUILT_IN) && !is_named_by_program(slash + 1);
}

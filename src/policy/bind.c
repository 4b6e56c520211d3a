/* Fills the roots of path rules in. A root's value is joined as text, and is never read as a pattern.
 *
 * So a directory that is named `*` or `{a,b}` widens no grant and escapes no deny. Where a root is missing or
 * in doubt, a grant gets fewer places and a deny more. */
#include <string.h>

#include "base/path.h"
#include "policy/explanation.h"
#include "policy/internal.h"
#include "policy/path_context.h"
#include "policy/paths.h"
#include "policy/pattern_text.h"
#include "policy/rule_text.h"

enum {
    MAX_BOUND_PATHS = 2000000
};

/* An empty root would put its rules on `/`, so it stands for no place at all. */
static bool append_value(struct arena *arena, struct strings *values, const char *value)
{
    return !value || !*value || LIST_APPEND(arena, values, value);
}

bool path_root_values(const struct path_runtime *runtime, enum path_root root, struct arena *arena,
                      struct strings *values)
{
    if (root == ROOT_FILESYSTEM || root == ROOT_HOME)
        return append_value(arena, values, root == ROOT_HOME ? runtime->home : "/");
    const struct strings *const lists[] = {
        [ROOT_WORKSPACE] = &runtime->workspaces,
        [ROOT_GIT_DIRS] = &runtime->git_dirs,
        [ROOT_SYSTEM] = &runtime->system,
        [ROOT_TMP] = &runtime->temp,
        [ROOT_GIT_SETTINGS] = &runtime->git_settings,
    };
    FOR_EACH(value, lists[root])
        if (!append_value(arena, values, *value))
            return false;
    return true;
}

/* Joins a root's value and the literal components at the start of a pattern. */
static const char *anchor_of(struct arena *arena, const char *root, const struct pattern *pattern)
{
    size_t count = pattern_literal_count(pattern);
    size_t length = strlen(root);
    for (size_t i = 0; i < count; i++)
        length += 1 + pattern->components[i].length;
    char *anchor = arena_allocate(arena, length + 1, 1);
    if (!anchor)
        return NULL;
    char *end = stpcpy(anchor, count > 0 && strcmp(root, "/") == 0 ? "" : root);
    for (size_t i = 0; i < count; i++) {
        *end++ = '/';
        end = stpcpy(end, pattern->components[i].text);
    }
    return anchor;
}

struct binder {
    const struct rule *rule;
    const struct path_runtime *runtime;
    struct arena *arena;
    bool denies;
    struct error *error;
};

static enum status find_values(const struct binder *binder, const struct path_rule *path,
                               struct strings *values);

/* A grant without a place grants nothing, which is safe. A deny without one would protect nothing, so it
 * stops the run. */
static enum status refuse_variable(const struct binder *binder, const char *name, const char *fault)
{
    if (!binder->denies)
        return STATUS_OK;
    const char *problem = arena_format(binder->arena,
                                       "cannot be applied, since the variable `%s` %s: set it to an absolute "
                                       "path, or write `${env.%s:-/a/fallback}`",
                                       name, fault, name);
    return problem ? rule_error(binder->error, STATUS_INVALID, binder->rule, problem, NULL)
                   : error_no_memory(binder->error);
}

static enum status find_variable(const struct binder *binder, const struct path_rule *path,
                                 struct strings *values)
{
    const char *value = environment_value(binder->runtime->environment, path->variable);
    if (value && *value == '/') {
        /* Where `..` leads depends on links, which this layer cannot see. */
        if (strstr(value, "/../") || string_ends_with(value, "/.."))
            return refuse_variable(binder, path->variable, "has a `..` component");
        if (strlen(value) > PATTERN_MAX_BYTES)
            return refuse_variable(binder, path->variable, "is too long for a path");
        return roots_append(binder->arena, values, value, "variable", binder->error);
    }
    if (!path->fallback)
        return refuse_variable(binder, path->variable,
                               !value   ? "is unset"
                               : *value ? "is relative"
                                        : "is empty");
    TRY(find_values(binder, path->fallback, values));
    FOR_EACH(root, values)
        if (!(*root = anchor_of(binder->arena, *root, path->fallback->alternatives.items)))
            return error_no_memory(binder->error);
    return STATUS_OK;
}

static bool is_below_workspace(const struct path_runtime *runtime, const char *directory)
{
    FOR_EACH(root, &runtime->workspaces)
        if (path_covers(*root, directory))
            return !strings_contain(&runtime->workspaces, directory);
    return false;
}

/* Agents load hooks and servers from the directory where the user starts them, and from those above it. So
 * the default protections of the root hold in these too. */
static bool append_starting_directories(const struct binder *binder, struct strings *values)
{
    for (const char *directory = binder->runtime->current;
         directory && is_below_workspace(binder->runtime, directory);)
        if (!append_value(binder->arena, values, directory) ||
            !(directory = path_parent(binder->arena, directory)))
            return false;
    return true;
}

static enum status find_values(const struct binder *binder, const struct path_rule *path,
                               struct strings *values)
{
    if (path->root == ROOT_VARIABLE)
        return find_variable(binder, path, values);
    const char *workspace = binder->rule->source.workspace;
    const char *account_home = binder->runtime->account_home;
    bool found = path->root == ROOT_WORKSPACE && workspace
                     ? append_value(binder->arena, values, workspace)
                     : path_root_values(binder->runtime, path->root, binder->arena, values);
    if (found && path->root == ROOT_WORKSPACE && !workspace && binder->denies &&
        is_default_protection(binder->rule->source.origin.fragment))
        found = append_starting_directories(binder, values);
    /* Pointing HOME elsewhere must not lift the denies on the user's real keys. */
    if (found && path->root == ROOT_HOME && binder->denies && account_home &&
        !strings_contain(values, account_home))
        found = append_value(binder->arena, values, account_home);
    return found ? STATUS_OK : error_no_memory(binder->error);
}

enum status rule_bind(const struct rule *rule, const struct path_runtime *runtime, struct arena *arena,
                      struct bound_paths *bound, struct error *error)
{
    struct binder binder = {rule, runtime, arena, rule_field(rule->source.kind)->effect == EFFECT_DENY,
                            error};
    /* The list moves into the arena only if a root has more values than these. */
    const char *room[4];
    struct strings values = {.items = room, .capacity = COUNT_OF(room)};
    TRY(find_values(&binder, &rule->path, &values));
    if (bound->count + values.count * rule->path.alternatives.count > MAX_BOUND_PATHS)
        return rule_error(error, STATUS_LIMIT, rule, "takes the policy past the limit of 2,000,000 paths",
                          NULL);
    FOR_EACH(root, &values) {
        FOR_EACH(pattern, &rule->path.alternatives) {
            size_t literal = pattern_literal_count(pattern);
            struct bound_path path = {
                .rule = rule,
                .anchor = anchor_of(arena, *root, pattern),
                .rest = {pattern->components + literal, pattern->count - literal},
            };
            if (!path.anchor || !LIST_APPEND(arena, bound, path))
                return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

/* A root that was dropped from the grants still anchors the denies. */
static enum status widen_for_denies(const struct path_runtime *runtime, struct arena *arena,
                                    struct path_runtime *denying, struct error *error)
{
    struct strings kept = denying->workspaces;
    denying->workspaces = denying->git_dirs = (struct strings){0};
    FOR_EACH(root, &kept)
        TRY(roots_append(arena, &denying->workspaces, *root, "workspace root", error));
    FOR_EACH(root, &runtime->workspaces)
        TRY(roots_append(arena, &denying->workspaces, *root, "workspace root", error));
    FOR_EACH(directory, &runtime->git_dirs)
        TRY(roots_append(arena, &denying->git_dirs, *directory, "git directory", error));
    return STATUS_OK;
}

/* Only $SYSTEM usually has more than one value. */
static size_t expected_count(const struct sandbox *sandbox, const struct path_runtime *runtime)
{
    size_t count = runtime->system.count;
    for (size_t id = 0; id < sandbox->rule_count; id++)
        count += rule_field(sandbox->rules[id].source.kind)->is_path
                     ? sandbox->rules[id].path.alternatives.count
                     : 1;
    return count < MAX_BOUND_PATHS ? count + count / 16 : MAX_BOUND_PATHS;
}

enum status paths_bind(const struct sandbox *sandbox, const struct path_runtime *runtime, struct arena *arena,
                       struct bound_paths *bound, struct error *error)
{
    struct path_runtime granting;
    TRY(runtime_narrow(sandbox, runtime, arena, &granting, error));
    granting.environment = runtime->environment;
    struct path_runtime denying = granting;
    TRY(widen_for_denies(runtime, arena, &denying, error));
    if (!LIST_RESERVE(arena, bound, expected_count(sandbox, runtime)))
        return error_no_memory(error);
    for (size_t id = 0; id < sandbox->rule_count; id++) {
        const struct rule *rule = &sandbox->rules[id];
        const struct rule_field *field = rule_field(rule->source.kind);
        if (field->is_path && rule->source.kind != RULE_WORKSPACE_ROOT)
            TRY(rule_bind(rule, field->effect == EFFECT_DENY ? &denying : &granting, arena, bound, error));
    }
    return STATUS_OK;
}

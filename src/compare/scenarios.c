/* A policy travels to machines where variables and repositories differ. A root is therefore also tried with
 * a made-up value that no other rule names, and a variable with a fallback is also tried unset. */
#include <string.h>

#include "base/path.h"
#include "compare/comparison.h"

enum {
    MOST_SCENARIOS = 64
};

struct variable {
    const char *name;
    const char *stand_in; /* NAME=VALUE */
    bool has_fallback;
    bool is_required;      /* a deny is an error without it */
    bool fallback_changed; /* only one side has some rule with a fallback for it */
};

struct survey {
    struct arena *arena;
    struct table by_name;
    struct {
        LIST_OF(struct variable *);
    } variables;
    struct table spellings[2]; /* of each side's rules that use a variable */
};

static struct variable *find_variable(struct survey *survey, const char *name)
{
    void **place = table_place(&survey->by_name, survey->arena, name, strlen(name));
    if (!place || *place)
        return place ? *place : NULL;
    struct variable *variable = ARENA_NEW(survey->arena, struct variable);
    if (!variable || !LIST_APPEND(survey->arena, &survey->variables, variable))
        return NULL;
    variable->name = name;
    variable->stand_in = arena_format(survey->arena, "%s=" STAND_IN_DIRECTORY "/%s", name, name);
    *place = variable;
    return variable->stand_in ? variable : NULL;
}

/* `other` holds the spellings of the other side, or is NULL while they are not known. */
static bool survey_rule(struct survey *survey, const struct rule *rule, struct table *own,
                        const struct table *other)
{
    const char *key = arena_format(survey->arena, "%d %s", rule->source.kind, rule->source.value);
    void **place = key ? table_place(own, survey->arena, key, strlen(key)) : NULL;
    if (!place)
        return false;
    *place = own;
    for (const struct path_rule *path = &rule->path; path && path->root == ROOT_VARIABLE;
         path = path->fallback) {
        struct variable *variable = find_variable(survey, path->variable);
        if (!variable)
            return false;
        variable->has_fallback |= path->fallback != NULL;
        variable->is_required |= !path->fallback && rule_field(rule->source.kind)->effect != EFFECT_GRANT;
        if (other && path->fallback && !table_find(other, key, strlen(key)))
            variable->fallback_changed = true;
    }
    return true;
}

static bool survey_side(struct survey *survey, const struct path_context *context, struct table *own,
                        const struct table *other)
{
    const struct side side = {context, path_context_sandbox(context)};
    FOR_EACH_CONSTRAINT(index, &side)
    FOR_EACH(rule, &sandbox_constraint(side.sandbox, index)->rules)
        if (rule_field((*rule)->source.kind)->is_path && (*rule)->path.root == ROOT_VARIABLE &&
            !survey_rule(survey, *rule, own, other))
            return false;
    return true;
}

/* With `all`, every variable that can be unset is; otherwise only `unset`, which may be NULL. */
static bool add_scenario(struct survey *survey, struct scenario scenario, const struct variable *unset,
                         bool all, struct scenarios *scenarios)
{
    char **environment = arena_allocate(survey->arena, survey->variables.count + 1, sizeof *environment);
    if (!environment || !scenario.condition)
        return false;
    scenario.runtime.environment = environment;
    FOR_EACH(variable, &survey->variables)
        if ((*variable)->is_required || (!all && *variable != unset))
            *environment++ = (char *)(*variable)->stand_in;
    return LIST_APPEND(survey->arena, scenarios, scenario);
}

/* A linked worktree has its git directory outside the workspace, and a plain checkout inside. */
static bool fill_roots(struct arena *arena, struct path_runtime *runtime)
{
    struct strings git_dirs = {0};
    if (!runtime->home)
        runtime->home = STAND_IN_DIRECTORY "/(home)";
    FOR_EACH(directory, &runtime->git_dirs)
        if (!LIST_APPEND(arena, &git_dirs, *directory))
            return false;
    FOR_EACH(root, &runtime->workspaces) {
        const char *inside = path_join(arena, *root, ".git");
        if (!inside || (runtime->git_dirs.count == 0 && !LIST_APPEND(arena, &git_dirs, inside)))
            return false;
    }
    bool added = LIST_APPEND(arena, &git_dirs, STAND_IN_DIRECTORY "/(git)");
    runtime->git_dirs = git_dirs;
    return added;
}

static bool list_scenarios(struct survey *survey, const struct path_runtime *here,
                           struct scenarios *scenarios)
{
    struct scenario scenario = {*here, "where variables and repositories lie elsewhere than on this machine"};
    if (!fill_roots(survey->arena, &scenario.runtime) ||
        !add_scenario(survey, scenario, NULL, false, scenarios))
        return false;
    bool has_fallbacks = false;
    FOR_EACH(item, &survey->variables) {
        has_fallbacks |= (*item)->has_fallback;
        if (!(*item)->fallback_changed || (*item)->is_required || scenarios->count > MOST_SCENARIOS)
            continue;
        scenario.condition = arena_format(survey->arena, "where the variable %s is unset", (*item)->name);
        if (!add_scenario(survey, scenario, *item, false, scenarios))
            return false;
    }
    scenario.condition = "where the variables in paths are unset";
    return !has_fallbacks || add_scenario(survey, scenario, NULL, true, scenarios);
}

enum status compare_scenarios(const struct sides *sides, struct difference *difference,
                              struct scenarios *scenarios, struct error *error)
{
    struct survey survey = {.arena = &difference->arena};
    struct table *old = &survey.spellings[0];
    struct table *new = &survey.spellings[1];
    if (!survey_side(&survey, sides->old, old, NULL) || !survey_side(&survey, sides->new, new, old) ||
        !survey_side(&survey, sides->old, old, new) ||
        !list_scenarios(&survey, path_context_runtime(sides->new), scenarios))
        return error_no_memory(error);
    if (scenarios->count <= MOST_SCENARIOS)
        return STATUS_OK;

    scenarios->count = 1;
    struct change *change = ARENA_NEW(survey.arena, struct change);
    if (!change || !LIST_APPEND(survey.arena, &difference->widens, change))
        return error_no_memory(error);
    change->note = "not proved: too many variables with fallbacks changed for the work limit";
    return STATUS_OK;
}

/* Makes up the machines on which two policies are compared. A policy travels to machines where directories,
 * variables and repositories differ. A root is therefore also tried with a made-up value that no other rule
 * names, and a variable with a fallback is also tried unset. */
#include <string.h>

#include "base/path.h"
#include "compare/compare.h"
#include "compare/comparison.h"
#include "policy/path_context.h"

#define STAND_IN_VARIABLES STAND_IN_DIRECTORY "/(env)"
#define STAND_IN_HOME STAND_IN_DIRECTORY "/(home)"
#define STAND_IN_WORKSPACE STAND_IN_DIRECTORY "/(workspace)"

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
    variable->stand_in = arena_format(survey->arena, "%s=" STAND_IN_VARIABLES "/%s", name, name);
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
        variable->is_required |= !path->fallback && rule_field(rule->source.kind)->effect == EFFECT_DENY;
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
        runtime->home = STAND_IN_HOME;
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
    runtime->git_settings = (struct strings){0};
    added = added && LIST_APPEND(arena, &runtime->git_settings, STAND_IN_DIRECTORY "/(git settings)");
    return added;
}

static bool list_scenarios(struct survey *survey, const struct path_runtime *here,
                           struct scenarios *scenarios)
{
    struct scenario scenario = {*here, .condition = "where variables and repositories lie elsewhere"};
    if (!fill_roots(survey->arena, &scenario.runtime) ||
        !add_scenario(survey, scenario, NULL, false, scenarios))
        return false;
    struct scenario moved = {scenario.runtime, "where the home directory and the workspace lie elsewhere",
                             true};
    if (!add_scenario(survey, moved, NULL, false, scenarios))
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

struct move {
    const char *from;
    const char *to;
    uint32_t roots; /* a bit for each path_root that stands for it or for a place in it */
};

/* A project's rule goes with the root that it is written with, since one that spells out where that lies here
 * holds nowhere else. The other rules are this machine's, and the next machine has its own like them. */
static bool goes_along(const struct bound_path *path, const struct move *move)
{
    enum path_root root = path->rule->path.root;
    bool is_spelled_out = root == ROOT_FILESYSTEM || root == ROOT_VARIABLE;
    return path_covers(move->from, path->anchor) &&
           (move->roots >> root & 1 ||
            (is_spelled_out && path->rule->source.origin.layer != LAYER_WORKSPACE && move->from[1]));
}

static bool add_at(struct arena *arena, struct bound_paths *paths, struct bound_path path, const char *anchor)
{
    path.anchor = anchor;
    return anchor && LIST_APPEND(arena, paths, path);
}

/* The first move that takes a path counts. A ceiling that covers a directory also covers where it goes. */
static bool add_moved(struct arena *arena, struct bound_paths *paths, const struct bound_path *path,
                      const struct move *moves, size_t count)
{
    const char *anchor = path->anchor;
    for (const struct move *move = moves; move < moves + count; move++) {
        if (anchor == path->anchor && goes_along(path, move)) {
            const char *below = path->anchor + strlen(move->from);
            anchor = *below ? path_join(arena, move->to, below + (*below == '/')) : move->to;
        } else if (path->rule->constraint > 0 && path->rest.count == 0 &&
                   path_covers(path->anchor, move->from) && !add_at(arena, paths, *path, move->to)) {
            return false;
        }
    }
    return add_at(arena, paths, *path, anchor);
}

enum status scenario_bind(const struct scenario *scenario, const struct path_context *located,
                          const char *real_home, struct path_context **context, struct error *error)
{
    const struct move moves[] = {
        {scenario->runtime.workspaces.items[0], STAND_IN_WORKSPACE,
         1U << ROOT_WORKSPACE | 1U << ROOT_GIT_DIRS},
        {real_home, STAND_IN_HOME, 1U << ROOT_HOME},
    };
    AUTO_ARENA struct arena arena = {0};
    struct bound_paths paths = {0};
    FOR_EACH(path, path_context_paths(located)) {
        /* A variable may point into any grant of a ceiling. */
        bool admits_variables =
            path->rule->constraint > 0 && rule_field(path->rule->source.kind)->effect == EFFECT_GRANT;
        if (!add_moved(&arena, &paths, path, moves, scenario->moves_roots ? COUNT_OF(moves) : 0) ||
            (admits_variables &&
             !add_at(&arena, &paths, (struct bound_path){.rule = path->rule}, STAND_IN_VARIABLES)))
            return error_no_memory(error);
    }
    return path_context_new(path_context_sandbox(located), &scenario->runtime, &paths, context, error);
}

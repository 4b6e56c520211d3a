/* Chooses the directories that get a stand-in. Runs in the launcher. It looks at the plan alone, and creates
 * nothing. */
#include "backend/landlock/holders.h"

#include <string.h>

#include "base/path.h"
#include "host/cite.h"
#include "kernel/walk.h"

static enum status resolve(const struct holders *holders, const char *path, const char **real,
                           struct error *error)
{
    struct walker walker = {.arena = holders->plan->arena};
    struct walk_result walked;
    TRY(walk(&walker, path, &walked, error));
    *real = walked.real;
    return STATUS_OK;
}

static bool is_above(const char *directory, const char *path)
{
    return path_covers(directory, path) && strcmp(directory, path) != 0;
}

bool step_is_temporary(const struct backend_plan *plan, const struct step *step)
{
    if (step->kind != STEP_SCRATCH)
        return false;
    FOR_EACH(place, &plan->located->places)
        if (place_is_private(place) && strcmp(place->real, step->path) == 0 &&
            strings_contain(&path_context_runtime(plan->located->context)->temp, place->written))
            return true;
    return strcmp(step->path, "/tmp") == 0 || strcmp(step->path, "/dev/shm") == 0;
}

bool is_private_itself(const struct view *view, const char *path)
{
    FOR_EACH(step, view)
        if (step_is_private(step) && strcmp(step->path, path) == 0)
            return true;
    return false;
}

bool leads_to_private(const struct view *view, const char *directory)
{
    FOR_EACH(step, view)
        if (step_is_private(step) && is_above(directory, step->path))
            return true;
    return false;
}

const struct step *holder_of(const struct holders *holders, const char *path)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, &holders->stand_ins)
        if (is_above(step->path, path) && (!deepest || path_covers(deepest->path, step->path)))
            deepest = step;
    if (view_is_own(path))
        return deepest && view_is_own(deepest->path) ? deepest : NULL;
    FOR_EACH(step, holders->plan->view) {
        if (!is_above(step->path, path) || (deepest && !path_covers(deepest->path, step->path)))
            continue;
        /* No program looks in TMPDIR for what lies under the host's /tmp. */
        if (step_is_private(step) && (deepest || !step_is_temporary(holders->plan, step)))
            deepest = step;
        else if (step->kind == STEP_HOST && step->writable && deepest &&
                 strcmp(deepest->path, step->path) != 0)
            deepest = NULL;
    }
    return deepest;
}

const char *path_below(const struct step *holder, const char *path)
{
    const char *rest = path + strlen(holder->path);
    return rest + strspn(rest, "/");
}

const char *holder_entry(const struct holders *holders, const struct step *holder, const char *path)
{
    return path_join(holders->plan->arena, holder->source, path_below(holder, path));
}

const char *source_of(const struct holders *holders, const char *path)
{
    FOR_EACH(step, holders->plan->view)
        if ((step_is_private(step) || (step->replaces && step->is_directory)) &&
            strcmp(step->path, path) == 0)
            return step->source;
    FOR_EACH(step, &holders->stand_ins)
        if (strcmp(step->path, path) == 0)
            return step->source;
    return NULL;
}

bool append_real_place(const struct holders *holders, const char *path, struct text *text)
{
    const char *source = source_of(holders, path);
    const struct step *holder = holder_of(holders, path);
    if (source)
        text_append(text, source);
    else if (holder)
        text_format(text, "%s/%s", holder->source, path_below(holder, path));
    return source || holder;
}

enum status cite_private_rule(const struct backend_plan *plan, const struct step *step, struct error *error)
{
    FOR_EACH(place, &plan->located->places)
        if (place_is_private(place) && strcmp(place->real, step->path) == 0)
            return cite_rule(place->rule, error);
    return error->status;
}

/* The nearest private directory or writable grant above a step. Programs know such a grant by its own path,
 * so it can have no stand-in. */
static const struct step *writable_above(const struct view *view, const struct step *step)
{
    const struct step *nearest = NULL;
    for (const struct step *above = view->items; above < step; above++)
        if ((step_is_private(above) || (above->kind == STEP_HOST && above->writable)) &&
            path_covers(above->path, step->path))
            nearest = above;
    return nearest;
}

/* For a rule that starts with a variable which the command gets: the directory that this names. */
static const char *named_directory(const struct backend_plan *plan, const struct step *step)
{
    FOR_EACH(place, &plan->located->places) {
        if (!place_is_private(place) || place->rule->path.root != ROOT_VARIABLE ||
            strcmp(place->real, step->path) != 0)
            continue;
        const char *value =
            environment_value((char *const *)plan->variables->items, place->rule->path.variable);
        if (value && path_is_clean(value))
            return value;
    }
    return NULL;
}

/* A link in `directory` by which programs get to the step, as ~/.cache may lead to another disk. */
static const struct resolved_path *link_towards(const struct holders *holders, const char *directory,
                                                const struct step *step)
{
    FOR_EACH(link, &holders->links)
        if (directory && is_above(directory, link->written) && path_covers(link->real, step->path))
            return link;
    return NULL;
}

static enum status add_stand_in(struct holders *holders, const char *path, bool replaces, struct error *error)
{
    FOR_EACH(step, &holders->stand_ins)
        if (strcmp(step->path, path) == 0)
            return STATUS_OK;
    struct step step = {.kind = STEP_EMPTY, .path = path, .is_directory = true, .replaces = replaces};
    step.writable = decide_path(holders->plan->located->context, QUERY_WRITE, path).reason == REASON_GRANTED;
    return LIST_APPEND(holders->plan->arena, &holders->stand_ins, step) ? STATUS_OK : error_no_memory(error);
}

/* The exception is the home directory, which they know by HOME, unless a workspace lies on the way. */
static bool is_in_writable_home(const struct holders *holders, const struct step *grant,
                                const struct step *step)
{
    const char *home = holders->home;
    if (!home || !path_covers(grant->path, home) || !is_above(home, step->path))
        return false;
    FOR_EACH(root, &path_context_runtime(holders->plan->located->context)->workspaces)
        if (is_above(home, *root) && path_covers(*root, step->path))
            return false;
    return true;
}

static enum status lead_to(struct holders *holders, const struct step *step, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    const struct step *above = writable_above(plan->view, step);
    const char *home = holders->home;
    const char *named = named_directory(plan, step);
    if (named)
        TRY(resolve(holders, named, &named, error));
    bool is_in_grant = above && above->kind == STEP_HOST && !is_in_writable_home(holders, above, step);
    if (!is_in_grant && home && path_covers(home, step->path))
        return add_stand_in(holders, home, false, error);
    if ((above && !is_in_grant && !step_is_temporary(plan, above)) ||
        (named && strcmp(named, step->path) == 0))
        return STATUS_OK;
    if (named && named[1] && path_covers(named, step->path) && !is_in_grant)
        return add_stand_in(holders, named, false, error);
    const struct resolved_path *link = link_towards(holders, home, step);
    const struct resolved_path *named_link = link_towards(holders, named, step);
    if ((link || named_link) && !is_in_grant) {
        TRY(add_stand_in(holders, link ? home : named, false, error));
        return add_stand_in(holders, link ? link->real : named_link->real, false, error);
    }
    error_format(error, STATUS_UNSUPPORTED,
                 "the Landlock backend cannot mount anything at %s, and can have a private directory only %s",
                 step->path,
                 is_in_grant
                     ? "outside the writable grants"
                     : "in the home directory, or where a variable that the command gets leads to it");
    return cite_private_rule(plan, step, error);
}

/* Programs that search the PATH themselves would find what has no grant, and then fail to execute it. */
static enum status hide_programs(struct holders *holders, const char *directory, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    struct located_answer answer;
    if (directory[0] != '/' || view_is_own(directory))
        return STATUS_OK;
    TRY(locate_decide(plan->located, QUERY_READ, directory, plan->arena, &answer, error));
    if (answer.decision.verdict != VERDICT_DENY || !answer.real[1] || access(answer.real, F_OK) < 0)
        return STATUS_OK;
    if (!LIST_APPEND(plan->arena, &holders->searched, (struct resolved_path){directory, answer.real}))
        return error_no_memory(error);
    return holder_of(holders, answer.real) ? STATUS_OK : add_stand_in(holders, answer.real, false, error);
}

static enum status choose_for_path(struct holders *holders, struct error *error)
{
    const char *path = environment_value((char *const *)holders->plan->variables->items, "PATH");
    char *rest = arena_copy(holders->plan->arena, path ? path : "");
    if (!rest)
        return error_no_memory(error);
    while (rest)
        TRY(hide_programs(holders, strsep(&rest, ":"), error));
    return STATUS_OK;
}

static enum status find_links(struct holders *holders, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    struct walker walker = {.arena = plan->arena};
    FOR_EACH(place, &plan->located->places) {
        if (!place_is_private(place) || strcmp(place->written, place->real) == 0)
            continue;
        struct walk_result walked;
        TRY(walk(&walker, place->written, &walked, error));
        FOR_EACH(followed, &walked.links) {
            struct resolved_path link = {.written = followed->path};
            TRY(resolve(holders, link.written, &link.real, error));
            if (link.real[1] &&
                (is_private_itself(plan->view, link.real) || leads_to_private(plan->view, link.real)) &&
                !LIST_APPEND(plan->arena, &holders->links, link))
                return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

enum status holders_choose(struct holders *holders, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    const char *home = path_context_runtime(plan->located->context)->home;
    if (home)
        TRY(resolve(holders, home, &home, error));
    holders->home = home;
    TRY(find_links(holders, error));
    TRY(add_stand_in(holders, OWN_DIRECTORY, true, error));
    if (home && decide_path(plan->located->context, QUERY_READ, home).reason != REASON_GRANTED)
        TRY(add_stand_in(holders, home, false, error));
    FOR_EACH(step, plan->view) {
        if (step_is_private(step) && !step_is_temporary(plan, step))
            TRY(lead_to(holders, step, error));
        if (!step->is_listed)
            continue;
        const char *directory = path_parent(plan->arena, step->path);
        TRY(directory ? add_stand_in(holders, directory, true, error) : error_no_memory(error));
    }
    return choose_for_path(holders, error);
}

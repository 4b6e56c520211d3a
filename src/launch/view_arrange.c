/* Turns the steps that rules ask for into the shortest ordered list that gives the same view. */
#include <string.h>

#include "base/path.h"
#include "launch/view.h"

struct arrangement {
    struct arena *arena;
    struct view *view;
    struct {
        LIST_OF(size_t);
    } open; /* the steps that lie above the current path, outermost first */
};

/* Of several steps at one path, place() takes the first. So a provided file wins, and then the earliest
 * kind. */
static int compare_steps(const void *left_pointer, const void *right_pointer)
{
    const struct step *left = left_pointer;
    const struct step *right = right_pointer;
    int order = path_compare(left->path, right->path);
    if (order == 0)
        order = right->replaces - left->replaces;
    return order ? order : (int)left->kind - (int)right->kind;
}

static bool append(struct arrangement *arrangement, struct step step)
{
    return LIST_APPEND(arrangement->arena, &arrangement->open, arrangement->view->count) &&
           LIST_APPEND(arrangement->arena, arrangement->view, step);
}

static const struct step *step_above(struct arrangement *arrangement, const char *path)
{
    for (;; arrangement->open.count--) {
        const struct step *step =
            &arrangement->view->items[arrangement->open.items[arrangement->open.count - 1]];
        if (path_covers(step->path, path))
            return step;
    }
}

/* Whether the host's tree above already shows what the step would. A needless mount would also make
 * renames across it fail. */
static bool is_redundant(const struct step *step, const struct step *tree)
{
    if (step->replaces)
        return false;
    return step->kind == STEP_LINK || step->kind == STEP_DIRECTORY || step->kind == STEP_SOCKET ||
           (step->kind == STEP_HOST && step->writable == tree->writable);
}

/* Drops a step where the path is taken or nothing may lie below. In a tree of the host's a step only covers
 * what is there: making its mount point would write to the user's directory. */
static bool place(struct arrangement *arrangement, struct step step)
{
    const struct step *above = step_above(arrangement, step.path);
    if (strcmp(above->path, step.path) == 0 || !above->is_directory || above->kind == STEP_MASK ||
        above->kind == STEP_PROC || above->kind == STEP_PTS)
        return true;
    if (above->kind == STEP_HOST) {
        step.covers = true;
        return is_redundant(&step, above) || append(arrangement, step);
    }
    for (const char *slash = step.path + strlen(above->path); (slash = strchr(slash + 1, '/'));) {
        const char *path = arena_copy_bytes(arrangement->arena, step.path, (size_t)(slash - step.path));
        if (!path || !append(arrangement, (struct step){STEP_DIRECTORY, path, .is_directory = true}))
            return false;
    }
    return append(arrangement, step);
}

enum status view_arrange(struct view *candidates, struct arena *arena, struct view *view, struct error *error)
{
    qsort(candidates->items, candidates->count, sizeof(struct step), compare_steps);
    struct arrangement arrangement = {.arena = arena, .view = view};
    /* Unless `/` itself is granted, the view starts empty, and has only what the steps put there. */
    struct step root = candidates->items[0];
    if (strcmp(root.path, "/") != 0 || root.kind != STEP_HOST)
        root = (struct step){STEP_EMPTY, "/", .is_directory = true};
    if (!append(&arrangement, root))
        return error_no_memory(error);
    FOR_EACH(step, candidates)
        if (!place(&arrangement, *step))
            return error_no_memory(error);
    return STATUS_OK;
}

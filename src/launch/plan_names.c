/* Chooses the directories in which the guard serves granted names, and fits the view to them. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "launch/plan.h"

enum {
    MAX_HELD_DIRECTORIES = 64
};

/* `protect_git` could not see a repository around a directory that only the guard holds. */
static bool is_in_git_directory(struct plan *plan, const char *directory)
{
    for (; directory && directory[1]; directory = path_parent(&plan->arena, directory)) {
        const char *head = path_join(&plan->arena, directory, "HEAD");
        if (!head || access(head, F_OK) == 0)
            return true;
    }
    return !directory;
}

/* A writable directory is mounted whole, and under a deny nothing may be granted. The guard holds only a real
 * directory of the host's that is neither. */
static bool needs_holding(struct plan *plan, const char *directory)
{
    enum reason reason = decide_path(plan->options->located->context, QUERY_WRITE, directory).reason;
    struct stat status;
    return reason != REASON_GRANTED && reason != REASON_DENY_RULE && directory[1] &&
           !view_is_own(directory) && lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
           !strings_contain(&plan->names.directories, directory) && !is_in_git_directory(plan, directory);
}

/* The length of the path up to the end of the granted name that it is or lies in; 0 if there is none. */
static size_t granted_length(const struct plan *plan, const char *path)
{
    FOR_EACH(directory, &plan->names.directories) {
        size_t start = strlen(*directory) + 1;
        if (!path_covers(*directory, path) || !path[start - 1])
            continue;
        size_t length = strcspn(path + start, "/");
        FOR_EACH(bound, path_context_paths(plan->options->located->context))
            if (grants_names(bound) && strcmp(bound->anchor, *directory) == 0 &&
                component_matches(bound->rest.components, path + start, length))
                return start + length;
    }
    return 0;
}

/* A killed program leaves its lock behind, and the next must be able to remove it, which a mount would stop.
 */
static bool is_lock(const char *path)
{
    return string_ends_with(path, ".lock") || string_ends_with(path, ".lck") ||
           string_ends_with(path, ".lockdir");
}

/* A file keeps its mount where that hides nothing, so that it is listed and can be executed. Other
 * directories keep theirs, and with it everything that a directory can do. */
static enum status sort_step(struct plan *plan, const struct step *step, bool *kept, struct error *error)
{
    size_t length = granted_length(plan, step->path);
    bool is_served =
        !step->path[length] && (step->kind == STEP_LINK || (step->kind == STEP_HOST && step->writable &&
                                                            (!step->is_directory || is_lock(step->path))));
    *kept = length == 0 || !is_served || !(step->is_directory || step->covers);
    if (length == 0 || is_served)
        return STATUS_OK;
    const char *entry = arena_copy_bytes(&plan->arena, step->path, length);
    return entry && LIST_APPEND(&plan->arena, &plan->names.mounted, entry) ? STATUS_OK
                                                                           : error_no_memory(error);
}

enum status plan_names(struct plan *plan, struct error *error)
{
    struct strings *directories = &plan->names.directories;
    struct view steps = {0};
    FOR_EACH(path, path_context_paths(plan->options->located->context)) {
        if (!grants_names(path) || !needs_holding(plan, path->anchor))
            continue;
        if (directories->count == MAX_HELD_DIRECTORIES)
            return error_set(
                error, STATUS_LIMIT,
                "`allow_write` patterns match names in more than %d directories that are not writable",
                MAX_HELD_DIRECTORIES);
        struct step step = {STEP_DIRECTORY, path->anchor, .is_directory = true};
        if (!LIST_APPEND(&plan->arena, directories, path->anchor) || !LIST_APPEND(&plan->arena, &steps, step))
            return error_no_memory(error);
    }
    if (directories->count == 0)
        return STATUS_OK;
    FOR_EACH(step, &plan->files.view) {
        bool kept;
        TRY(sort_step(plan, step, &kept, error));
        if (kept && !LIST_APPEND(&plan->arena, &steps, *step))
            return error_no_memory(error);
    }
    plan->scope.names = plan->scope.reads = true;
    plan->files.view = (struct view){0};
    return view_arrange(&steps, &plan->arena, &plan->files.view, error);
}

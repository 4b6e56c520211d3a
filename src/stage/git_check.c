/* Checks a stage against git's settings as they are now. The guard judged each staged write by the
 * repositories and settings of that moment. Since then the user, or a direct run, may have named a hook
 * folder, or supplied the other half of a repository. So before an apply, git's survey is made again on a
 * read-only overlay, which shows exactly the result. */
#include "stage/git_check.h"

#include <fcntl.h>

#include "base/path.h"
#include "host/git/review.h"
#include "kernel/content.h"
#include "kernel/entries.h"
#include "kernel/open.h"
#include "policy/path_context.h"
#include "stage/overlay.h"

struct checker {
    struct arena arena;
    const struct stage *stage;
    const struct stage_scan *scan;
    const struct path_runtime *runtime;
    struct sandbox *sandbox;
    struct path_context *paths;
    struct git_places before;
    struct git_places after;
    struct strings were_git_directories;
};

static void checker_release(struct checker *checker)
{
    path_context_free_pointer(&checker->paths);
    sandbox_free_pointer(&checker->sandbox);
    arena_release(&checker->arena);
}

/* The survey reports the places that a policy lets the command write, which here is all that is staged. */
static enum status protect_roots(struct checker *checker, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *policy = NULL;
    TRY(policy_new_request(&policy, error));
    TRY(policy_add(policy, &(struct rule_source){RULE_PROTECT_GIT, .value = "/"}, error));
    FOR_EACH(root, &checker->stage->roots)
        TRY(policy_add(policy, &(struct rule_source){RULE_ALLOW_WRITE, .value = root->path, .literal = true},
                       error));
    TRY(sandbox_compose(&(struct composition){.request = policy}, &checker->sandbox, error));
    return path_context_new(checker->sandbox, checker->runtime, NULL, &checker->paths, error);
}

/* The files that git would run or read as settings, in every repository that the stage has entered. */
static enum status survey(struct checker *checker, struct git_places *places, struct error *error)
{
    struct git_survey found = {&checker->arena, checker->paths, .runtime = checker->runtime};
    TRY(git_survey_run(&found, error));
    FOR_EACH(entry, checker->scan)
        if (S_ISDIR(entry->staged.st_mode) && git_is_repository(entry->path, strlen(entry->path)) > 0)
            TRY(git_survey_repository(&found, entry->path, NULL, error));
    FOR_EACH(place, &found.places) {
        bool is_run = place->kind == PLACE_HOOKS || place->kind == PLACE_GENERATED_HOOKS ||
                      place->kind == PLACE_SETTINGS;
        if (is_run && !LIST_APPEND(&checker->arena, places, *place))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

static enum status refuse(const char *path, struct error *error)
{
    return error_set(
        error, STATUS_CONFLICT,
        "your own git would run or read %s unreviewed, because a repository or its settings changed "
        "outside the stage. Undo that change, and repeat it after `wardcell apply`",
        path);
}

/* What cannot be examined counts as one, and so gets checked. */
static bool is_git_directory(const char *path)
{
    return git_is_directory(path, strlen(path), 0) != 0;
}

static bool is_from_stage(const struct checker *checker, const char *path)
{
    const struct stage_entry *entry = stage_scan_find(checker->scan, path);
    return entry && entry->staged.st_mode && !entry->is_copy && entry->action != ACTION_FORGET;
}

/* A place that only the stage gives a meaning must hold nothing from outside. */
static enum status check_new_places(const struct checker *checker, struct error *error)
{
    FOR_EACH(place, &checker->after) {
        bool is_known = false;
        FOR_EACH(earlier, &checker->before)
            is_known |= strcmp(earlier->path, place->path) == 0;
        struct stat status;
        if (is_known || lstat(place->path, &status) < 0)
            continue;
        const struct stage_entry *entry = stage_scan_find(checker->scan, place->path);
        if (!entry || entry->action == ACTION_FORGET || (entry_stays_directory(entry) && !entry->hides))
            return refuse(place->path, error);
    }
    return STATUS_OK;
}

/* Nor may a git directory that the stage completes. `length` is that of the git directory's path. */
static enum status check_new_repository(struct checker *checker, const char *path, size_t length,
                                        struct error *error)
{
    struct strings names = {0};
    AUTO_CLOSE int directory = open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    if (directory < 0 || !entries_list(directory, &checker->arena, &names))
        return error_system(error, "cannot list %s", path);
    FOR_EACH(name, &names) {
        struct stat status;
        const char *inner = path_join(&checker->arena, path, *name);
        if (!inner || lstat(inner, &status) < 0)
            return error_system(error, "cannot examine %s", path);
        enum git_role role = git_role_inside(inner + length + 1);
        if (S_ISDIR(status.st_mode) && role != GIT_UNRELATED)
            TRY(check_new_repository(checker, inner, length, error));
        else if ((S_ISLNK(status.st_mode) || role > GIT_LOCK) && !is_from_stage(checker, inner))
            return refuse(inner, error);
    }
    return STATUS_OK;
}

/* Whether the guard has seen a git directory whole: by its name, or because the stage made all of it. */
static bool was_guarded(struct checker *checker, const char *path, size_t length)
{
    const char *directory = arena_copy_bytes(&checker->arena, path, length);
    const struct stage_entry *entry = directory ? stage_scan_find(checker->scan, directory) : NULL;
    if (git_is_dot_git(path, length) || (entry && entry->hides))
        return true;
    if (!entry || strings_contain(&checker->were_git_directories, directory))
        return false;
    unsigned markers = 0;
    for (unsigned i = 0; git_marker_names[i]; i++) {
        const char *marker = path_join(&checker->arena, directory, git_marker_names[i]);
        markers |= (unsigned)(marker && is_from_stage(checker, marker)) << i;
    }
    return git_markers_suffice(markers);
}

/* A new worktree has its copy of a tracked hook. */
static bool is_copy_of_main(struct checker *checker, const char *path)
{
    struct git_review review = {&checker->arena, checker->paths, checker->runtime, .path = path};
    const char *original = review_find_in_main_tree(&review);
    return original && content_is_same(AT_FDCWD, original, AT_FDCWD, path);
}

/* The guard's rules again, for one file or link that is to be applied. A file of git's passes only if the
 * guard knew it for one when it was written. */
static bool is_harmless(struct checker *checker, const struct stage_entry *entry)
{
    struct git_file file = {0};
    git_consider_places(&checker->after, entry->path, &file);
    if (file.role != GIT_UNRELATED)
        return is_copy_of_main(checker, entry->path);
    git_classify(entry->path, &file);
    if (S_ISLNK(entry->staged.st_mode)) {
        size_t parent = (size_t)(entry_name(entry) - 1 - entry->path);
        size_t directory = git_is_directory(entry->path, parent, 0) != 0 ? parent : file.directory;
        return !file.leads_to_place && (directory == 0 || was_guarded(checker, entry->path, directory));
    }
    return file.role <= GIT_LOCK || file.directory == 0 ||
           (entry->original && entry->original->touch.in_git_directory) ||
           was_guarded(checker, entry->path, file.directory);
}

static enum status check_result(struct checker *checker, struct error *error)
{
    TRY(survey(checker, &checker->after, error));
    TRY(check_new_places(checker, error));
    FOR_EACH(entry, checker->scan) {
        if (entry->action == ACTION_PUT && !S_ISDIR(entry->staged.st_mode) && !is_harmless(checker, entry))
            return refuse(entry->path, error);
        if (entry_stays_directory(entry) && is_git_directory(entry->path) &&
            !strings_contain(&checker->were_git_directories, entry->path))
            TRY(check_new_repository(checker, entry->path, strlen(entry->path), error));
    }
    return STATUS_OK;
}

/* The first survey sees the real directories, and the second the overlay. A failure leaves that mounted, but
 * only in this process's own namespace. */
enum status stage_check_git(const struct stage *stage, const struct stage_scan *scan,
                            const struct path_runtime *runtime, struct error *error)
{
    CLEANUP(checker_release) struct checker checker = {.stage = stage, .scan = scan, .runtime = runtime};
    TRY(protect_roots(&checker, error));
    TRY(survey(&checker, &checker.before, error));
    FOR_EACH(entry, scan)
        if (entry_stays_directory(entry) && is_git_directory(entry->path) &&
            !LIST_APPEND(&checker.arena, &checker.were_git_directories, entry->path))
            return error_no_memory(error);
    TRY(overlay_mount(stage, false, error));
    TRY(check_result(&checker, error));
    return overlay_unmount(stage, error);
}

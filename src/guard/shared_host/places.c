/* Runs in the guard, on real paths. The policy is asked about the name that a view would give each.
 * Landlock's grants only add up, so whatever the policy denies below one of them is marked for the guard to
 * refuse. */
#include "guard/shared_host/places.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "guard/shared_host/terminals.h"
#include "protocol/view.h"

#define SHARED_MEMORY "/dev/shm"

/* A file that has a Landlock rule. */
struct granted_file {
    struct stat status;
    bool writable;
};

/* Fixed before the first call. */
static struct {
    const struct view *view; /* NULL where it has been built */
    struct arena arena;
    struct view moved; /* the steps whose source is not their path */
    struct {
        LIST_OF(struct granted_file);
    } granted;
    struct stat outputs[3];
    size_t output_count;
} places;

static bool is_granted(const struct step *step)
{
    return step->kind == STEP_HOST || step->kind == STEP_CACHE || step->kind == STEP_SCRATCH ||
           step->kind == STEP_DEV || step->kind == STEP_PTS;
}

static bool remember_grant(const struct step *step)
{
    struct granted_file file = {.writable = step->writable};
    if (lstat(step->source ? step->source : step->path, &file.status) < 0)
        return errno == ENOENT && step->kind == STEP_PTS;
    return LIST_APPEND(&places.arena, &places.granted, file);
}

bool places_start(const struct guard_setup *setup)
{
    if (setup->walls.has_view)
        return true;
    places.view = setup->view;
    FOR_EACH(step, places.view)
        if (step->source && step->kind != STEP_LINK && strcmp(step->source, step->path) != 0 &&
            !LIST_APPEND(&places.arena, &places.moved, *step))
            return false;
    FOR_EACH(step, places.view)
        if (is_granted(step) && !remember_grant(step))
            return false;
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (fstat(stream, &places.outputs[places.output_count]) == 0 &&
            (fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY)
            places.output_count++;
        terminal_adopt(stream);
    }
    terminal_adopt(setup->terminal);
    return true;
}

bool place_is_output(int file)
{
    struct stat status;
    for (size_t i = 0; i < places.output_count && fstat(file, &status) == 0; i++)
        if (same_file(&status, &places.outputs[i]))
            return true;
    return false;
}

static const struct step *step_holding(const char *path)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, &places.moved)
        if (step->kind != STEP_DEVICE && path_covers(step->source, path) &&
            (!deepest || path_covers(deepest->source, step->source)))
            deepest = step;
    return deepest;
}

const char *private_root(const char *path)
{
    const struct step *step = step_holding(path);
    return step ? step->source : NULL;
}

const char *policy_path(const char *path, char buffer[POLICY_PATH_SIZE])
{
    const struct step *step = step_holding(path);
    if (!step)
        return path;
    const char *rest = path + strlen(step->source);
    snprintf(buffer, POLICY_PATH_SIZE, "%s%s", step->path[1] || !rest[0] ? step->path : "", rest);
    return buffer;
}

/* A Landlock rule belongs to a file and not to its name. So it also holds where that directory is mounted a
 * second time, under a name for which the policy has neither a grant nor the denies. */
static bool lies_in_granted_file(enum query_kind kind, const char *path)
{
    char ancestor[PATH_MAX];
    snprintf(ancestor, sizeof ancestor, "%s", path);
    for (char *end = strchr(ancestor, '\0'); end && end > ancestor; end = strrchr(ancestor, '/')) {
        *end = '\0';
        struct stat status;
        if (lstat(ancestor, &status) < 0)
            continue;
        FOR_EACH(file, &places.granted)
            if ((kind == QUERY_READ || file->writable) && same_file(&status, &file->status))
                return true;
    }
    return false;
}

static bool landlock_allows(enum query_kind kind, const char *path)
{
    FOR_EACH(step, places.view)
        if (is_granted(step) && (kind == QUERY_READ || step->writable) &&
            path_covers(step->source ? step->source : step->path, path))
            return true;
    return lies_in_granted_file(kind, path);
}

bool place_leads_to_private(const char *path)
{
    FOR_EACH(step, &places.moved)
        if ((step->kind == STEP_SCRATCH || step->kind == STEP_CACHE) &&
            (path_covers(path, step->path) || path_covers(path, step->source)))
            return true;
    return false;
}

/* Whether a view would have something of the sandbox's own in place of this file of the host's. */
static bool is_covered(const struct record *record)
{
    enum reason reason = record->decision.reason;
    return reason == REASON_PRIVATE ||
           (reason == REASON_BUILT_IN &&
            (path_covers(SHARED_MEMORY, record->target) || terminal_is_foreign(record->target)));
}

static bool is_private_directory(const char *named)
{
    FOR_EACH(step, &places.moved)
        if ((step->kind == STEP_SCRATCH || step->kind == STEP_CACHE) && strcmp(step->path, named) == 0)
            return true;
    return false;
}

void place_decide(const struct guard *guard, struct record *record)
{
    char buffer[POLICY_PATH_SIZE];
    const char *named = policy_path(record->target, buffer);
    record->decision = decide_path(guard->setup.paths, record->kind, named);
    if (!places.view || (record->kind != QUERY_READ && record->kind != QUERY_WRITE))
        return;
    /* In a private directory a link stands for each mount. What replaced it would be kept in the wrong place.
     */
    bool is_moved = named != record->target;
    if (is_moved ? record->changes_directory &&
                       (record->decision.reason == REASON_GRANTED ||
                        (record->decision.reason == REASON_PRIVATE && is_private_directory(named)))
                 : is_covered(record))
        record->decision = (struct decision){.reason = REASON_NO_GRANT};
    record->is_exposed =
        record->decision.verdict == VERDICT_DENY && landlock_allows(record->kind, record->target);
}

bool place_is_absent(const struct guard *guard, const struct record *record)
{
    return !guard->setup.walls.has_view && record->decision.verdict == VERDICT_DENY &&
           !step_holding(record->target);
}

static bool is_redirected(const struct guard *guard, const struct step *step, const char *path)
{
    if (!path_covers(step->path, path))
        return false;
    /* A grant may lie in shared memory. */
    if (strcmp(step->path, SHARED_MEMORY) == 0)
        return decide_path(guard->setup.paths, QUERY_READ, path).reason == REASON_BUILT_IN;
    /* Such a stand-in serves only for a listing: its links lead back to the host's entries. */
    const char *rest = path + strlen(step->path);
    if (step->is_directory && strcmp(step->path, OWN_DIRECTORY) != 0 && rest[strspn(rest, "/")])
        return false;
    return step->replaces;
}

int place_redirect(const struct guard *guard, char *path, size_t size)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, &places.moved)
        if (is_redirected(guard, step, path) && (!deepest || path_covers(deepest->path, step->path)))
            deepest = step;
    if (!deepest)
        return 0;
    const char *rest = path + strlen(deepest->path);
    size_t length = strlen(deepest->source);
    if (length + strlen(rest) >= size)
        return -ENAMETOOLONG;
    memmove(path + length, rest, strlen(rest) + 1);
    memcpy(path, deepest->source, length); // NOLINT(bugprone-not-null-terminated-result): the rest follows
    return 0;
}

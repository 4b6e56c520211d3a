/* Runs in the guard, on real paths. The policy is asked about the name that a view would give each.
 * Landlock's grants only add up, so whatever the policy denies below one of them is marked for the guard to
 * refuse. */
#include "guard/shared_host/places.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "guard/name_grants.h"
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
    struct view moved;   /* the steps whose source is not their path */
    struct view mounts;  /* what a view would mount in private directories */
    struct strings held; /* the directories of granted names */
    struct {
        LIST_OF(struct granted_file);
    } granted;
    struct stat outputs[3];
    size_t output_count;
} places;

static bool is_private(const struct step *step)
{
    return step->kind == STEP_SCRATCH || step->kind == STEP_CACHE;
}

static bool is_mount_in_private(const struct step *step)
{
    if (step->kind == STEP_DIRECTORY || step->kind == STEP_LINK || (step->kind == STEP_EMPTY && step->source))
        return false;
    FOR_EACH(above, &places.moved)
        if (is_private(above) && path_covers(above->path, step->path) && strcmp(above->path, step->path) != 0)
            return true;
    return false;
}

static bool is_granted(const struct step *step)
{
    return step->kind == STEP_HOST || is_private(step) || step->kind == STEP_DEV || step->kind == STEP_PTS;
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
        if ((is_granted(step) && !remember_grant(step)) ||
            (is_mount_in_private(step) && !LIST_APPEND(&places.arena, &places.mounts, *step)))
            return false;
    places.held = setup->names.directories;
    FOR_EACH(directory, &places.held)
        if (!remember_grant(&(struct step){STEP_HOST, *directory, .writable = true}))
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

static const struct step *grant_holding(const char *path)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, places.view)
        if (step->kind == STEP_HOST && path_covers(step->path, path))
            deepest = step;
    return deepest;
}

bool place_shares_grant(const char *path, const char *other)
{
    return !places.view || private_root(path) || grant_holding(path) == grant_holding(other);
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

static bool is_held(const char *path)
{
    FOR_EACH(directory, &places.held)
        if (path_covers(*directory, path))
            return true;
    return false;
}

static bool step_allows(enum query_kind kind, const char *path)
{
    FOR_EACH(step, places.view)
        if (is_granted(step) && (kind == QUERY_READ || step->writable) &&
            path_covers(step->source ? step->source : step->path, path))
            return true;
    return false;
}

static bool landlock_allows(enum query_kind kind, const char *path)
{
    return step_allows(kind, path) || is_held(path) || lies_in_granted_file(kind, path);
}

bool place_leads_to_private(const char *path)
{
    FOR_EACH(step, &places.moved)
        if (is_private(step) && (path_covers(path, step->path) || path_covers(path, step->source)))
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

/* Whether a view would refuse this change in a private directory, for a mount that it has there. Here a link
 * stands for the mount, and what replaced it would be kept in the wrong place. */
static bool changes_mount(const struct step *mount, const struct record *record)
{
    return record->kind == QUERY_WRITE && (record->changes_directory || mount->kind == STEP_EMPTY);
}

static const struct step *mount_below(const struct step *holder, const char *named)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, &places.mounts)
        if (path_covers(step->path, named) && path_covers(holder->path, step->path))
            deepest = step;
    return deepest && (strcmp(deepest->path, holder->path) != 0 || strcmp(named, holder->path) == 0) ? deepest
                                                                                                     : NULL;
}

static void deny(struct record *record)
{
    if (record->decision.verdict != VERDICT_DENY)
        record->decision = (struct decision){.reason = REASON_NO_GRANT};
}

/* A grant of what the host lacks has no mount, so that name is the private directory's like any other. */
static void decide_in_private(const struct guard *guard, const struct step *holder, const char *named,
                              struct record *record)
{
    const struct step *mount = mount_below(holder, named);
    if (!mount && (record->decision.reason == REASON_NO_GRANT || record->decision.reason == REASON_CEILING))
        record->decision = decide_path(guard->setup.paths, record->kind, holder->path);
    if (mount && changes_mount(mount, record))
        deny(record);
    record->is_exposed = mount && record->kind == QUERY_WRITE && record->decision.verdict == VERDICT_DENY;
}

/* Only the guard's Landlock rules reach such a file, and it serves less than a pattern matches. */
static bool is_beyond_granted_names(const struct record *record)
{
    return record->decision.reason == REASON_GRANTED && is_held(record->target) &&
           !is_granted_name(record->target) && !step_allows(record->kind, record->target);
}

void place_decide(const struct guard *guard, struct record *record)
{
    char buffer[POLICY_PATH_SIZE];
    const char *named = policy_path(record->target, buffer);
    record->decision = decide_path(guard->setup.paths, record->kind, named);
    if (!places.view || (record->kind != QUERY_READ && record->kind != QUERY_WRITE))
        return;
    const struct step *holder = named == buffer ? step_holding(record->target) : NULL;
    if (holder && is_private(holder)) {
        decide_in_private(guard, holder, named, record);
        return;
    }
    /* Stand-ins and provided files are for reading, whatever the policy says of their names. */
    if (holder && record->kind == QUERY_READ)
        return;
    if (holder ? record->changes_directory : is_covered(record) || is_beyond_granted_names(record))
        deny(record);
    record->is_exposed = record->decision.verdict == VERDICT_DENY &&
                         ((holder && holder->writable) || landlock_allows(record->kind, record->target));
}

bool place_is_absent(const struct guard *guard, const struct record *record)
{
    return !guard->setup.walls.has_view && record->decision.verdict == VERDICT_DENY &&
           !step_holding(record->target);
}

/* Whether a path in the host's directory that `step` covers must keep its meaning: it is, lies in or leads to
 * a grant, or one of the run's own directories. */
static bool stays_with_host(const struct step *step, const char *written, size_t length)
{
    char path[PATH_MAX];
    if (length >= sizeof path)
        return true;
    *(char *)mempcpy(path, written, length) = '\0';
    path_normalise(path);
    if (!path_covers(step->path, path) || strcmp(step->path, path) == 0)
        return !path_covers(step->path, path);
    FOR_EACH(other, &places.moved)
        if (path_covers(other->source, path) || path_covers(path, other->source))
            return true;
    const struct step *mount = mount_below(step, path);
    FOR_EACH(below, &places.mounts)
        if (!is_private(below) && path_covers(path, below->path))
            return true;
    return mount && !is_private(mount);
}

static bool is_redirected(const struct step *step, const char *path)
{
    if (!path_covers(step->path, path))
        return false;
    const char *back = strstr(path, "/../");
    if (is_private(step))
        return !stays_with_host(step, path, strlen(path)) &&
               !(back && stays_with_host(step, path, (size_t)(back - path)));
    /* Such a stand-in serves only for a listing: its links lead back to the host's entries. */
    const char *rest = path + strlen(step->path);
    if (step->is_directory && strcmp(step->path, OWN_DIRECTORY) != 0 && rest[strspn(rest, "/")])
        return false;
    return step->replaces;
}

static int replace_start(char *path, size_t size, const char *old, const char *new)
{
    const char *rest = path + strlen(old);
    size_t length = strlen(new);
    if (length + strlen(rest) >= size)
        return -ENAMETOOLONG;
    memmove(path + length, rest, strlen(rest) + 1);
    memcpy(path, new, length); // NOLINT(bugprone-not-null-terminated-result): the rest follows
    return 0;
}

/* The kernel finds the way through a stand-in for chdir and exec, so an entry that is newer than the launch
 * gets its link too. Nobody but the guard can write there, so the walk meets no link of the command's. */
static void add_link(const struct step *stand_in, char *path)
{
    struct stat status;
    for (char *end = path + strlen(stand_in->source); *end;) {
        char next = *(end = strchrnul(end + 1, '/'));
        *end = '\0';
        if (lstat(path, &status) < 0) {
            const char *real = POLICY_PATH(path);
            if (lstat(real, &status) == 0 && symlinkat(real, AT_FDCWD, path) < 0 && errno != EEXIST)
                guard_abort("cannot add a link to the stand-in home");
            return;
        }
        if (!S_ISDIR(status.st_mode))
            return;
        *end = next;
    }
}

/* What is done in the stand-in for a writable directory must reach the host, but for what is private. */
static int leave_stand_in(const struct step *stand_in, char *path, size_t size)
{
    char clean[PATH_MAX];
    if (snprintf(clean, sizeof clean, "%s", path) >= PATH_MAX)
        return 0;
    path_normalise(clean);
    const struct step *holder = step_holding(clean);
    if (!holder || holder != stand_in)
        return 0;
    const char *named = POLICY_PATH(clean);
    FOR_EACH(step, &places.moved)
        if (is_private(step) && path_covers(step->path, named) && path_covers(stand_in->path, step->path))
            return 0;
    add_link(stand_in, clean);
    return replace_start(path, size, stand_in->source, stand_in->path);
}

int place_redirect(char *path, size_t size)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, &places.moved) {
        if (step->kind == STEP_EMPTY && step->writable && path_covers(step->source, path))
            return leave_stand_in(step, path, size);
        if (is_redirected(step, path) && (!deepest || path_covers(deepest->path, step->path)))
            deepest = step;
    }
    return deepest ? replace_start(path, size, deepest->path, deepest->source) : 0;
}

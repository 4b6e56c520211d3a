/* Chooses what the view holds, by asking the policy about each place that a rule names.
 *
 * Nothing here changes the host or opens a source. Init does that later, by the real paths that are planned
 * here and through no link, so a tree that changes in between fails the launch. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/caches.h"
#include "host/cite.h"
#include "host/stand_ins.h"
#include "kernel/walk.h"
#include "launch/view.h"
#include "policy/copies.h"

enum {
    /* The guard enforces every deny. Mounts are a second wall, and each one costs launch time. */
    MAX_DENY_MOUNTS = 16,
    MAX_SCANNED_ENTRIES = 100000,
};

struct planner {
    const struct located *located;
    const char *cache_directory;
    struct arena *arena;
    struct walker walker;
    struct view candidates;
    struct strings *missing;
    struct strings split;
    size_t scanned;
};

static const struct step own_steps[] = {
    {.kind = STEP_PROC, .path = "/proc", .is_directory = true, .writable = true},
    {.kind = STEP_DEV, .path = "/dev", .is_directory = true},
    {.kind = STEP_PTS, .path = "/dev/pts", .is_directory = true, .writable = true},
    {.kind = STEP_SCRATCH, .path = "/dev/shm", .is_directory = true, .writable = true},
    {.kind = STEP_DEVICE, .path = "/dev/null", .source = "/dev/null"},
    {.kind = STEP_DEVICE, .path = "/dev/zero", .source = "/dev/zero"},
    {.kind = STEP_DEVICE, .path = "/dev/full", .source = "/dev/full"},
    {.kind = STEP_DEVICE, .path = "/dev/random", .source = "/dev/random"},
    {.kind = STEP_DEVICE, .path = "/dev/urandom", .source = "/dev/urandom"},
    {.kind = STEP_DEVICE, .path = "/dev/tty", .source = "/dev/tty"},
    {.kind = STEP_LINK, .path = "/dev/ptmx", .source = "pts/ptmx"},
    {.kind = STEP_LINK, .path = "/dev/fd", .source = "/proc/self/fd"},
    {.kind = STEP_LINK, .path = "/dev/stdin", .source = "/proc/self/fd/0"},
    {.kind = STEP_LINK, .path = "/dev/stdout", .source = "/proc/self/fd/1"},
    {.kind = STEP_LINK, .path = "/dev/stderr", .source = "/proc/self/fd/2"},
};

static enum status add(struct planner *planner, struct step step, struct error *error)
{
    return LIST_APPEND(planner->arena, &planner->candidates, step) ? STATUS_OK : error_no_memory(error);
}

static enum status add_empty(struct planner *planner, const char *path, struct error *error)
{
    return add(planner, (struct step){.kind = STEP_EMPTY, .path = path, .is_directory = true}, error);
}

static enum reason reason_for(const struct located *located, enum query_kind kind, const char *path)
{
    return decide_path(located->context, kind, path).reason;
}

/* Mounts follow the decision and not the rule, so denies and ceilings have had their say in each one. No
 * grant shows the host's /proc or /dev, which would lead to its processes and disks. */
static bool shows_host(const struct planner *planner, const char *path)
{
    return !view_is_own(path) && reason_for(planner->located, QUERY_READ, path) == REASON_GRANTED;
}

static bool is_writable(const struct planner *planner, const char *path)
{
    return reason_for(planner->located, QUERY_WRITE, path) == REASON_GRANTED;
}

static enum status add_host(struct planner *planner, const char *path, mode_t type, struct error *error)
{
    if (!shows_host(planner, path))
        return STATUS_OK;
    struct step step = {.kind = STEP_HOST, .path = path, .source = path, .is_directory = type == S_IFDIR};
    step.writable = is_writable(planner, path);
    return add(planner, step, error);
}

static enum status create_on_host(struct planner *planner, const char *path, struct error *error)
{
    return LIST_APPEND(planner->arena, planner->missing, path) ? STATUS_OK : error_no_memory(error);
}

/* Rebuilds a host directory entry by entry, so that a mount point can be added without writing to it. */
static enum status split(struct planner *planner, const char *directory, struct error *error)
{
    if (strings_contain(&planner->split, directory))
        return STATUS_OK;
    if (!LIST_APPEND(planner->arena, &planner->split, directory))
        return error_no_memory(error);
    struct strings entries = {0};
    TRY(walk_entries(directory, planner->arena, &entries, error));
    FOR_EACH(entry, &entries) {
        struct walk_result walked;
        TRY(walk(&planner->walker, *entry, &walked, error));
        if (walked.links.count > 0)
            TRY(add(planner, (struct step){STEP_LINK, *entry, .source = walked.links.items[0].text}, error));
        else if (walked.type != 0)
            TRY(add_host(planner, *entry, walked.type, error));
    }
    return add_empty(planner, directory, error);
}

/* Makes sure that a mount point can exist at `path`, which the host lacks. */
static enum status make_room(struct planner *planner, const char *path, bool is_directory,
                             struct error *error)
{
    struct walk_result ancestor = {.real = path};
    while (ancestor.type == 0) {
        const char *parent = path_parent(planner->arena, ancestor.real);
        if (!parent)
            return error_no_memory(error);
        TRY(walk(&planner->walker, parent, &ancestor, error));
    }
    if (!shows_host(planner, ancestor.real))
        return STATUS_OK;
    if (ancestor.type != S_IFDIR)
        return error_set(error, STATUS_INVALID, "%s is not a directory", ancestor.real);
    if (!is_writable(planner, ancestor.real) || access(ancestor.real, W_OK) < 0)
        return split(planner, ancestor.real, error);
    if (!is_directory)
        return error_set(error, STATUS_UNSUPPORTED, "%s must exist, since its directory is writable", path);
    return create_on_host(planner, path, error);
}

static enum status add_private(struct planner *planner, const struct place *place, struct error *error)
{
    if (view_is_own(place->real) || strcmp(place->real, "/") == 0)
        return error_set(error, STATUS_INVALID, "%s cannot be a private directory", place->real);
    if (reason_for(planner->located, QUERY_READ, place->real) != REASON_PRIVATE)
        return STATUS_OK;
    const char *parent = path_parent(planner->arena, place->real);
    if (!parent)
        return error_no_memory(error);
    if (place->type != 0 && place->type != S_IFDIR && shows_host(planner, parent))
        return error_set(error, STATUS_INVALID, "%s is not a directory", place->real);
    if (place->type == 0)
        TRY(make_room(planner, place->real, true, error));
    struct step step = {.kind = STEP_SCRATCH, .path = place->real, .is_directory = true, .writable = true};
    if (place->rule->source.kind == RULE_CACHE) {
        if (!planner->cache_directory)
            return error_set(error, STATUS_INVALID, "there is no state directory to keep it in: set HOME");
        step.kind = STEP_CACHE;
        step.source =
            arena_format(planner->arena, "%s/%s", planner->cache_directory, cache_id_of(place->real).text);
        if (!step.source)
            return error_no_memory(error);
    }
    return add(planner, step, error);
}

/* Mounts the granted sockets or devices at or below a path one by one: their directory has no grant. */
static enum status add_special(struct planner *planner, enum query_kind kind, const char *path,
                               struct error *error)
{
    struct walk_result walked;
    TRY(walk(&planner->walker, path, &walked, error));
    if (walked.links.count > 0 || (kind == QUERY_UNIX && shows_host(planner, path)))
        return STATUS_OK;
    if (walked.type == S_IFDIR) {
        struct strings entries = {0};
        TRY(walk_entries(path, planner->arena, &entries, error));
        planner->scanned += entries.count;
        if (planner->scanned > MAX_SCANNED_ENTRIES)
            return error_set(error, STATUS_LIMIT, "more than %d files lie below it", MAX_SCANNED_ENTRIES);
        FOR_EACH(entry, &entries)
            TRY(add_special(planner, kind, *entry, error));
    }
    if (kind == QUERY_DEVICE && walked.type == S_IFBLK)
        return error_set(error, STATUS_INVALID, "%s is a block device, which would bypass every file rule",
                         path);
    /* The host's terminals stay out, whatever the rules say: the sandbox has a /dev/pts of its own. */
    if (walked.type != (kind == QUERY_UNIX ? S_IFSOCK : S_IFCHR) ||
        reason_for(planner->located, kind, path) != REASON_GRANTED || path_covers("/dev/pts", path) ||
        strcmp(path, "/dev/ptmx") == 0)
        return STATUS_OK;
    return add(planner, (struct step){kind == QUERY_UNIX ? STEP_SOCKET : STEP_DEVICE, path, .source = path},
               error);
}

static bool is_left_to_scratch(const struct planner *planner, const struct place *place)
{
    enum reason reason = reason_for(planner->located, QUERY_READ, place->real);
    if (reason == REASON_DENY_RULE || (reason == REASON_GRANTED && place->type != 0) ||
        !private_above(planner->located, place->real))
        return false;
    if (place->type != 0)
        return true;
    /* A missing path may lie in a tree of the host's that does show. */
    FOR_EACH(other, &planner->located->places)
        if ((other->type == S_IFDIR || (other != place && place_is_created(other))) &&
            path_covers(other->real, place->real) &&
            path_covers(private_above(planner->located, place->real), other->real) &&
            shows_host(planner, other->real))
            return false;
    return true;
}

/* Only what exists can be mounted. A policy file may name what only some machines have, unless the scratch
 * directory around it would take the write. An option is meant for this very run. */
static enum status check_absent_grant(const struct planner *planner, const struct place *place,
                                      struct error *error)
{
    const struct rule_source *source = &place->rule->source;
    if (place_is_created(place) || !is_writable(planner, place->real) || !is_explicit(place->rule) ||
        (source->origin.layer != LAYER_OPTION && !is_left_to_scratch(planner, place)))
        return STATUS_OK;
    FOR_EACH(other, &planner->located->places)
        if ((other->type == S_IFDIR || place_is_created(other)) && other->rule->constraint == 0 &&
            other->rule->source.kind == RULE_ALLOW_WRITE && !other->refused_link &&
            path_covers(other->real, place->real) && !is_left_to_scratch(planner, place))
            return STATUS_OK;
    return error_set(
        error, STATUS_INVALID,
        "%s does not exist, so it cannot be granted: create the file first, grant its directory, or "
        "end the path with `/` to have a directory created",
        place->real);
}

static enum status add_grant(struct planner *planner, const struct place *place, struct error *error)
{
    bool requested = place->rule->constraint == 0;
    if (requested && (place->type == S_IFCHR || place->type == S_IFBLK) &&
        reason_for(planner->located, QUERY_READ, place->real) != REASON_BUILT_IN)
        return error_set(error, STATUS_INVALID, "%s is a device: use `allow_devices`", place->real);
    if (place->type == 0 && place_is_created(place) && !view_is_own(place->real) &&
        is_writable(planner, place->real)) {
        TRY(create_on_host(planner, place->real, error));
        return add_host(planner, place->real, S_IFDIR, error);
    }
    bool writes = place->rule->source.kind == RULE_ALLOW_WRITE;
    if (requested && writes && place->type == 0)
        TRY(check_absent_grant(planner, place, error));
    /* A write that was meant for the host must not land in the scratch directory around the path. */
    if (requested && (writes || place->type == S_IFDIR) && is_left_to_scratch(planner, place))
        return add_empty(planner, place->real, error);
    return place->type == 0 ? STATUS_OK : add_host(planner, place->real, place->type, error);
}

static enum status add_place(struct planner *planner, const struct place *place, struct error *error)
{
    enum rule_kind kind = place->rule->source.kind;
    if (rule_makes_copy(place->rule))
        return STATUS_OK;
    /* The way there has a link that a sandbox could have made, so the rule grants nothing. */
    if (place->refused_link)
        return STATUS_OK;
    if (place_is_private(place))
        return add_private(planner, place, error);
    if (kind == RULE_ALLOW_READ || kind == RULE_ALLOW_WRITE)
        return add_grant(planner, place, error);
    /* Searching the whole disk for sockets is out of the question: those in granted trees are reached. */
    if (place->rule->constraint != 0 || strcmp(place->real, "/") == 0 || path_covers("/proc", place->real))
        return STATUS_OK;
    return add_special(planner, kind == RULE_ALLOW_UNIX ? QUERY_UNIX : QUERY_DEVICE, place->real, error);
}

/* Whether a directory lies strictly inside a tree of the host's that the view shows. */
static bool is_inside_grant(const struct planner *planner, const char *path, bool writable)
{
    const struct step *deepest = NULL;
    FOR_EACH(step, &planner->candidates)
        if (path_covers(step->path, path) && (!deepest || path_covers(deepest->path, step->path)))
            deepest = step;
    return deepest && deepest->kind == STEP_HOST && (deepest->writable || !writable);
}

/* There git must still be able to look at the files that it tracks. */
static bool is_in_workspace(const struct planner *planner, const char *path)
{
    FOR_EACH(workspace, &path_context_runtime(planner->located->context)->workspaces)
        if (path_covers(*workspace, path))
            return true;
    return false;
}

/* A mask would keep the command from starting in or below it, so the working directory's ancestors get
 * none. */
static enum status add_denied_directories(struct planner *planner, const char *current, struct error *error)
{
    size_t tried = 0;
    FOR_EACH(directory, &planner->located->denied_directories) {
        bool unreadable = reason_for(planner->located, QUERY_READ, *directory) == REASON_DENY_RULE;
        bool masked = unreadable && !is_in_workspace(planner, *directory);
        if (!is_inside_grant(planner, *directory, !masked) || path_covers(*directory, current))
            continue;
        TRY(add(planner,
                (struct step){masked ? STEP_MASK : STEP_HOST, *directory, *directory, .is_directory = true},
                error));
        if (++tried == MAX_DENY_MOUNTS)
            break;
    }
    return STATUS_OK;
}

static enum status add_provided(struct planner *planner, const struct provided_file *file,
                                struct error *error)
{
    /* The name itself may be a link, which the file replaces. The directory is followed. */
    struct walk_result directory = {.real = path_parent(planner->arena, file->path)};
    if (directory.real && !view_is_own(file->path))
        TRY(walk(&planner->walker, directory.real, &directory, error));
    const char *name = strrchr(file->path, '/') + 1;
    const char *path = directory.real ? path_join(planner->arena, directory.real, name) : NULL;
    if (!path)
        return error_no_memory(error);
    /* A deny wins over Wardcell's own files too. */
    if (reason_for(planner->located, QUERY_READ, path) == REASON_DENY_RULE)
        return STATUS_OK;
    struct stat info;
    if (!view_is_own(path) && lstat(path, &info) < 0)
        TRY(make_room(planner, path, false, error));

    struct step step = {STEP_FILE, path, .content = file->content, .length = file->length, .replaces = true};
    step.is_listed = file->is_listed;
    if (file->host_path) {
        struct walk_result source;
        TRY(walk(&planner->walker, file->host_path, &source, error));
        step.kind = source.type == S_IFCHR ? STEP_DEVICE : STEP_HOST;
        step.source = source.real;
        step.is_directory = source.type == S_IFDIR;
    }
    return add(planner, step, error);
}

enum status view_plan(const struct located *located, const struct provided_files *files,
                      const char *cache_directory, struct arena *arena, struct view_plan *plan,
                      struct error *error)
{
    struct planner planner = {
        .located = located, .cache_directory = cache_directory, .missing = &plan->missing};
    planner.arena = planner.walker.arena = arena;
    const char *current = path_context_runtime(located->context)->current;
    if (!current)
        current = "/";

    for (size_t i = 0; i < COUNT_OF(own_steps); i++)
        TRY(add(&planner, own_steps[i], error));
    FOR_EACH(place, &located->places)
        if (add_place(&planner, place, error) != STATUS_OK)
            return cite_rule(place->rule, error);
    TRY(add_denied_directories(&planner, current, error));
    FOR_EACH(link, &located->links)
        if (!view_is_own(link->path) || path_covers("/dev", link->path))
            TRY(add(&planner, (struct step){STEP_LINK, link->path, .source = link->text}, error));
    FOR_EACH(file, files)
        TRY(add_provided(&planner, file, error));
    struct strings stand_ins = {0};
    TRY(find_stand_ins(located, arena, &stand_ins, error));
    FOR_EACH(directory, &stand_ins)
        TRY(add_empty(&planner, *directory, error));
    TRY(add(&planner, (struct step){STEP_DIRECTORY, current, .is_directory = true}, error));
    return view_arrange(&planner.candidates, arena, &plan->view, error);
}

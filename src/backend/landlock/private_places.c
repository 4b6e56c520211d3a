/* Makes the scratch and cache directories, with no mount. Runs in the launcher, before the sandbox exists. A
 * holder gets what a view would have in it: the scratch directories and provided files themselves, and a link
 * for each cache and each grant. A cache outlasts the run, so it gets only links. */
#include "backend/landlock/private_places.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "backend/landlock/entries.h"
#include "backend/landlock/run_directory.h"
#include "backend/landlock/variables.h"
#include "base/path.h"
#include "host/caches.h"
#include "kernel/file.h"
#include "kernel/open.h"
#include "kernel/walk.h"

struct builder {
    struct holders *holders;
    const struct backend_plan *plan;
    const char *run;
    unsigned named; /* things that have been numbered in the run directory */
};

static const char *name_in_run(struct builder *builder, const char *path)
{
    const char *home = builder->holders->home;
    const char *name = strcmp(path, "/tmp") == 0          ? "tmp"
                       : strcmp(path, OWN_DIRECTORY) == 0 ? "own"
                       : home && strcmp(path, home) == 0  ? "home"
                                                          : NULL;
    return name ? path_join(builder->plan->arena, builder->run, name)
                : arena_format(builder->plan->arena, "%s/%u", builder->run, builder->named++);
}

static enum status make_in_run(struct builder *builder, struct step *step, struct error *error)
{
    if (!(step->source = name_in_run(builder, step->path)))
        return error_no_memory(error);
    return mkdir(step->source, 0700) == 0 ? STATUS_OK : error_system(error, "cannot create %s", step->source);
}

/* The link in a cache can lead to one run's scratch directory only. The lock lasts as long as the launcher.
 */
static enum status reserve_link(const struct builder *builder, const struct step *cache,
                                const struct step *step, struct error *error)
{
    const char *path =
        arena_format(builder->plan->arena, "%s.%s", cache->source, cache_id_of(step->path).text);
    if (!path)
        return error_no_memory(error);
    AUTO_CLOSE int lock = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0) {
        take_descriptor(&lock);
        return STATUS_OK;
    }
    if (errno != EWOULDBLOCK)
        return error_system(error, "cannot lock %s", path);
    error_format(
        error, STATUS_CONFLICT,
        "another run in this workspace has %s, and the Landlock backend can give a scratch directory "
        "in a cache to only one run at a time",
        step->path);
    return cite_private_rule(builder->plan, step, error);
}

static enum status make_private(struct builder *builder, struct step *step, struct error *error)
{
    const struct step *holder = holder_of(builder->holders, step->path);
    if (step->kind == STEP_CACHE) {
        if (!(step->source = arena_format(builder->plan->arena, "%s" CACHE_LINKED, step->source)))
            return error_no_memory(error);
        TRY(file_make_directories(step->source, 0700, error));
        TRY(entries_renew(step, error));
        return holder ? entry_make_link(holder, step->path, step->source, true, error) : STATUS_OK;
    }
    bool is_in_cache = holder && holder->kind == STEP_CACHE;
    AUTO_CLOSE int parent = holder && !is_in_cache && !step_is_temporary(builder->plan, step)
                                ? entry_open_parent(holder, step->path)
                                : -1;
    if (parent >= 0) {
        step->source = holder_entry(builder->holders, holder, step->path);
        return step->source ? entry_make_directory(holder, step->path, error) : error_no_memory(error);
    }
    if (is_in_cache)
        TRY(reserve_link(builder, holder, step, error));
    TRY(make_in_run(builder, step, error));
    return holder ? entry_make_link(holder, step->path, step->source, true, error) : STATUS_OK;
}

static bool is_plain_directory(const struct step *step)
{
    return step->kind == STEP_DIRECTORY || step->kind == STEP_EMPTY;
}

/* In the view's order, so that no entry is sought through a link that an earlier command has left. */
static enum status make_directories(struct builder *builder, struct error *error)
{
    FOR_EACH(step, builder->plan->view) {
        const struct step *holder = is_plain_directory(step) ? holder_of(builder->holders, step->path) : NULL;
        if (holder)
            TRY(entry_make_directory(holder, step->path, error));
        if (step_is_private(step))
            TRY(make_private(builder, step, error));
    }
    return STATUS_OK;
}

static enum status write_file(struct builder *builder, struct step *step, struct error *error)
{
    const struct step *holder = holder_of(builder->holders, step->path);
    AUTO_CLOSE int parent = holder && holder->kind != STEP_CACHE ? entry_open_parent(holder, step->path) : -1;
    step->source =
        parent >= 0 ? holder_entry(builder->holders, holder, step->path) : name_in_run(builder, step->path);
    if (!step->source)
        return error_no_memory(error);
    AUTO_CLOSE int file = open_without_links(AT_FDCWD, step->source, O_WRONLY | O_CREAT | O_EXCL, 0644);
    return file >= 0 && file_write_all(file, step->content, step->length)
               ? STATUS_OK
               : error_system(error, "cannot write %s", step->source);
}

/* In a scratch directory the file is the command's own, as in a view, and needs no step from then on. */
static enum status write_files(struct builder *builder, struct error *error)
{
    struct view remaining = {0};
    FOR_EACH(step, builder->plan->view) {
        const struct step *holder = step->kind == STEP_FILE ? holder_of(builder->holders, step->path) : NULL;
        if (step->kind == STEP_FILE)
            TRY(write_file(builder, step, error));
        bool is_own = holder && holder->kind == STEP_SCRATCH && path_covers(holder->source, step->source);
        if (!is_own && !LIST_APPEND(builder->plan->arena, &remaining, *step))
            return error_no_memory(error);
    }
    *builder->plan->view = remaining;
    return STATUS_OK;
}

/* The guard would take a link's own name back to the holder, so its entry names where it leads. */
static const char *target_of(struct arena *arena, const struct step *link)
{
    if (link->source[0] == '/')
        return link->source;
    char *target = arena_format(arena, "%s/../%s", link->path, link->source);
    if (target)
        path_normalise(target);
    return target;
}

/* In a cache, the link for a provided file has that file's name, from which the guard leads to its source. */
static enum status add_entry(const struct builder *builder, const struct step *step, struct error *error)
{
    const struct step *holder = holder_of(builder->holders, step->path);
    if (!holder || step_is_private(step) || step->kind == STEP_MASK || is_plain_directory(step))
        return STATUS_OK;
    FOR_EACH(link, &builder->holders->links)
        if (strcmp(link->written, step->path) == 0)
            return STATUS_OK;
    bool is_in_cache = holder->kind == STEP_CACHE;
    const char *target = step->replaces && !is_in_cache ? step->source : step->path;
    if (step->kind == STEP_LINK && step_is_private(holder) &&
        !(target = target_of(builder->plan->arena, step)))
        return error_no_memory(error);
    return entry_make_link(holder, step->path, target,
                           is_in_cache && !leads_to_private(builder->plan->view, step->path), error);
}

/* A granted directory that leads to a private one cannot be a link itself, so each of its entries is. */
static enum status link_entries_above(const struct builder *builder, const char *path, struct strings *done,
                                      struct error *error)
{
    struct arena *arena = builder->plan->arena;
    const struct step *holder = holder_of(builder->holders, path);
    while (holder && strcmp(path, holder->path) != 0) {
        if (!(path = path_parent(arena, path)))
            return error_no_memory(error);
        if (strings_contain(done, path) || access(path, R_OK) < 0 ||
            decide_path(builder->plan->located->context, QUERY_READ, path).reason != REASON_GRANTED)
            continue;
        struct strings entries = {0};
        if (!LIST_APPEND(arena, done, path))
            return error_no_memory(error);
        TRY(walk_entries(path, arena, &entries, error));
        FOR_EACH(entry, &entries)
            TRY(entry_make_link(holder, *entry, *entry, false, error));
    }
    return STATUS_OK;
}

/* A copy of the host's link would lead the kernel to the host's directory. */
static enum status repeat_link(const struct builder *builder, const struct resolved_path *link,
                               struct error *error)
{
    const struct step *holder = holder_of(builder->holders, link->written);
    AUTO_TEXT struct text target = {0};
    if (!holder || !append_real_place(builder->holders, link->real, &target))
        return STATUS_OK;
    TRY(text_status(&target, error));
    return entry_make_link(holder, link->written, text_string(&target), true, error);
}

static enum status fill_holders(const struct builder *builder, struct error *error)
{
    const struct backend_plan *plan = builder->plan;
    struct strings done = {0};
    FOR_EACH(link, &builder->holders->links)
        TRY(repeat_link(builder, link, error));
    FOR_EACH(step, plan->view)
        TRY(add_entry(builder, step, error));
    FOR_EACH(step, plan->view)
        if (step_is_private(step) || step->is_listed)
            TRY(link_entries_above(builder, step->path, &done, error));
    FOR_EACH(link, &builder->holders->links)
        TRY(link_entries_above(builder, link->written, &done, error));
    return STATUS_OK;
}

enum status private_places_make(struct holders *holders, struct error *error)
{
    const struct backend_plan *plan = holders->plan;
    struct builder builder = {.holders = holders, .plan = plan};
    const struct path_runtime *runtime = path_context_runtime(plan->located->context);
    const char *workspace = runtime->workspaces.count > 0 ? runtime->workspaces.items[0] : runtime->current;
    TRY(run_directory_create(plan->environment, workspace ? workspace : "/", &builder.run, error));
    FOR_EACH(stand_in, &holders->stand_ins)
        if (!is_private_itself(plan->view, stand_in->path))
            TRY(make_in_run(&builder, stand_in, error));
    TRY(make_directories(&builder, error));
    TRY(write_files(&builder, error));
    TRY(fill_holders(&builder, error));
    TRY(variables_relocate(holders, error));
    FOR_EACH(stand_in, &holders->stand_ins)
        if (stand_in->source && !LIST_APPEND(plan->arena, plan->view, *stand_in))
            return error_no_memory(error);
    return STATUS_OK;
}

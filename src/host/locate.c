/* Binds each path rule to real places. Runs in the launcher, on links that a repository or an earlier run may
 * have planted. So links count in one direction only: a deny follows every link, and a grant follows none
 * that lies in the project or in a tree that this sandbox can write. */
#include "host/locate.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/cite.h"
#include "kernel/walk.h"
#include "policy/copies.h"
#include "policy/path_context.h"
#include "protocol/granted_names.h"
#include "protocol/view.h"

enum {
    MAX_PLACES = 400000
};

/* A place or a pattern's anchor that was reached through links, which may yet be refused. */
struct linked_path {
    struct bound_path bound;
    struct walk_result walked;
    size_t place;   /* SIZE_MAX for an anchor */
    bool is_needed; /* the command reaches a grant through these links */
};

struct search {
    const struct sandbox *sandbox;
    const struct path_runtime *runtime;
    struct located *located;
    struct arena *arena;
    struct walker walker;
    struct bound_paths written;
    struct bound_paths real;
    struct {
        LIST_OF(struct linked_path);
    } linked_paths;
    size_t entries_read;
};

static enum status keep(struct search *search, const struct bound_path *bound, const char *anchor,
                        struct error *error)
{
    struct bound_path moved = {.rule = bound->rule, .anchor = anchor, .rest = bound->rest};
    return anchor && LIST_APPEND(search->arena, &search->real, moved) ? STATUS_OK : error_no_memory(error);
}

/* The sandbox's /proc and /dev have links of their own, which differ from the host's. */
static enum status check_not_own_link(const struct bound_path *bound, const struct walk_result *walked,
                                      struct error *error)
{
    const char *own = strcmp(bound->anchor, "/dev/ptmx") == 0 ? bound->anchor : NULL;
    FOR_EACH(link, &walked->links)
        if (!own && view_is_own(link->path))
            own = link->path;
    if (!own || bound->rule->source.origin.layer == LAYER_PROTECTED)
        return STATUS_OK;
    return error_set(error, STATUS_UNSUPPORTED,
                     "%s is a link that the sandbox has for itself: name where it leads, as in "
                     "`/proc/**/environ` or `/dev/pts/ptmx`",
                     own);
}

/* A deny covers its path under every name that the path has on the way to its target. */
static enum status locate_deny(struct search *search, const struct bound_path *bound, struct error *error)
{
    struct walk_result walked;
    TRY(walk(&search->walker, bound->anchor, &walked, error));
    TRY(check_not_own_link(bound, &walked, error));
    FOR_EACH(link, &walked.links) {
        char *name = arena_format(search->arena, "%s%s", link->path, link->rest);
        TRY(keep(search, bound, name && !path_is_clean(name) ? link->path : name, error));
    }
    /* Linking to /dev/null is how people switch off a history file or git's hooks. */
    if (walked.links.count > 0 && strcmp(walked.real, "/dev/null") == 0)
        return STATUS_OK;
    if (walked.type == S_IFDIR && bound->rest.count == 0 && bound->rule->source.kind != RULE_PROTECT_GIT &&
        bound->rule->source.kind != RULE_BLANK &&
        !LIST_APPEND(search->arena, &search->located->denied_directories, walked.real))
        return error_no_memory(error);
    return keep(search, bound, walked.real, error);
}

static enum status keep_unless_linked(struct search *search, const struct bound_path *bound,
                                      const struct walk_result *walked, size_t place, struct error *error)
{
    if (walked->links.count == 0)
        return keep(search, bound, walked->real, error);
    struct linked_path linked = {.bound = *bound, .walked = *walked, .place = place};
    return LIST_APPEND(search->arena, &search->linked_paths, linked) ? STATUS_OK : error_no_memory(error);
}

static enum status add_place(struct search *search, const struct rule *rule, const char *path,
                             bool if_missing, struct error *error)
{
    struct walk_result walked;
    TRY(walk(&search->walker, path, &walked, error));
    if (walked.type == 0 && !if_missing)
        return STATUS_OK;
    struct place place = {.rule = rule, .written = path, .real = walked.real, .type = walked.type};
    if (!LIST_APPEND(search->arena, &search->located->places, place))
        return error_no_memory(error);
    return keep_unless_linked(search, &(struct bound_path){.rule = rule}, &walked,
                              search->located->places.count - 1, error);
}

/* Replaces each directory in `paths` with its entries that match the component. */
static enum status descend(struct search *search, const struct component *component, struct strings *paths,
                           struct error *error)
{
    struct strings matches = {0};
    FOR_EACH(directory, paths) {
        if (component->kind == COMPONENT_LITERAL) {
            const char *path = path_join(search->arena, *directory, component->text);
            if (!path || !LIST_APPEND(search->arena, &matches, path))
                return error_no_memory(error);
            continue;
        }
        AUTO_ARENA struct arena listing = {0};
        struct strings entries = {0};
        TRY(walk_entries(*directory, &listing, &entries, error));
        FOR_EACH(entry, &entries) {
            const char *name = strrchr(*entry, '/') + 1;
            if (!component_matches(component, name, strlen(name)))
                continue;
            const char *path = arena_copy(search->arena, *entry);
            if (!path || !LIST_APPEND(search->arena, &matches, path))
                return error_no_memory(error);
            if (++search->entries_read > MAX_PLACES)
                return error_set(error, STATUS_LIMIT, "allow patterns match more than %d paths", MAX_PLACES);
        }
    }
    *paths = matches;
    return STATUS_OK;
}

static enum status locate_grant(struct search *search, const struct bound_path *bound, struct error *error)
{
    if (bound->rest.count == 0)
        return add_place(search, bound->rule, bound->anchor, true, error);

    /* The pattern stays a pattern too, so that a decision does not depend on what happens to exist. */
    struct walk_result walked;
    TRY(walk(&search->walker, bound->anchor, &walked, error));
    TRY(keep_unless_linked(search, bound, &walked, SIZE_MAX, error));

    struct strings paths = {0};
    if (!LIST_APPEND(search->arena, &paths, bound->anchor))
        return error_no_memory(error);
    for (size_t i = 0; i < bound->rest.count; i++)
        TRY(descend(search, &bound->rest.components[i], &paths, error));
    FOR_EACH(path, &paths)
        TRY(add_place(search, bound->rule, *path, false, error));
    return STATUS_OK;
}

static bool is_in_project(const struct search *search, const char *link)
{
    /* A workspace that takes in the home directory is no project: it is just where the run started. */
    const char *home = search->runtime->home ? search->runtime->home : "/";
    FOR_EACH(workspace, &search->runtime->workspaces)
        if (path_covers(*workspace, link) && !path_covers(*workspace, home))
            return true;
    return false;
}

static bool is_in_writable_tree(const struct search *search, const char *link)
{
    /* Places come constraint by constraint, and every constraint must grant the write. */
    uint32_t granting = 0;
    FOR_EACH(place, &search->located->places)
        if (place->rule->constraint == granting && place->rule->source.kind == RULE_ALLOW_WRITE &&
            path_covers(place->real, link))
            granting++;
    return granting == sandbox_constraint_count(search->sandbox);
}

static enum status admit_links(struct search *search, struct linked_path *linked, struct error *error)
{
    struct place *place = linked->place == SIZE_MAX ? NULL : &search->located->places.items[linked->place];
    bool grants = rule_field(linked->bound.rule->source.kind)->effect == EFFECT_GRANT;
    /* The repository, or a sandboxed command, could have planted the link. */
    FOR_EACH(link, &linked->walked.links) {
        bool in_project = is_in_project(search, link->path);
        /* A scratch or cache directory is mounted where the link leads, which the project must not choose. */
        if (!grants && in_project) {
            error_format(error, STATUS_INVALID,
                         "%s is a link in the workspace, and what it leads to would be hidden", link->path);
            return cite_rule(linked->bound.rule, error);
        }
        if (!grants || !(in_project || is_in_writable_tree(search, link->path)))
            continue;
        if (place)
            place->refused_link = link->path;
        return STATUS_OK;
    }
    linked->is_needed =
        place ? place->rule->constraint == 0 && !rule_makes_copy(place->rule) : grants_names(&linked->bound);
    return keep(search, &linked->bound, linked->walked.real, error);
}

/* The sandbox has the links on the way to its grants. It also has one that a pattern grants by name, if
 * its target exists. That grants nothing more: the link leads only to what shows anyway. */
static enum status list_links(struct search *search, struct error *error)
{
    struct located *located = search->located;
    FOR_EACH(linked, &search->linked_paths)
        FOR_EACH(link, &linked->walked.links) {
            struct shown_link shown = {link->path, link->text};
            if ((linked->is_needed ||
                 decide_path(located->context, QUERY_READ, link->path).reason == REASON_GRANTED) &&
                !LIST_APPEND(search->arena, &located->links, shown))
                return error_no_memory(error);
        }
    return STATUS_OK;
}

static bool is_built_in(const struct rule *rule)
{
    return rule->source.origin.file && string_starts_with(rule->source.origin.file, BUILTIN_PREFIX);
}

bool is_explicit(const struct rule *rule)
{
    /* A subcommand gives its name to the options that it adds. */
    return !is_built_in(rule) && !(rule->source.origin.layer == LAYER_OPTION && rule->source.origin.fragment);
}

/* A built-in scratch directory stands in for a place that is not granted. If the user asks to write a tree
 * that holds the real one, and the ceilings agree, then writes there are meant to last. */
static bool gives_way(const struct search *search, const struct rule *rule, const char *path)
{
    if (rule->source.kind != RULE_SCRATCH || !is_built_in(rule))
        return false;
    FOR_EACH(place, &search->located->places)
        if (place->rule->constraint == 0 && place->rule->source.kind == RULE_ALLOW_WRITE &&
            place->type == S_IFDIR && !place->refused_link && is_explicit(place->rule) &&
            path_covers(place->real, path))
            return is_in_writable_tree(search, path);
    return false;
}

static void drop_overruled_scratch(struct search *search)
{
    size_t kept = 0;
    FOR_EACH(bound, &search->real)
        if (!gives_way(search, bound->rule, bound->anchor))
            search->real.items[kept++] = *bound;
    search->real.count = kept;
    struct located *located = search->located;
    for (size_t i = located->places.count; i-- > 0;) {
        struct place *place = &located->places.items[i];
        if (gives_way(search, place->rule, place->real))
            memmove(place, place + 1, (--located->places.count - i) * sizeof *place);
    }
}

/* Whether a path is a `copy` in a cache. */
static bool is_private_copy(const struct located *located, const char *path)
{
    const struct place *cache = NULL;
    FOR_EACH(place, &located->places)
        if (place->rule->source.kind == RULE_CACHE && path_covers(place->real, path))
            cache = place;
    if (!cache)
        return false;
    bool is_copy = false;
    FOR_EACH(place, &located->places) {
        enum rule_kind kind = place->rule->source.kind;
        is_copy |= kind == RULE_COPY && path_covers(cache->written, place->written) &&
                   strcmp(place->written + strlen(cache->written), path + strlen(cache->real)) == 0;
    }
    return is_copy;
}

/* Such a grant brings the host's file back. */
static bool has_write_grant_in_cache(const struct search *search, const char *path)
{
    FOR_EACH(grant, &search->real)
        if (grant->rule->source.kind == RULE_ALLOW_WRITE && grant->rule->constraint == 0 &&
            path_covers(grant->anchor, path))
            FOR_EACH(place, &search->located->places)
                if (place->rule->source.kind == RULE_CACHE && path_covers(place->real, grant->anchor))
                    return true;
    return false;
}

/* The default protections are for files that programs outside run, and nothing outside reads a copy. */
static void drop_protections_of_copies(struct search *search)
{
    if (sandbox_constraint(search->sandbox, 0)->by_kind[RULE_COPY].count == 0)
        return;
    for (size_t i = search->real.count; i-- > 0;) {
        struct bound_path *bound = &search->real.items[i];
        const struct rule *rule = bound->rule;
        if (rule->source.kind == RULE_DENY_WRITE && rule->constraint == 0 && bound->rest.count == 0 &&
            is_built_in(rule) && is_default_protection(rule->source.origin.fragment) &&
            is_private_copy(search->located, bound->anchor) &&
            !has_write_grant_in_cache(search, bound->anchor))
            memmove(bound, bound + 1, (--search->real.count - i) * sizeof *bound);
    }
}

enum status locate_paths(const struct sandbox *sandbox, const struct path_runtime *runtime,
                         struct located *located, struct error *error)
{
    struct search search = {.sandbox = sandbox, .runtime = runtime, .located = located};
    search.arena = search.walker.arena = &located->arena;
    TRY(paths_bind(sandbox, runtime, search.arena, &search.written, error));
    /* A deny through a link is kept under both names. */
    if (!LIST_RESERVE(search.arena, &search.real, search.written.count + search.written.count / 8))
        return error_no_memory(error);
    FOR_EACH(bound, &search.written) {
        bool denies = rule_field(bound->rule->source.kind)->effect == EFFECT_DENY;
        if ((denies ? locate_deny : locate_grant)(&search, bound, error) != STATUS_OK)
            return cite_rule(bound->rule, error);
    }
    /* Only now are all the writable trees known, and so which links could have been planted. */
    FOR_EACH(linked, &search.linked_paths)
        TRY(admit_links(&search, linked, error));
    drop_overruled_scratch(&search);
    drop_protections_of_copies(&search);
    TRY(path_context_new(sandbox, runtime, &search.real, &located->context, error));
    return list_links(&search, error);
}

void located_release(struct located *located)
{
    if (located->context)
        path_context_free(located->context);
    arena_release(&located->arena);
    *located = (struct located){0};
}

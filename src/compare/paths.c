/* Compares the rules on files, sockets and devices. Which grants count depends on the place: a scratch or
 * cache directory hides those above it, and /proc and /dev have rules of their own. So the file system is cut
 * into zones within which that is the same, and each zone has its own contests. */
#include <string.h>

#include "base/path.h"
#include "compare/contest.h"

#define KIND(name) KIND_BIT(RULE_##name)

static const struct {
    uint32_t grants;
    uint32_t denies;
} kinds_for[QUERY_KIND_COUNT] = {
    [QUERY_READ] = {KIND(ALLOW_READ) | KIND(ALLOW_WRITE), KIND(DENY_READ)},
    [QUERY_WRITE] = {KIND(ALLOW_WRITE), KIND(DENY_READ) | KIND(DENY_WRITE)},
    [QUERY_UNIX] = {KIND(ALLOW_UNIX), KIND(DENY_READ) | KIND(DENY_UNIX)},
    [QUERY_DEVICE] = {KIND(ALLOW_DEVICE), KIND(DENY_READ) | KIND(DENY_WRITE)},
};

static const char shared_memory[] = "/dev/shm";

/* The innermost private directory around a zone. */
struct veil {
    const char *directory;   /* NULL if there is none */
    const struct rule *rule; /* NULL for the shared memory of every sandbox */
};

/* What is at or below `top`, but not in a deeper private directory of either side. */
struct zone {
    const char *top;
    const struct strings *all_tops;
    struct veil before;
    struct veil after;
};

static bool has_kind(const struct bound_path *path, uint32_t kinds)
{
    return kinds & KIND_BIT(path->rule->source.kind);
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (const char *next = path; next && *next; next++)
        depth += next[0] == '/' && next[1] != '\0';
    return depth;
}

/* Adds the rules of some kinds that can match in a zone. A grant counts only if it is as deep as the veil. */
static void add_rules(struct contest *contest, const struct side *side, struct stance *stance, uint32_t kinds,
                      const char *top, const char *veil)
{
    const struct bound_paths *paths = path_context_paths(side->paths);
    work_spend(&contest->comparison->work, paths->count);
    FOR_EACH(path, paths) {
        if (!has_kind(path, kinds) || (!path_covers(path->anchor, top) && !path_covers(top, path->anchor)))
            continue;
        struct shape shape = {path->rule, .anchor = path->anchor, .rest = path->rest, .covers = true};
        if (rule_field(path->rule->source.kind)->effect == EFFECT_DENY)
            contest_add(contest, &stance->denies, shape);
        else if (path->rule->constraint > 0 || depth_of(path->anchor) + path->rest.count >= depth_of(veil))
            contest_grant(contest, stance, path->rule->constraint, shape);
    }
}

/* The side allows what its own grants of these kinds do. */
static void stand_on_grants(struct contest *contest, const struct side *side, struct stance *stance,
                            uint32_t grants, const char *top, const char *veil)
{
    contest_constraints(contest, stance, sandbox_constraint_count(side->sandbox));
    add_rules(contest, side, stance, grants | kinds_for[contest->kind].denies, top, veil);
}

/* The side allows all of `top` that it does not deny, by `rule` if that is not NULL. */
static void stand_open(struct contest *contest, const struct side *side, struct stance *stance,
                       const char *top, const struct rule *rule)
{
    contest_constraints(contest, stance, 1);
    contest_grant(contest, stance, 0, (struct shape){rule, .anchor = top, .covers = true});
    add_rules(contest, side, stance, kinds_for[contest->kind].denies, top, NULL);
}

static void add_tree(struct contest *contest, struct shapes *shapes, const char *top)
{
    contest_add(contest, shapes, (struct shape){.anchor = top, .covers = true});
}

static void run_on_clean_paths(struct contest *contest)
{
    contest_add_text(contest, &contest->excluded, NULL, "/**/{,.,..}/**");
    contest_run(contest);
}

static void run_in_zone(struct contest *contest, const struct zone *zone)
{
    add_tree(contest, &contest->scope, zone->top);
    work_spend(&contest->comparison->work, zone->all_tops->count);
    FOR_EACH(top, zone->all_tops)
        if (path_covers(zone->top, *top) && strcmp(zone->top, *top) != 0)
            add_tree(contest, &contest->excluded, *top);
    add_tree(contest, &contest->excluded, "/proc");
    if (!path_covers(shared_memory, zone->top))
        add_tree(contest, &contest->excluded, "/dev");
    run_on_clean_paths(contest);
}

struct verdicts {
    const char *path;
    struct decision before;
    struct decision after;
};

static struct verdicts ask(const struct contest *contest, const char *string)
{
    const char *path = string[0] ? string : "/";
    return (struct verdicts){path, decide_path(contest->comparison->before.paths, contest->kind, path),
                             decide_path(contest->comparison->after.paths, contest->kind, path)};
}

/* Reports a change if `gained`, which it returns. `note` explains one that both sides allow. */
static bool report_path(const struct contest *contest, const struct rule *rule,
                        const struct verdicts *verdicts, bool gained, const char *note)
{
    bool is_witness = verdicts->before.verdict != VERDICT_ALLOW;
    if (gained)
        report(contest->comparison, contest->kind,
               (struct change){rule, .example = {verdicts->path}, .is_witness = is_witness,
                               .note = is_witness ? NULL : note});
    return gained;
}

static bool confirm_access(const struct contest *contest, const struct rule *rule, const char *string)
{
    struct verdicts verdicts = ask(contest, string);
    return report_path(contest, rule, &verdicts,
                       verdicts.after.verdict == VERDICT_ALLOW && verdicts.before.verdict != VERDICT_ALLOW,
                       NULL);
}

static bool confirm_host_access(const struct contest *contest, const struct rule *rule, const char *string)
{
    struct verdicts verdicts = ask(contest, string);
    const struct zone *zone = contest->state;
    /* The cause is then the private directory that is gone, and not the grant that it hid. */
    if (verdicts.before.reason == REASON_PRIVATE &&
        depth_of(zone->after.directory) < depth_of(zone->before.directory))
        rule = zone->before.rule;
    return report_path(contest, rule, &verdicts,
                       verdicts.after.reason == REASON_GRANTED && verdicts.before.reason != REASON_GRANTED,
                       "the host's files, in place of a private directory");
}

static bool confirm_cache(const struct contest *contest, const struct rule *rule, const char *string)
{
    struct verdicts verdicts = ask(contest, string);
    return report_path(contest, rule, &verdicts, verdicts.after.reason == REASON_PRIVATE,
                       "kept between runs");
}

static bool confirm_lost_deny(const struct contest *contest, const struct rule *rule, const char *string)
{
    struct verdicts verdicts = ask(contest, string);
    return report_path(
        contest, rule, &verdicts,
        verdicts.before.reason == REASON_DENY_RULE && verdicts.after.reason != REASON_DENY_RULE, NULL);
}

static void compare_host_files(struct comparison *comparison, enum query_kind kind, const struct zone *zone)
{
    AUTO_CONTEST struct contest contest = {comparison, kind, .confirm = confirm_host_access, .state = zone};
    uint32_t grants = kinds_for[kind].grants;
    stand_on_grants(&contest, &comparison->before, &contest.before, grants, zone->top,
                    zone->before.directory);
    stand_on_grants(&contest, &comparison->after, &contest.after, grants, zone->top, zone->after.directory);
    run_in_zone(&contest, zone);
}

static bool is_cache(const struct veil *veil)
{
    return veil->rule && veil->rule->source.kind == RULE_CACHE;
}

/* Taking a read-only grant out of a scratch directory lets that place be written, privately. That is no
 * widening, so where `before` has a private directory too, only its denies count. */
static void compare_private_files(struct comparison *comparison, enum query_kind kind,
                                  const struct zone *zone)
{
    AUTO_CONTEST struct contest contest = {comparison, kind, .confirm = confirm_access};
    stand_open(&contest, &comparison->after, &contest.after, zone->top, zone->after.rule);
    if (!zone->before.directory) {
        stand_on_grants(&contest, &comparison->before, &contest.before, kinds_for[kind].grants, zone->top,
                        NULL);
    } else if (kind == QUERY_WRITE && is_cache(&zone->after) && !is_cache(&zone->before)) {
        contest_constraints(&contest, &contest.before, 1);
        add_rules(&contest, &comparison->before, &contest.before, kinds_for[kind].denies, zone->top, NULL);
        contest.confirm = confirm_cache;
    } else {
        stand_open(&contest, &comparison->before, &contest.before, zone->top, NULL);
    }

    struct stance shown = {0};
    contest_constraints(&contest, &shown, 1);
    add_rules(&contest, &comparison->after, &shown, kinds_for[QUERY_READ].grants, zone->top,
              zone->after.directory);
    FOR_EACH(grants, &shown.grants)
        contest.excluded = *grants;
    run_in_zone(&contest, zone);
}

static struct veil find_veil(struct comparison *comparison, const struct side *side, const char *top)
{
    struct veil veil = {0};
    const struct bound_paths *paths = path_context_paths(side->paths);
    work_spend(&comparison->work, paths->count);
    FOR_EACH(path, paths) {
        if (!has_kind(path, KIND(SCRATCH) | KIND(CACHE)) || !path_covers(path->anchor, top))
            continue;
        if (!veil.directory || !path_covers(path->anchor, veil.directory) ||
            (strcmp(path->anchor, veil.directory) == 0 && has_kind(path, KIND(CACHE))))
            veil = (struct veil){path->anchor, path->rule};
    }
    if (path_covers(shared_memory, top) && depth_of(veil.directory) < depth_of(shared_memory))
        veil = (struct veil){.directory = shared_memory};
    return veil;
}

struct tops {
    struct arena arena;
    struct table seen;
    struct strings list;
};

static void add_top(struct comparison *comparison, struct tops *tops, const char *top)
{
    void **place = table_place(&tops->seen, &tops->arena, top, strlen(top));
    if (work_allocated(&comparison->work, place && (*place || LIST_APPEND(&tops->arena, &tops->list, top))))
        *place = tops;
}

static void compare_zones(struct comparison *comparison)
{
    struct tops tops = {0};
    add_top(comparison, &tops, "/");
    const struct side *sides[] = {&comparison->before, &comparison->after};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        FOR_EACH(path, path_context_paths(sides[i]->paths))
            if (has_kind(path, KIND(SCRATCH) | KIND(CACHE)))
                add_top(comparison, &tops, path->anchor);
    add_top(comparison, &tops, shared_memory);

    for (size_t i = 0; i < tops.list.count && comparison->work.left > 0; i++) {
        const char *top = tops.list.items[i];
        struct zone zone = {top, &tops.list, find_veil(comparison, &comparison->before, top),
                            find_veil(comparison, &comparison->after, top)};
        for (enum query_kind kind = QUERY_READ; kind <= QUERY_WRITE; kind++) {
            compare_host_files(comparison, kind, &zone);
            if (zone.after.directory)
                compare_private_files(comparison, kind, &zone);
        }
    }
    arena_release(&tops.arena);
}

static void add_built_in(struct contest *contest, struct shapes *shapes)
{
    for (const char *const *device = built_in_devices; *device; device++)
        add_tree(contest, shapes, *device);
    if (contest->kind == QUERY_READ) {
        contest_add_text(contest, shapes, NULL, "/dev");
        add_tree(contest, shapes, "/dev/wardcell");
        add_tree(contest, shapes, "/proc");
    } else if (contest->kind == QUERY_WRITE) {
        contest_add_text(contest, shapes, NULL, "/proc/{self,thread-self,[0-9]*}/*/**");
    }
}

/* What every sandbox has, unless it is denied. */
static void compare_built_in(struct comparison *comparison, enum query_kind kind)
{
    AUTO_CONTEST struct contest contest = {comparison, kind, .confirm = confirm_access};
    stand_open(&contest, &comparison->before, &contest.before, "/", NULL);
    stand_open(&contest, &comparison->after, &contest.after, "/", NULL);
    add_built_in(&contest, &contest.scope);
    if (kind == QUERY_WRITE)
        contest_add_text(&contest, &contest.excluded, NULL, "/proc/[0-9]*[!0-9]*/**");
    run_on_clean_paths(&contest);
}

/* A device's grant also decides whether its file may be read and written. */
static void compare_devices(struct comparison *comparison, enum query_kind kind)
{
    AUTO_CONTEST struct contest contest = {comparison, kind, .confirm = confirm_access};
    stand_on_grants(&contest, &comparison->before, &contest.before, KIND(ALLOW_DEVICE), "/", NULL);
    stand_on_grants(&contest, &comparison->after, &contest.after, KIND(ALLOW_DEVICE), "/", NULL);
    add_built_in(&contest, &contest.excluded);
    if (kind != QUERY_DEVICE) {
        add_tree(&contest, &contest.scope, "/dev");
        add_tree(&contest, &contest.excluded, shared_memory);
        add_tree(&contest, &contest.excluded, "/dev/wardcell");
        contest_add_text(&contest, &contest.excluded, NULL, "/dev");
    }
    run_on_clean_paths(&contest);
}

static void compare_sockets(struct comparison *comparison)
{
    AUTO_CONTEST struct contest contest = {comparison, QUERY_UNIX, .confirm = confirm_access};
    stand_on_grants(&contest, &comparison->before, &contest.before, KIND(ALLOW_UNIX), "/", NULL);
    stand_on_grants(&contest, &comparison->after, &contest.after, KIND(ALLOW_UNIX), "/", NULL);
    run_on_clean_paths(&contest);
}

/* A variable may point into any grant, so losing a deny on it counts although nothing grants its stand-in. */
static void compare_denied_variables(struct comparison *comparison, enum query_kind kind, uint32_t deny)
{
    AUTO_CONTEST struct contest contest = {comparison, kind, .confirm = confirm_lost_deny};
    stand_open(&contest, &comparison->after, &contest.after, STAND_IN_DIRECTORY, NULL);
    FOR_EACH(path, path_context_paths(comparison->before.paths))
        if (has_kind(path, deny) && path->rule->path.root == ROOT_VARIABLE &&
            path_covers(STAND_IN_DIRECTORY, path->anchor))
            contest_add(
                &contest, &contest.before.denies,
                (struct shape){path->rule, .anchor = path->anchor, .rest = path->rest, .covers = true});
    run_on_clean_paths(&contest);
}

void compare_paths(struct comparison *comparison)
{
    compare_zones(comparison);
    compare_devices(comparison, QUERY_DEVICE);
    for (enum query_kind kind = QUERY_READ; kind <= QUERY_WRITE; kind++) {
        compare_built_in(comparison, kind);
        compare_devices(comparison, kind);
    }
    compare_sockets(comparison);
    if (comparison->condition) {
        compare_denied_variables(comparison, QUERY_READ, KIND(DENY_READ));
        compare_denied_variables(comparison, QUERY_WRITE, KIND(DENY_WRITE));
        compare_denied_variables(comparison, QUERY_UNIX, KIND(DENY_UNIX));
    }
}

/* Decides on renames of directories, and on new links. The guard runs this on the command's paths.
 *
 * A deny is about names, and both calls give everything below one path another name. With `/w/a/key` denied,
 * renaming `/w/a` to `/w/b` would expose the file, and the reverse would plant one.
 *
 * No tree is scanned, since it could change meanwhile. The two paths are compared by their remainders: the
 * parts of patterns that are still to match below each. Here that is `key` below `/w/a` and nothing below
 * `/w/b`, so the rename is refused. A pattern for `key` at any depth leaves the same below both, and allows
 * it. */
#include <string.h>

#include "base/path.h"
#include "policy/paths.h"

enum {
    MAX_POSITIONS = PATTERN_MAX_BYTES / 2 + 2
};

/* How far a directory's path gets through one rule. */
struct progress {
    const struct bound_path *bound;
    const char *anchor; /* what is left of it: empty, or starting with a slash; NULL if nothing can match */
    bool covered;       /* the rule matches the directory itself */
    bool at[MAX_POSITIONS]; /* the components of the rest that may match next */
};

/* What a rule still has to match: the end of its anchor, then components. */
struct remainder {
    const char *anchor;
    const struct component *components;
    size_t count;
};

static void skip_empty_matches(struct progress *progress)
{
    const struct pattern *rest = &progress->bound->rest;
    for (size_t i = 0; i < rest->count; i++)
        progress->at[i + 1] |= progress->at[i] && rest->components[i].kind == COMPONENT_ANY_DEPTH;
    progress->covered |= progress->at[rest->count];
}

/* Goes backwards, so that a position which this name has just reached is not advanced by the same name
 * again. */
static void match_name(struct progress *progress, const char *name, size_t length)
{
    const struct pattern *rest = &progress->bound->rest;
    for (size_t i = rest->count; i-- > 0;) {
        const struct component *component = &rest->components[i];
        if (!progress->at[i] || component->kind == COMPONENT_ANY_DEPTH)
            continue;
        progress->at[i] = false;
        progress->at[i + 1] |= component_matches(component, name, length);
    }
    skip_empty_matches(progress);
}

static const char *below(const char *ancestor, const char *path)
{
    return strcmp(path, "/") == 0 ? "" : strcmp(ancestor, "/") == 0 ? path : path + strlen(ancestor);
}

static void advance(struct progress *progress, const struct bound_path *bound, const char *directory)
{
    bool inside = path_covers(bound->anchor, directory);
    progress->bound = bound;
    progress->covered = false;
    progress->anchor = inside                                  ? ""
                       : path_covers(directory, bound->anchor) ? below(directory, bound->anchor)
                                                               : NULL;
    if (!progress->anchor)
        return;
    memset(progress->at, 0, bound->rest.count + 1);
    progress->at[0] = true;
    if (!inside)
        return;
    skip_empty_matches(progress);
    for (const char *name = below(bound->anchor, directory); *name;) {
        size_t length = strcspn(++name, "/");
        match_name(progress, name, length);
        name += length;
    }
}

/* Finds the next remainder from `*position` on. A rule that covers the directory has an empty one. */
static bool next_remainder(const struct progress *progress, size_t *position, struct remainder *remainder)
{
    const struct pattern *rest = &progress->bound->rest;
    if (progress->covered && *position < rest->count)
        *position = rest->count;
    for (; progress->anchor && *position <= rest->count; ++*position) {
        if (!progress->at[*position])
            continue;
        size_t count = rest->count - *position;
        *remainder = (struct remainder){progress->anchor, count ? rest->components + *position : NULL, count};
        ++*position;
        return true;
    }
    return false;
}

static bool take_component(struct remainder *remainder, struct component *component)
{
    if (remainder->anchor[0]) {
        *component = (struct component){.kind = COMPONENT_LITERAL, .text = remainder->anchor + 1};
        component->length = strcspn(component->text, "/");
        remainder->anchor = component->text + component->length;
        return true;
    }
    if (remainder->count == 0)
        return false;
    *component = *remainder->components++;
    remainder->count--;
    return true;
}

/* Whether `wide` is sure to match all that `narrow` does. It may say no for two globs that do nest, which
 * only refuses a harmless call. */
static bool includes(struct remainder wide, struct remainder narrow)
{
    struct component outer;
    struct component inner;
    while (take_component(&wide, &outer)) {
        if (!take_component(&narrow, &inner))
            return false;
        bool same = outer.kind == inner.kind && outer.length == inner.length &&
                    memcmp(outer.text, inner.text, outer.length) == 0;
        if (!same && !(outer.kind == COMPONENT_GLOB && inner.kind == COMPONENT_LITERAL &&
                       component_matches(&outer, inner.text, inner.length)))
            return false;
    }
    return true;
}

/* How rules at two places are compared. */
struct comparison {
    /* Whether `rule` does at least the job of `other`. */
    bool (*suffices)(const struct rule *rule, const struct rule *other);
    /* Whether a rule that covers the whole directory counts. */
    bool counts_cover;
};

static bool rule_includes(const struct bound_path *bound, const char *directory, struct remainder wanted,
                          const struct comparison *comparison)
{
    struct progress progress;
    advance(&progress, bound, directory);
    if (!comparison->counts_cover)
        progress.covered = progress.at[bound->rest.count] = false;
    struct remainder remainder;
    for (size_t position = 0; next_remainder(&progress, &position, &remainder);)
        if (includes(remainder, wanted))
            return true;
    return false;
}

/* Whether some rule that is as strong as `owner` matches `wanted` below `directory`. */
static bool holds_below(const struct path_context *context, const char *directory,
                        const struct bound_path *owner, struct remainder wanted,
                        const struct comparison *comparison)
{
    if (rule_includes(owner, directory, wanted, comparison))
        return true;
    FOR_EACH(bound, path_context_paths(context))
        if (comparison->suffices(bound->rule, owner->rule) &&
            rule_includes(bound, directory, wanted, comparison))
            return true;
    return false;
}

static bool denies_changes(const struct rule *rule)
{
    return (KIND_BIT(rule->source.kind) & DENIES_READING) || rule->source.kind == RULE_DENY_WRITE;
}

static bool has_same_effect(const struct rule *rule, const struct rule *other)
{
    enum rule_kind kind = rule->source.kind;
    if (other->source.kind == RULE_ALLOW_UNIX)
        return kind == RULE_ALLOW_UNIX && rule->constraint == other->constraint;
    return kind == other->source.kind || (KIND_BIT(kind) & DENIES_READING);
}

static bool also_denies_changes(const struct rule *rule, const struct rule *other)
{
    (void)other;
    return denies_changes(rule);
}

static const struct comparison for_moves = {has_same_effect, true};
/* A denied directory may still be filled under another name, as the caches in the state directory are. */
static const struct comparison for_links = {also_denies_changes, false};

/* Whether all that a rule matches below `here` is matched below `there` too. */
static bool carries_over(const struct path_context *context, const struct bound_path *bound, const char *here,
                         const char *there)
{
    struct progress progress;
    advance(&progress, bound, here);
    struct remainder remainder;
    for (size_t position = 0; next_remainder(&progress, &position, &remainder);)
        if (!holds_below(context, there, bound, remainder, &for_moves))
            return false;
    return true;
}

static const struct decision unhindered = {.verdict = VERDICT_ALLOW, .reason = REASON_BUILT_IN};

/* Whether the rule may put something of the host's, or another private directory, below `directory`. */
static bool mounts_below(const struct bound_path *bound, const char *directory)
{
    enum rule_kind kind = bound->rule->source.kind;
    if (bound->rule->constraint != 0 ||
        (kind != RULE_ALLOW_READ && kind != RULE_ALLOW_WRITE && kind != RULE_SCRATCH && kind != RULE_CACHE))
        return false;
    struct progress progress;
    advance(&progress, bound, directory);
    return !progress.covered && next_remainder(&progress, &(size_t){0}, &(struct remainder){0});
}

struct decision decide_move(const struct path_context *context, const char *from, const char *to)
{
    if (!path_is_clean(from) || !path_is_clean(to))
        return (struct decision){.reason = REASON_NEVER};
    bool is_private = decide_path(context, QUERY_WRITE, from).reason == REASON_PRIVATE;
    FOR_EACH(bound, path_context_paths(context)) {
        /* A mount moves with its ancestor, and would then be taken for private too. */
        if (is_private && mounts_below(bound, from))
            return decision_denied_by(bound->rule);
        enum rule_kind kind = bound->rule->source.kind;
        bool denies = denies_changes(bound->rule) || kind == RULE_DENY_UNIX || kind == RULE_PROTECT_GIT;
        /* Moving a socket of the host's under an allow_unix rule would put it within reach. */
        if ((denies || kind == RULE_ALLOW_UNIX) && !carries_over(context, bound, to, from))
            return decision_denied_by(bound->rule);
        if (denies && !carries_over(context, bound, from, to))
            return decision_denied_by(bound->rule);
    }
    return unhindered;
}

static bool can_be_filled(const struct path_context *context, const char *path)
{
    /* What the sandbox cannot read may be anything, and the links in /proc and /dev lead anywhere. */
    return strcmp(path, "/dev/null") != 0 &&
           (decide_path(context, QUERY_READ, path).reason != REASON_GRANTED || strcmp(path, "/") == 0 ||
            decide_path(context, QUERY_WRITE, path).verdict != VERDICT_DENY ||
            path_rule_below(context, RULE_ALLOW_WRITE, path));
}

/* Whether a remainder is only there because of a double star above, and so for every name alike. */
static bool matches_at_any_depth(const struct progress *progress, struct remainder remainder)
{
    if (remainder.anchor[0] || remainder.count == 0)
        return false;
    return remainder.components->kind == COMPONENT_ANY_DEPTH ||
           (remainder.components > progress->bound->rest.components &&
            remainder.components[-1].kind == COMPONENT_ANY_DEPTH);
}

struct decision decide_symlink(const struct path_context *context, const char *link, const char *target)
{
    if (!path_is_clean(link) || !path_is_clean(target))
        return (struct decision){.reason = REASON_NEVER};
    bool fillable = can_be_filled(context, target);
    FOR_EACH(bound, path_context_paths(context)) {
        if (!denies_changes(bound->rule))
            continue;
        struct progress progress;
        advance(&progress, bound, link);
        struct remainder remainder;
        /* An ancestor of a denied name may lead nowhere at all: any target could itself become a link. */
        for (size_t position = 0; next_remainder(&progress, &position, &remainder);)
            if (!matches_at_any_depth(&progress, remainder) ||
                (fillable && !holds_below(context, target, bound, remainder, &for_links)))
                return decision_denied_by(bound->rule);
    }
    return unhindered;
}

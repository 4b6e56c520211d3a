/* Renames of directories, and new links. Both give everything below one path another name, so both compare
 * the two paths by their remainders: the parts of patterns that are still to match below each. */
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
    for (const char *name = below(bound->anchor, directory); *name && !progress->covered;) {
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

/* Whether `wide` is sure to match all that `narrow` does. */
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

static bool rule_includes(const struct bound_path *bound, const char *directory, struct remainder wanted)
{
    struct progress progress;
    advance(&progress, bound, directory);
    struct remainder remainder;
    for (size_t position = 0; next_remainder(&progress, &position, &remainder);)
        if (includes(remainder, wanted))
            return true;
    return false;
}

/* Whether `rule` does at least the job of `other`. */
typedef bool stands_in(const struct rule *rule, const struct rule *other);

static bool holds_below(const struct path_context *context, const char *directory,
                        const struct bound_path *owner, struct remainder wanted, stands_in *suffices)
{
    if (rule_includes(owner, directory, wanted))
        return true;
    FOR_EACH(bound, path_context_paths(context))
        if (suffices(bound->rule, owner->rule) && rule_includes(bound, directory, wanted))
            return true;
    return false;
}

static bool denies_changes(const struct rule *rule)
{
    return rule->source.kind == RULE_DENY_READ || rule->source.kind == RULE_DENY_WRITE;
}

static bool has_same_effect(const struct rule *rule, const struct rule *other)
{
    enum rule_kind kind = rule->source.kind;
    if (other->source.kind == RULE_ALLOW_UNIX)
        return kind == RULE_ALLOW_UNIX && rule->constraint == other->constraint;
    return kind == other->source.kind || kind == RULE_DENY_READ;
}

static bool also_denies_changes(const struct rule *rule, const struct rule *other)
{
    (void)other;
    return denies_changes(rule);
}

/* Whether all that a rule matches below `here` is matched below `there` too. */
static bool carries_over(const struct path_context *context, const struct bound_path *bound, const char *here,
                         const char *there)
{
    struct progress progress;
    advance(&progress, bound, here);
    struct remainder remainder;
    for (size_t position = 0; next_remainder(&progress, &position, &remainder);)
        if (!holds_below(context, there, bound, remainder, has_same_effect))
            return false;
    return true;
}

static struct decision denied_by(const struct rule *rule)
{
    return (struct decision){
        .reason = REASON_DENY_RULE, .constraint = rule->constraint, .rule_count = 1, .rules = {rule}};
}

static const struct decision unhindered = {.verdict = VERDICT_ALLOW, .reason = REASON_BUILT_IN};

struct decision decide_move(const struct path_context *context, const char *from, const char *to)
{
    if (!path_is_clean(from) || !path_is_clean(to))
        return (struct decision){.reason = REASON_NEVER};
    FOR_EACH(bound, path_context_paths(context)) {
        enum rule_kind kind = bound->rule->source.kind;
        bool denies = denies_changes(bound->rule) || kind == RULE_DENY_UNIX;
        /* Moving a socket of the host's under an allow_unix rule would put it within reach. */
        if ((denies || kind == RULE_ALLOW_UNIX) && !carries_over(context, bound, to, from))
            return denied_by(bound->rule);
        if (denies && !carries_over(context, bound, from, to))
            return denied_by(bound->rule);
    }
    return unhindered;
}

static bool can_be_filled(const struct path_context *context, const char *path)
{
    /* The links in these two lead anywhere. */
    return path_covers("/proc", path) || path_covers("/dev", path) || strcmp(path, "/") == 0 ||
           decide_path(context, QUERY_WRITE, path).verdict != VERDICT_DENY ||
           path_rule_below(context, RULE_ALLOW_WRITE, path);
}

/* Whether a remainder is only there because of a double star above, and so for every name alike. */
static bool floats(const struct progress *progress, struct remainder remainder)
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
        /* An ancestor of a denied name may not lead even to a read-only place, which could hold a link back.
         */
        for (size_t position = 0; next_remainder(&progress, &position, &remainder);)
            if ((fillable || !floats(&progress, remainder)) &&
                !holds_below(context, target, bound, remainder, also_denies_changes))
                return denied_by(bound->rule);
    }
    return unhindered;
}

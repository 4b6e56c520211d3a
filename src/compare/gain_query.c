/* Puts the searches together that show what one policy gains over another. If only `after` allows a string,
 * then either a deny of `before` matches it, or some constraint of `before` has no grant for it while the
 * matching constraint of `after` has. So each such deny and grant is searched on its own, which keeps every
 * search small and gives each rule its own witness. */
#include "compare/gain_query.h"

#include "compare/search.h"
#include "policy/pattern_text.h"

enum {
    SEARCH_WORK = 12000000, /* also bounds the memory of a search, at about eight bytes a unit */
    SEARCH_SHARE = 4,       /* a search gets at most this fraction of what is left */
};

void gain_query_release(struct gain_query *query)
{
    arena_release(&query->arena);
}

void gain_query_add(struct gain_query *query, struct shapes *shapes, struct shape shape)
{
    work_spend(&query->comparison->work, 1);
    work_allocated(&query->comparison->work, LIST_APPEND(&query->arena, shapes, shape));
}

void gain_query_add_text(struct gain_query *query, struct shapes *shapes, const struct rule *rule,
                         const char *text)
{
    struct error error;
    size_t budget = SIZE_MAX;
    struct patterns patterns = {0};
    const char *whole = arena_format(&query->arena, "/%s", text);
    /* The texts are Wardcell's own, so only memory can be lacking. */
    if (!work_allocated(&query->comparison->work, whole && patterns_parse(&query->arena, whole, &budget,
                                                                          &patterns, &error) == STATUS_OK))
        return;
    FOR_EACH(pattern, &patterns)
        gain_query_add(
            query, shapes,
            (struct shape){rule, pattern->components, .rest = {pattern->components + 1, pattern->count - 1}});
}

void gain_query_grant(struct gain_query *query, struct permissions *permissions, size_t constraint,
                      struct shape shape)
{
    if (constraint < permissions->grants.count)
        gain_query_add(query, &permissions->grants.items[constraint], shape);
}

void gain_query_constraints(struct gain_query *query, struct permissions *permissions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        work_allocated(&query->comparison->work,
                       LIST_APPEND(&query->arena, &permissions->grants, (struct shapes){0}));
}

/* The automata that the searches of a query share. */
struct shared_automata {
    struct automata after_grants;
    struct automaton *scope; /* may be NULL */
    struct automaton *excluded;
    struct automaton *awkward; /* may be NULL */
};

struct attempt {
    const struct gain_query *query;
    const struct rule *rule;
};

static bool confirm_attempt(void *state, const char *string)
{
    const struct attempt *attempt = state;
    return attempt->query->confirm(attempt->query, attempt->rule, string);
}

static struct automaton *build(struct gain_query *query, const struct shapes *shapes)
{
    struct automaton *automaton = ARENA_NEW(&query->arena, struct automaton);
    if (work_allocated(&query->comparison->work, automaton))
        automaton_add_all(automaton, shapes, &query->arena, &query->comparison->work);
    return automaton;
}

/* Holds work back, so that one pattern that explodes leaves enough to prove the others harmless. */
static enum outcome run_with_share(const struct search *search, struct work *work)
{
    size_t share = work->left / SEARCH_SHARE < SEARCH_WORK ? work->left / SEARCH_SHARE : SEARCH_WORK;
    size_t reserve = work->left - share;
    work->left = share;
    enum outcome outcome = search_run(search, work);
    if (!work->no_memory)
        work->left += reserve;
    return outcome;
}

/* Searches what a shape matches. `before_grants`, if not NULL, must miss; the
 * shape is then a grant of the constraint `own`. */
static enum outcome search_shape(struct gain_query *query, const struct shared_automata *shared,
                                 const struct shape *shape, struct automaton *before_grants, size_t own)
{
    struct work *work = &query->comparison->work;
    AUTO_ARENA struct arena arena = {0};
    struct automaton focus = {0};
    struct attempt attempt = {query, shape->rule};
    struct search search = {.confirm = confirm_attempt, .state = &attempt};
    automaton_add(&focus, shape, &arena, work);
    bool listed = LIST_APPEND(&arena, &search.within, &focus) &&
                  (!shared->scope || LIST_APPEND(&arena, &search.within, shared->scope)) &&
                  (!before_grants || LIST_APPEND(&arena, &search.outside, before_grants)) &&
                  LIST_APPEND(&arena, &search.outside, shared->excluded);
    if (!work_allocated(work, listed) || work->left == 0)
        return OUTCOME_LIMIT;

    /* Most shapes are matched by the other side whatever else is granted, and that is quicker to see. */
    enum outcome outcome =
        run_with_share(&(struct search){.within = search.within, .outside = search.outside}, work);
    if (outcome == OUTCOME_NONE)
        return outcome;
    for (size_t i = 0; i < shared->after_grants.count; i++)
        if ((!before_grants || i != own) &&
            !work_allocated(work, LIST_APPEND(&arena, &search.within, shared->after_grants.items[i])))
            return OUTCOME_LIMIT;
    if (shared->awkward && work_allocated(work, LIST_APPEND(&arena, &search.outside, shared->awkward))) {
        if (run_with_share(&search, work) == OUTCOME_FOUND)
            return OUTCOME_FOUND;
        search.outside.count--;
    }
    return run_with_share(&search, work);
}

static void search_shapes(struct gain_query *query, const struct shared_automata *shared,
                          const struct shapes *shapes, struct automaton *before_grants, size_t own)
{
    struct comparison *comparison = query->comparison;
    FOR_EACH(shape, shapes) {
        if (!shape->rule || is_settled(comparison, query->kind, shape->rule) || comparison->gave_up ||
            (query->has_no_witness && reported(comparison, query->kind, shape->rule)))
            continue;
        enum outcome outcome = search_shape(query, shared, shape, before_grants, own);
        if (outcome == OUTCOME_LIMIT)
            report_limit(comparison, query->kind, shape->rule);
        else if (outcome == OUTCOME_UNCONFIRMED)
            report(comparison, query->kind,
                   (struct change){shape->rule, .note =
                                                    "not proved: the patterns differ, but only in forms for "
                                                    "which no example was found"});
    }
}

void gain_query_run(struct gain_query *query)
{
    struct work *work = &query->comparison->work;
    FOR_EACH(grants, &query->after.grants)
        if (grants->count == 0)
            return;
    if (work->left == 0)
        return;

    struct shared_automata shared = {
        .scope = query->scope.count > 0 ? build(query, &query->scope) : NULL,
        .excluded = build(query, &query->excluded),
        .awkward = query->awkward.count > 0 ? build(query, &query->awkward) : NULL,
    };
    if (shared.excluded)
        automaton_add_all(shared.excluded, &query->after.denies, &query->arena, work);
    FOR_EACH(grants, &query->after.grants) {
        struct automaton *automaton = build(query, grants);
        work_allocated(work, LIST_APPEND(&query->arena, &shared.after_grants, automaton));
    }
    for (size_t i = 0; i < query->before.grants.count && !work->no_memory; i++) {
        size_t own = i < query->after.grants.count ? i : 0;
        struct automaton *before_grants = build(query, &query->before.grants.items[i]);
        search_shapes(query, &shared, &query->after.grants.items[own], before_grants, own);
    }
    search_shapes(query, &shared, &query->before.denies, NULL, 0);
}

/* If only `after` allows a string, then either a deny of `before` matches it, or some constraint of `before`
 * has no grant for it while the matching constraint of `after` has. So each such deny and grant is searched
 * on its own, which keeps every search small and gives each rule its own witness. */
#include "compare/contest.h"

#include "compare/search.h"

enum {
    SEARCH_WORK = 12000000, /* also bounds the memory of a search, at about eight bytes a unit */
    SEARCH_SHARE = 4,       /* a search gets at most this fraction of what is left */
};

void contest_release(struct contest *contest)
{
    arena_release(&contest->arena);
}

void contest_add(struct contest *contest, struct shapes *shapes, struct shape shape)
{
    work_spend(&contest->comparison->work, 1);
    work_allocated(&contest->comparison->work, LIST_APPEND(&contest->arena, shapes, shape));
}

void contest_add_text(struct contest *contest, struct shapes *shapes, const struct rule *rule,
                      const char *text)
{
    struct error error;
    size_t budget = SIZE_MAX;
    struct patterns patterns = {0};
    const char *whole = arena_format(&contest->arena, "/%s", text);
    /* The texts are Wardcell's own, so only memory can be lacking. */
    if (!work_allocated(&contest->comparison->work, whole && patterns_parse(&contest->arena, whole, &budget,
                                                                            &patterns, &error) == STATUS_OK))
        return;
    FOR_EACH(pattern, &patterns)
        contest_add(
            contest, shapes,
            (struct shape){rule, pattern->components, .rest = {pattern->components + 1, pattern->count - 1}});
}

void contest_grant(struct contest *contest, struct stance *stance, size_t constraint, struct shape shape)
{
    if (constraint < stance->grants.count)
        contest_add(contest, &stance->grants.items[constraint], shape);
}

void contest_constraints(struct contest *contest, struct stance *stance, size_t count)
{
    for (size_t i = 0; i < count; i++)
        work_allocated(&contest->comparison->work,
                       LIST_APPEND(&contest->arena, &stance->grants, (struct shapes){0}));
}

/* The automata that the searches of a contest share. */
struct field {
    struct automata after_grants;
    struct automaton *scope; /* may be NULL */
    struct automaton *excluded;
    struct automaton *awkward; /* may be NULL */
};

struct attempt {
    const struct contest *contest;
    const struct rule *rule;
};

static bool confirm_attempt(void *state, const char *string)
{
    const struct attempt *attempt = state;
    return attempt->contest->confirm(attempt->contest, attempt->rule, string);
}

static struct automaton *build(struct contest *contest, const struct shapes *shapes)
{
    struct automaton *automaton = ARENA_NEW(&contest->arena, struct automaton);
    if (work_allocated(&contest->comparison->work, automaton))
        automaton_add_all(automaton, shapes, &contest->arena, &contest->comparison->work);
    return automaton;
}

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

/* Searches what a shape matches. `rival`, if not NULL, holds the grants of `before` that must miss; the
 * shape is then a grant of the constraint `own`. */
static enum outcome search_shape(struct contest *contest, const struct field *field,
                                 const struct shape *shape, struct automaton *rival, size_t own)
{
    struct work *work = &contest->comparison->work;
    AUTO_ARENA struct arena arena = {0};
    struct automaton focus = {0};
    struct attempt attempt = {contest, shape->rule};
    struct search search = {.confirm = confirm_attempt, .state = &attempt};
    automaton_add(&focus, shape, &arena, work);
    bool listed = LIST_APPEND(&arena, &search.within, &focus) &&
                  (!field->scope || LIST_APPEND(&arena, &search.within, field->scope)) &&
                  (!rival || LIST_APPEND(&arena, &search.outside, rival)) &&
                  LIST_APPEND(&arena, &search.outside, field->excluded);
    if (!work_allocated(work, listed) || work->left == 0)
        return OUTCOME_LIMIT;

    /* Most shapes are matched by the other side whatever else is granted, and that is quicker to see. */
    enum outcome outcome =
        run_with_share(&(struct search){.within = search.within, .outside = search.outside}, work);
    if (outcome == OUTCOME_NONE)
        return outcome;
    for (size_t i = 0; i < field->after_grants.count; i++)
        if ((!rival || i != own) &&
            !work_allocated(work, LIST_APPEND(&arena, &search.within, field->after_grants.items[i])))
            return OUTCOME_LIMIT;
    if (field->awkward && work_allocated(work, LIST_APPEND(&arena, &search.outside, field->awkward))) {
        if (run_with_share(&search, work) == OUTCOME_FOUND)
            return OUTCOME_FOUND;
        search.outside.count--;
    }
    return run_with_share(&search, work);
}

static void search_shapes(struct contest *contest, const struct field *field, const struct shapes *shapes,
                          struct automaton *rival, size_t own)
{
    struct comparison *comparison = contest->comparison;
    FOR_EACH(shape, shapes) {
        if (!shape->rule || is_settled(comparison, contest->kind, shape->rule) || comparison->gave_up ||
            (contest->has_no_witness && reported(comparison, contest->kind, shape->rule)))
            continue;
        enum outcome outcome = search_shape(contest, field, shape, rival, own);
        if (outcome == OUTCOME_LIMIT)
            report_limit(comparison, contest->kind, shape->rule);
        else if (outcome == OUTCOME_UNCONFIRMED)
            report(comparison, contest->kind,
                   (struct change){shape->rule, .note =
                                                    "not proved: the patterns differ, but only in forms for "
                                                    "which no example was found"});
    }
}

void contest_run(struct contest *contest)
{
    struct work *work = &contest->comparison->work;
    FOR_EACH(grants, &contest->after.grants)
        if (grants->count == 0)
            return;
    if (work->left == 0)
        return;

    struct field field = {
        .scope = contest->scope.count > 0 ? build(contest, &contest->scope) : NULL,
        .excluded = build(contest, &contest->excluded),
        .awkward = contest->awkward.count > 0 ? build(contest, &contest->awkward) : NULL,
    };
    if (field.excluded)
        automaton_add_all(field.excluded, &contest->after.denies, &contest->arena, work);
    FOR_EACH(grants, &contest->after.grants) {
        struct automaton *automaton = build(contest, grants);
        work_allocated(work, LIST_APPEND(&contest->arena, &field.after_grants, automaton));
    }
    for (size_t i = 0; i < contest->before.grants.count && !work->no_memory; i++) {
        size_t own = i < contest->after.grants.count ? i : 0;
        struct automaton *rival = build(contest, &contest->before.grants.items[i]);
        search_shapes(contest, &field, &contest->after.grants.items[own], rival, own);
    }
    search_shapes(contest, &field, &contest->before.denies, NULL, 0);
}

/* Answers a question about a path as a program inside would find it. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/copies.h"
#include "host/locate.h"
#include "host/stand_ins.h"
#include "kernel/walk.h"
#include "policy/beside.h"
#include "protocol/granted_names.h"

static bool is_visible(const void *state, const char *path, mode_t type)
{
    const struct located *located = state;
    if (type != S_IFLNK)
        return true;
    struct decision decision = decide_path(located->context, QUERY_READ, path);
    if (decision.reason == REASON_GRANTED || decision.reason == REASON_DENY_RULE)
        return true;
    FOR_EACH(link, &located->links)
        if (strcmp(link->path, path) == 0)
            return true;
    return false;
}

/* Whether `path` is in one of the empty directories that stand for the host's. */
static bool is_in_stand_in(const struct located *located, const struct strings *stand_ins, const char *path)
{
    const char *above = private_above(located, path);
    FOR_EACH(directory, stand_ins)
        if (above && path_covers(*directory, path) && !path_covers(*directory, above))
            return true;
    return false;
}

/* Whether `path` lies in a granted place that exists, or that the launch creates. A ceiling may be what names
 * that place. */
static bool has_existing_grant(const struct located *located, enum query_kind kind, const char *path)
{
    FOR_EACH(place, &located->places) {
        enum rule_kind grant = place->rule->source.kind;
        if ((grant == RULE_ALLOW_WRITE || grant == RULE_ALLOW_READ) && !place->refused_link &&
            path_covers(place->real, path) && (place->type != 0 || place_is_created(place)) &&
            decide_path(located->context, kind, place->real).reason == REASON_GRANTED)
            return true;
    }
    /* A pattern for names also grants those that are still to come. */
    FOR_EACH(bound, path_context_paths(located->context)) {
        if (!grants_names(bound) || !path_covers(bound->anchor, path) || !path[strlen(bound->anchor)])
            continue;
        const char *name = path + strlen(bound->anchor) + 1;
        if (component_matches(bound->rest.components, name, strcspn(name, "/")) &&
            access(bound->anchor, F_OK) == 0)
            return true;
    }
    return false;
}

enum status locate_decide(const struct located *located, enum query_kind kind, const char *path,
                          struct arena *arena, struct located_answer *answer, struct error *error)
{
    struct walker walker = {.arena = arena, .sees = is_visible, .state = located};
    struct walk_result walked;
    TRY(walk(&walker, path, &walked, error));
    *answer = (struct located_answer){decide_path(located->context, kind, walked.real), walked.real, NULL};

    /* A deny holds for a name that is a link, as in the guard. */
    FOR_EACH(link, &walked.links) {
        char *name =
            arena_format(arena, "%s%s", link->path, path_has_parent_step(link->rest) ? "" : link->rest);
        if (!name)
            return error_no_memory(error);
        path_normalise(name);
        struct decision decision = decide_path(located->context, kind, name);
        if (decision.reason == REASON_DENY_RULE) {
            *answer = (struct located_answer){decision, name, NULL};
            break;
        }
    }

    bool is_file = kind == QUERY_READ || kind == QUERY_WRITE;
    struct strings stand_ins = {0};
    if (is_file && private_above(located, walked.real) && answer->decision.verdict == VERDICT_ALLOW &&
        answer->decision.reason != REASON_GRANTED)
        TRY(find_stand_ins(located, arena, &stand_ins, error));
    if (is_in_stand_in(located, &stand_ins, walked.real)) {
        answer->decision = (struct decision){.reason = REASON_NO_GRANT};
        answer->note = "the host's directory has no grant, so it appears empty and read-only";
    } else if (kind == QUERY_WRITE && is_beside_workspace(located->context, walked.real)) {
        answer->decision = (struct decision){.reason = REASON_NO_GRANT};
        answer->note = "this is beside the workspace, where only temporary files can be made";
    } else if (answer->decision.reason == REASON_PRIVATE) {
        answer->note = "this is the sandbox's own directory: the host's files there do not show";
        TRY(copy_describe(located, walked.real, arena, &answer->note, error));
    } else if (is_file && answer->decision.reason == REASON_GRANTED &&
               !has_existing_grant(located, kind, walked.real)) {
        answer->note = "the granted path does not exist now, and a path that is missing at launch grants "
                       "nothing; end an `allow_write` with `/` to have the directory created";
    }
    return STATUS_OK;
}

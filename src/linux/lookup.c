/* Answers a question about a path as a program inside would find it. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "linux/locate.h"
#include "linux/view.h"
#include "linux/walk.h"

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

/* Whether `path` is in the empty directory that stands for an ungranted working directory. */
static bool is_in_empty_directory(const struct located *located, const char *path)
{
    const char *current = path_context_runtime(located->context)->current;
    if (!current || !path_covers(current, path) || !view_hides_directory(located, current))
        return false;
    FOR_EACH(place, &located->places)
        if (place_is_private(place) && path_covers(current, place->real) && path_covers(place->real, path))
            return false;
    return true;
}

/* Whether a grant that exists, or that the launch creates, covers `path`. */
static bool has_existing_grant(const struct located *located, enum query_kind kind, const char *path)
{
    FOR_EACH(place, &located->places) {
        enum rule_kind grant = place->rule->source.kind;
        if (place->rule->constraint == 0 && !place->refused_link && path_covers(place->real, path) &&
            (grant == RULE_ALLOW_WRITE || (grant == RULE_ALLOW_READ && kind == QUERY_READ)) &&
            (place->type != 0 || place_is_created(place)))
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
    if (answer->decision.reason == REASON_PRIVATE && is_in_empty_directory(located, walked.real)) {
        answer->decision = (struct decision){.reason = REASON_NO_GRANT};
        answer->note = "the working directory has no grant, so it appears empty and read-only";
    } else if (answer->decision.reason == REASON_PRIVATE) {
        answer->note = "this is the sandbox's own directory: the host's files there do not show";
    } else if (is_file && answer->decision.reason == REASON_GRANTED &&
               !has_existing_grant(located, kind, walked.real)) {
        answer->note = "the granted path does not exist now, and a path that is missing at launch grants "
                       "nothing; end an `allow_write` with `/` to have the directory created";
    }
    return STATUS_OK;
}

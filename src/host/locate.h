/* Finds where the paths in rules really are on this host: follows links, and expands allow patterns. */
#pragma once

#include <sys/types.h>

#include "policy/paths.h"
#include "policy/sandbox.h"

/* Something that a grant, `scratch` or `cache` names. */
struct place {
    const struct rule *rule;
    const char *written; /* with the root filled in and patterns expanded */
    const char *real;
    mode_t type;              /* the S_IFMT bits; 0 if it does not exist */
    const char *refused_link; /* a link on the way that was not followed, so that nothing is granted */
};

/* A link of the host's that the sandbox must have too. */
struct shown_link {
    const char *path;
    const char *text;
};

struct located {
    struct arena arena;
    struct path_context *context; /* decides on real paths */
    struct {
        LIST_OF(struct place);
    } places;
    struct {
        LIST_OF(struct shown_link);
    } links;
    struct strings denied_directories; /* that literal denies name, and that exist */
};

#define AUTO_LOCATED __attribute__((cleanup(located_release)))

/* `located` starts zeroed, and is released by the caller whatever the result. Creates nothing. */
enum status locate_paths(const struct sandbox *sandbox, const struct path_runtime *runtime,
                         struct located *located, struct error *error) MUST_USE;
void located_release(struct located *located);

struct located_answer {
    struct decision decision;
    const char *real; /* the path that was judged */
    const char *note; /* something that the rules alone do not show, or NULL */
};

/* Decides on an absolute path as a program inside would name it, following the links that it would see.
 * A path that a grant names is judged as if it existed, with a note if it does not. */
enum status locate_decide(const struct located *located, enum query_kind kind, const char *path,
                          struct arena *arena, struct located_answer *answer, struct error *error) MUST_USE;

/* Whether the user wrote the rule, in an option or a policy file. */
bool is_explicit(const struct rule *rule);

static inline bool place_is_private(const struct place *place)
{
    return place->rule->source.kind == RULE_SCRATCH || place->rule->source.kind == RULE_CACHE;
}

/* Whether the rule asks for its directory to be created if it is missing. */
static inline bool place_is_created(const struct place *place)
{
    return place->rule->source.kind == RULE_ALLOW_WRITE && place->rule->path.trailing_slash &&
           place->rule->constraint == 0;
}

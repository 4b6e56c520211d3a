/* Finds, rule by rule, the strings that one side's patterns allow and the other's do not. Paths, requests
 * and variables all come down to this. */
#pragma once

#include "compare/comparison.h"

/* Allows what some grant of every constraint matches, and no deny does. */
struct stance {
    struct {
        LIST_OF(struct shapes);
    } grants; /* for at least one constraint */
    struct shapes denies;
};

struct contest {
    struct comparison *comparison;
    enum query_kind kind;
    struct arena arena;
    struct stance before;
    struct stance after;
    struct shapes scope;    /* if there are any, only what they match is looked at */
    struct shapes excluded; /* never looked at */
    struct shapes awkward;  /* make poor examples, and are looked at last */
    /* Asks the decision code about a string, reports it if it is a change, and returns whether it is. */
    bool (*confirm)(const struct contest *contest, const struct rule *rule, const char *string);
    const void *state;
    bool has_no_witness; /* so it cannot better a change that is reported already */
};

#define AUTO_CONTEST __attribute__((cleanup(contest_release)))

void contest_release(struct contest *contest);

void contest_add(struct contest *contest, struct shapes *shapes, struct shape shape);
/* Adds what a pattern in policy syntax matches: an optional head, then a slash before each component. */
void contest_add_text(struct contest *contest, struct shapes *shapes, const struct rule *rule,
                      const char *text);
/* Adds to the grants of a constraint. contest_constraints() makes room for it. */
void contest_grant(struct contest *contest, struct stance *stance, size_t constraint, struct shape shape);
/* Gives a stance that many constraints, each granting nothing. */
void contest_constraints(struct contest *contest, struct stance *stance, size_t count);
void contest_run(struct contest *contest);

/* Finds a string that all of some automata match, and none of some others. */
#pragma once

#include "compare/automaton.h"

struct automata {
    LIST_OF(struct automaton *);
};

enum outcome {
    OUTCOME_NONE,        /* there is no such string */
    OUTCOME_FOUND,       /* `confirm` took one */
    OUTCOME_UNCONFIRMED, /* there are some, and `confirm` took none of those offered */
    OUTCOME_LIMIT,       /* the work ran out */
};

struct search {
    struct automata within; /* at least one; fastest with the narrowest first */
    struct automata outside;
    bool (*confirm)(void *state, const char *string); /* NULL takes any */
    void *state;
};

/* Offers strings to `confirm`, short ones first, until it takes one. */
enum outcome search_run(const struct search *search, struct work *work);

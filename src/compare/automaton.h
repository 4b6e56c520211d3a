/* A set of patterns as one nondeterministic automaton over characters. Patterns share common prefixes. */
#pragma once

#include "compare/work.h"
#include "policy/rule.h"

/* The strings that a rule matches: `head`, then `anchor`, then a slash before each component of `rest`. */
struct shape {
    const struct rule *rule;
    const struct component *head; /* a method or a variable's name; may be NULL */
    const char *anchor;           /* a literal clean path; may be NULL */
    struct pattern rest;
    bool covers;         /* also everything below */
    bool ignores_case;   /* its small letters match capitals too */
    bool optional_slash; /* also with a slash at the end */
};

struct shapes {
    LIST_OF(struct shape);
};

enum edge_kind {
    EDGE_CHARACTER,
    EDGE_SET,       /* a character of `set`, but never a slash */
    EDGE_NOT_SLASH, /* any other character */
    EDGE_ANY,
};

struct edge {
    enum edge_kind kind;
    bool ignores_case;
    uint32_t character;
    const struct glob_token *set;
    struct position *target;
    struct edge *next;
};

struct position {
    struct edge *edges;
    /* Reached without reading a character. */
    struct position *after_star;
    struct position *after_depth;
    struct position *previous; /* in the patterns that lead here */
    uint32_t remaining;        /* the fewest characters from here to the end of one of them */
    bool is_star;
    bool is_depth;
    bool is_inside_depth; /* among the components that a double star skips */
    bool accepts;
    uint64_t mark; /* for whoever walks the automaton */
};

/* A zeroed automaton matches nothing. */
struct automaton {
    struct position start;
    /* The characters past ASCII at which some edge begins or ceases to match. */
    struct {
        LIST_OF(uint32_t);
    } boundaries;
};

/* Each leaves the automaton incomplete if the work runs out. */
void automaton_add(struct automaton *automaton, const struct shape *shape, struct arena *arena,
                   struct work *work);
void automaton_add_all(struct automaton *automaton, const struct shapes *shapes, struct arena *arena,
                       struct work *work);

/* Whether every pattern of `part` is spelled the same way in `whole`. */
bool automaton_repeats(const struct automaton *part, const struct automaton *whole, struct work *work);

bool edge_matches(const struct edge *edge, uint32_t character);

enum {
    MAX_CLOSURE = 4
};

/* Lists a position and those reached from it without reading a character, and returns how many. */
size_t position_closure(struct position *position, struct position *closure[MAX_CLOSURE]);

extern const struct component component_any_name;

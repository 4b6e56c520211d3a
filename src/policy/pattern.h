/* Patterns over slash-separated names. Braces are expanded at parse time, so a pattern has none. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

enum {
    PATTERN_MAX_BYTES = 4096,
    PATTERN_MAX_ALTERNATIVES = 256,
};

/* Characters as utf8_decode() gives them, both ends included. */
struct glob_range {
    uint32_t low;
    uint32_t high;
};

/* `*`, or one character from a set. A plain character is a set of one, and `?` the negated empty set. */
struct glob_token {
    bool star;
    bool negated;
    const struct glob_range *ranges;
    size_t range_count;
};

enum component_kind {
    COMPONENT_LITERAL,
    COMPONENT_GLOB,
    COMPONENT_ANY_DEPTH, /* any number of components, or none */
};

struct component {
    enum component_kind kind;
    const char *text; /* a literal's own name; otherwise as written. Ends with NUL */
    size_t length;
    const struct glob_token *tokens; /* only for a glob */
    size_t token_count;
};

struct pattern {
    const struct component *components;
    size_t count;
};

struct patterns {
    LIST_OF(struct pattern);
};

/* Parses one component that has no braces. The result borrows `text`. */
enum status component_parse(struct arena *arena, const char *text, struct component *component,
                            struct error *error) MUST_USE;
/* Expands the braces of `text`, in which a slash comes before each component, and appends a pattern for each
 * alternative. Empty components are kept. What braces add, in bytes, is taken from `budget`. */
enum status patterns_parse(struct arena *arena, const char *text, size_t *budget, struct patterns *patterns,
                           struct error *error) MUST_USE;
/* The `]` that closes the character class opened at `open`, or NULL. */
const char *pattern_class_end(const char *open);
/* How many components at the start are literal. */
size_t pattern_literal_count(const struct pattern *pattern);

/* Whether a literal or a glob matches one name. */
bool component_matches(const struct component *component, const char *name, size_t length);

/* Appends a literal path as pattern text that matches only it: `*` as `[*]`, `$` as `$$`, and so on.
 * A character that a policy file cannot hold becomes `?`, and the result is then false. */
bool pattern_append_literal(struct text *text, const char *path);

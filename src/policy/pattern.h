/* Patterns over slash-separated names. Braces are expanded at parse time, so a pattern has none. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

enum {
    PATTERN_MAX_BYTES = 4096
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

/* Whether a literal or a glob matches one name. */
bool component_matches(const struct component *component, const char *name, size_t length);

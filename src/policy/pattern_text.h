/* Patterns as they are written: parsing them, and spelling a path as one. */
#pragma once

#include "policy/pattern.h"

enum {
    PATTERN_MAX_ALTERNATIVES = 256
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
/* Appends a literal path as pattern text that matches only it: `*` as `[*]`, `$` as `$$`, and so on.
 * A character that a policy file cannot hold becomes `?`, and the result is then false. */
bool pattern_append_literal(struct text *text, const char *path);

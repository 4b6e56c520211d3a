/* The ways in which servers may read the path of a request. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    REQUEST_MAX_METHOD = 64,
    READINGS_MAX_COUNT = 256,
    READINGS_MAX_BYTES = 192 << 10,
};

/* The path does not end with NUL. Returns whether to go on. */
typedef bool reading_visitor(void *state, const char *path, size_t length);

/* Visits the path as sent, without its query string, and then everything that it becomes by any sequence of:
 * decoding percent escapes, resolving dot segments, merging slashes, dropping `;parameters`, and taking a
 * backslash for a slash. Returns true only if the target is well formed, its readings are within the limits,
 * and the visitor accepted them all. */
bool readings_visit(const char *target, reading_visitor *visit, void *state);

/* Resolves a path on the host one component at a time, so that the caller sees every link. */
#pragma once

#include <sys/types.h>

#include "kernel/known_paths.h"

struct walk_link {
    const char *path;
    const char *text;
    const char *rest; /* what was left to resolve after the link: empty, or from a slash */
};

struct walk_result {
    const char *real; /* from the first missing component on, as written */
    mode_t type;      /* the S_IFMT bits; 0 if it is missing or out of reach */
    struct {
        LIST_OF(struct walk_link);
    } links;
};

/* Start it zeroed but for the arena, which holds the results. */
struct walker {
    struct arena *arena;
    /* If set, a path for which this is false counts as missing. */
    bool (*sees)(const void *state, const char *path, mode_t type);
    const void *state;
    struct known_paths known; /* so a walker does not see later changes */
};

/* `path` is absolute. */
enum status walk(struct walker *walker, const char *path, struct walk_result *result,
                 struct error *error) MUST_USE;

/* Appends the path of each entry of a directory. One that cannot be listed has none. */
enum status walk_entries(const char *directory, struct arena *arena, struct strings *paths,
                         struct error *error) MUST_USE;

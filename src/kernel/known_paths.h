/* What the kernel has said about paths, so that it is asked about each only once. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

struct known_path {
    struct known_path *parent; /* NULL for an entry of the root */
    struct known_path *next;   /* with the same place in the table */
    mode_t type;               /* the S_IFMT bits; 0 if it is missing or out of reach */
    uint32_t spare_questions;  /* about its entries, which a listing would have answered */
    bool is_examined;          /* otherwise `type` is not known yet */
    bool is_listed;            /* every entry of it is in the table */
    char name[];
};

/* Starts zeroed, and grows in an arena. */
struct known_paths {
    struct known_path **table;
    size_t capacity;
    size_t count;
};

/* Finds the type of `path`, as lstat() gives it. Its directory is `parent`, or the root if that is NULL, and
 * no link is on the way. Returns NULL with errno set if the kernel cannot tell. */
struct known_path *known_path_find(struct known_paths *known, struct arena *arena, struct known_path *parent,
                                   const char *path) MUST_USE;
/* Whether errno is an answer about a path, rather than a failure to find out. */
bool path_is_out_of_reach(void);

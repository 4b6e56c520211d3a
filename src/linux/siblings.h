/* Finds what many denies name, where they share directories. Listing one costs less than asking for each. */
#pragma once

#include <sys/stat.h>

#include "policy/paths.h"

enum {
    TYPE_NOT_FOUND_OUT = S_IFLNK
};

/* Gives each of `paths` a type. TYPE_NOT_FOUND_OUT leaves the path to be walked. Any other is what a walk
 * would find, with no link on the way: S_IFREG, S_IFDIR, or 0 for a path that is missing or, where case is
 * ignored, a plain file under another spelling. */
enum status siblings_find_types(const struct bound_paths *paths, struct arena *arena, mode_t **types,
                                struct error *error) MUST_USE;

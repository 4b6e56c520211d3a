/* Finds the plain files when many denies in a row name entries of one directory. Listing it costs less than
 * asking for each. */
#pragma once

#include "linux/walk.h"
#include "policy/paths.h"

/* Start it zeroed. It holds the answers for the latest row. */
struct siblings {
    size_t first; /* where the row lies among the paths */
    size_t end;
    bool *plain; /* for each path of the row; NULL if it is too short to be worth a listing */
};

/* Whether `path`, the next deny in `paths`, is known to be a plain file with no link on the way to it. */
enum status siblings_find(struct siblings *siblings, struct walker *walker, const struct bound_paths *paths,
                          const struct bound_path *path, bool *is_plain, struct error *error) MUST_USE;

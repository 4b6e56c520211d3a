/* Symbolic links that could give a denied name another meaning. Each function returns 0, or the outcome of a
 * refused call. Those that take a place to change find its path anew, so its name must be claimed. */
#pragma once

#include "guard/resolve.h"

long admit_link_text(const struct call *call, struct location *link, const char *text) MUST_USE;
/* For an existing link, open as `file`, that gets the name `to`. */
long admit_moved_link(const struct call *call, int file, struct location *to) MUST_USE;
/* For a name that is about to lose what it holds. */
long admit_link_removal(const struct call *call, const struct location *location) MUST_USE;

/* Whether it matters where links at or below `path` lead. */
bool links_matter(const struct call *call, const char *path);
/* For a directory that moves to another parent, which changes what its relative links mean. Every name must
 * be claimed. */
long admit_links_below(const struct call *call, int directory, struct location *to) MUST_USE;

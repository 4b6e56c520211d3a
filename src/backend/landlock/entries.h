/* Puts directories and links into holders, where a view would have mount points and mounts. */
#pragma once

#include "backend/landlock/holders.h"

/* Each does nothing if a link, and not a directory, leads to the place already. */

/* Opens the directory for the entry of `path`, creating it if need be. Returns -1 with errno set: ENOTDIR for
 * such a link. */
int entry_open_parent(const struct step *holder, const char *path) MUST_USE;
/* In a cache, it takes the place of anything else that an earlier run has left under that name. */
enum status entry_make_directory(const struct step *holder, const char *path, struct error *error) MUST_USE;
/* With `displaces`, the link takes the place of what is there. */
enum status entry_make_link(const struct step *holder, const char *path, const char *target, bool displaces,
                            struct error *error) MUST_USE;
/* Removes the links that earlier runs made in a cache, unless one of those runs still goes on. This run's are
 * then safe from later runs for as long as the launcher lives. */
enum status entries_renew(const struct step *cache, struct error *error) MUST_USE;

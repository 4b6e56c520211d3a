/* Paths as text. Nothing here looks at a file system. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Whether a path is absolute, with no empty, `.` or `..` component and no trailing slash but the root's. */
bool path_is_clean(const char *path);
/* Whether a component is `..`. */
bool path_has_parent_step(const char *path);
/* Drops empty and `.` components of an absolute path, and lets `..` drop the component before it. */
void path_normalise(char *path);
/* Whether clean `path` is `ancestor` or lies below it, by whole components. */
bool path_covers(const char *ancestor, const char *path);
/* Orders clean paths so that a directory is followed at once by everything below it. */
int path_compare(const char *left, const char *right);
/* Each returns NULL when memory runs out. */
char *path_join(struct arena *arena, const char *directory, const char *name) MUST_USE;
char *path_parent(struct arena *arena, const char *path) MUST_USE;

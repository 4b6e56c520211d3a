/* Which names a pattern grants in a directory that has no write grant. See protocol/granted_names.h. */
#pragma once

#include <string.h>

#include "guard/call.h"

struct name_grant {
    const char *directory;
    const struct component *glob;
    const struct held_directory *held;
};

/* Before the first call. */
enum status name_grants_start(const struct guard_setup *setup, struct error *error) MUST_USE;
bool name_grants_exist(void);

/* For a real path. These also find a file directly in a directory that has such a name. */
const struct name_grant *name_grant_find(const char *path);
bool is_granted_name(const char *path);

/* The part of a path that was found which lies below the grant's directory. */
static inline const char *name_in_grant(const struct name_grant *grant, const char *path)
{
    return path + strlen(grant->directory) + 1;
}

/* Whether any component of a caller's path matches one of the patterns. */
bool mentions_granted_name(const char *path);

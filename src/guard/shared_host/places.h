/* Without a view, what is private to a sandbox lies elsewhere than where the policy names it, and the host's
 * own files are in sight. In a view these functions change nothing. */
#pragma once

#include "guard/call.h"

enum {
    POLICY_PATH_SIZE = 3 * PATH_MAX
};

/* Called once, before any call is served. */
bool places_start(const struct guard_setup *setup) MUST_USE;

/* The name that the policy has for a real path: `path` itself, or the buffer. */
const char *policy_path(const char *path, char buffer[POLICY_PATH_SIZE]);
#define POLICY_PATH(path) (private_root(path) ? policy_path(path, (char[POLICY_PATH_SIZE]){""}) : (path))

/* The scratch or cache directory that holds a real path, or the stand-in home; otherwise NULL. */
const char *private_root(const char *path);
/* False if a view would have two real paths on the mounts of different grants. */
bool place_shares_grant(const char *path, const char *other);
/* Whether a real path is or holds a private directory, or the host's directory that one stands for. */
bool place_leads_to_private(const char *path);

/* Decides on the record's target, which is a real path. */
void place_decide(const struct guard *guard, struct record *record);
/* Rewrites an absolute path that names a file of Wardcell's, or leads into a private directory. Returns 0 or
 * a negated errno.
 */
int place_redirect(char *path, size_t size) MUST_USE;
/* Whether a view would not hold the record's target. */
bool place_is_absent(const struct guard *guard, const struct record *record);
/* Whether the command inherited this file for writing. */
bool place_is_output(int file);

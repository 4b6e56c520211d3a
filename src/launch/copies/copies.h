/* Makes the copies that `copy` and `login` ask for, and keeps a login in step with the host's during a run.
 */
#pragma once

#include <time.h>

#include "host/locate.h"
#include "launch/view.h"

struct copy {
    const struct place *source;
    const char *cache; /* where the cache directory is kept on the host */
    const char *name;  /* from there */
    bool is_made;      /* otherwise one from an earlier run is removed */
    bool has_failed;   /* and the user has been told */
};

/* Starts zeroed. */
struct copies {
    LIST_OF(struct copy);
    const struct strings *workspaces;
    bool has_login;
    time_t last_exchange;
};

/* Creates nothing. */
enum status copies_plan(const struct located *located, const struct view *view, struct arena *arena,
                        struct copies *copies, struct error *error) MUST_USE;
/* The cache directories must exist. */
enum status copies_make(const struct copies *copies, struct error *error) MUST_USE;
/* How many milliseconds may pass before the next exchange; -1 if there is no login. */
int copies_milliseconds_left(const struct copies *copies);
/* Carries refreshed values both ways, once a second and at the end. A login that fails does so once, and is
 * then tried again silently until the end. */
enum status copies_exchange(struct copies *copies, bool at_end, struct error *error) MUST_USE;

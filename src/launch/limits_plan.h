/* The launcher's part of `limits`: it chooses how each is enforced, and says which the run has reached. */
#pragma once

#include "launch/cgroup.h"
#include "policy/limit.h"
#include "policy/sandbox.h"
#include "protocol/run_limits.h"

/* Starts zeroed. */
struct limits_plan {
    struct limit limits[LIMIT_COUNT];
    struct cgroup main_group; /* for memory, and for processes too if it can */
    struct cgroup pids_group; /* for processes otherwise */
    struct run_limits for_init;
};

/* Refuses a stated limit that this machine cannot enforce. `plan` is released whatever the result. */
enum status limits_prepare(const struct sandbox *sandbox, struct arena *arena, struct limits_plan *plan,
                           struct error *error) MUST_USE;
/* After the run: whether it reached this limit, and if so what to tell the user. */
bool limits_describe(const struct limits_plan *plan, const struct limits_reached *reached,
                     enum limit_kind kind, struct error *notice);
void limits_release(struct limits_plan *plan);

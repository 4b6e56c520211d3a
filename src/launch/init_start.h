/* Starting wardcell-init, and giving it the plan. Init does nothing until it has that, so it can be started
 * while the plan is still being made. */
#pragma once

#include "backend/backend.h"

/* Starts zeroed. */
struct init_process {
    bool is_started;
    int process; /* a pidfd */
    int control; /* the launcher's end of the channel for the plan, reports and orders; -1 once closed */
    const struct backend *backend;
};

/* A failure in the new process arrives later, as an INIT_FAILED report. */
enum status init_start(const struct backend *backend, struct init_process *init, struct error *error);
enum status init_send_rules(const struct init_process *init, const struct path_context *paths,
                            struct error *error) MUST_USE;
/* After the rules. Every signal must be blocked from here on, for the launcher to forward. */
enum status init_send_plan(const struct init_process *init, struct init_plan *plan,
                           struct error *error) MUST_USE;
/* Waits for init to end, and kills it first unless it `is_ending` by itself. */
void init_finish(struct init_process *init, bool is_ending);
/* Kills an init that is still there. */
void init_release(struct init_process *init);

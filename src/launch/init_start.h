/* Starting wardcell-init. */
#pragma once

#include "backend/backend.h"

/* `program` is its path. Every signal must be blocked. `process` receives a pidfd. A failure in the new
 * process arrives later, as an INIT_FAILED report on the plan's control channel. */
enum status init_start(const struct backend *backend, const char *program, struct init_plan *plan,
                       int *process, struct error *error) MUST_USE;

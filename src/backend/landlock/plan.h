/* Turns a planned view into what Landlock and the guard can enforce without mounts. */
#pragma once

#include "backend/backend.h"

/* Refuses what cannot be enforced. Afterwards each step's source is where its files really are. */
enum status landlock_adapt_plan(const struct backend_plan *plan, struct error *error) MUST_USE;
const char *landlock_mechanism(const struct rule *rule);

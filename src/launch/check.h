/* What can be said of a launch without making one. plan.c answers, from the code that plans a real launch. */
#pragma once

#include "backend/backend.h"
#include "host/locate.h"

/* Everything that launch_run() would refuse before it creates anything. For `check`. `backend` is a name or
 * NULL. */
enum status launch_check(const struct located *located, const char *backend, char *const *environment,
                         struct error *error) MUST_USE;
/* A few words on how a backend enforces a rule, such as "read-only mount, Landlock". For `show`. */
const char *launch_mechanism(const struct backend *backend, const struct rule *rule);

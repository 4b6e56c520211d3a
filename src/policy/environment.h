/* Which variables a command gets. */
#pragma once

#include "policy/decision.h"
#include "policy/sandbox.h"

/* Whether a variable of that name would appear inside, inherited or set. WARDCELL and PWD do unless denied.
 */
struct decision decide_variable(const struct sandbox *sandbox, const char *name);

/* Builds the command's NAME=VALUE list in `arena`: what the constraints keep of `launching` and what they
 * set, placeholders for injected secrets, then the entries of `own` that no rule denies. Reports an
 * injection whose variable is unset or would pass. */
enum status environment_build(const struct sandbox *sandbox, char *const *launching,
                              const struct strings *own, struct arena *arena, struct strings *variables,
                              struct error *error) MUST_USE;

/* The same, without asking that `launching` holds the injections' variables. `own` may be NULL. */
enum status environment_filter(const struct sandbox *sandbox, char *const *launching,
                               const struct strings *own, struct arena *arena, struct strings *variables,
                               struct error *error) MUST_USE;

/* Whether two `set` rules could give different values. */
bool settings_differ(const struct rule *left, const struct rule *right);

/* The core names other than LC_*. Ends with NULL. */
extern const char *const core_variables[];
/* Whether `inherit "core"` passes the name of that many bytes. */
bool variable_is_core(const char *name, size_t length);
/* The narrowest set of launching variables from which the result can be built. */
enum inherit environment_base(const struct sandbox *sandbox);

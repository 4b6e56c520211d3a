/* Reaching the names of name_grants.h, through the directories that the guard holds for them. */
#pragma once

#include "guard/call.h"

/* Whether a caller's path could lead to such a name without going through a link. It looks at the text alone.
 */
bool may_reach_granted_name(const char *path);

/* Whether a walk must take `rest` one component at a time, each after granted_names_enter(). `directory`
 * is -1 for the root. */
bool granted_names_concern(const struct call *call, int directory, const char *rest);
/* Exchanges `place` for the one in which the first component of `rest` is to be looked up: the
 * host's for a granted name, and otherwise the view's. May turn a `..` into a `.` in the parent. Returns
 * whether it has exchanged it, or a negated errno. */
int granted_names_enter(const struct call *call, int *place, bool *is_held, char **rest) MUST_USE;

/* Returns 0 if a file of this type may get a name in a held directory, or a negated errno. */
int granted_names_admit(const char *path, mode_t type) MUST_USE;
/* Takes over a file that was opened in a held directory, and returns what may be handed to the caller. */
int granted_names_show(const char *path, int file) MUST_USE;

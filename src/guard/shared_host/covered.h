/* A caller's path may name a directory of the host's that a view would cover, such as /tmp. */
#pragma once

#include "guard/call.h"

/* As place_redirect(), for a path of PATH_MAX bytes that may also be relative to the caller's `directory`.
 * One that is redirected becomes absolute. Returns whether it was, or a negated errno. */
int caller_path_redirect(const struct call *call, int directory, char path[PATH_MAX]) MUST_USE;

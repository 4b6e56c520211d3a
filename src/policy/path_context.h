/* Makes the path context of one run, from a sandbox and the values of its roots. */
#pragma once

#include "policy/paths.h"
#include "policy/sandbox.h"

/* Refuses a path that is empty, relative or too long, or has a `..` component. `noun` says what it is. */
enum status path_check_given(const char *path, const char *noun, struct error *error) MUST_USE;

/* Binds every constraint's file, socket and device rules as they are written. `bound` starts empty, lives
 * in `arena` and borrows from the sandbox. A deny whose variable is unusable is an error. */
enum status paths_bind(const struct sandbox *sandbox, const struct path_runtime *runtime, struct arena *arena,
                       struct bound_paths *bound, struct error *error) MUST_USE;

/* Appends the values of a root other than a variable, as a grant sees them in a context's runtime. */
bool path_root_values(const struct path_runtime *runtime, enum path_root root, struct arena *arena,
                      struct strings *values) MUST_USE;

/* `located` is the result of paths_bind(), with anchors moved to where they really are by a caller that
 * can follow links. NULL takes the paths as written. */
enum status path_context_new(const struct sandbox *sandbox, const struct path_runtime *runtime,
                             const struct bound_paths *located, struct path_context **context,
                             struct error *error) MUST_USE;
void path_context_free(struct path_context *context);
DEFINE_CLEANUP(struct path_context *, path_context_free)

const struct sandbox *path_context_sandbox(const struct path_context *context);

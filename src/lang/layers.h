/* Which units make up a request or a ceiling, and which of their rules count. Failures go to the
 * catalogue's diagnostics. */
#pragma once

#include "lang/catalogue.h"
#include "lang/compile.h"
#include "lang/lower.h"

/* A workspace file above a workspace root. Only its denies apply. */
struct outer_file {
    struct document *document;
    struct anchor anchor;
};

struct layers {
    bool with_base;
    const char *profile; /* may be NULL */
    struct documents profile_files;
    struct strings fragment_names;
    struct documents fragment_files;
    struct documents workspace_files;
    struct {
        LIST_OF(struct outer_file);
    } outer_files;
};

/* Adds the layers' rules to `request`, and returns the highest number that it gave a host block.
 * `warnings` may be NULL. */
unsigned layers_lower_request(struct catalogue *catalogue, const struct layers *layers,
                              struct policy *request, struct diagnostics *warnings);
/* Appends one policy for each ceiling in the file. Its `use` starts looking at `first`. */
void layers_lower_ceilings(struct catalogue *catalogue, struct document *document, enum shelf first,
                           struct arena *arena, struct policies *ceilings);
/* Validates what the files hold besides what was selected, and warns that it does not apply. */
void layers_check_unused(struct catalogue *catalogue, struct diagnostics *warnings);

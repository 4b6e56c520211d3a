/* Loads the requested policy and the ceilings as the command finds them. It keeps no global state, prints
 * nothing and creates nothing. */
#pragma once

#include "host/loaded.h"
#include "host/runtime.h"
#include "lang/compile.h"
#include "policy/sandbox.h"

struct rule_sources {
    LIST_OF(struct rule_source);
};

/* How later runs are kept from being widened by a change to a root's workspace file. */
enum file_keeping {
    FILE_PROTECTED,  /* the sandbox cannot write it */
    FILE_REMEMBERED, /* its text is stored now; failing that, it is protected */
    FILE_AS_IN_RUN,  /* for a policy that is only examined: neither */
};

/* Only the environment and the directory are required. The result borrows from the options. */
struct config_options {
    struct surroundings surroundings;
    const char *profile;        /* NULL for "default" */
    struct strings fragments;   /* names, and files: those with a slash or the ending ".sbx" */
    struct sources added_texts; /* like files in `fragments` */
    struct strings withouts;    /* as a workspace file's `without` */
    enum file_keeping keeping;
    struct strings ceilings; /* files */
    /* Added to the request as they are, but for `block`, which need only be distinct among them. */
    struct rule_sources rules;
    struct strings protected_paths; /* more that the sandbox must not write, such as a log */
    const char *command; /* that is to be run, which `allow_programs` finds even off the PATH; may be NULL */

    /* For comparing policies. The first two count like files in `fragments` and `ceilings`, but protect no
     * path. These fragments also stand in for the user's of the same name, and these ceilings come last. */
    struct sources fragment_texts;
    struct sources ceiling_texts;
    /* Stands in for the first root's workspace file, and needs no approval. Empty text is as no file. */
    const struct source *workspace_text;
    bool with_earlier; /* the file's earlier versions that were never approved still apply beside that text */
    const struct source *profile_text; /* its profile is used instead of `profile` */
    bool assume_trusted;               /* no workspace file needs approval */
    bool for_any_machine;              /* see `struct machine`; such a policy cannot be run */
};

#define AUTO_CONFIG __attribute__((cleanup(config_release)))

/* `config` starts zeroed, and is released by the caller whatever the result. A failure puts the first
 * error in `error` and all of them in `config->diagnostics`, and leaves no request. */
enum status config_load(const struct config_options *options, struct config *config,
                        struct error *error) MUST_USE;
void config_release(struct config *config);

/* Whether an item of `fragments` is a file, and not a name. */
bool fragment_names_a_file(const char *given);

/* Composes the request with its ceilings, for the workspace roots. */
enum status config_compose(const struct config *config, struct sandbox **sandbox,
                           struct error *error) MUST_USE;
/* Adds an error from a later stage to `diagnostics`, with a header and an excerpt if it cites a rule. */
void config_diagnose(const struct config *config, const struct error *error, struct diagnostics *diagnostics);
/* The place of the entry at an origin, as far as it is known. */
struct site config_site(const struct config *config, const struct origin *origin);

/* What stands behind the public types, and the checks that every entry point makes. */
#pragma once

#include <stdatomic.h>

#include "lang/compile.h"
#include "policy/paths.h"
#include "policy/sandbox.h"
#include "wardcell.h"

struct wardcell_policy {
    struct policy *rules;
    unsigned last_block;
    bool spoiled;          /* adding to it has failed */
    struct config *loaded; /* with the ceilings and roots that go with it; NULL unless it was loaded */
};

struct wardcell_ceiling {
    struct arena arena;
    struct policies constraints;
};

/* Contexts and processes hold a reference. */
struct wardcell_sandbox {
    atomic_size_t references;
    struct arena arena;
    struct sandbox *core;
    wardcell_rule *rules; /* by id */
    size_t rule_count;
    const char *state_directory; /* of a loaded policy */
};

struct wardcell_context {
    struct arena arena;
    wardcell_sandbox *sandbox;
    struct path_runtime given;   /* before narrowing, and with the environment: what a spawned helper gets */
    const char *state_directory; /* the user's, if the runtime was discovered */
    struct path_context *core;
    wardcell_path *paths;
    struct strings roots[WARDCELL_ROOT_CURRENT + 1];
    struct strings real_roots[WARDCELL_ROOT_CURRENT + 1]; /* where they lead, if links were followed */
};

DEFINE_CLEANUP(wardcell_policy *, wardcell_policy_free)
DEFINE_CLEANUP(wardcell_ceiling *, wardcell_ceiling_free)
DEFINE_CLEANUP(wardcell_sandbox *, wardcell_sandbox_free)
DEFINE_CLEANUP(wardcell_context *, wardcell_context_free)

/* Turns the result of the work behind an entry point into its public form. `out` may be NULL. */
wardcell_status library_result(enum status status, const struct error *error, wardcell_error *out);

/* Fails unless an argument is given. */
#define REQUIRE(argument, error)                                                                             \
    do {                                                                                                     \
        if (!(argument))                                                                                     \
            return error_set(error, STATUS_INVALID, "`%s` is NULL", #argument);                              \
    } while (0)

/* Fails unless there is a place for a new object, and empties that. */
#define REQUIRE_RESULT(result, error)                                                                        \
    do {                                                                                                     \
        REQUIRE(result, error);                                                                              \
        *(result) = NULL;                                                                                    \
    } while (0)

/* Fails unless a struct that starts with its size is given, and asks for nothing that this version lacks. */
#define REQUIRE_OPTIONS(options, error)                                                                      \
    do {                                                                                                     \
        REQUIRE(options, error);                                                                             \
        TRY(library_check_size(options, (options)->size, sizeof *(options), #options, error));               \
    } while (0)

enum status library_check_size(const void *options, size_t size, size_t known, const char *name,
                               struct error *error) MUST_USE;
enum status library_check_context(const wardcell_sandbox *sandbox, const wardcell_context *context,
                                  struct error *error) MUST_USE;

/* Lends a public list, which may be NULL. */
struct strings library_strings(const char *const *list);
/* Lends a public runtime. */
struct path_runtime library_runtime(const wardcell_runtime *runtime);
/* Copies a list, which may be NULL, and ends the copy with NULL. Returns NULL when memory runs out. */
const char **library_copy_list(struct arena *arena, const char *const *items, size_t count) MUST_USE;

/* Lends a public entry. */
enum status library_read_entry(const wardcell_entry *entry, struct rule_source *source,
                               struct error *error) MUST_USE;
/* Fails if an entry is an injection whose block allows no request among `rules`. */
enum status library_check_injection(const struct rules *rules, const struct rule_source *source,
                                    struct error *error) MUST_USE;
/* Fails for a policy that must not be used. */
enum status library_check_policy(const wardcell_policy *policy, struct error *error) MUST_USE;
wardcell_sandbox *library_hold(const wardcell_sandbox *sandbox);

/* `located` is as for path_context_new(). */
enum status context_bind(const wardcell_sandbox *sandbox, const struct path_runtime *runtime,
                         const struct bound_paths *located, wardcell_context **context,
                         struct error *error) MUST_USE;
/* Fails if a deny starts with a root for which `omitted` names the member that the caller left out. */
enum status context_check_denies(const wardcell_sandbox *sandbox,
                                 const char *const omitted[ROOT_VARIABLE + 1], struct error *error) MUST_USE;

/* The work of wardcell_spawn(). Of the context it reads only `sandbox`, `given` and `state_directory`. */
enum status process_spawn(const wardcell_sandbox *sandbox, const wardcell_context *context,
                          const wardcell_spawn_options *options, wardcell_process **process,
                          struct error *error) MUST_USE;
/* Gives the outcome a warning, unless it has one. */
void process_warn(wardcell_process *process, const char *message);

/* Each fills in a lowering view, and returns false when memory runs out. */
bool view_rules(wardcell_sandbox *sandbox) MUST_USE;
bool view_paths(wardcell_context *context) MUST_USE;

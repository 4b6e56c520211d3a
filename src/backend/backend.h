/* A backend is one way to wall a command in. This is what it does in the launcher; backend_inside.h has what
 * it does in wardcell-init. */
#pragma once

#include <sys/types.h>

#include "host/locate.h"
#include "protocol/init_plan.h"

/* What a backend may change of a launch, once the view has been planned. */
struct backend_plan {
    const struct located *located;
    char *const *environment; /* the launcher's */
    bool only_checks;         /* nothing may be created */
    struct arena *arena;
    struct view *view;
    struct guard_scope *scope;
    struct strings *variables; /* ends with NULL */
};

/* A function that a backend has no use for is NULL, but for fork_init. */
struct backend {
    enum backend_kind kind;
    const char *name;
    int end_signal; /* sent to `process`, it kills everything in the sandbox */
    bool lacks_udp; /* so names are looked up by TCP */
    /* Fails if this machine forbids what the backend is built from. */
    enum status (*probe)(struct error *error);
    /* How it enforces a rule, for `show`; NULL if as launch_mechanism() says of any backend. */
    const char *(*mechanism)(const struct rule *rule);
    /* Refuses what the backend cannot enforce, and makes what it needs on the host. */
    enum status (*adapt_plan)(const struct backend_plan *plan, struct error *error);
    /* Removes that again, after the run or after a failure. */
    enum status (*clean_up)(struct error *error);
    bool can_stage; /* its command sees what the launcher has mounted */
    /* As fork(), for the process that becomes init. `process` receives a pidfd. */
    pid_t (*fork_init)(int *process, struct error *error);
    /* In that child, before it executes wardcell-init. The ids are the launcher's effective ones. A failure
     * leaves its cause in errno. */
    enum status (*prepare_init)(uid_t user, gid_t group, bool has_gateway, struct error *error);
    /* Adds the likely cause and the fix to `error`, after a stage of init's failed with errno `cause`. */
    enum status (*diagnose)(int cause, struct error *error);
};

extern const struct backend namespaces_backend;
extern const struct backend landlock_backend;

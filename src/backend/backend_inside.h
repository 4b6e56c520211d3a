/* What a backend does in wardcell-init. Init and the guard share all the rest between backends. */
#pragma once

#include "guard/guard.h"
#include "kernel/landlock.h"
#include "protocol/init_plan.h"

/* What confining init leaves for the command and the guard. */
struct confinement {
    struct landlock landlock; /* the rules of the command's nested domain */
    int journal;              /* the denials file, open for writing; or -1 */
    struct guard_network network;
    const struct held_directory *held; /* one for each directory of granted names; NULL refuses those */
    int scratch;                       /* the file system of all scratch space; or -1 */
};

struct backend_inside {
    /* Leaves init in the command's directory, under Landlock, not dumpable and unable to gain privileges.
     * From then on nothing that init starts may outlive it. */
    enum status (*confine)(const struct init_plan *plan, struct confinement *confinement,
                           struct error *error);
    /* Kills every process of the sandbox but init, which then reaps them. */
    void (*kill_all)(void);
    /* In a sandbox with no network: whether a lookup or a connection was tried. */
    bool (*missed_network)(void);
    /* The processes and threads inside, besides init's. NULL unless RLIMIT_NPROC counts these alone. */
    size_t (*count_tasks)(void);
    struct guard_walls walls;
};

extern const struct backend_inside namespaces_inside;
extern const struct backend_inside landlock_inside;

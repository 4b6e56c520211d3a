/* A short-lived process that makes the sandbox's namespaces and its usual mounts, and then forks init into
 * them. That is a quarter of a launch and needs no policy, so it can go on while the launcher reads one. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "linux/mounts.h"

enum {
    KNOWN_CAPABILITIES = 41 /* as in Linux 6.1; the forerunner takes these out of the bounding set */
};

typedef void init_function(void *state);

/* Start it zeroed. The forerunner shares this memory. */
struct forerunner {
    pid_t pid;
    pid_t launcher;
    char user_map[32];
    char group_map[32];
    char *stack;
    cpu_set_t processors; /* the launcher's */
    bool was_sent_away;

    atomic_int has_orders;
    init_function *become_init;
    void *state;

    struct spare_mounts spares;
    int init;                /* a pidfd, or -1 */
    const char *failure;     /* what could not be done, or NULL */
    const char *failed_path; /* that completes it, or NULL */
    int cause;               /* its errno */
};

#define AUTO_FORERUNNER __attribute__((cleanup(forerunner_release)))

/* Optional. The standard streams must be open. A failure shows in forerunner_finish(). */
void forerunner_start(struct forerunner *forerunner);
/* Makes init: a child of the caller with a copy of its memory and descriptors, no exit signal, and every
 * signal blocked. `become_init` does not return. `init` receives a pidfd. */
enum status forerunner_finish(struct forerunner *forerunner, init_function *become_init, void *state,
                              int *init, struct error *error) MUST_USE;
void forerunner_release(struct forerunner *forerunner);

/* Which calls go to the guard. The launcher compiles the command's filter from it, and the guard serves by
 * it, so the two cannot disagree. */
#pragma once

#include <stdbool.h>

/* How far the guard is engaged. With nothing set it is not started. */
struct guard_scope {
    bool changes;       /* calls that change a file */
    bool reads;         /* opens for reading, and execution */
    bool unix_sockets;  /* calls that may name a Unix socket */
    bool connections;   /* every connect and getpeername, for the network's hooks */
    bool listens;       /* every listen, for inbound ports; only with `connections` */
    bool lookups;       /* stat and the like, only to record them */
    bool names;         /* lookups and O_PATH opens too, for granted names. Implies `reads` */
    bool blanks;        /* lookups too, for `blank`. Implies `reads` */
    bool group_signals; /* kill(0): the command's process group may have members outside */
    bool shares_host;   /* there are no namespaces: sockets, processes and IPC are the host's */
    bool direct_reads;  /* with that: Landlock lets the command itself read only what the policy does */
    bool staged;        /* with `changes`: the workspace is an overlay, and each change is noted */
};

static inline bool guard_is_needed(const struct guard_scope *scope)
{
    return scope->changes || scope->reads || scope->unix_sockets || scope->connections ||
           scope->group_signals;
}

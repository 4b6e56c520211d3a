/* What wardcell-init and the launcher tell each other. */
#pragma once

#include "base/error.h"
#include "protocol/run_limits.h"

/* Both ends are the same build, and the command can reach neither, so messages are plain structures. A status
 * or a signal in one is still the command's choice. */
struct init_report {
    enum {
        INIT_STARTED,     /* comes with the journal's descriptor */
        INIT_FAILED,      /* `value` is errno, and `error` follows */
        INIT_EXEC_FAILED, /* `value` is errno */
        INIT_STOPPED,     /* the command was stopped by signal `value` */
        INIT_ENDED,       /* nothing else is left inside; `value` is the command's wait status */
        INIT_CONTINUED,   /* its coming wakes a launcher that stopped with the command */
    } kind;
    int value;
    bool missed_network;
    struct limits_reached reached;
    struct error error;
};

struct init_order {
    int signal;
    bool to_group; /* the command's whole process group, if it has one of its own */
};

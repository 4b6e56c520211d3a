/* All that wardcell-init is told. The command's variables are the only part of the caller's environment in
 * it. A new field needs a line in init_plan.c too. */
#pragma once

#include <linux/filter.h>
#include <signal.h>

#include "policy/paths.h"
#include "policy/record.h"
#include "protocol/exit_status.h"
#include "protocol/granted_names.h"
#include "protocol/guard_scope.h"
#include "protocol/run_limits.h"
#include "protocol/transfer.h"
#include "protocol/view.h"

#define INIT_PROGRAM "wardcell-init"

enum backend_kind {
    BACKEND_NAMESPACES,
    BACKEND_LANDLOCK,
    BACKEND_COUNT,
};

struct init_plan {
    enum backend_kind backend;
    int control;          /* the channel for reports and orders */
    int records;          /* the channel for the guard's records */
    int connect_requests; /* the channel to the gateway, or -1 if there is none */
    int touches;          /* the file for a stage's notes, or -1 */
    int listens;          /* the channel for ports that are listened on, or -1 */
    int git;              /* the channel for requests about git, or -1 */

    /* The command */
    struct strings arguments; /* ends with NULL */
    struct strings variables; /* ends with NULL */
    const char *directory;
    sigset_t signal_mask;
    int terminal; /* the command's own pseudo-terminal, or -1 */

    /* What confines it */
    struct view view;
    int landlock_abi;
    struct sock_fprog filter;
    struct sock_fprog init_filter; /* for init and the guard themselves */
    struct guard_scope scope;
    struct strings made_directories; /* on the host, by this launch */
    struct granted_names names;
    struct run_limits limits;
    const struct path_context *paths;
    enum record_level level;
};

/* To read, `plan` starts zeroed. */
void transfer_init_plan(struct transfer *transfer, struct init_plan *plan);

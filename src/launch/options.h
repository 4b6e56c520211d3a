/* What a launch is asked to do, and how it reports back. */
#pragma once

#include "host/locate.h"
#include "policy/record.h"
#include "protocol/answers.h"
#include "protocol/exit_status.h"
#include "protocol/grants.h"

struct launch_observer {
    void *state;
    /* The command has been executed. May be NULL. */
    void (*started)(void *state);
    /* A failure ends the run. */
    enum status (*record)(void *state, const struct record *record, struct error *error);
    /* `wardcell grant` has added a rule. Needed only with `grants`. A failure ends the run. */
    enum status (*granted)(void *state, const struct rule *rule, struct error *error);
    /* Something went wrong that the run survives. */
    void (*warning)(void *state, const struct error *error);
};

/* What the exit status does not tell. */
struct launch_ending {
    bool interrupted;    /* SIGINT ended the command, on a terminal that a shell above may be watching */
    bool missed_network; /* it failed, after trying to reach a network that it does not have */
    bool timed_out;
    bool has_staged_changes;
};

struct launch_options {
    const struct located *located; /* its runtime's current directory is the command's */
    char *const *arguments;
    char *const *environment; /* before the `env` rules */
    const char *state_directory;
    const char *backend; /* its name, or NULL to leave the choice to backend_choose() */
    struct fixed_answers answers;
    double timeout_seconds; /* 0 for none */
    enum record_level level;
    bool stage;                   /* changes to the workspace go to its stage */
    bool leave_terminal;          /* relay no terminal, and never stop with the command */
    const int *cancel;            /* may be NULL; a socket whose peer, by closing it, kills the sandbox */
    struct launch_ending *ending; /* may be NULL */
    /* Gathers what `wardcell grant` adds, which records may cite. NULL if the run takes no grants, as it must
     * be without a network. */
    struct grants *grants;
    struct launch_observer observer;
};

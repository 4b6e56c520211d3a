/* What a command is, and how its arguments reach it. Each is `const struct command command_NAME` in a file
 * of its name; `--help` follows from the description. */
#pragma once

#include <limits.h>

#include "base/arena.h"

enum {
    EXIT_YES = 0,
    EXIT_NO = 1,
    EXIT_ERROR = 2,
};

/* A table of options ends with a zeroed row. */
struct command_option {
    const char *name;  /* without dashes */
    const char *value; /* what help calls its value, such as "FILE"; NULL for a flag */
    const char *help;
    char letter; /* 0 for none */
    bool repeatable;
};

struct given_option {
    const struct command_option *option;
    const char *value;
};

struct invocation {
    const struct command *command;
    struct arena arena; /* for whatever lives as long as the command */
    struct {
        LIST_OF(struct given_option);
    } options;
    char **operands; /* ends with NULL */
    size_t operand_count;
};

enum {
    OPERANDS_UNLIMITED = INT_MAX
};

#define JSON_OPTION                                                                                          \
    {                                                                                                        \
        .name = "json", .help = "Print JSON"                                                                 \
    }

struct command {
    const char *name;
    const char *summary;                  /* one line, with no full stop */
    const char *operands;                 /* for the usage line, such as "OLD NEW"; may be NULL */
    const char *details;                  /* whole lines for the end of --help; may be NULL */
    const struct command_option *options; /* may be NULL */
    size_t least_operands;
    size_t most_operands;
    bool takes_policy; /* it has the policy options too */
    bool runs_program; /* its options end at the first operand, and its own failures exit 125 */
    int (*run)(struct invocation *invocation); /* returns the exit status */
};

/* Each takes an option's long name. */
bool option_given(const struct invocation *invocation, const char *name);
/* NULL if it was not given. */
const char *option_value(const struct invocation *invocation, const char *name);

/* Each prints to standard error, escaped, and returns the command's status for a failure: 125 or 2. */
int command_fail(const struct invocation *invocation, const struct error *error);
int command_misused(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2);
/* That status alone. */
int failure_status(const struct invocation *invocation);

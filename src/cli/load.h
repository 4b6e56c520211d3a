/* From the policy options of a command line to an effective sandbox on this host. */
#pragma once

#include "cli/command.h"
#include "host/config.h"
#include "host/locate.h"
#include "policy/network.h"
#include "policy/record.h"
#include "policy/sandbox.h"
#include "protocol/answers.h"

extern const struct command_option policy_options[];

struct load_options {
    struct config_options config;
    struct fixed_answers answers; /* from --resolve */
};

struct loaded {
    struct config config;
    struct sandbox *sandbox;
    struct located located;
    struct fixed_answers answers;
};

#define AUTO_LOADED __attribute__((cleanup(loaded_release)))

/* These print their own errors, and return false after one. The command then returns failure_status(). */

/* Fills zeroed `options`, in the invocation's arena. The caller may add to them before loading. */
bool load_options_read(struct invocation *invocation, struct load_options *options) MUST_USE;
/* Loads, composes and locates. `loaded` starts zeroed, and is released whatever the result. */
bool load_with(const struct load_options *options, struct loaded *loaded) MUST_USE;
/* Both of the above. */
bool load_policy(struct invocation *invocation, struct loaded *loaded) MUST_USE;

/* As load_with(), but it leaves the errors in the configuration's diagnostics. */
bool load_quietly(const struct load_options *options, struct loaded *loaded) MUST_USE;
void loaded_release(struct loaded *loaded);

/* Prints an error from a later stage, with a header and an excerpt if it cites a rule. */
void loaded_print_error(const struct loaded *loaded, const struct error *error);

/* For commands that run nothing: an unapproved workspace file may be tried out first. */
#define ASSUME_TRUSTED_OPTION                                                                                \
    {                                                                                                        \
        "assume-trusted", .help = "Read the workspace file as if it were approved"                           \
    }

/* As path_from(), and with a `~` that the shell left alone standing for $HOME. */
enum status path_from_argument(const char *directory, const char *argument, struct arena *arena,
                               const char **path, struct error *error) MUST_USE;

/* Runs one command in a sandbox, and waits for it. The calling process must be single-threaded: it becomes
 * the launcher, which forwards signals and mirrors job control. */
#pragma once

#include "launch/check.h"
#include "launch/options.h"

/* Always sets `exit_status`: the command's own, 128+N after signal N, or one of exit_status.h. A failure says
 * why the command did not start, or why the run was ended. Every signal is left blocked. */
enum status launch_run(const struct launch_options *options, int *exit_status, struct error *error) MUST_USE;
/* Fails inside a sandbox, where loading a policy may fail first, and with a less useful message. */
enum status launch_refuse_nesting(struct error *error) MUST_USE;

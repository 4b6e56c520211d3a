/* The launcher's part in job control: it stands in for the command before the user's shell. */
#pragma once

#include <stdbool.h>
#include <time.h>

/* Stops the launcher with `signal`, or with SIGSTOP if that is no stop signal. It wakes by itself when
 * `channel` has news or at `deadline`, if there is one, and then returns false. It returns true when the job
 * was continued. */
bool job_stop(int signal, int channel, const struct timespec *deadline);
/* Whether shells and terminals send this signal to a whole job. */
bool job_gets_signal(int signal);

/* The launcher's part in job control. The command keeps the caller's terminal and session, and the launcher
 * stands in for it before the shell. */
#pragma once

#include <stdbool.h>
#include <time.h>

/* The controlling terminal, or -1. */
int terminal_open(void);
bool terminal_is_foreground(int terminal);
/* Whether the launcher is a foreground job on its own. Only then can the command take the terminal for a
 * group of its own, as shells expect to, without taking it from a pipeline or a calling script. */
bool terminal_is_sole_job(int terminal);
/* Stops the launcher with `signal`. It wakes by itself when `channel` has news or at `deadline`, if there is
 * one, and then returns false. It returns true when the job was continued. */
bool terminal_stop(int signal, int channel, const struct timespec *deadline);
/* Takes the foreground back from a process group that has ended. */
void terminal_reclaim(int terminal);

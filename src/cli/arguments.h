/* Reads a command line by a command's tables, and prints help from the same tables. */
#pragma once

#include "cli/command.h"

/* Fills the options and operands of an invocation whose command is set. Prints a mistake, and then returns
 * false. */
bool arguments_read(struct invocation *invocation, char **arguments) MUST_USE;
void arguments_print_help(const struct command *command);

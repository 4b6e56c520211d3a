/* The stages by which init goes from full rights in new namespaces to those of the command. */
#pragma once

#include "linux/init.h"

/* Leaves init in the view and under Landlock, with CAP_SYS_PTRACE alone. `landlock` stays open, for the
 * command's nested domain. `journal` gets the descriptor of the denials file. */
enum status confine_init(const struct init_setup *setup, struct landlock *landlock, int *journal,
                         struct error *error) MUST_USE;
/* `kept` is a mask of the first 32 capabilities. Returns false with errno set. */
bool confine_capabilities(uint32_t kept) MUST_USE;

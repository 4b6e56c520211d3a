/* The directory that holds what is private to one run: its scratch space, its stand-in home and the files
 * that Wardcell provides. A launcher has one at a time. */
#pragma once

#include "base/error.h"

/* Creates it in the caller's temporary directory. The path is real, and lasts until the removal. Runs in one
 * `workspace` get the same path, unless they overlap. */
enum status run_directory_create(char *const *environment, const char *workspace, const char **path,
                                 struct error *error) MUST_USE;
/* Removes it, if there is one. No process of the sandbox's may be left. */
enum status run_directory_remove(struct error *error) MUST_USE;

/* Comparing two loaded policies, and printing the result. */
#pragma once

#include "cli/load.h"
#include "compare/compare.h"

/* Prints to standard output what each policy alone permits, and tells whether `new` permits more. */
enum status diff_print(const struct loaded *old, const struct loaded *new, bool json, bool *wider,
                       struct error *error) MUST_USE;

/* The two halves of that. The comparison also covers other values of the roots than this machine's. */
enum status diff_compare(const struct loaded *old, const struct loaded *new, struct difference *difference,
                         struct error *error) MUST_USE;
enum status diff_show(const struct difference *difference, bool json, struct error *error) MUST_USE;

/* Appends the content of a workspace's file at a git revision; nothing if it was not there. */
enum status diff_read_revision(const char *workspace, const char *revision, struct text *content,
                               struct error *error) MUST_USE;

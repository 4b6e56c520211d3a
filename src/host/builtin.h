/* The policies that are compiled in. Nothing here does I/O. */
#pragma once

#include "lang/finder.h"
#include "policy/rule.h"
#include "policy/rule_text.h"

/* Finds files on LOCATION_BUILT_IN only. */
extern const struct finder builtin_finder;

struct builtin_file {
    const char *file; /* such as "fragments/git.sbx" */
    struct source source;
};

/* Generated from policies/. It ends with a zeroed row. */
extern const struct builtin_file builtin_files[];

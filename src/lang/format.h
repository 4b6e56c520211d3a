/* The canonical layout of a policy file. */
#pragma once

#include "lang/diagnostics.h"

/* Appends `source` in canonical layout, with its comments. Only the grammar is checked, not the keywords. */
enum status format_source(const struct source *source, struct text *formatted,
                          struct diagnostics *diagnostics) MUST_USE;

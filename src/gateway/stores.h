/* Writes a new authority, and the trust stores that hold it beside the user's roots. It runs before any
 * sandbox does, on the user's own files. */
#pragma once

#include "base/error.h"

/* MODE_TRUST. Creates `directory`. The authority's file comes last, so it marks a whole set. */
enum status stores_write(const char *directory, const char *roots_file, const char *roots_directories,
                         struct error *error) MUST_USE;

/* Makes a run's private directories, its stand-ins and the files that Wardcell provides. */
#pragma once

#include "backend/landlock/holders.h"

/* Creates them in a new run directory, sets the steps' sources, and rewrites the variables. */
enum status private_places_make(struct holders *holders, struct error *error) MUST_USE;

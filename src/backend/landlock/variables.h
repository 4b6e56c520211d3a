/* Points the command's variables at where its private directories really are. */
#pragma once

#include "backend/landlock/holders.h"

/* The steps and the stand-ins have their sources. */
enum status variables_relocate(const struct holders *holders, struct error *error) MUST_USE;

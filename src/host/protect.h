/* The protected paths: whatever a run takes policy or trust from, as ordinary denies. */
#pragma once

#include "host/search_path.h"
#include "policy/policy.h"

/* `files` are those of this run in particular, as clean absolute paths. */
enum status protect_paths(const struct runtime *runtime, const struct search_path *search_path,
                          const struct strings *files, struct policy *request, struct error *error) MUST_USE;

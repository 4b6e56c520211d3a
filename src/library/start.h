/* Starts the helper executable from a caller that may have threads, handlers and a terminal. */
#pragma once

#include "base/text.h"

/* Both are -1 until they are open. */
struct started {
    int helper; /* a pidfd */
    int channel;
};

/* `path` is NULL for the installed helper. `streams` is NULL, or three descriptors with -1 for /dev/null.
 * The caller closes what is open, and reaps the helper, whatever the result. */
enum status helper_start(const char *path, const int *streams, const struct text *order,
                         struct started *started, struct error *error) MUST_USE;

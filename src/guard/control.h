/* The ancillary data of a message that the guard sends for a caller. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>

#include "base/error.h"

/* Each changes a number in place, and returns 0 or a negated errno. */
struct control_visitor {
    void *state;
    int (*descriptor)(void *state, int *number);
    int (*process)(void *state, pid_t *process);
};

/* Visits every number that means something else to the guard than to the caller. One that it missed would
 * pass a descriptor of the guard's, so it refuses whatever the kernel might read differently. */
int control_translate(void *control, size_t length, const struct control_visitor *visitor) MUST_USE;

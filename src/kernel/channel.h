/* Messages between Wardcell's processes: one datagram each, perhaps with descriptors. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "base/error.h"

/* Both ends close on exec. */
enum status channel_open(int ends[2], struct error *error) MUST_USE;
/* `descriptor` is -1 for none. Returns false with errno set. Never raises SIGPIPE. */
bool channel_send(int channel, const void *message, size_t length, int descriptor) MUST_USE;
/* Returns the length, 0 when the peer has gone, or -1 with errno set: EMSGSIZE if the message or its
 * descriptor did not fit. `descriptor` may be NULL, and receives -1 if none came. `flags` are recv's. */
ssize_t channel_receive(int channel, void *message, size_t size, int *descriptor, int flags) MUST_USE;

enum {
    CHANNEL_MAX_DESCRIPTORS = 4
};

/* The same with several descriptors. Those that did not come are -1. */
bool channel_send_many(int channel, const void *message, size_t length, const int *descriptors,
                       size_t count) MUST_USE;
ssize_t channel_receive_many(int channel, void *message, size_t size, int *descriptors, size_t count,
                             int flags) MUST_USE;

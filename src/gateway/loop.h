/* The event loop of a gateway process: its count of connections, and its orderly end. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "base/error.h"

enum {
    MAX_CONNECTIONS = 4096
};

struct loop {
    struct event_base *events;
    size_t connections;
    size_t connection_limit;
    bool limit_reported;
    size_t holds;
    bool progressed; /* bytes have left the sandbox since this was last cleared */
    bool ending;
    struct event *control;
};

/* Raises the limit on descriptors, so it comes before confinement. */
enum status loop_open(struct loop *loop, struct error *error) MUST_USE;
/* Returns when the launcher has asked for the end, and nothing holds the loop or nothing moves any more. */
enum status loop_run(struct loop *loop, struct error *error) MUST_USE;

/* Counts a new connection, unless there are too many. loop_leave() ends it. */
bool loop_admit(struct loop *loop) MUST_USE;
void loop_leave(struct loop *loop);

/* A hold stands for bytes from the sandbox that may not have been passed on yet. A command can exit the
 * moment that it has written them. */
void loop_hold(struct loop *loop);
void loop_release(struct loop *loop);

/* Tells the user something through the launcher, unless `*told`, which it sets. */
void notify_once(bool *told, const char *format, ...) PRINTF_LIKE(2);

/* A new event that is already added, or NULL. `timeout` may be NULL. */
struct event *watch(struct event_base *events, int descriptor, short what, const struct timeval *timeout,
                    event_callback_fn callback, void *state) MUST_USE;
/* Frees an event, if there is one, and leaves NULL. */
void unwatch(struct event **event);

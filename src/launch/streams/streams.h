/* Chooses the command's standard streams. Pipes, files and connected Unix stream sockets pass as they are. */
#pragma once

#include "launch/terminal/relay.h"

enum {
    STREAM_COUNT = 3,
    STREAM_WATCHES = TERMINAL_WATCHES + 2 * STREAM_COUNT,
};

struct socket_relay;

/* Starts zeroed. */
struct streams {
    struct terminal_relay *terminal;            /* NULL without one */
    struct socket_relay *sockets[STREAM_COUNT]; /* NULL where there is none to relay */
    struct {
        bool is_set_aside;
        int descriptor;
    } own[STREAM_COUNT];
};

/* Puts the command's streams at descriptors 0 to 2 of this process, for init to inherit. `streams` is
 * released whatever the result. */
enum status streams_substitute(struct streams *streams, bool leave_terminal, struct error *error) MUST_USE;
/* Gives this process its own streams back. */
void streams_restore(struct streams *streams);
void streams_release(struct streams *streams);

/* As terminal_relay_watch() and terminal_relay_serve(), for all that is relayed. */
int streams_watch(const struct streams *streams, struct pollfd watches[STREAM_WATCHES]);
enum status streams_serve(struct streams *streams, const struct pollfd watches[STREAM_WATCHES], int *stop,
                          struct error *error) MUST_USE;
/* Once the command has gone: delivers what it wrote, within `milliseconds` unless they are -1. A failure says
 * what was lost. */
enum status streams_finish(struct streams *streams, int milliseconds, struct error *error) MUST_USE;

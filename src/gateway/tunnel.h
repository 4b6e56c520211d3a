/* Relays bytes between two connected TCP sockets, with half-close and resets passed on. */
#pragma once

#include "gateway/loop.h"

enum {
    TUNNEL_PIPES = 8
};

/* Shared by the tunnels of one loop, and zeroed but for `loop` at first. */
struct tunnels {
    struct loop *loop;
    int idle_pipes[TUNNEL_PIPES][2];
    size_t idle_count;
    size_t pipe_count;
    char buffer[64 * 1024];
};

/* Takes both sockets, and one admitted connection of the loop. */
void tunnel_start(struct tunnels *tunnels, int inside, int outside);

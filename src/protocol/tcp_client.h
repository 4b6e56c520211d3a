/* The connecting end of TCP, as the gateway wants it. */
#pragma once

#include "protocol/sockets.h"

/* Returns a non-blocking socket with TCP_NODELAY, or -1 with errno set. The connection may still be under
 * way. */
int tcp_connect(const struct address *address, uint16_t port);
/* Once it is writable: 0, or the errno with which it failed. */
int tcp_error(int socket);
/* Closes an open socket so that its peer sees a failure, not a complete stream, and leaves -1. */
void tcp_reset(int *socket);

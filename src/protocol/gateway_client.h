/* Joins a socket of the command's to the gateway, in init. It decides nothing. */
#pragma once

#include <pthread.h>

#include "protocol/connect_request.h"
#include "protocol/sockets.h"

struct gateway_client {
    int requests;
    int listener; /* where the command's connections really end */
    pthread_mutex_t accepting;
};

/* 0.0.0.0 and :: */
extern const struct address any_ipv4, any_ipv6;

/* As for the kernel, dialling either of those means the loopback. */
struct connect_request connect_request_for(int socket, const union socket_address *dialled);
/* Asks the gateway, and if it agrees, starts to connect `socket` to `target`, an address of the listener's.
 * Returns 0 if a connect to `target` is to finish that, or else the errno of the command's call. */
int gateway_client_connect(struct gateway_client *client, int socket, const struct connect_request *request,
                           const union socket_address *target);

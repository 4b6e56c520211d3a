/* Init's side of the network: it joins the command's sockets to the gateway. It decides nothing. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

struct relay;

/* Sends the namespace's DNS socket as the first message on `requests`, which it borrows. The relay lasts as
 * long as init. */
enum status relay_open(int requests, struct relay **relay, struct error *error) MUST_USE;
/* As connect_hook. */
int relay_connect(struct relay *relay, int socket, const struct sockaddr *address, socklen_t length);
void relay_restore_port(struct relay *relay, int socket, struct sockaddr *peer);

/* Holds an inbound port on the host's loopback for as long as a program inside listens on it. */
#pragma once

#include "gateway/loop.h"
#include "protocol/sockets.h"

/* `orders` brings a port with three descriptors: one to close when the port is open, and unbound sockets of
 * the host's for IPv4 and, if it has that, IPv6. `inside` has the addresses of the sandbox's servers, and is
 * borrowed. `on_client` is called when a listener is readable. */
enum status host_ports_serve(struct loop *loop, int orders, const struct address inside[LOCALHOST_COUNT],
                             event_callback_fn on_client, void *state, struct error *error) MUST_USE;

/* Between the policy's addresses and the kernel's, and TCP sockets as every hop wants them. */
#pragma once

#include <netinet/in.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "policy/address.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

union socket_address socket_address_of(const struct address *address, uint16_t port);
/* False unless it is a whole IPv4 or IPv6 address. */
bool socket_address_copy(const struct sockaddr *source, socklen_t length,
                         union socket_address *copy) MUST_USE;
struct address socket_address_host(const union socket_address *address);
uint16_t socket_address_port(const union socket_address *address);
void socket_address_set_port(union socket_address *address, uint16_t port);

/* Each returns a non-blocking socket with TCP_NODELAY, or -1 with errno set. `::` listens for IPv4 too. */
int tcp_socket(int family);
int tcp_listen(const struct address *address, uint16_t port);
/* The two steps of that. The second may be tried again, and returns false with errno set. */
int tcp_server_socket(int family);
bool tcp_listen_on(int socket, const struct address *address, uint16_t port) MUST_USE;
/* Whether an errno from the above means that this machine has no IPv6. */
bool means_no_ipv6(int error_number);

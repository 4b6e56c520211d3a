/* Converts socket addresses, and makes TCP sockets, for the launcher, init and the gateway. */
#include "protocol/sockets.h"

#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>

#include "base/cleanup.h"

enum {
    IPV4_OFFSET = 12
};

union socket_address socket_address_of(const struct address *address, uint16_t port)
{
    union socket_address result = {.ipv6 = {.sin6_family = address_is_ipv4(address) ? AF_INET : AF_INET6}};
    if (result.any.sa_family == AF_INET)
        memcpy(&result.ipv4.sin_addr, address->bytes + IPV4_OFFSET, sizeof result.ipv4.sin_addr);
    else
        memcpy(&result.ipv6.sin6_addr, address->bytes, sizeof address->bytes);
    socket_address_set_port(&result, port);
    return result;
}

/* The kernel takes an IPv6 address without its scope, so this must too, or such a call would go unjudged. */
bool socket_address_copy(const struct sockaddr *source, socklen_t length, union socket_address *copy)
{
    memset(copy, 0, sizeof *copy);
    memcpy(copy, source, length < sizeof *copy ? length : sizeof *copy);
    if (copy->any.sa_family == AF_INET)
        return length >= sizeof copy->ipv4;
    return copy->any.sa_family == AF_INET6 && length >= offsetof(struct sockaddr_in6, sin6_scope_id);
}

struct address socket_address_host(const union socket_address *address)
{
    struct address host = {{[10] = 0xff, 0xff}};
    if (address->any.sa_family == AF_INET)
        memcpy(host.bytes + IPV4_OFFSET, &address->ipv4.sin_addr, sizeof address->ipv4.sin_addr);
    else
        memcpy(host.bytes, &address->ipv6.sin6_addr, sizeof host.bytes);
    return host;
}

uint16_t socket_address_port(const union socket_address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->ipv4.sin_port : address->ipv6.sin6_port);
}

void socket_address_set_port(union socket_address *address, uint16_t port)
{
    if (address->any.sa_family == AF_INET)
        address->ipv4.sin_port = htons(port);
    else
        address->ipv6.sin6_port = htons(port);
}

static bool set_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

int tcp_socket(int family)
{
    AUTO_CLOSE int result = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return result >= 0 && set_option(result, IPPROTO_TCP, TCP_NODELAY, 1) ? take_descriptor(&result) : -1;
}

int tcp_server_socket(int family)
{
    AUTO_CLOSE int result = tcp_socket(family);
    if (result < 0 || !set_option(result, SOL_SOCKET, SO_REUSEADDR, 1) ||
        (family == AF_INET6 && !set_option(result, IPPROTO_IPV6, IPV6_V6ONLY, 0)))
        return -1;
    return take_descriptor(&result);
}

/* Of two that race for a port, both may bind, and then one cannot listen. It stays bound for its next try. */
bool tcp_listen_on(int socket, const struct address *address, uint16_t port)
{
    union socket_address local = socket_address_of(address, port), bound = {0};
    return getsockname(socket, &bound.any, &(socklen_t){sizeof bound}) == 0 &&
           (socket_address_port(&bound) != 0 || bind(socket, &local.any, sizeof local) == 0) &&
           listen(socket, SOMAXCONN) == 0;
}

int tcp_listen(const struct address *address, uint16_t port)
{
    AUTO_CLOSE int listener = tcp_server_socket(address_is_ipv4(address) ? AF_INET : AF_INET6);
    return listener >= 0 && tcp_listen_on(listener, address, port) ? take_descriptor(&listener) : -1;
}

bool means_no_ipv6(int error_number)
{
    return error_number == EAFNOSUPPORT || error_number == EADDRNOTAVAIL;
}

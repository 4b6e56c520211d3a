/* Leads connections to the gateway. Runs on the guard's threads, on the command's sockets and addresses.
 *
 * A listener on the dialled port, and even a socket accepted there, would keep the command from binding that
 * port, and a wildcard listener of the command's would catch connections meant for other hosts. So once the
 * gateway has agreed, the socket is connected to the dialled address on one privileged port, which the
 * command could never bind, and the accepted end goes to the gateway. */
#include "backend/namespaces/inside/relay.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/cleanup.h"
#include "kernel/channel.h"
#include "protocol/connect_request.h"
#include "protocol/gateway_client.h"
#include "protocol/listening.h"
#include "protocol/sockets.h"

enum {
    RELAY_PORT = 1,
    REMEMBERED_PORTS = 16384,
};

struct relay {
    struct gateway_client gateway;
    uint64_t namespace;
    /* For getpeername: a socket's cookie in the upper 48 bits, and the port that it dialled. */
    _Atomic uint64_t dialled[REMEMBERED_PORTS];
};

/* 0 on failure, which the kernel never gives out. */
static uint64_t cookie_of(int socket, int name)
{
    uint64_t cookie = 0;
    getsockopt(socket, SOL_SOCKET, name, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

static enum status send_dns_socket(int requests, struct error *error)
{
    union socket_address local = socket_address_of(&sandbox_address, DNS_PORT);
    AUTO_CLOSE int dns = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dns < 0 || bind(dns, &local.any, sizeof local) < 0 || !channel_send(requests, "", 1, dns))
        return error_system(error, "cannot set up the sandbox's resolver");
    return STATUS_OK;
}

enum status relay_open(int requests, struct relay **relay, struct error *error)
{
    TRY(send_dns_socket(requests, error));
    AUTO_CLOSE int listener = tcp_listen(&any_ipv6, RELAY_PORT);
    if (listener < 0 && means_no_ipv6(errno))
        listener = tcp_listen(&any_ipv4, RELAY_PORT);
    if (listener < 0)
        return error_system(error, "cannot listen for the sandbox's connections");
    if (!(*relay = calloc(1, sizeof **relay)))
        return error_no_memory(error);
    (*relay)->gateway.requests = requests;
    (*relay)->namespace = cookie_of(listener, SO_NETNS_COOKIE);
    (*relay)->gateway.listener = take_descriptor(&listener);
    pthread_mutex_init(&(*relay)->gateway.accepting, NULL);
    return STATUS_OK;
}

static bool is_unconnected_tcp(int socket)
{
    uint8_t state; /* the first member of struct tcp_info */
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof state}) == 0 &&
           state == TCP_CLOSE;
}

/* 1 if the connection is the sandbox's own business, 0 if it is the gateway's, or -1 with errno set. The
 * relay's own port counts as the gateway's, or init's listener would pass for one of the command's. */
static int stays_inside(const struct connect_request *request)
{
    if (request->port == RELAY_PORT)
        return 0;
    if (same_address(&request->address, &sandbox_address))
        return request->port != DNS_PORT;
    return address_is_loopback(&request->address) ? is_listening(&request->address, request->port) : 0;
}

/* No rule is applied here. The namespace has no way out, so a socket of its own that is let through reaches
 * only the sandbox, and the gateway judges each request for itself. */
int relay_connect(struct relay *relay, int socket, const struct sockaddr *address, socklen_t length)
{
    /* An inherited socket belongs to the host's network, where no rule would apply. */
    if (cookie_of(socket, SO_NETNS_COOKIE) != relay->namespace)
        return EACCES;
    union socket_address target;
    if (!socket_address_copy(address, length, &target) || !is_unconnected_tcp(socket))
        return 0;
    struct connect_request request = connect_request_for(socket, &target);
    int inside = request.port == 0 ? 1 : stays_inside(&request);
    if (inside != 0)
        return inside < 0 ? errno : 0;

    uint64_t cookie = cookie_of(socket, SO_COOKIE);
    relay->dialled[cookie % REMEMBERED_PORTS] = cookie << 16 | request.port;
    socket_address_set_port(&target, RELAY_PORT);
    return gateway_client_connect(&relay->gateway, socket, &request, &target);
}

void relay_restore_port(struct relay *relay, int socket, struct sockaddr *peer)
{
    union socket_address *address = (union socket_address *)peer;
    uint64_t cookie = cookie_of(socket, SO_COOKIE), entry = relay->dialled[cookie % REMEMBERED_PORTS];
    if (socket_address_port(address) == RELAY_PORT && entry >> 16 == cookie)
        socket_address_set_port(address, (uint16_t)entry);
}

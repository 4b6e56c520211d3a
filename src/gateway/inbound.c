/* Serves `allow_inbound` in a process of its own, which joins the sandbox's network namespace. Its listeners
 * are made in the host's and stay there, so it can accept from the host but dial only inside. A
 * sandbox that shares the host's network has no namespace to join, and listens on addresses of its own. */
#include "gateway/inbound.h"

#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "gateway/confine.h"
#include "gateway/host_ports.h"
#include "gateway/startup.h"
#include "gateway/tunnel.h"
#include "protocol/sockets.h"
#include "protocol/tcp_client.h"

static const struct timeval connect_limit = {.tv_sec = 60};

struct inbound {
    struct gateway gateway;
    struct loop loop;
    struct tunnels tunnels;
    struct address inside[LOCALHOST_COUNT]; /* where the sandbox's servers listen, for IPv4 and for IPv6 */
};

struct inbound_client {
    struct inbound *inbound;
    int socket;
    uint16_t port;
    size_t tried; /* of the addresses, since a server inside may have bound only one */
};

static void try_next_address(struct inbound_client *client);

static void on_connected(int inside, short what, void *state)
{
    struct inbound_client *client = state;
    if (what & EV_WRITE && tcp_error(inside) == 0) {
        tunnel_start(&client->inbound->tunnels, inside, client->socket);
        free(client);
    } else {
        close(inside);
        try_next_address(client);
    }
}

static void try_next_address(struct inbound_client *client)
{
    struct loop *loop = &client->inbound->loop;
    while (client->tried < LOCALHOST_COUNT) {
        int inside = tcp_connect(&client->inbound->inside[client->tried++], client->port);
        if (inside >= 0 &&
            event_base_once(loop->events, inside, EV_WRITE, on_connected, client, &connect_limit) == 0)
            return;
        close_descriptor(&inside);
    }
    tcp_reset(&client->socket);
    loop_leave(loop);
    free(client);
}

static bool is_allowed(const struct gateway *gateway, uint16_t port)
{
    char target[sizeof "65535"];
    snprintf(target, sizeof target, "%u", port);
    struct decision decision = decide_inbound(gateway->sandbox, port);
    gateway_record(gateway, QUERY_INBOUND, target, &decision);
    return decision.verdict == VERDICT_ALLOW;
}

/* The port is read from the accepted socket and judged again. So whatever was ordered, nothing passes on a
 * port that the policy does not allow. */
static void on_client(int listener, short what, void *state)
{
    (void)what;
    struct inbound *inbound = state;
    union socket_address local = {0};
    CLEANUP(tcp_reset) int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    AUTO_FREE struct inbound_client *client = malloc(sizeof *client);
    if (socket < 0 || !client || getsockname(socket, &local.any, &(socklen_t){sizeof local}) < 0 ||
        !is_allowed(&inbound->gateway, socket_address_port(&local)) || !loop_admit(&inbound->loop))
        return;
    *client = (struct inbound_client){inbound, take_descriptor(&socket), socket_address_port(&local), 0};
    try_next_address(TAKE(client));
}

/* Whoever made a user namespace has every capability in it, and a socket leads to both namespaces. */
static enum status join_sandbox_network(int socket, struct error *error)
{
    AUTO_CLOSE int network = ioctl(socket, SIOCGSKNS);
    AUTO_CLOSE int user = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);
    if (user < 0 || setns(user, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0)
        return error_system(error, "cannot join the sandbox's network namespace");
    return STATUS_OK;
}

static enum status reach_sandbox(struct address inside[LOCALHOST_COUNT], struct error *error)
{
    AUTO_CLOSE int socket = DESCRIPTOR_DNS;
    union socket_address local = {0};
    if (getsockname(socket, &local.any, &(socklen_t){sizeof local}) < 0)
        return error_system(error, "cannot find the sandbox's address");
    struct address own = socket_address_host(&local);
    bool shares_network = address_is_loopback(&own);
    for (size_t i = 0; i < LOCALHOST_COUNT; i++, own.bytes[15]++)
        inside[i] = shares_network ? own : localhost_addresses[i];
    return shares_network ? STATUS_OK : join_sandbox_network(socket, error);
}

/* Joining a user namespace needs a single thread and a call that the filter refuses, so it comes first.
 * Confinement then drops the capabilities that it gave. */
enum status serve_inbound(struct error *error)
{
    static struct arena arena;
    static struct inbound inbound = {.tunnels.loop = &inbound.loop};
    struct startup startup;
    TRY(startup_read(&arena, &startup, &inbound.gateway, error));
    TRY(reach_sandbox(inbound.inside, error));
    TRY(loop_open(&inbound.loop, error));
    TRY(confine(&(struct confinement){0}, error));
    TRY(host_ports_serve(&inbound.loop, DESCRIPTOR_PORTS, inbound.inside, on_client, &inbound, error));
    return loop_run(&inbound.loop, error);
}

/* Passes the guard's notices on to the inbound process. Runs in the launcher, on ports that the command
 * chose. */
#include "launch/network/inbound_ports.h"

#include <poll.h>

#include "kernel/channel.h"
#include "policy/network.h"
#include "protocol/gateway_startup.h"
#include "protocol/sockets.h"

static enum status count_ports(const struct sandbox *sandbox, size_t *count, struct error *error)
{
    uint16_t ports[INBOUND_MAX_PORTS];
    *count = 0;
    FOR_EACH(rule, &sandbox_constraint(sandbox, 0)->by_kind[RULE_ALLOW_INBOUND]) {
        uint16_t port = (*rule)->network.host.ports[0].low;
        size_t known = 0;
        while (known < *count && ports[known] != port)
            known++;
        if (known < *count || decide_inbound(sandbox, port).verdict != VERDICT_ALLOW)
            continue;
        if (*count == INBOUND_MAX_PORTS)
            return error_set(error, STATUS_LIMIT, "`allow_inbound` names more than %d ports",
                             INBOUND_MAX_PORTS);
        ports[(*count)++] = port;
    }
    return STATUS_OK;
}

enum status inbound_ports_open(const struct sandbox *sandbox, struct inbound_ports *ports,
                               struct error *error)
{
    size_t count = 0;
    TRY(count_ports(sandbox, &count, error));
    if (count == 0)
        return STATUS_OK;
    int ends[2];
    TRY(channel_open(ends, error));
    ports->init_end = ends[0];
    ports->notices = ends[1];
    TRY(channel_open(ends, error));
    ports->orders = ends[0];
    ports->inbound_end = ends[1];
    return STATUS_OK;
}

/* The guard's notice is not trusted: the port is judged here, before any socket of the host's is made. */
enum status inbound_ports_serve(struct inbound_ports *ports, const struct sandbox *sandbox,
                                struct error *error)
{
    uint16_t port;
    AUTO_CLOSE int waiter = -1;
    ssize_t length = channel_receive(ports->notices, &port, sizeof port, &waiter, MSG_DONTWAIT);
    if (length == 0)
        close_descriptor(&ports->notices);
    if (length != sizeof port || waiter < 0 || decide_inbound(sandbox, port).verdict != VERDICT_ALLOW)
        return STATUS_OK;
    /* A command that floods the channel must not hold the launcher up. */
    if (poll(&(struct pollfd){.fd = ports->orders, .events = POLLOUT}, 1, 0) != 1)
        return error_set(error, STATUS_LIMIT, "port %u is not opened on the host: too many calls of listen",
                         port);
    AUTO_CLOSE int ipv4 = tcp_server_socket(AF_INET);
    AUTO_CLOSE int ipv6 = ipv4 < 0 ? -1 : tcp_server_socket(AF_INET6);
    if (ipv4 < 0 || (ipv6 < 0 && !means_no_ipv6(errno)) ||
        !channel_send_many(ports->orders, &port, sizeof port, (int[]){waiter, ipv4, ipv6}, ipv6 < 0 ? 2 : 3))
        return error_system(error, "cannot open port %u on the host", port);
    return STATUS_OK;
}

void inbound_ports_close(struct inbound_ports *ports)
{
    close_descriptor(&ports->init_end);
    close_descriptor(&ports->notices);
    close_descriptor(&ports->orders);
    close_descriptor(&ports->inbound_end);
}

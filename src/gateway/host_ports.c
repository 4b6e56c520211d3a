/* Opens and closes the host's ports, in the inbound process. The guard reports each listen, but nothing tells
 * of a socket's last close, so a port is looked at again and again while it is wanted.
 *
 * This process is in the sandbox's network namespace, so it sees the listeners inside, and cannot make a
 * socket of the host's. Those come with each order, and are bound only to localhost's addresses. */
#include "gateway/host_ports.h"

#include <string.h>

#include "kernel/channel.h"
#include "protocol/gateway_startup.h"
#include "protocol/listening.h"
#include "protocol/sockets.h"

static const struct timeval look_interval = {.tv_usec = 200000};

struct host_port {
    uint16_t number;
    struct event *timer; /* NULL while nothing inside listens, and the rest is unused */
    int sockets[LOCALHOST_COUNT];
    struct event *clients[LOCALHOST_COUNT]; /* NULL until that socket listens */
    bool reported;
};

/* It lasts as long as the process. */
static struct {
    struct loop *loop;
    struct event *orders;
    const struct address *inside;
    event_callback_fn on_client;
    void *state;
    struct host_port items[INBOUND_MAX_PORTS];
    size_t count;
} ports;

static void release(struct host_port *port)
{
    unwatch(&port->timer);
    for (size_t i = LOCALHOST_COUNT; i-- > 0;) {
        unwatch(&port->clients[i]);
        close_descriptor(&port->sockets[i]);
    }
}

/* IPv4 comes first and goes last, so two sandboxes that want one port never get an address each. */
static void take(struct host_port *port)
{
    for (size_t i = 0; i < LOCALHOST_COUNT; i++) {
        if (port->sockets[i] < 0 || port->clients[i])
            continue;
        if (tcp_listen_on(port->sockets[i], &localhost_addresses[i], port->number) &&
            (port->clients[i] = watch(ports.loop->events, port->sockets[i], EV_READ | EV_PERSIST, NULL,
                                      ports.on_client, ports.state)))
            continue;
        if (i > 0 && means_no_ipv6(errno)) {
            close_descriptor(&port->sockets[i]);
            continue;
        }
        notify_once(&port->reported, "the host's %s:%u does not lead to this sandbox%s: %s",
                    i == 0 ? "localhost" : "[::1]", port->number,
                    errno == EADDRINUSE ? " until it is free" : "", strerror(errno));
        return;
    }
    port->reported = false;
}

/* If the kernel cannot say, the port is kept. */
static void on_look(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    struct host_port *port = state;
    if (is_listening(&ports.inside[0], port->number) == 0 &&
        is_listening(&ports.inside[1], port->number) == 0)
        release(port);
    else
        take(port);
}

static struct host_port *find_port(uint16_t number)
{
    FOR_EACH(port, &ports)
        if (port->number == number)
            return port;
    if (ports.count == INBOUND_MAX_PORTS)
        return NULL;
    ports.items[ports.count] = (struct host_port){.number = number};
    return &ports.items[ports.count++];
}

static void on_order(int orders, short what, void *state)
{
    (void)what, (void)state;
    uint16_t number;
    int received[1 + LOCALHOST_COUNT];
    ssize_t length =
        channel_receive_many(orders, &number, sizeof number, received, COUNT_OF(received), MSG_DONTWAIT);
    struct host_port *port = length == sizeof number ? find_port(number) : NULL;
    if (length == 0)
        unwatch(&ports.orders);
    if (port && !port->timer) {
        port->timer = watch(ports.loop->events, -1, EV_PERSIST, &look_interval, on_look, port);
        for (size_t i = 0; port->timer && i < LOCALHOST_COUNT; i++)
            port->sockets[i] = take_descriptor(&received[1 + i]);
    }
    if (port && port->timer)
        on_look(-1, 0, port);
    else if (port)
        notify_once(&port->reported, "cannot open port %u on the host: out of memory", number);
    for (size_t i = 0; i < COUNT_OF(received); i++)
        close_descriptor(&received[i]);
}

enum status host_ports_serve(struct loop *loop, int orders, const struct address inside[LOCALHOST_COUNT],
                             event_callback_fn on_client, void *state, struct error *error)
{
    ports.loop = loop;
    ports.inside = inside;
    ports.on_client = on_client;
    ports.state = state;
    ports.orders = watch(loop->events, orders, EV_READ | EV_PERSIST, NULL, on_order, NULL);
    return ports.orders ? STATUS_OK : error_system(error, "cannot watch for inbound ports");
}

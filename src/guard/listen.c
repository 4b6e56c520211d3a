/* listen, in a sandbox with inbound ports. The guard decides nothing here: it names the port to the launcher,
 * and holds the call until the host's port is open, so a server that says it is ready can be reached. */
#include "guard/listen.h"

#include <poll.h>

#include "guard/caller.h"
#include "guard/handlers.h"
#include "guard/workers.h"
#include "kernel/channel.h"
#include "protocol/sockets.h"

enum {
    PATIENCE_MILLISECONDS = 5000
};

/* The other end of the new channel closes when the work is done. Returns false with errno set. */
static bool announce(int launcher, uint16_t port)
{
    int ends[2];
    struct error ignored;
    if (channel_open(ends, &ignored) != STATUS_OK)
        return false;
    AUTO_CLOSE int done = ends[0];
    bool sent = channel_send(launcher, &port, sizeof port, ends[1]);
    close_descriptor(&ends[1]);
    if (sent)
        poll(&(struct pollfd){.fd = done, .events = POLLIN}, 1, PATIENCE_MILLISECONDS);
    return sent;
}

static bool find_port(int socket, uint16_t *port)
{
    union socket_address local = {0};
    if (getsockname(socket, &local.any, &(socklen_t){sizeof local}) < 0 ||
        (local.any.sa_family != AF_INET && local.any.sa_family != AF_INET6))
        return false;
    *port = socket_address_port(&local);
    return true;
}

long listener_announce(const struct call *call, int socket)
{
    uint16_t port;
    if (call->guard->setup.listens < 0 || !find_port(socket, &port))
        return 0;
    workers_relieve();
    return announce(call->guard->setup.listens, port) ? 0 : -errno;
}

long handle_listen(struct call *call)
{
    AUTO_CLOSE int socket = caller_open_file(call, call->descriptor);
    /* The peers of a Unix socket learn who called listen. A caller that swaps sockets only misses its port.
     */
    if (socket < 0 || !find_port(socket, &(uint16_t){0}))
        return OUTCOME_CONTINUE;
    return listen(socket, (int)call->values[0]) < 0 ? -errno : listener_announce(call, socket);
}

/* Asks the gateway for a connection. Runs on the guard's threads, on the command's sockets. Once the gateway
 * has agreed, the socket is connected to a listener of init's, and the accepted end goes to the gateway. */
#include "protocol/gateway_client.h"

#include <fcntl.h>
#include <poll.h>

#include "base/cleanup.h"
#include "kernel/channel.h"

enum {
    ACCEPT_MILLISECONDS = 2000
};

const struct address any_ipv6 = {{0}};
const struct address any_ipv4 = {{[10] = 0xff, 0xff}};

struct connect_request connect_request_for(int socket, const union socket_address *dialled)
{
    struct connect_request request = {.address = socket_address_host(dialled),
                                      .port = socket_address_port(dialled),
                                      .blocking = !(fcntl(socket, F_GETFL) & O_NONBLOCK)};
    if (same_address(&request.address, &any_ipv4) || same_address(&request.address, &any_ipv6))
        request.address = localhost_addresses[address_is_ipv4(&request.address) ? 0 : 1];
    return request;
}

/* Returns 0 or an errno. */
static int ask_gateway(const struct gateway_client *client, const struct connect_request *request,
                       int *reply_channel)
{
    AUTO_TEXT struct text message = {0};
    connect_request_encode(request, &message);
    int ends[2];
    struct error ignored;
    if (message.failed || channel_open(ends, &ignored) != STATUS_OK)
        return ENOBUFS;
    *reply_channel = ends[0];
    bool sent = channel_send(client->requests, message.data, message.length, ends[1]);
    close(ends[1]);
    uint8_t reply;
    return sent && channel_receive(*reply_channel, &reply, 1, NULL, 0) == 1 ? reply : ENETUNREACH;
}

/* Never waits, and leaves the socket connecting, so that the next connect on it reports success. */
static bool begin_connect(int socket, const union socket_address *target)
{
    int flags = fcntl(socket, F_GETFL);
    if (flags < 0 || fcntl(socket, F_SETFL, flags | O_NONBLOCK) < 0)
        return false;
    int result = connect(socket, &target->any, sizeof *target) == 0 ? 0 : errno;
    fcntl(socket, F_SETFL, flags);
    errno = result;
    return result == 0 || result == EINPROGRESS;
}

static bool is_same_end(const union socket_address *left, const union socket_address *right)
{
    struct address hosts[] = {socket_address_host(left), socket_address_host(right)};
    return same_address(&hosts[0], &hosts[1]) && socket_address_port(left) == socket_address_port(right);
}

/* Drops any other connection, which TCP Fast Open can make without a connect. */
static int accept_peer_of(int listener, int socket)
{
    union socket_address expected = {0}, peer = {0};
    if (getsockname(socket, &expected.any, &(socklen_t){sizeof expected}) < 0)
        return -1;
    for (;;) {
        AUTO_CLOSE int accepted =
            accept4(listener, &peer.any, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted >= 0 && is_same_end(&peer, &expected))
            return take_descriptor(&accepted);
        if (accepted < 0 && errno != EAGAIN)
            return -1;
        if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, ACCEPT_MILLISECONDS) <= 0) {
            errno = ETIMEDOUT;
            return -1;
        }
    }
}

/* All connections arrive at one listener, which drops those that it does not expect. So only one thread at a
 * time may be between its connect and its accept. */
static int join_gateway(struct gateway_client *client, int socket, const union socket_address *target,
                        int reply_channel)
{
    pthread_mutex_lock(&client->accepting);
    AUTO_CLOSE int accepted = begin_connect(socket, target) ? accept_peer_of(client->listener, socket) : -1;
    int result = accepted < 0 ? errno : 0;
    pthread_mutex_unlock(&client->accepting);

    if (result == 0 && !channel_send(reply_channel, "", 1, accepted))
        result = ENETUNREACH;
    /* This undoes a connection that was begun, so the command is not left with one that leads nowhere. */
    if (result != 0)
        (void)connect(socket, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
    return result;
}

int gateway_client_connect(struct gateway_client *client, int socket, const struct connect_request *request,
                           const union socket_address *target)
{
    AUTO_CLOSE int reply_channel = -1;
    int result = ask_gateway(client, request, &reply_channel);
    if (result == 0)
        result = join_gateway(client, socket, target, reply_channel);
    return result == 0 && !request->blocking ? EINPROGRESS : result;
}

/* Relays a socket that is a standard stream. The launcher runs this. It copies bytes alone: no address and no
 * descriptor passes. The host's socket is shared with other programs, so its flags stay as they are and it is
 * never shut down. */
#include "launch/streams/socket_relay.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "launch/streams/waiting.h"

enum {
    LONGEST_MESSAGE = 1 << 18 /* a Unix socket's usual buffer holds no longer one */
};

struct flow {
    int from;
    int to;
    int ending; /* how to shut the inner socket down when this flow has ended */
    bool has_ended;
    size_t start;
    size_t end;
    char bytes[LONGEST_MESSAGE];
};

struct socket_relay {
    int outer;
    int inner;
    bool is_byte_stream;
    struct flow inward;
    struct flow outward;
};

static void end_flow(const struct socket_relay *relay, struct flow *flow)
{
    flow->has_ended = true;
    shutdown(relay->inner, flow->ending);
}

enum status socket_relay_open(int stream, int *inner, bool is_byte_stream, struct socket_relay **relay,
                              struct error *error)
{
    AUTO_FREE struct socket_relay *made = calloc(1, sizeof *made);
    if (!made || (made->outer = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
        return error_system(error, "cannot relay descriptor %d", stream);
    made->inner = take_descriptor(inner);
    made->is_byte_stream = is_byte_stream;
    made->inward.from = made->outward.to = made->outer;
    made->inward.to = made->outward.from = made->inner;
    made->inward.ending = SHUT_WR;
    made->outward.ending = SHUT_RD;
    /* What arrives on an output stream is not the command's to read. */
    if (stream != STDIN_FILENO)
        end_flow(made, &made->inward);
    *relay = TAKE(made);
    return STATUS_OK;
}

void socket_relay_free(struct socket_relay *relay)
{
    if (!relay)
        return;
    close_descriptor(&relay->outer);
    close_descriptor(&relay->inner);
    free(relay);
}

static struct pollfd watch_of(const struct flow *flow)
{
    if (flow->has_ended)
        return (struct pollfd){.fd = -1};
    return flow->start < flow->end ? (struct pollfd){.fd = flow->to, .events = POLLOUT}
                                   : (struct pollfd){.fd = flow->from, .events = POLLIN};
}

void socket_relay_watch(const struct socket_relay *relay, struct pollfd watches[2])
{
    watches[0] = watch_of(&relay->inward);
    watches[1] = watch_of(&relay->outward);
}

/* An empty datagram reads like the end. A Unix socket reports a reset once, ahead of what it still holds. */
static bool is_at_end(const struct socket_relay *relay, int socket, ssize_t result)
{
    struct pollfd closed = {.fd = socket, .events = POLLRDHUP};
    if (result == 0)
        return relay->is_byte_stream || (poll(&closed, 1, 0) == 1 && (closed.revents & POLLRDHUP));
    return result < 0 && errno != EAGAIN && !(errno == ECONNRESET && socket == relay->inner);
}

static void move(const struct socket_relay *relay, struct flow *flow)
{
    if (flow->has_ended)
        return;
    if (flow->start == flow->end) {
        ssize_t length = recv(flow->from, flow->bytes, sizeof flow->bytes, MSG_DONTWAIT);
        if (is_at_end(relay, flow->from, length))
            end_flow(relay, flow);
        if (length <= 0)
            return;
        flow->start = 0;
        flow->end = (size_t)length;
    }
    ssize_t sent =
        send(flow->to, flow->bytes + flow->start, flow->end - flow->start, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        flow->start += (size_t)sent;
    else if (errno != EAGAIN)
        end_flow(relay, flow);
}

void socket_relay_serve(struct socket_relay *relay)
{
    move(relay, &relay->inward);
    move(relay, &relay->outward);
    /* The peer sees the end once nobody holds the socket. */
    if (relay->inward.has_ended && relay->outward.has_ended)
        close_descriptor(&relay->outer);
}

bool socket_relay_finish(struct socket_relay *relay, int64_t deadline)
{
    struct flow *flow = &relay->outward;
    shutdown(relay->inner, SHUT_RD);
    for (move(relay, flow); !flow->has_ended && wait_for(watch_of(flow), deadline);)
        move(relay, flow);
    return flow->has_ended && flow->start == flow->end;
}

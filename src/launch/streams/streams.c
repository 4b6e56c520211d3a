/* Chooses the command's standard streams. A socket belongs to the network namespace that it was made in, so
 * one of the host's is a way out: it can be connected, or disconnected and connected again, or given an
 * address with each datagram. Only a connected Unix stream can do none of that, and no other socket enters
 * the sandbox. */
#include "launch/streams/streams.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "launch/streams/socket_relay.h"
#include "launch/streams/waiting.h"

static const char *const names[STREAM_COUNT] = {"input", "output", "error"};

static enum status substitute(struct streams *streams, int stream, int other, struct error *error)
{
    int own = fcntl(stream, F_DUPFD_CLOEXEC, STREAM_COUNT);
    streams->own[stream].descriptor = own;
    streams->own[stream].is_set_aside = own >= 0;
    if (own < 0 || dup2(other, stream) < 0)
        return error_system(error, "cannot replace standard %s", names[stream]);
    return STATUS_OK;
}

static int option_of(int socket, int name)
{
    int value;
    return getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) < 0 ? -1 : value;
}

/* Others can reach a socket that listens or has an address. */
static bool is_reachable(int socket)
{
    union {
        struct sockaddr any;
        struct sockaddr_in internet; /* the port is in the same place for IPv6 */
        struct sockaddr_storage room;
    } address = {0};
    socklen_t length = sizeof address;
    if (option_of(socket, SO_TYPE) == SOCK_STREAM)
        return option_of(socket, SO_ACCEPTCONN) != 0;
    if (getsockname(socket, &address.any, &length) < 0)
        return true;
    sa_family_t family = address.any.sa_family;
    return family == AF_INET || family == AF_INET6 ? address.internet.sin_port != 0
                                                   : length > sizeof address.any.sa_family;
}

/* Streams that are one socket share one relay, which keeps output and errors in order. */
static int find_same_socket(const struct streams *streams, int stream, const struct stat *info)
{
    struct stat other;
    for (int earlier = 0; earlier < stream; earlier++)
        if (streams->own[earlier].is_set_aside && fstat(streams->own[earlier].descriptor, &other) == 0 &&
            other.st_dev == info->st_dev && other.st_ino == info->st_ino)
            return earlier;
    return -1;
}

static enum status substitute_socket(struct streams *streams, int stream, const struct stat *info,
                                     struct error *error)
{
    int same = find_same_socket(streams, stream, info);
    if (same >= 0)
        return substitute(streams, stream, same, error);
    int family = option_of(stream, SO_DOMAIN);
    int type = option_of(stream, SO_TYPE);
    struct sockaddr_storage peer;
    /* A netlink socket names the kernel as its peer, whether or not it was ever connected. */
    bool is_connected =
        family != AF_NETLINK && getpeername(stream, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
    if (is_connected && family == AF_UNIX && (type == SOCK_STREAM || type == SOCK_SEQPACKET))
        return STATUS_OK;
    if (!is_connected && is_reachable(stream))
        return error_set(
            error, STATUS_INVALID,
            "standard %s is a socket that waits for any peer, which would lead out of the sandbox: "
            "pass a connected one, or use `allow_inbound`",
            names[stream]);

    int ends[2];
    if (socketpair(AF_UNIX, (type == SOCK_STREAM ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot replace standard %s", names[stream]);
    AUTO_CLOSE int inner = ends[0], commands = ends[1];
    /* A connection that has ended has no peer either, and may still hold what was sent. */
    bool is_relayed = is_connected || (type == SOCK_STREAM && family != AF_UNIX);
    if (is_relayed)
        TRY(socket_relay_open(stream, &inner, type == SOCK_STREAM, &streams->sockets[stream], error));
    return substitute(streams, stream, commands, error);
}

enum status streams_substitute(struct streams *streams, bool leave_terminal, struct error *error)
{
    if (!leave_terminal)
        TRY(terminal_relay_open(&streams->terminal, error));
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        struct stat info;
        if (streams->terminal && terminal_relay_replaces(streams->terminal, stream))
            TRY(substitute(streams, stream, terminal_relay_slave(streams->terminal), error));
        else if (fstat(stream, &info) < 0 && errno != EBADF)
            return error_system(error, "cannot examine standard %s", names[stream]);
        else if (fcntl(stream, F_GETFD) == 0 && S_ISSOCK(info.st_mode) && !(fcntl(stream, F_GETFL) & O_PATH))
            TRY(substitute_socket(streams, stream, &info, error));
    }
    return STATUS_OK;
}

void streams_restore(struct streams *streams)
{
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (!streams->own[stream].is_set_aside)
            continue;
        dup2(streams->own[stream].descriptor, stream);
        close(streams->own[stream].descriptor);
        streams->own[stream].is_set_aside = false;
    }
}

void streams_release(struct streams *streams)
{
    streams_restore(streams);
    terminal_relay_free(TAKE(streams->terminal));
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        socket_relay_free(TAKE(streams->sockets[stream]));
}

int streams_watch(const struct streams *streams, struct pollfd watches[STREAM_WATCHES])
{
    for (int i = 0; i < STREAM_WATCHES; i++)
        watches[i] = (struct pollfd){.fd = -1};
    for (size_t stream = 0; stream < STREAM_COUNT; stream++)
        if (streams->sockets[stream])
            socket_relay_watch(streams->sockets[stream], watches + TERMINAL_WATCHES + 2 * stream);
    return streams->terminal ? terminal_relay_watch(streams->terminal, watches) : -1;
}

enum status streams_serve(struct streams *streams, const struct pollfd watches[STREAM_WATCHES], int *stop,
                          struct error *error)
{
    *stop = 0;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (streams->sockets[stream])
            socket_relay_serve(streams->sockets[stream]);
    return streams->terminal ? terminal_relay_serve(streams->terminal, watches, stop, error) : STATUS_OK;
}

enum status streams_finish(struct streams *streams, int milliseconds, struct error *error)
{
    enum status status = STATUS_OK;
    int64_t deadline = deadline_after(milliseconds);
    if (streams->terminal && !terminal_relay_finish(streams->terminal, milliseconds))
        status = error_set(error, STATUS_SYSTEM,
                           "the command ended without reading what you typed: it is discarded");
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (streams->sockets[stream] && !socket_relay_finish(streams->sockets[stream], deadline))
            status =
                error_set(error, STATUS_SYSTEM,
                          "the socket at standard %s did not take all the command's output", names[stream]);
    return status;
}

/* Makes, binds and connects the command's sockets. Runs in the guard, on the command's arguments, where the
 * sandbox shares the host's network. The command gets only sockets that reach nobody until they are bound or
 * connected, and the guard does both itself. So there is no UDP, and no Unix datagram socket: a send on one
 * can name its own destination. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "guard/caller.h"
#include "guard/handlers.h"
#include "guard/handover.h"
#include "guard/listen.h"
#include "guard/shared_host/held.h"
#include "guard/sockets.h"
#include "guard/workers.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

enum {
    TYPE_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK,
    REMEMBERED_SOCKETS = 16384,
};

enum end {
    LOCAL,
    PEER
};

/* The addresses that the command used, which are not those that the kernel has. A length of 0 means none. */
static struct {
    pthread_mutex_t lock;
    struct names {
        ino_t inode;
        bool listens;
        bool is_connecting;               /* the next connect() tells that it has succeeded */
        struct sockaddr_in6 addresses[2]; /* IPv4 fits, with its port in the same place */
        socklen_t lengths[2];
    } by_inode[REMEMBERED_SOCKETS];
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct subject {
    ino_t inode;
    int socket;
    int domain;
};

static void subject_release(struct subject *subject)
{
    close_descriptor(&subject->socket);
}

#define SUBJECT(variable) CLEANUP(subject_release) struct subject variable = {.socket = -1}

static struct names names_of(ino_t inode)
{
    pthread_mutex_lock(&known.lock);
    struct names names = known.by_inode[inode % REMEMBERED_SOCKETS];
    pthread_mutex_unlock(&known.lock);
    return names.inode == inode ? names : (struct names){.inode = inode};
}

static void remember(const struct names *names)
{
    pthread_mutex_lock(&known.lock);
    known.by_inode[names->inode % REMEMBERED_SOCKETS] = *names;
    pthread_mutex_unlock(&known.lock);
}

static void remember_address(const struct subject *subject, enum end end, const struct endpoint *endpoint)
{
    struct names names = names_of(subject->inode);
    names.lengths[end] =
        subject->domain == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    memcpy(&names.addresses[end], &endpoint->storage, names.lengths[end]);
    /* The kernel may have chosen the port. */
    struct sockaddr_in6 real = {0};
    if (end == LOCAL &&
        getsockname(subject->socket, (struct sockaddr *)&real, &(socklen_t){sizeof real}) == 0)
        names.addresses[end].sin6_port = real.sin6_port;
    remember(&names);
}

/* A sequence of packets keeps the bounds of messages too, and ignores the address of a send. */
static int without_datagrams(int type)
{
    int kind = type & ~TYPE_FLAGS;
    return kind == SOCK_DGRAM || kind == SOCK_RAW ? SOCK_SEQPACKET | (type & TYPE_FLAGS) : type;
}

long handle_new_socket(struct call *call)
{
    int domain = (int)call->values[0], type = (int)call->values[1], protocol = (int)call->values[2];
    bool is_tcp = is_internet(domain) && (type & ~TYPE_FLAGS) == SOCK_STREAM &&
                  (protocol == 0 || protocol == IPPROTO_TCP);
    if (!is_tcp && domain != AF_UNIX && (domain != AF_NETLINK || protocol != NETLINK_ROUTE))
        return -EPROTONOSUPPORT;
    AUTO_CLOSE int made =
        socket(domain, (domain == AF_UNIX ? without_datagrams(type) : type) | SOCK_CLOEXEC, protocol);
    /* Only a capability could undo this, so no option of the command's can send a packet off the machine. */
    if (made < 0 || (is_tcp && setsockopt(made, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") < 0))
        return -errno;
    return held_give(call, take_descriptor(&made), type);
}

long handle_new_pair(struct call *call)
{
    int type = (int)call->values[1];
    int ends[2];
    if ((int)call->values[0] != AF_UNIX)
        return -EOPNOTSUPP;
    if (socketpair(AF_UNIX, without_datagrams(type) | SOCK_CLOEXEC, (int)call->values[2], ends) < 0)
        return -errno;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        ends[i] = (int)hand_over(call, ends[i], type);
    return ends[0] < 0   ? ends[0]
           : ends[1] < 0 ? ends[1]
                         : caller_write(call, call->values[3], ends, sizeof ends);
}

/* A socket that is not held is connected or listening already, and the call fails with `otherwise`. */
static int fetch(const struct call *call, struct subject *subject, int otherwise)
{
    int failure = held_identify(call, call->descriptor, &subject->inode);
    subject->socket = failure ? failure : held_socket(subject->inode);
    if (subject->socket < 0)
        return subject->socket == -ENOENT ? -otherwise : subject->socket;
    subject->domain = socket_option(subject->socket, SO_DOMAIN);
    return subject->domain < 0 ? subject->domain : 0;
}

/* Every abstract name gets this sandbox's prefix, so none is the host's. One that the kernel reported has it
 * already. */
static int keep_name_inside(const struct guard *guard, struct endpoint *endpoint)
{
    if (endpoint->length <= PATH_OFFSET || endpoint->local.sun_path[0] != '\0')
        return 0;
    const char *prefix = guard->setup.network.abstract_prefix;
    char *name = endpoint->local.sun_path + 1;
    size_t length = endpoint->length - PATH_OFFSET - 1;
    if (length >= strlen(prefix) && memcmp(name, prefix, strlen(prefix)) == 0)
        return 0;
    if (endpoint->length + strlen(prefix) > sizeof endpoint->local)
        return -ENAMETOOLONG;
    memmove(name + strlen(prefix), name, length);
    memcpy(name, prefix, strlen(prefix)); // NOLINT(bugprone-not-null-terminated-result)
    endpoint->length += (socklen_t)strlen(prefix);
    return 0;
}

static long bind_subject(const struct call *call, const struct subject *subject, const struct endpoint *given)
{
    const struct guard_network *network = &call->guard->setup.network;
    struct endpoint real = *given;
    int failure = 0;
    /* The kernel would choose an abstract name with no prefix. */
    if (subject->domain == AF_UNIX && real.length == PATH_OFFSET)
        real.length += 1 + (socklen_t)sprintf(real.local.sun_path + 1, "%jx", (uintmax_t)subject->inode);
    if (subject->domain == AF_UNIX)
        failure = keep_name_inside(call->guard, &real);
    if (is_internet(subject->domain))
        failure = -network->place_bind(network->state, subject->socket, &real.any, real.length);
    if (failure)
        return failure;
    long outcome = endpoint_bind(call, subject->socket, subject->domain, &real);
    /* The address may be taken only by the guard's copy of a socket that has been closed. */
    if (outcome == -EADDRINUSE) {
        held_collect(call->guard);
        outcome = endpoint_bind(call, subject->socket, subject->domain, &real);
    }
    if (outcome == 0 && is_internet(subject->domain))
        remember_address(subject, LOCAL, given);
    if (outcome == 0 && subject->domain == AF_NETLINK)
        held_release(subject->inode);
    return outcome;
}

long handle_held_bind(struct call *call)
{
    SUBJECT(subject);
    ENDPOINT(endpoint);
    int failure = fetch(call, &subject, EINVAL);
    if (!failure)
        failure = endpoint_read(call, call->values[0], (int)call->values[1], &endpoint);
    return failure ? failure : bind_subject(call, &subject, &endpoint);
}

long handle_held_listen(struct call *call)
{
    SUBJECT(subject);
    long outcome = fetch(call, &subject, EINVAL);
    if (outcome)
        return outcome == -EINVAL && names_of(subject.inode).listens ? 0 : outcome;
    /* The kernel would bind it to all of the host's addresses. If it is bound already, this fails. */
    struct endpoint any = {.any.sa_family = (sa_family_t)subject.domain,
                           .length = sizeof(struct sockaddr_in6)};
    outcome = is_internet(subject.domain) ? bind_subject(call, &subject, &any) : 0;
    if (outcome == 0 || outcome == -EINVAL)
        outcome = outcome_of(listen(subject.socket, (int)call->values[0]));
    if (outcome)
        return outcome;
    struct names names = names_of(subject.inode);
    names.listens = true;
    remember(&names);
    held_release(subject.inode);
    return listener_announce(call, subject.socket);
}

/* Returns what it was before. */
static bool set_connecting(ino_t inode, bool is_connecting)
{
    struct names names = names_of(inode);
    if (names.is_connecting == is_connecting)
        return is_connecting;
    names.is_connecting = is_connecting;
    remember(&names);
    return !is_connecting;
}

long handle_held_connect(struct call *call)
{
    const struct guard_network *network = &call->guard->setup.network;
    SUBJECT(subject);
    ENDPOINT(real);
    long outcome = fetch(call, &subject, EISCONN);
    if (outcome == -EISCONN && set_connecting(subject.inode, false))
        return 0;
    if (!outcome)
        outcome = endpoint_read(call, call->values[0], (int)call->values[1], &real);
    if (outcome)
        return outcome;
    struct endpoint given = real;
    if (subject.domain == AF_UNIX && (outcome = keep_name_inside(call->guard, &real)) == 0)
        outcome = endpoint_pin(call, &real);
    if (is_internet(subject.domain)) {
        workers_relieve();
        outcome = -network->place_connect(network->state, subject.socket, &real.any, real.length);
    }
    if (!outcome)
        outcome = INTERRUPTIBLE(call, connect(subject.socket, &real.any, real.length));
    if (outcome != 0 && outcome != -EINPROGRESS)
        return outcome;
    if (is_internet(subject.domain))
        remember_address(&subject, PEER, &given);
    if (outcome == -EINPROGRESS)
        set_connecting(subject.inode, true);
    held_release(subject.inode);
    return outcome;
}

/* These calls give access to nothing, so the kernel may answer whatever needs no change. */
static long report_name(const struct call *call, enum end end)
{
    ino_t inode;
    if (held_identify(call, call->descriptor, &inode) < 0)
        return OUTCOME_CONTINUE;
    struct names names = names_of(inode);
    if (names.lengths[end] == 0)
        return OUTCOME_CONTINUE;
    return address_write(call, &names.addresses[end], names.lengths[end]);
}

long handle_local_name(struct call *call)
{
    return report_name(call, LOCAL);
}

long handle_peer_name(struct call *call)
{
    return report_name(call, PEER);
}

/* With Fast Open a send connects, or completes a connection that was judged long before. */
long handle_fast_open(struct call *call)
{
    (void)call;
    return -EOPNOTSUPP;
}

/* The level is in a register, where the caller cannot change it. */
long handle_fast_open_option(struct call *call)
{
    return (int)call->values[0] == IPPROTO_TCP ? -EOPNOTSUPP : OUTCOME_CONTINUE;
}

/* Gives the sandbox its own part of the host's loopback. Runs on the guard's threads, on copies of the
 * command's sockets and addresses.
 *
 * Whatever the command binds is really bound to an address in 127.0.0.0/8 that only this sandbox uses. So its
 * ports are not those of `localhost`, or of another sandbox. Each connection is made to a listener there, or
 * to the gateway, and never to the address that was dialled. */
#include "backend/landlock/inside/loopback.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>

#include "kernel/channel.h"
#include "protocol/gateway_client.h"
#include "protocol/listening.h"

/* The inbound process relies on the order of the first two. */
enum own_address {
    FOR_IPV4,
    FOR_IPV6_ONLY, /* a server may listen on one port with a socket of each family */
    FOR_NOTHING,
    FOR_GATEWAY,
    OWN_ADDRESS_COUNT,
};

enum {
    MAX_ATTEMPTS = 64
};

static struct {
    struct address first;
    char prefix[sizeof "wardcell-123456/"];
    struct gateway_client gateway;
    uint16_t gateway_port;
    atomic_bool missed;
} loopback = {.gateway.accepting = PTHREAD_MUTEX_INITIALIZER};

static struct address own(enum own_address which)
{
    struct address address = loopback.first;
    address.bytes[15] += which;
    return address;
}

/* An abstract name belongs to the network namespace, as the addresses do, so it can stand for them. */
static enum status claim_addresses(struct error *error)
{
    AUTO_CLOSE int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    uint8_t *bytes = loopback.first.bytes + 13;
    loopback.first = localhost_addresses[0];
    for (int i = 0; i < MAX_ATTEMPTS && claim >= 0 && getrandom(bytes, 3, 0) == 3; i++) {
        bytes[0] = 1 + bytes[0] % 254;
        bytes[2] -= bytes[2] % OWN_ADDRESS_COUNT;
        snprintf(loopback.prefix, sizeof loopback.prefix, "wardcell-%02x%02x%02x/", bytes[0], bytes[1],
                 bytes[2]);
        struct sockaddr_un name = {.sun_family = AF_UNIX};
        size_t length = (size_t)(stpcpy(name.sun_path + 1, loopback.prefix) - (char *)&name) - 1;
        if (bind(claim, (struct sockaddr *)&name, (socklen_t)length) == 0) {
            take_descriptor(&claim);
            return STATUS_OK;
        }
    }
    return error_system(error, "cannot choose the sandbox's loopback addresses");
}

static int option(int socket, int level, int name)
{
    int value = 0;
    getsockopt(socket, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

/* Returns 0 or an errno. */
static int read_address(int socket, const struct sockaddr *given, socklen_t length,
                        union socket_address *copy)
{
    if (length >= sizeof given->sa_family && given->sa_family != option(socket, SOL_SOCKET, SO_DOMAIN))
        return EAFNOSUPPORT;
    return socket_address_copy(given, length, copy) ? 0 : EINVAL;
}

/* An IPv6 socket gets there by the mapped form, which needs no IPv6 on the machine. */
static void aim(int socket, union socket_address *target, enum own_address which, uint16_t port)
{
    struct address address = own(which);
    if (target->any.sa_family == AF_INET) {
        target->ipv4 = socket_address_of(&address, port).ipv4;
        return;
    }
    setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    target->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&target->ipv6.sin6_addr, address.bytes, sizeof address.bytes);
}

static bool is_any(const struct address *address)
{
    return same_address(address, &any_ipv4) || same_address(address, &any_ipv6);
}

static bool is_local(const struct address *address)
{
    return is_any(address) || address_is_loopback(address) || same_address(address, &sandbox_address);
}

static int place_bind(void *state, int socket, struct sockaddr *given, socklen_t length)
{
    (void)state;
    union socket_address wanted;
    int failure = read_address(socket, given, length, &wanted);
    if (failure)
        return failure;
    struct address host = socket_address_host(&wanted);
    if (!is_local(&host))
        return EADDRNOTAVAIL;
    bool ipv6_only = !address_is_ipv4(&host) && (!is_any(&host) || option(socket, IPPROTO_IPV6, IPV6_V6ONLY));
    aim(socket, (union socket_address *)given, ipv6_only ? FOR_IPV6_ONLY : FOR_IPV4,
        socket_address_port(&wanted));
    return 0;
}

/* 1 if the sandbox alone listens on a port, 0 if not, or -1 with errno set. A server outside that listens on
 * every address could get the connection, so its ports are never the sandbox's. */
static int find_own_listener(const struct connect_request *request, enum own_address *which)
{
    bool is_ipv4 = address_is_ipv4(&request->address);
    enum own_address order[] = {is_ipv4 ? FOR_IPV4 : FOR_IPV6_ONLY, is_ipv4 ? FOR_IPV6_ONLY : FOR_IPV4};
    int found = 0;
    for (size_t i = 0; found == 0 && i < COUNT_OF(order); i++) {
        struct address address = own(*which = order[i]);
        found = is_listening(&address, request->port);
    }
    struct address unused = own(FOR_NOTHING);
    int foreign = found > 0 ? is_listening(&unused, request->port) : 0;
    return foreign < 0 ? -1 : foreign ? 0 : found;
}

static int place_connect(void *state, int socket, struct sockaddr *given, socklen_t length)
{
    (void)state;
    union socket_address dialled;
    union socket_address *target = (union socket_address *)given;
    int failure = read_address(socket, given, length, &dialled);
    if (failure)
        return failure;
    struct connect_request request = connect_request_for(socket, &dialled);
    bool is_lookup = same_address(&request.address, &sandbox_address) && request.port == DNS_PORT;
    bool may_stay = !is_lookup && is_local(&request.address);
    enum own_address which;
    int stays = may_stay && request.port != 0 ? find_own_listener(&request, &which) : 0;
    if (stays > 0)
        aim(socket, target, which, request.port);
    if (stays != 0)
        return stays < 0 ? errno : 0;
    if (request.port == 0 ||
        (may_stay && (loopback.gateway.requests < 0 || !address_is_loopback(&request.address))))
        return ECONNREFUSED;
    if (loopback.gateway.requests < 0) {
        loopback.missed = true;
        return ENETUNREACH;
    }
    aim(socket, target, FOR_GATEWAY, loopback.gateway_port);
    return gateway_client_connect(&loopback.gateway, socket, &request, target);
}

/* The gateway expects a socket for lookups, whose address tells it where the sandbox listens. Lookups come by
 * TCP here, so this one is connected to itself, and hears nobody else. */
static int open_lookups(void)
{
    union socket_address local = socket_address_of(&loopback.first, 0);
    AUTO_CLOSE int lookups = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return lookups < 0 || bind(lookups, &local.any, sizeof local) < 0 ||
                   getsockname(lookups, &local.any, &(socklen_t){sizeof local}) < 0 ||
                   connect(lookups, &local.any, sizeof local) < 0
               ? -1
               : take_descriptor(&lookups);
}

static enum status reach_gateway(struct error *error)
{
    struct address address = own(FOR_GATEWAY);
    union socket_address bound = {0};
    AUTO_CLOSE int lookups = open_lookups();
    loopback.gateway.listener = tcp_listen(&address, 0);
    if (lookups < 0 || loopback.gateway.listener < 0 ||
        getsockname(loopback.gateway.listener, &bound.any, &(socklen_t){sizeof bound}) < 0 ||
        !channel_send(loopback.gateway.requests, "", 1, lookups))
        return error_system(error, "cannot listen for the sandbox's connections");
    loopback.gateway_port = socket_address_port(&bound);
    return STATUS_OK;
}

enum status loopback_open(int requests, struct guard_network *network, struct error *error)
{
    loopback.gateway.requests = requests;
    TRY(claim_addresses(error));
    *network = (struct guard_network){
        .place_bind = place_bind, .place_connect = place_connect, .abstract_prefix = loopback.prefix};
    return requests < 0 ? STATUS_OK : reach_gateway(error);
}

bool loopback_missed_network(void)
{
    return loopback.missed;
}

/* Asks the kernel for its listening TCP sockets: by sock_diag, or else from the table in /proc. */
#include "protocol/listening.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "protocol/sockets.h"

static bool serves(int family, const uint32_t words[4], const struct address *wanted)
{
    union socket_address bound = {.any.sa_family = family};
    if (family == AF_INET)
        bound.ipv4.sin_addr.s_addr = words[0];
    else
        memcpy(&bound.ipv6.sin6_addr, words, sizeof bound.ipv6.sin6_addr);
    struct address host = socket_address_host(&bound);
    bool wildcard = address_is_ipv4(&host) ? words[family == AF_INET ? 0 : 3] == 0
                                           : IN6_IS_ADDR_UNSPECIFIED(&bound.ipv6.sin6_addr);
    return wildcard || same_address(&host, wanted) ||
           (address_is_localhost(&host) && address_is_localhost(wanted));
}

static int ask_diagnostics(int family, const struct address *address, uint16_t port)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = 1 << TCP_LISTEN,
         .id.idiag_sport = htons(port)},
    };
    AUTO_CLOSE int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0 || send(netlink, &request, sizeof request, 0) < 0)
        return -1;
    alignas(struct nlmsghdr) char buffer[8192];
    for (ssize_t left; (left = recv(netlink, buffer, sizeof buffer, 0)) > 0;)
        for (struct nlmsghdr *reply = (void *)buffer; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return reply->nlmsg_type == NLMSG_DONE && *(int *)NLMSG_DATA(reply) == 0 ? 0 : -1;
            const struct inet_diag_msg *listener = NLMSG_DATA(reply);
            if (serves(family, listener->id.idiag_src, address))
                return 1;
        }
    return -1;
}

/* A line is `slot: local:port remote:port state ...` in hexadecimal, and listeners come first. */
static int read_table(int family, const struct address *address, uint16_t port)
{
    CLEANUP(fclose_pointer)
    FILE *table = fopen(family == AF_INET ? "/proc/self/net/tcp" : "/proc/self/net/tcp6", "re");
    if (!table)
        return family == AF_INET6 && errno == ENOENT ? 0 : -1;
    char line[256], digits[4][9] = {0}, local[33], local_port[5], state[3];
    while (fgets(line, sizeof line, table)) {
        if (sscanf(line, " %*[0-9]: %32[^:]:%4s %*s %2s", local, local_port, state) != 3)
            continue;
        if (strtoul(state, NULL, 16) != TCP_LISTEN)
            break;
        sscanf(local, "%8s%8s%8s%8s", digits[0], digits[1], digits[2], digits[3]);
        uint32_t words[4];
        for (size_t i = 0; i < 4; i++)
            words[i] = strtoul(digits[i], NULL, 16);
        if (strtoul(local_port, NULL, 16) == port && serves(family, words, address))
            return 1;
    }
    return ferror(table) ? -1 : 0;
}

/* The table is slow to read, so it is only for kernels whose diagnostics module is missing. */
static int find_listener(int family, const struct address *address, uint16_t port)
{
    int found = ask_diagnostics(family, address, port);
    return found >= 0 ? found : read_table(family, address, port);
}

int is_listening(const struct address *address, uint16_t port)
{
    int found = find_listener(AF_INET, address, port);
    return found != 0 ? found : find_listener(AF_INET6, address, port);
}

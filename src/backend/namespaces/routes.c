/* Sets up the sandbox's addresses and routes over netlink. Runs in the launcher's child, in the new
 * namespaces, before it executes wardcell-init. */
#include "backend/namespaces/routes.h"

#include <linux/rtnetlink.h>
#include <string.h>

#include "base/cleanup.h"
#include "protocol/connect_request.h"
#include "protocol/sockets.h"

enum {
    LOOPBACK_INDEX = 1 /* in every network namespace */
};

struct word_attribute {
    struct rtattr header;
    uint32_t value;
};

static struct word_attribute word_attribute(unsigned short type, uint32_t value)
{
    return (struct word_attribute){{.rta_len = sizeof(struct word_attribute), .rta_type = type}, value};
}

static struct nlmsghdr creation(uint16_t type, size_t size)
{
    return (struct nlmsghdr){
        .nlmsg_len = size, .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE};
}

static bool ask_kernel(int netlink, const struct nlmsghdr *request)
{
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } reply;
    if (send(netlink, request, request->nlmsg_len, 0) < 0 || recv(netlink, &reply, sizeof reply, 0) < 0)
        return false;
    errno = -reply.result.error;
    return errno == 0;
}

/* Without it, lookups with AI_ADDRCONFIG find no IPv4 address. */
static bool add_address(int netlink, uint32_t own)
{
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg address;
        struct word_attribute local;
    } request = {
        creation(RTM_NEWADDR, sizeof request),
        {.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = LOOPBACK_INDEX},
        word_attribute(IFA_LOCAL, own),
    };
    return ask_kernel(netlink, &request.header);
}

/* A route of type `local` delivers to this namespace's own sockets. So init's one listener can accept a
 * connection to any address, and no packet leaves. */
static bool add_default_route(int netlink, int family, uint32_t own)
{
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct word_attribute device;
        struct word_attribute source;
    } request = {
        creation(RTM_NEWROUTE, sizeof request - (family == AF_INET ? 0 : sizeof request.source)),
        {.rtm_family = family,
         .rtm_table = RT_TABLE_LOCAL,
         .rtm_protocol = RTPROT_BOOT,
         .rtm_scope = RT_SCOPE_HOST,
         .rtm_type = RTN_LOCAL},
        word_attribute(RTA_OIF, LOOPBACK_INDEX),
        word_attribute(RTA_PREFSRC, own),
    };
    return ask_kernel(netlink, &request.header);
}

enum status routes_install(struct error *error)
{
    uint32_t own = socket_address_of(&sandbox_address, 0).ipv4.sin_addr.s_addr;
    AUTO_CLOSE int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (netlink < 0 || !add_address(netlink, own) || !add_default_route(netlink, AF_INET, own))
        return error_system(error, "cannot set up the sandbox's IPv4 routes");
    /* A kernel without IPv6 says EOPNOTSUPP, and one that has it switched off says EACCES. */
    if (!add_default_route(netlink, AF_INET6, own) && errno != EOPNOTSUPP && errno != EACCES)
        return error_system(error, "cannot set up the sandbox's IPv6 route");
    return STATUS_OK;
}

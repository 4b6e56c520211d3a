/* Answers the command's DNS queries, over UDP and TCP. No query leaves the gateway, so DNS cannot carry data
 * out: a name that some rule could allow gets a synthetic address, and any other does not exist. */
#include "gateway/resolver.h"

#include <string.h>

#include "gateway/dns.h"
#include "protocol/sockets.h"

enum {
    LENGTH_SIZE = 2
};

static const struct timeval idle_limit = {.tv_sec = 10};

struct stream {
    struct service *service;
    struct event *readable;
    size_t length;
    uint8_t bytes[LENGTH_SIZE + DNS_MAX_QUERY];
};

/* An allowed lookup is not recorded, since nothing leaves for it. The connection that follows is. */
static bool may_resolve(struct service *service, const struct dns_query *query)
{
    struct decision decision = {.reason = REASON_NEVER};
    if (query->is_host_name)
        decision = decide_lookup(service->gateway.sandbox, query->name);
    if (decision.verdict == VERDICT_ALLOW)
        return true;
    if (denial_is_new(&service->last_lookup, query->name, false, false))
        gateway_record(&service->gateway, QUERY_DNS, query->name, &decision);
    return false;
}

void resolver_answer(struct service *service, const uint8_t *bytes, size_t length, struct text *reply)
{
    struct dns_query query;
    if (!dns_parse(bytes, length, &query))
        return;
    bool ipv6 = query.type == DNS_TYPE_AAAA, wants_address = ipv6 || query.type == DNS_TYPE_A;
    bool is_local = strcmp(query.name, "localhost") == 0;
    struct address address = localhost_addresses[ipv6];
    enum dns_code code = query.code;
    /* Programs look addresses up in passing, and no rule could allow it, so that is no denial to report. */
    if (code == DNS_NO_ERROR && !is_local &&
        (query.type == DNS_TYPE_POINTER || !may_resolve(service, &query)))
        code = DNS_NO_SUCH_NAME;
    if (code == DNS_NO_ERROR && !is_local && wants_address &&
        !names_address(&service->names, query.name, ipv6, &address)) {
        notify_once(&service->names_reported, "a lookup was refused: the limit is %d different names",
                    MAX_NAMES);
        code = DNS_SERVER_FAILURE;
    }
    dns_append_reply(reply, &query, code, code == DNS_NO_ERROR && wants_address ? &address : NULL);
}

static void on_datagram(int socket, short what, void *state)
{
    (void)what;
    uint8_t bytes[DNS_MAX_QUERY];
    union socket_address sender;
    socklen_t size = sizeof sender;
    ssize_t length = recvfrom(socket, bytes, sizeof bytes, 0, &sender.any, &size);
    AUTO_TEXT struct text reply = {0};
    if (length > 0)
        resolver_answer(state, bytes, length, &reply);
    if (reply.length > 0 && !reply.failed)
        sendto(socket, reply.data, reply.length, 0, &sender.any, size);
}

enum status resolver_serve_datagrams(struct service *service, int socket, struct error *error)
{
    /* A burst of lookups may be waiting for the gateway, and each one lost costs its sender seconds. */
    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){4 << 20}, sizeof(int));
    if (!watch(service->loop.events, socket, EV_READ | EV_PERSIST, NULL, on_datagram, service))
        return error_system(error, "cannot watch the resolver's socket");
    return STATUS_OK;
}

/* A client that lets a socket buffer's worth of replies pile up is dropped. */
static bool answer_whole_queries(struct stream *stream, int socket)
{
    for (;;) {
        struct cursor unread = cursor_over(stream->bytes, stream->length);
        struct cursor query = cursor_block(&unread, LENGTH_SIZE);
        /* The rest of the query is still to come, unless the buffer is full and it never can. */
        if (query.failed)
            return stream->length < sizeof stream->bytes;
        AUTO_TEXT struct text reply = {0}, framed = {0};
        resolver_answer(stream->service, query.next, query.left, &reply);
        text_put_integer(&framed, reply.length, LENGTH_SIZE);
        text_append_bytes(&framed, text_string(&reply), reply.length);
        if (reply.length == 0 || reply.failed || framed.failed ||
            send(socket, framed.data, framed.length, 0) != (ssize_t)framed.length)
            return false;
        memmove(stream->bytes, unread.next, stream->length = unread.left);
    }
}

static void close_stream(struct service *service, struct stream *stream, int socket)
{
    if (stream)
        unwatch(&stream->readable);
    free(stream);
    close(socket);
    loop_leave(&service->loop);
}

static void on_stream(int socket, short what, void *state)
{
    struct stream *stream = state;
    ssize_t length = 0;
    if (what & EV_READ)
        length = recv(socket, stream->bytes + stream->length, sizeof stream->bytes - stream->length, 0);
    if (length > 0)
        stream->length += length;
    if (length > 0 ? !answer_whole_queries(stream, socket) : length == 0 || errno != EAGAIN)
        close_stream(stream->service, stream, socket);
}

void resolver_serve_stream(struct service *service, int socket)
{
    struct stream *stream = calloc(1, sizeof *stream);
    if (stream) {
        stream->service = service;
        stream->readable =
            watch(service->loop.events, socket, EV_READ | EV_PERSIST, &idle_limit, on_stream, stream);
    }
    if (!stream || !stream->readable)
        close_stream(service, stream, socket);
}

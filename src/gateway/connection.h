/* One connection from the sandbox, once its name is resolved and judged. Sockets here are non-blocking and
 * have TCP_NODELAY. */
#pragma once

#include "gateway/gateway.h"
#include "policy/host.h"

struct connection {
    struct gateway *gateway;
    /* What was dialled, with its answers, for decide_request(). A program that dials `localhost` cannot be
     * told from one that dials a loopback address. With no answers the lookup failed, and so will a dial. */
    struct resolved resolved;
    /* On the answers. After a denial nothing can be dialled, and every request is refused with it. */
    struct decision decision;
    /* Any bytes may pass, and the connection is inspected only to be recorded: see connection_tunnel(). */
    bool may_tunnel;
};

/* Call it once, after cancelling the connection's dials. It closes no socket that was handed out. */
void connection_free(struct connection *connection);
/* Only if `may_tunnel`, with nothing read and no dial under way. Takes the connection and the socket. */
void connection_tunnel(struct connection *connection, int client);

enum dial_purpose {
    DIAL_STREAM,     /* TLS or opaque bytes: through a company proxy, CONNECT has already succeeded */
    DIAL_PLAIN_HTTP, /* through a company proxy, the socket leads to the proxy itself */
};

struct dial_result {
    int socket;                      /* the callback's to close; -1 on failure */
    int error_number;                /* on failure */
    const char *problem;             /* on failure, one line for the user; lent for the call; not escaped */
    bool to_proxy;                   /* send HTTP/1.1 with absolute targets */
    const char *proxy_authorization; /* with `to_proxy`: that header's value, or NULL. Always valid */
};

typedef void dial_callback(void *state, const struct dial_result *result);

struct dial;

/* Connects to one of the connection's authorised addresses. Any number of dials may run at once. The
 * callback runs once, within the time limit and never from inside this call, and the dial is then gone; it
 * may free the connection. Returns NULL when memory runs out. */
struct dial *dial_start(struct connection *connection, enum dial_purpose purpose, dial_callback *callback,
                        void *state) MUST_USE;
void dial_cancel(struct dial *dial);

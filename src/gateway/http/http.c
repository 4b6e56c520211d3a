/* Starts a session for each connection. Where a tunnel is allowed too, it first looks at what the client
 * opens with, without taking it from the socket, and gives back whatever is not surely HTTP. */
#include "gateway/http/http.h"

#include <sys/socket.h>

#include "base/cleanup.h"
#include "gateway/http/hosts.h"
#include "gateway/http/opening.h"
#include "gateway/http/session.h"

enum {
    HTTPS_PORT = 443
};

struct newcomer {
    struct http_server *server;
    struct connection *connection;
    ssize_t seen;
};

enum status http_server_new(struct gateway *gateway, struct http_server **server, struct error *error)
{
    *server = calloc(1, sizeof **server);
    if (!*server)
        return error_no_memory(error);
    (*server)->tls.gateway = gateway;
    return STATUS_OK;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    pool_close(&server->pool);
    tls_release(&server->tls);
    free(server);
}

static bool is_surely_http(const struct opening *opening, const struct destination *dialled)
{
    struct destination named;
    if (opening->kind != OPENING_TLS)
        return opening->kind == OPENING_HTTP1 || opening->kind == OPENING_HTTP2;
    return (opening->offers_http || (!opening->offers_protocols && dialled->port == HTTPS_PORT)) &&
           (!opening->server_name[0] || authority_agrees(dialled, opening->server_name, &named));
}

/* The socket counts as readable only once it holds this much, or has ended. */
static bool expect_bytes(int socket, int count)
{
    return setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &count, sizeof count) == 0;
}

static void look(evutil_socket_t client, short events, void *state);

static bool look_later(struct newcomer *newcomer, int client)
{
    static const struct timeval patience = {.tv_sec = SILENCE_SECONDS};
    return expect_bytes(client, (int)newcomer->seen + 1) &&
           event_base_once(newcomer->connection->gateway->events, client, EV_READ, look, newcomer,
                           &patience) == 0;
}

static void look(evutil_socket_t client, short events, void *state)
{
    (void)events;
    struct newcomer *newcomer = state;
    uint8_t bytes[MAX_OPENING];
    ssize_t length = recv(client, bytes, sizeof bytes, MSG_PEEK);
    struct opening opening = {.kind = OPENING_OTHER};
    if (length > newcomer->seen) {
        newcomer->seen = length;
        opening_read(bytes, (size_t)length, &opening);
    }
    if (opening.kind == OPENING_INCOMPLETE && look_later(newcomer, client))
        return;
    expect_bytes(client, 1);
    if (is_surely_http(&opening, newcomer->connection->resolved.destination))
        session_start(newcomer->server, newcomer->connection, client);
    else
        connection_tunnel(newcomer->connection, client);
    free(newcomer);
}

void http_serve(struct http_server *server, struct connection *connection, int client)
{
    if (!connection->may_tunnel) {
        session_start(server, connection, client);
        return;
    }
    struct newcomer *newcomer = malloc(sizeof *newcomer);
    if (newcomer)
        *newcomer = (struct newcomer){.server = server, .connection = connection};
    if (!newcomer || !look_later(newcomer, client)) {
        free(newcomer);
        connection_tunnel(connection, client);
    }
}

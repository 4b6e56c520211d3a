/* Starts a session for each connection. Where a tunnel is allowed too, it first looks at what the client
 * opens with, without taking it from the socket, and gives back whatever is not surely HTTP.
 *
 * That happens only while learning. Where the policy allows nothing but HTTP, every connection gets a
 * session. */
#include "gateway/http/http.h"

#include <sys/socket.h>

#include "base/cleanup.h"
#include "gateway/http/hosts.h"
#include "gateway/http/opening.h"
#include "gateway/http/pool.h"
#include "gateway/http/session.h"

enum {
    HTTPS_PORT = 443
};

struct undecided_client {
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

/* Some protocols have the server speak first, so a silent client gets the tunnel. */
static bool look_later(struct undecided_client *undecided, int client)
{
    static const struct timeval silence_limit = {.tv_sec = SILENCE_SECONDS};
    return expect_bytes(client, (int)undecided->seen + 1) &&
           event_base_once(undecided->connection->gateway->events, client, EV_READ, look, undecided,
                           &silence_limit) == 0;
}

static void look(evutil_socket_t client, short events, void *state)
{
    (void)events;
    struct undecided_client *undecided = state;
    uint8_t bytes[MAX_OPENING];
    ssize_t length = recv(client, bytes, sizeof bytes, MSG_PEEK);
    struct opening opening = {.kind = OPENING_OTHER};
    if (length > undecided->seen) {
        undecided->seen = length;
        opening_read(bytes, (size_t)length, &opening);
    }
    if (opening.kind == OPENING_INCOMPLETE && look_later(undecided, client))
        return;
    expect_bytes(client, 1);
    if (is_surely_http(&opening, undecided->connection->resolved.destination))
        session_start(undecided->server, undecided->connection, client);
    else
        connection_tunnel(undecided->connection, client);
    free(undecided);
}

void http_serve(struct http_server *server, struct connection *connection, int client)
{
    if (!connection->may_tunnel) {
        session_start(server, connection, client);
        return;
    }
    struct undecided_client *undecided = malloc(sizeof *undecided);
    if (undecided)
        *undecided = (struct undecided_client){.server = server, .connection = connection};
    if (!undecided || !look_later(undecided, client)) {
        free(undecided);
        connection_tunnel(connection, client);
    }
}

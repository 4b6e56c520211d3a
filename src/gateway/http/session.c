/* The loop that advances a session's links until none has work left. Only this loop frees links and
 * sessions. */
#include "gateway/http/session.h"

#include "base/cleanup.h"
#include "gateway/http/client.h"
#include "gateway/http/exchange.h"
#include "gateway/http/pool.h"
#include "gateway/http/servers.h"

/* Parts an ending link from its protocol and its exchanges. It may be called again. */
static void detach(struct link *link)
{
    struct session *session = link->session;
    if (link->protocol) {
        TAKE(link->protocol)->stop(link);
        link_set_timer(link, 0);
    }
    if (!link->faces_client) {
        server_lost(link);
    } else if (session->client) {
        session->client = NULL;
        while (!TAILQ_EMPTY(&link->ends))
            exchange_leave_client(TAILQ_FIRST(&link->ends)->exchange);
    }
}

/* Closing a socket with input unread sends a reset, which can destroy a response before the client has read
 * it. So a client gets time to finish sending. */
static void advance_closing(struct link *link)
{
    struct wire *wire = &link->wire;
    bool heard = wire->input.length > 0;
    buffer_release(&wire->input);
    wire_finish(wire);
    wire_flush(wire);
    if (wire->finished && (wire->ended || wire->unwritable || !link->faces_client))
        link->stage = LINK_CLOSED;
    else if (wire->finished && (heard || !link->keeps_time))
        link_set_timer(link, LINGER_SECONDS);
}

static void advance_open(struct link *link)
{
    link->protocol->advance(link);
    bool held_back = wire_congested(&link->wire);
    wire_flush(&link->wire);
    if (link->faces_client && link->wire.unwritable)
        link_abort(link, NULL);
    else if (held_back && !wire_congested(&link->wire))
        link_wake(link);
}

static void advance(struct link *link)
{
    if (link->stage == LINK_OPENING || link->stage == LINK_HANDSHAKING) {
        (link->faces_client ? client_advance : server_advance_handshake)(link);
        /* A waiting request can share a write with the end of the handshake. */
        if (link->stage == LINK_OPEN && !link->faces_client)
            servers_dispatch(link->session);
        if (link->stage < LINK_OPEN)
            wire_flush(&link->wire);
    }
    if (link->stage == LINK_OPEN)
        advance_open(link);
    if (link->stage >= LINK_CLOSING)
        detach(link);
    if (link->stage == LINK_CLOSING)
        advance_closing(link);
    if (link->stage == LINK_CLOSED || link->stage == LINK_DIALLING)
        return;
    bool was_ended = link->wire.ended;
    if (was_ended || link_wants_input(link))
        wire_listen(&link->wire, true);
    if (link->wire.ended != was_ended)
        link_wake(link);
}

static void advance_all(struct session *session)
{
    for (struct link *link = TAILQ_FIRST(&session->links), *next; link; link = next) {
        if (!session->client && link->end_count == 0 && link->stage < LINK_CLOSING && !link->parked &&
            !pool_park(link))
            link_close(link);
        bool awake = link->awake;
        link->awake = false;
        if (awake)
            advance(link);
        next = TAILQ_NEXT(link, place);
        if (link->stage == LINK_CLOSED && !link->awake)
            link_free(link);
    }
}

static void time_out(struct link *link)
{
    if (link->faces_client && link->stage < LINK_OPEN)
        client_time_out(link);
    else if (link->parked)
        link_close(link);
    else
        link_abort(link, "the server did not finish its handshake in time");
}

/* May free the session. */
static void session_run(struct session *session)
{
    while (session->awake) {
        session->awake = false;
        advance_all(session);
        servers_dispatch(session);
    }
    for (const struct link *link = TAILQ_FIRST(&session->links); link; link = TAILQ_NEXT(link, place))
        if (!link->parked)
            return;
    /* With only parked links left, the connection no longer counts against the gateway's limit. */
    if (session->connection)
        connection_free(TAKE(session->connection));
    if (TAILQ_EMPTY(&session->links))
        free(session);
}

void session_start(struct http_server *shared, struct connection *connection, int client)
{
    struct session *session = malloc(sizeof *session);
    if (session) {
        *session = (struct session){
            .connection = connection, .shared = shared, .run = session_run, .time_out = time_out};
        TAILQ_INIT(&session->links);
        TAILQ_INIT(&session->waiting);
        session->client = link_new(session, LINK_OPENING);
    }
    if (!session || !session->client) {
        free(session);
        close(client);
        connection_free(connection);
        return;
    }
    struct link *link = session->client;
    link->faces_client = true;
    link_set_timer(link, HANDSHAKE_SECONDS);
    if (link_attach(link, client))
        wire_receive(&link->wire);
    else
        link_abort(link, NULL);
    session_run(session);
}

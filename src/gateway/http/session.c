/* The life of links, and the loop that advances them. */
#include "gateway/http/session.h"

#include "base/cleanup.h"

void link_wake(struct link *link)
{
    if (link)
        link->awake = link->session->awake = true;
}

void link_close(struct link *link)
{
    if (link->stage < LINK_CLOSING)
        link->stage = link->stage == LINK_DIALLING ? LINK_CLOSED : LINK_CLOSING;
    link_wake(link);
}

void link_abort(struct link *link, const char *problem)
{
    if (problem && link->problem.length == 0)
        text_append(&link->problem, problem);
    link->stage = LINK_CLOSED;
    link_wake(link);
}

/* 0 stops it. */
void link_set_timer(struct link *link, int seconds)
{
    link->keeps_time = seconds > 0;
    if (seconds == 0)
        evtimer_del(link->timer);
    else if (evtimer_add(link->timer, &(struct timeval){.tv_sec = seconds}) != 0)
        link_abort(link, flaw_no_memory.text);
}

static void on_timer(evutil_socket_t socket, short events, void *state)
{
    (void)socket, (void)events;
    struct link *link = state;
    link->keeps_time = false;
    if (link->faces_client && link->stage < LINK_OPEN)
        client_time_out(link);
    else if (link->parked)
        link_close(link);
    else
        link_abort(link, "the server did not finish its handshake in time");
    link_wake(link);
    session_run(link->session);
}

static bool wants_input(const struct link *link)
{
    return link->stage != LINK_OPEN || link->protocol->wants_input(link);
}

static void on_socket(evutil_socket_t socket, short events, void *state)
{
    (void)socket;
    struct link *link = state;
    if (events & EV_WRITE) {
        wire_unblock(&link->wire);
    } else if (wants_input(link)) {
        wire_receive(&link->wire);
    } else {
        /* Pausing only when input has really come saves two system calls on most requests. */
        wire_listen(&link->wire, false);
    }
    link_wake(link);
    session_run(link->session);
}

struct link *link_new(struct session *session, enum link_stage stage)
{
    struct link *link = malloc(sizeof *link);
    if (!link)
        return NULL;
    *link = (struct link){.session = session, .stage = stage, .wire.socket = -1};
    link->timer = evtimer_new(session->connection->gateway->events, on_timer, link);
    if (!link->timer) {
        free(link);
        return NULL;
    }
    TAILQ_INIT(&link->ends);
    TAILQ_INSERT_TAIL(&session->links, link, place);
    return link;
}

bool link_attach(struct link *link, int socket)
{
    link_wake(link);
    return wire_open(&link->wire, link->session->connection->gateway->events, socket, on_socket, link);
}

void link_start(struct link *link, const struct protocol *protocol)
{
    if (!protocol->start(link)) {
        link_abort(link, flaw_no_memory.text);
        return;
    }
    link->protocol = protocol;
    link->stage = LINK_OPEN;
    if (link->faces_client || link->usable)
        link_set_timer(link, 0);
}

/* Parts an ending link from its protocol and its exchanges. It may be called again. */
static void retire(struct link *link)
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
    if (wire->finished && (wire->ended || wire->deaf || !link->faces_client))
        link->stage = LINK_CLOSED;
    else if (wire->finished && (heard || !link->keeps_time))
        link_set_timer(link, LINGER_SECONDS);
}

static void advance_open(struct link *link)
{
    link->protocol->advance(link);
    bool held_back = wire_congested(&link->wire);
    wire_flush(&link->wire);
    if (link->faces_client && link->wire.deaf)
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
        retire(link);
    if (link->stage == LINK_CLOSING)
        advance_closing(link);
    if (link->stage == LINK_CLOSED || link->stage == LINK_DIALLING)
        return;
    bool was_ended = link->wire.ended;
    if (was_ended || wants_input(link))
        wire_listen(&link->wire, true);
    if (link->wire.ended != was_ended)
        link_wake(link);
}

static void link_free(struct link *link)
{
    TAILQ_REMOVE(&link->session->links, link, place);
    if (link->dial)
        dial_cancel(link->dial);
    event_free(link->timer);
    wire_close(&link->wire);
    text_release(&link->problem);
    free(link);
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

void session_run(struct session *session)
{
    while (session->awake) {
        session->awake = false;
        advance_all(session);
        servers_dispatch(session);
    }
    for (const struct link *link = TAILQ_FIRST(&session->links); link; link = TAILQ_NEXT(link, place))
        if (!link->parked)
            return;
    if (session->connection)
        connection_free(TAKE(session->connection));
    if (TAILQ_EMPTY(&session->links))
        free(session);
}

void session_start(struct http_server *shared, struct connection *connection, int client)
{
    struct session *session = malloc(sizeof *session);
    if (session) {
        *session = (struct session){.connection = connection, .shared = shared};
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

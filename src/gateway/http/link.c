/* The life of a link: its socket, its timer and its stage. Closing one only marks it, and the session's loop
 * frees it later, so a caller never holds a pointer to a freed link. */
#include "gateway/http/link.h"

#include "gateway/http/message.h"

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
    link->session->time_out(link);
    link_wake(link);
    link->session->run(link->session);
}

bool link_wants_input(const struct link *link)
{
    return link->stage != LINK_OPEN || link->protocol->wants_input(link);
}

static void on_socket(evutil_socket_t socket, short events, void *state)
{
    (void)socket;
    struct link *link = state;
    if (events & EV_WRITE) {
        wire_unblock(&link->wire);
    } else if (link_wants_input(link)) {
        wire_receive(&link->wire);
    } else {
        /* Pausing only when input has really come saves two system calls on most requests. */
        wire_listen(&link->wire, false);
    }
    link_wake(link);
    link->session->run(link->session);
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

/* A server that has yet to show its version keeps the handshake's time limit. */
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

void link_free(struct link *link)
{
    TAILQ_REMOVE(&link->session->links, link, place);
    if (link->dial)
        dial_cancel(link->dial);
    event_free(link->timer);
    wire_close(&link->wire);
    text_release(&link->problem);
    free(link);
}

/* A link that speaks HTTP/1.1, to a client or to a server: one exchange at a time.
 *
 * No byte of a head or of framing is copied from one side to the other. Each message is parsed, and then
 * framed anew for its receiver, so the two cannot disagree about where it ends. A request that follows in the
 * same read stays in the input until the current one is over, and is then judged like any other. */
#include "gateway/http/http1.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "gateway/http/hosts.h"
#include "gateway/http/judge.h"
#include "gateway/http/parser.h"
#include "gateway/http/writer.h"

enum {
    FRAME_TYPE_OFFSET = 3,
    FRAME_SETTINGS = 4,
};

/* Of the current exchange. */
struct http1_state {
    struct parser parser;
    struct framing framing; /* of the outgoing message */
    uint64_t sent;          /* of its content */
    bool continued;         /* a client has been told to send its content */
};

static struct end *current(const struct link *link)
{
    return TAILQ_FIRST(&link->ends);
}

static bool is_open(const struct link *link)
{
    return link->stage == LINK_OPEN;
}

static void refuse(struct end *end, const struct flaw *flaw)
{
    if (end->link->faces_client) {
        judge_flaw(end->exchange, flaw);
        return;
    }
    text_format(&end->link->problem, "the server's response is refused: %s", flaw->text);
    link_abort(end->link, NULL);
}

/* `used` bytes of the input led to the event. */
static const struct flaw *take_event(struct end *end, const struct parse_event *event, size_t used)
{
    struct buffer *input = &end->link->wire.input;
    size_t kept = event->kind == PARSE_DATA && !end->in->discard ? event->length : 0;
    buffer_consume(input, used - kept);
    switch (event->kind) {
    case PARSE_HEAD:
        return judge_head(end);
    case PARSE_INTERIM:
        return end_take_interim(end);
    case PARSE_DATA:
        link_wake(end->other->link);
        return kept == 0 || buffer_move(&end->in->content, input, kept) ? NULL : &flaw_no_memory;
    case PARSE_END:
        end_take_end(end);
        return NULL;
    default:
        return event->flaw;
    }
}

/* Only content that has no other end may end with the connection, and only by a clean close. */
static void take_close(struct end *end, const struct parser *parser)
{
    struct link *link = end->link;
    if (parser->state == PARSER_UNTIL_CLOSE && !link->wire.broken)
        end_take_end(end);
    else
        link_close(link);
}

static void receive_message(struct end *end, struct parser *parser)
{
    struct link *link = end->link;
    const struct buffer *input = &link->wire.input;
    while (is_open(link) && !end->in->ended && !end->in->broken) {
        if (end->exchange->switched)
            parser->state = PARSER_UNTIL_CLOSE;
        struct cursor cursor = cursor_over(buffer_bytes(input), input->length);
        struct parse_event event = parser_next(parser, &cursor, &end->in->message);
        const struct flaw *flaw = exchange_weigh(end->exchange);
        flaw = flaw ? flaw : take_event(end, &event, input->length - cursor.left);
        if (flaw) {
            refuse(end, flaw);
        } else if (event.kind == PARSE_MORE) {
            if (link->wire.ended)
                take_close(end, parser);
            return;
        }
    }
}

static void send_text(struct link *link, struct text *text)
{
    if (text->failed)
        link_abort(link, flaw_no_memory.text);
    else
        wire_send(&link->wire, text->data, text->length);
    text_release(text);
}

static struct framing frame_content(const struct flow *flow)
{
    const struct head *head = &flow->message.head;
    /* HTTP/2 allows trailers after content of a stated length. HTTP/1.1 has them only with chunks. */
    bool has_trailers = flow->message.trailers.count > 0 || (!flow->ended && !head->reason && head->status &&
                                                             fields_find(&head->fields, "trailer"));
    int64_t length = head->length;
    if (length == LENGTH_UNKNOWN && flow->ended && !head->chunked)
        length = (int64_t)flow->content.length;
    bool chunked = has_trailers || length == LENGTH_UNKNOWN;
    return (struct framing){.length = chunked ? LENGTH_UNKNOWN : length, .chunked = chunked};
}

static bool usually_has_content(const char *method)
{
    return strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 || strcmp(method, "PATCH") == 0;
}

static void send_request_head(struct end *end, struct http1_state *state)
{
    const struct head *head = &end->out->message.head;
    struct framing *framing = &state->framing;
    *framing = frame_content(end->out);
    if (!usually_has_content(head->method)) {
        /* A server that ignores such content would read it as the next request. */
        framing->closes = framing->length != 0;
        if (framing->length == 0)
            framing->length = head->length;
    }
    framing->websocket = head->upgrade == UPGRADE_WEBSOCKET;
    state->parser.answered_method = head->method;

    /* A proxy dials what the target says, so that is made of what was judged, and not of the client's words.
     */
    AUTO_TEXT struct text origin = {0};
    if (end->link->to_proxy)
        append_origin(&origin, end->link->session->connection->resolved.destination, false);
    struct framing whole = *framing;
    whole.origin = origin.data;
    whole.proxy_authorization = end->link->proxy_authorization;
    struct text text = {.failed = origin.failed};
    write_request_head(&text, head, &whole);
    send_text(end->link, &text);
}

static void send_response_head(struct end *end, struct http1_state *state)
{
    const struct head *head = &end->out->message.head;
    const struct head *request = &end->in->message.head;
    struct framing *framing = &state->framing;
    if (response_is_bodiless(head->status, request->method))
        *framing = (struct framing){.length = head->status == 101 ? LENGTH_UNKNOWN : head->length};
    else
        *framing = frame_content(end->out);
    /* A client that waits for 100 in vain may or may not send its content. */
    bool withheld = request->expects_continue && !state->continued && !end->in->ended;
    framing->websocket = end->exchange->switched;
    framing->closes = request->closes || withheld || end->in->broken || framing->websocket ||
                      (request->old_version && framing->chunked);
    framing->chunked &= !request->old_version;
    framing->keeps_alive = request->old_version;
    struct text text = {0};
    write_response_head(&text, head, framing);
    send_text(end->link, &text);
}

static void send_interim(struct end *end, struct http1_state *state)
{
    struct exchange *exchange = end->exchange;
    while (exchange->interim_sent < exchange->interim.count && !end->in->message.head.old_version) {
        const struct head *head = &exchange->interim.items[exchange->interim_sent++];
        state->continued |= head->status == 100;
        struct text text = {0};
        write_response_head(&text, head, &(struct framing){.length = LENGTH_UNKNOWN});
        send_text(end->link, &text);
    }
}

/* The receiver would take whatever goes past the stated length for the next message. */
static void send_content(struct end *end, struct http1_state *state)
{
    struct wire *wire = &end->link->wire;
    size_t length = end->out->content.length;
    state->sent += length;
    if (state->framing.length != LENGTH_UNKNOWN && state->sent > (uint64_t)state->framing.length &&
        !end->exchange->switched) {
        link_abort(end->link, "the content is longer than its stated length");
    } else if (state->framing.chunked) {
        char size[24];
        wire_send(wire, size, (size_t)snprintf(size, sizeof size, "%zx\r\n", length));
        end_send_content(end, length);
        wire_send(wire, "\r\n", 2);
    } else {
        end_send_content(end, length);
    }
}

static void send_end(struct end *end, const struct http1_state *state)
{
    if (state->framing.chunked) {
        struct text text = {0};
        write_last_chunk(&text, &end->out->message.trailers);
        send_text(end->link, &text);
    }
    end->out->end_sent = true;
    if (end->exchange->switched || (end->link->faces_client && state->framing.closes))
        wire_finish(&end->link->wire);
}

static void send_message(struct end *end, struct http1_state *state)
{
    struct flow *out = end->out;
    if (out->has_head && !out->head_sent) {
        out->head_sent = true;
        (end->link->faces_client ? send_response_head : send_request_head)(end, state);
    }
    if (is_open(end->link) && out->content.length > 0 && !wire_congested(&end->link->wire))
        send_content(end, state);
    if (is_open(end->link) && out->ended && out->content.length == 0 && !out->end_sent)
        send_end(end, state);
}

/* Ends the connection so that the client sees that its response is not whole. Where the content ends with the
 * connection, only a reset can say that. */
static void break_off(struct link *link, const struct http1_state *state, const struct flow *response)
{
    bool delimited = state->framing.chunked || state->framing.length != LENGTH_UNKNOWN;
    if (delimited || !response->head_sent || state->framing.websocket) {
        link_close(link);
    } else {
        wire_cut(&link->wire);
        link_abort(link, NULL);
    }
}

/* Returns whether the exchange is over and the link is ready for the next. */
static bool serve_client(struct end *end, struct http1_state *state)
{
    struct link *link = end->link;
    struct exchange *exchange = end->exchange;
    struct flow *request = &exchange->request;
    struct flow *response = &exchange->response;
    receive_message(end, &state->parser);
    if (link->wire.broken)
        link_abort(link, NULL);
    if (!is_open(link))
        return false;
    if (link->wire.ended && link->wire.input.length == 0 && !exchange->half_closed) {
        exchange->half_closed = true;
        link_wake(exchange->server.link);
    }
    send_interim(end, state);
    send_message(end, state);
    if (response->broken && response->content.length == 0)
        break_off(link, state, response);

    /* After a malformed request nobody knows where the next one starts, so the connection ends. The content
     * of one that was only denied is read to its end and dropped. */
    bool closes = state->framing.closes || request->broken;
    if (!response->end_sent || !(request->ended || request->broken || (closes && request->discard)))
        return false;
    exchange_leave_client(exchange);
    *state = (struct http1_state){0};
    if (closes)
        link_close(link);
    return is_open(link);
}

static void advance_client(struct link *link)
{
    const struct wire *wire = &link->wire;
    do {
        if (current(link))
            continue;
        if (wire->input.length == 0 && wire->ended)
            link_close(link);
        if (wire->input.length == 0 || wire_congested(wire))
            return;
        if (!exchange_new(link)) {
            link_abort(link, NULL);
            return;
        }
    } while (serve_client(current(link), link->state));
}

/* An HTTP/2 server opens with its settings, whatever it has been sent. */
static bool opens_with_settings(const struct link *link)
{
    const uint8_t *bytes = buffer_bytes(&link->wire.input);
    return link->answered == 0 && current(link)->in->message.header_bytes == 0 &&
           link->wire.input.length > FRAME_TYPE_OFFSET && bytes[0] == 0 &&
           bytes[FRAME_TYPE_OFFSET] == FRAME_SETTINGS;
}

static void serve_server(struct end *end, struct http1_state *state)
{
    struct link *link = end->link;
    struct exchange *exchange = end->exchange;
    link->other_version = opens_with_settings(link);
    if (exchange_abandoned(exchange) || link->other_version) {
        link_abort(link, link->other_version ? "the server speaks only HTTP/2" : NULL);
        return;
    }
    const char *method = exchange->request.message.head.method;
    if (link->proxy_authorization && (strcasecmp(method, "TRACE") == 0 || strcasecmp(method, "TRACK") == 0)) {
        exchange_leave_server(exchange, DEPARTURE_FINAL,
                              "the proxy could answer TRACE with its own password");
        return;
    }
    send_message(end, state);
    /* That is how a server learns that a client has given up. */
    if (exchange->half_closed && exchange->request.end_sent)
        wire_finish(&link->wire);
    receive_message(end, &state->parser);
    if (!is_open(link) || !exchange->response.ended)
        return;

    const struct wire *wire = &link->wire;
    bool server_is_done = exchange->switched ? wire->unwritable : wire->ended || end->in->message.head.closes;
    if (!exchange->request.end_sent && !server_is_done)
        return;
    /* A link is kept only if it is exactly between messages. Bytes that came after a response would otherwise
     * be taken for the answer to the next request. */
    if (server_is_done || state->framing.closes || wire->finishing || wire->unwritable ||
        wire->input.length > 0)
        link_close(link);
    exchange_leave_server(exchange, DEPARTURE_FINAL, NULL);
    *state = (struct http1_state){0};
}

/* An idle server has nothing to say. What it sends anyway would be taken for the next response. */
static void advance(struct link *link)
{
    if (link->faces_client)
        advance_client(link);
    else if (current(link))
        serve_server(current(link), link->state);
    else if (link->wire.ended || link->wire.input.length > 0)
        link_close(link);
}

/* Nothing more is read until the other side has taken the content, which is what bounds a link's memory. */
static bool wants_input(const struct link *link)
{
    const struct end *end = current(link);
    if (end && !end->in->ended && !end->in->broken)
        return end->in->content.length == 0;
    /* Between messages, one read tells whether the peer has gone. What it brings waits its turn. */
    return link->wire.input.length == 0;
}

static bool has_room(const struct link *link)
{
    return !current(link);
}

static bool start(struct link *link)
{
    link->state = calloc(1, sizeof(struct http1_state));
    return link->state;
}

static void stop(struct link *link)
{
    free(TAKE(link->state));
}

const struct protocol http1 = {start, advance, wants_input, has_room, stop, .has_streams = false};

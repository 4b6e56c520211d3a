/* A link that speaks HTTP/2, to a client or to a server: an exchange for each stream. nghttp2 frames the
 * bytes and checks them against RFC 9113.
 *
 * Runs in the gateway, on frames that the command and servers chose. Only whole heads and content cross to
 * the other link, never a frame, so each side has its own streams, windows and compression tables. */
#include "gateway/http/http2.h"

#include <inttypes.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "gateway/http/judge.h"

enum {
    FRAME_HEAD_SIZE = 9,
    /* Streams' windows bound the memory. A tight window for the connection would let one stall the others. */
    CONNECTION_WINDOW = 1 << 30,
    /* Pseudo-fields, Content-Length, and what the gateway adds. */
    MAX_ADDED_FIELDS = 8 + REQUEST_MAX_INJECTIONS,
};

struct http2_state {
    nghttp2_session *frames;
    size_t window_growth; /* of all streams, towards WINDOW_BUDGET */
};

static nghttp2_session *frames_of(const struct link *link)
{
    return ((const struct http2_state *)link->state)->frames;
}

static void check(struct link *link, int result)
{
    if (nghttp2_is_fatal(result))
        link_abort(link, nghttp2_strerror(result));
}

static void reset(struct end *end, uint32_t code)
{
    if (!end->reset)
        check(end->link, nghttp2_submit_rst_stream(frames_of(end->link), 0, end->stream, code));
    end->reset = true;
}

/* The end for a stream whose incoming frames still matter, or NULL. */
static struct end *listening_end(nghttp2_session *frames, int32_t stream)
{
    struct end *end = nghttp2_session_get_stream_user_data(frames, stream);
    return end && !end->reset && !end->in->broken && !end->in->ended ? end : NULL;
}

static void refuse(struct end *end, const struct flaw *flaw)
{
    if (end->link->faces_client) {
        judge_flaw(end->exchange, flaw);
    } else {
        end->flaw = flaw;
        reset(end, NGHTTP2_CANCEL);
    }
}

static int on_begin_headers(nghttp2_session *frames, const nghttp2_frame *frame, void *state)
{
    struct link *link = state;
    if (link->faces_client && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        struct exchange *exchange = exchanges_are_over_budget() ? NULL : exchange_new(link);
        if (!exchange) {
            check(link, nghttp2_submit_rst_stream(frames, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM));
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
        exchange->client.stream = frame->hd.stream_id;
        exchange->client.window = FIRST_WINDOW;
        return nghttp2_session_set_stream_user_data(frames, frame->hd.stream_id, &exchange->client);
    }
    struct end *end = listening_end(frames, frame->hd.stream_id);
    if (end && !end->in->has_head)
        end->in->message.head = (struct head){0};
    return 0;
}

/* `:scheme` is dropped. Whether a request leaves under TLS follows from how it came, not from what it
 * says. */
static const struct flaw *take_pseudo_field(struct message *message, const char *name, const char *value)
{
    struct head *head = &message->head;
    if (strcmp(name, ":status") == 0) {
        head->status = (int)strtol(value, NULL, 10);
        return head->status >= 100 ? NULL : FLAW(400, "the status is not three digits");
    }
    const char **slot = strcmp(name, ":method") == 0      ? &head->method
                        : strcmp(name, ":path") == 0      ? &head->target
                        : strcmp(name, ":authority") == 0 ? &head->authority
                                                          : NULL;
    return !slot || (*slot = arena_copy(message->arena, value)) ? NULL : &flaw_no_memory;
}

/* After a flaw the block is still read to its end, though nothing of it is kept. HPACK's table belongs to the
 * connection, and would be wrong for every later stream. */
static int on_header(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *state)
{
    (void)flags, (void)state;
    struct end *end = listening_end(frames, frame->hd.stream_id);
    if (!end || end->flaw)
        return 0;
    struct message *message = &end->in->message;
    message->header_bytes += name_length + value_length + strlen(": \r\n");
    if (message->header_bytes > MAX_HEADER_BYTES)
        end->flaw = &flaw_header_too_large;
    else if (name[0] == ':')
        end->flaw = take_pseudo_field(message, (const char *)name, (const char *)value);
    else
        end->flaw =
            fields_receive(end->in->has_head ? &message->trailers : &message->head.fields, message->arena,
                           (const char *)name, name_length, (const char *)value, value_length);
    if (!end->flaw)
        end->flaw = exchange_weigh(end->exchange);
    return 0;
}

static const struct flaw *take_fields(struct end *end)
{
    struct head *head = &end->in->message.head;
    if (end->flaw)
        return end->flaw;
    if (end->in->has_head)
        return trailers_settle(&end->in->message.trailers);
    if (!head->target) /* CONNECT */
        head->target = head->authority;
    const struct flaw *flaw = head_settle(head);
    if (flaw)
        return flaw;
    return head->status && status_is_interim(head->status) ? end_take_interim(end) : judge_head(end);
}

static int on_frame(nghttp2_session *frames, const nghttp2_frame *frame, void *state)
{
    struct link *link = state;
    /* Only now is the server known to speak HTTP/2, and may it be sent a request. */
    if (frame->hd.type == NGHTTP2_SETTINGS && !link->faces_client && !link->usable) {
        link->usable = true;
        link_set_timer(link, 0);
    }
    bool has_fields = frame->hd.type == NGHTTP2_HEADERS;
    struct end *end = listening_end(frames, frame->hd.stream_id);
    if (!end || !(has_fields || frame->hd.type == NGHTTP2_DATA))
        return 0;
    const struct flaw *flaw = has_fields ? take_fields(end) : NULL;
    if (flaw)
        refuse(end, flaw);
    else if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        end_take_end(end);
    return 0;
}

static int on_data(nghttp2_session *frames, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *state)
{
    (void)flags;
    /* The connection's window reopens at once, and a stream's only in reopen_window(). */
    check(state, nghttp2_session_consume_connection(frames, length));
    struct end *end = listening_end(frames, stream);
    if (!end) {
        check(state, nghttp2_session_consume_stream(frames, stream, length));
        return 0;
    }
    end->withheld += length;
    if (end->in->discard)
        return 0;
    if (buffers_total() > MAX_BUFFERED)
        refuse(end, FLAW(503, "the gateway holds more than 512 MiB of content"));
    else if (!buffer_append(&end->in->content, bytes, length))
        refuse(end, &flaw_no_memory);
    link_wake(end->other->link);
    return 0;
}

static void leave_server(struct end *end, uint32_t code)
{
    char problem[256];
    if (end->flaw)
        snprintf(problem, sizeof problem, "the server's response is refused: %s", end->flaw->text);
    else
        snprintf(problem, sizeof problem, "the server reset the stream: %s", nghttp2_http2_strerror(code));
    end->exchange->reset_code = end->flaw ? 0 : code;
    exchange_leave_server(end->exchange, code == NGHTTP2_REFUSED_STREAM ? DEPARTURE_UNREAD : DEPARTURE_FINAL,
                          problem);
}

static int on_stream_close(nghttp2_session *frames, int32_t stream, uint32_t code, void *state)
{
    struct link *link = state;
    struct end *end = nghttp2_session_get_stream_user_data(frames, stream);
    if (!end)
        return 0;
    ((struct http2_state *)link->state)->window_growth -= (size_t)(end->window - FIRST_WINDOW);
    nghttp2_session_set_stream_user_data(frames, stream, NULL);
    if (link->faces_client)
        exchange_leave_client(end->exchange);
    else if (end->in->ended)
        exchange_leave_server(end->exchange, DEPARTURE_FINAL, NULL);
    else
        leave_server(end, code);
    return 0;
}

/* nghttp2 copies the pairs, and puts the names in lower case. fields_receive() and the limit on injections
 * keep a head within the array. */
struct pairs {
    nghttp2_nv items[MAX_FIELDS + MAX_ADDED_FIELDS];
    size_t count;
    char status[12];
    char length[24];
};

/* A secret stays out of HPACK's table. The command chooses other fields on the same connection, and their
 * compressed sizes could otherwise confirm a guess at it. */
static void add_pair(struct pairs *pairs, const char *name, const char *value, bool secret)
{
    pairs->items[pairs->count++] =
        (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                     secret ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE};
}

static void add_fields(struct pairs *pairs, const struct fields *fields)
{
    FOR_EACH(field, fields)
        add_pair(pairs, field->name, field->value, field->secret);
}

static void pair_head(struct pairs *pairs, const struct head *head, bool secure)
{
    pairs->count = 0;
    if (head->status) {
        snprintf(pairs->status, sizeof pairs->status, "%d", head->status);
        add_pair(pairs, ":status", pairs->status, false);
    } else {
        add_pair(pairs, ":method", head->method, false);
        add_pair(pairs, ":scheme", secure ? "https" : "http", false);
        add_pair(pairs, ":authority", head->authority, false);
        add_pair(pairs, ":path", head->target, false);
    }
    add_fields(pairs, &head->fields);
    if (head->length != LENGTH_UNKNOWN && !(head->status && response_is_bodiless(head->status, NULL))) {
        snprintf(pairs->length, sizeof pairs->length, "%" PRId64, head->length);
        add_pair(pairs, "content-length", pairs->length, false);
    }
}

static int submit_trailers(struct end *end)
{
    struct pairs pairs;
    pairs.count = 0;
    add_fields(&pairs, &end->out->message.trailers);
    return nghttp2_submit_trailer(frames_of(end->link), end->stream, pairs.items, pairs.count);
}

/* Only measures the next frame. send_data() then sends it from where it lies. */
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is nghttp2's
static ssize_t measure_data(nghttp2_session *frames, int32_t stream, uint8_t *unused, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *state)
{
    (void)frames, (void)stream, (void)unused;
    struct end *end = source->ptr;
    struct flow *out = end->out;
    if (out->content.length == 0 && !out->ended) {
        end->deferred = true;
        if (out->broken)
            link_wake(state);
        return NGHTTP2_ERR_DEFERRED;
    }
    size_t length = out->content.length < room ? out->content.length : room;
    if (length > 0)
        *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (out->ended && length == out->content.length) {
        bool has_trailers = out->message.trailers.count > 0;
        *flags |= NGHTTP2_DATA_FLAG_EOF | (has_trailers ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
        out->end_sent = true;
        if (has_trailers && submit_trailers(end) != 0)
            return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    return (ssize_t)length;
}

static int send_data(nghttp2_session *frames, nghttp2_frame *frame, const uint8_t *frame_head, size_t length,
                     nghttp2_data_source *source, void *state)
{
    (void)frames, (void)frame;
    struct link *link = state;
    wire_send(&link->wire, frame_head, FRAME_HEAD_SIZE);
    end_send_content(source->ptr, length);
    return wire_congested(&link->wire) ? NGHTTP2_ERR_PAUSE : 0;
}

static int32_t submit_head(struct end *end)
{
    struct pairs pairs;
    pair_head(&pairs, &end->out->message.head, end->link->session->secure);
    nghttp2_data_provider provider = {.source.ptr = end, .read_callback = measure_data};
    end->out->head_sent = true;
    end->out->end_sent = flow_is_empty(end->out);
    const nghttp2_data_provider *content = end->out->end_sent ? NULL : &provider;
    nghttp2_session *frames = frames_of(end->link);
    return end->link->faces_client
               ? nghttp2_submit_response(frames, end->stream, pairs.items, pairs.count, content)
               : nghttp2_submit_request(frames, NULL, pairs.items, pairs.count, content, end);
}

static void submit_interim(struct end *end)
{
    struct exchange *exchange = end->exchange;
    while (exchange->interim_sent < exchange->interim.count) {
        struct pairs pairs;
        pair_head(&pairs, &exchange->interim.items[exchange->interim_sent++], false);
        check(end->link, nghttp2_submit_headers(frames_of(end->link), 0, end->stream, NULL, pairs.items,
                                                pairs.count, NULL));
    }
}

/* Reopens the window only by what the other link has taken, so a fast sender cannot make the gateway hoard
 * its content. The window doubles once a whole one has passed with little left waiting, which shows that the
 * window, and not the receiver, is what limits the stream. */
static void reopen_window(struct end *end)
{
    struct http2_state *state = end->link->state;
    if (end->withheld <= end->in->content.length || end->in->ended)
        return;
    size_t taken = end->withheld - end->in->content.length;
    end->withheld -= taken;
    end->moved += taken;
    check(end->link, nghttp2_session_consume_stream(state->frames, end->stream, taken));
    size_t window = (size_t)end->window;
    if (end->moved < window || end->withheld > window / 4 || window >= LARGEST_WINDOW ||
        state->window_growth + window > WINDOW_BUDGET || buffers_total() > BUFFER_BUDGET)
        return;
    state->window_growth += window;
    end->window *= 2;
    end->moved = 0;
    check(end->link, nghttp2_session_set_local_window_size(state->frames, 0, end->stream, end->window));
}

static void advance_stream(struct end *end)
{
    const struct flow *out = end->out;
    if (end->deferred && (out->content.length > 0 || out->ended)) {
        end->deferred = false;
        check(end->link, nghttp2_session_resume_data(frames_of(end->link), end->stream));
    }
    reopen_window(end);
}

static void advance_client_stream(struct end *end)
{
    const struct flow *response = end->out;
    submit_interim(end);
    if (response->has_head && !response->head_sent)
        check(end->link, submit_head(end));
    if (response->broken && response->content.length == 0)
        reset(end, end->exchange->reset_code ? end->exchange->reset_code : NGHTTP2_INTERNAL_ERROR);
    advance_stream(end);
}

/* May take the end off the link. */
static void advance_server_stream(struct end *end)
{
    struct exchange *exchange = end->exchange;
    if (end->stream > 0) {
        if (exchange_abandoned(exchange))
            reset(end, NGHTTP2_CANCEL);
        advance_stream(end);
    } else if (exchange_abandoned(exchange) || exchange->request.message.head.upgrade != UPGRADE_NONE) {
        exchange_leave_server(exchange, DEPARTURE_FINAL, "WebSocket needs a server that speaks HTTP/1.1");
    } else {
        end->window = FIRST_WINDOW;
        end->stream = submit_head(end);
        if (end->stream < 0)
            exchange_leave_server(exchange, DEPARTURE_UNREAD, nghttp2_strerror(end->stream));
    }
}

static void receive_frames(struct link *link)
{
    struct buffer *input = &link->wire.input;
    if (input->length == 0)
        return;
    ssize_t used = nghttp2_session_mem_recv(frames_of(link), buffer_bytes(input), input->length);
    if (used < 0)
        link_abort(link, nghttp2_strerror((int)used));
    buffer_release(input);
}

static void send_frames(struct link *link)
{
    while (link->stage == LINK_OPEN && !wire_congested(&link->wire)) {
        const uint8_t *bytes;
        ssize_t length = nghttp2_session_mem_send(frames_of(link), &bytes);
        if (length < 0)
            link_abort(link, nghttp2_strerror((int)length));
        if (length <= 0)
            return;
        wire_send(&link->wire, bytes, (size_t)length);
    }
}

static void advance(struct link *link)
{
    receive_frames(link);
    for (struct end *end = TAILQ_FIRST(&link->ends), *next; end && link->stage == LINK_OPEN; end = next) {
        next = TAILQ_NEXT(end, place);
        if (!end->reset)
            (link->faces_client ? advance_client_stream : advance_server_stream)(end);
    }
    send_frames(link);
    if (link->wire.ended ||
        (!nghttp2_session_want_read(frames_of(link)) && !nghttp2_session_want_write(frames_of(link))))
        link_close(link);
    link->other_version = !link->faces_client && !link->usable && link->stage != LINK_OPEN;
}

/* A peer that sends pings or resets and never reads the answers must not grow the queue without end. */
static bool wants_input(const struct link *link)
{
    return nghttp2_session_get_outbound_queue_size(frames_of(link)) < MAX_QUEUED_FRAMES;
}

static bool has_room(const struct link *link)
{
    nghttp2_session *frames = frames_of(link);
    uint32_t limit = nghttp2_session_get_remote_settings(frames, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return nghttp2_session_check_request_allowed(frames) && link->end_count < MAX_STREAMS &&
           (link->end_count < limit || link->end_count == 0);
}

DEFINE_CLEANUP(nghttp2_session_callbacks *, nghttp2_session_callbacks_del)
DEFINE_CLEANUP(nghttp2_option *, nghttp2_option_del)

static nghttp2_session *new_frames(struct link *link)
{
    CLEANUP(nghttp2_session_callbacks_del_pointer) nghttp2_session_callbacks *callbacks = NULL;
    CLEANUP(nghttp2_option_del_pointer) nghttp2_option *options = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        return NULL;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 2 * MAX_HEADER_BYTES);
    /* fields_receive() trims them. */
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
    nghttp2_session *frames;
    int result = link->faces_client ? nghttp2_session_server_new2(&frames, callbacks, link, options)
                                    : nghttp2_session_client_new2(&frames, callbacks, link, options);
    return result == 0 ? frames : NULL;
}

static void stop(struct link *link)
{
    nghttp2_session_del(frames_of(link));
    free(TAKE(link->state));
}

static bool start(struct link *link)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, FIRST_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, /* last, as only a client says it */
    };
    struct http2_state *state = link->state = calloc(1, sizeof *state);
    if (!state)
        return false;
    state->frames = new_frames(link);
    if (state->frames &&
        nghttp2_submit_settings(state->frames, 0, settings, COUNT_OF(settings) - link->faces_client) == 0 &&
        nghttp2_session_set_local_window_size(state->frames, 0, 0, CONNECTION_WINDOW) == 0)
        return true;
    stop(link);
    return false;
}

const struct protocol http2 = {start, advance, wants_input, has_room, stop, .has_streams = true};

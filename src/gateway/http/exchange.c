/* Moves a request and its response between two links, sends the request again where that is harmless, and
 * answers in the server's place. Runs in the gateway, on messages that the command and servers chose. */
#include "gateway/http/exchange.h"

#include <string.h>

#include "base/escape.h"

/* About what an arena takes. */
enum {
    EXCHANGE_WEIGHT = 4096,
    FIELD_WEIGHT = 4 * sizeof(struct field),
};

static size_t total_weight;

static size_t weigh_message(const struct message *message)
{
    return message->header_bytes + FIELD_WEIGHT * (message->head.fields.count + message->trailers.count);
}

bool exchanges_are_over_budget(void)
{
    return total_weight > HEADER_BUDGET;
}

/* The limit on one head does not bound thousands of connections, so all heads share a budget. Light exchanges
 * are excused, so that a program which fills it does not stop ordinary requests. */
const struct flaw *exchange_weigh(struct exchange *exchange)
{
    size_t weight = EXCHANGE_WEIGHT + weigh_message(&exchange->request.message) +
                    weigh_message(&exchange->response.message) +
                    2 * sizeof(struct head) * exchange->interim.count;
    if (weight <= exchange->weight)
        return NULL;
    total_weight += weight - exchange->weight;
    exchange->weight = weight;
    return weight > LIGHT_EXCHANGE && exchanges_are_over_budget()
               ? FLAW(503, "the gateway holds more than 64 MiB of headers")
               : NULL;
}

static void join(struct end *end, struct link *link)
{
    *end = (struct end){
        .exchange = end->exchange, .link = link, .other = end->other, .in = end->in, .out = end->out};
    TAILQ_INSERT_TAIL(&link->ends, end, place);
    link->end_count++;
}

static void leave(struct end *end)
{
    TAILQ_REMOVE(&end->link->ends, end, place);
    end->link->end_count--;
    /* An idle link may be wanted, or no longer be. */
    end->exchange->session->awake = true;
    end->link = NULL;
    link_wake(end->other->link);
}

/* The exchange lives in its own arena, with every string of both heads, so one release frees them all. */
struct exchange *exchange_new(struct link *client)
{
    struct arena arena = {0};
    struct exchange *exchange = ARENA_NEW(&arena, struct exchange);
    if (!exchange)
        return NULL;
    exchange->arena = arena;
    exchange->session = client->session;
    exchange->replayable = true;
    exchange->request.message.arena = exchange->response.message.arena = &exchange->arena;
    exchange->client = (struct end){.exchange = exchange,
                                    .other = &exchange->server,
                                    .in = &exchange->request,
                                    .out = &exchange->response};
    exchange->server = (struct end){.exchange = exchange,
                                    .other = &exchange->client,
                                    .in = &exchange->response,
                                    .out = &exchange->request};
    join(&exchange->client, client);
    return exchange;
}

static void exchange_free(struct exchange *exchange)
{
    total_weight -= exchange->weight;
    buffer_release(&exchange->request.content);
    buffer_release(&exchange->response.content);
    buffer_release(&exchange->replay);
    arena_release(&exchange->arena);
}

/* A server that takes only so many requests on a connection turns the last ones away, so those that were
 * tried most often go first. */
void exchange_enqueue(struct exchange *exchange)
{
    struct exchange *next = exchange->attempts > 0 ? TAILQ_FIRST(&exchange->session->waiting) : NULL;
    while (next && next->attempts >= exchange->attempts)
        next = TAILQ_NEXT(next, place);
    if (next)
        TAILQ_INSERT_BEFORE(next, exchange, place);
    else
        TAILQ_INSERT_TAIL(&exchange->session->waiting, exchange, place);
    exchange->session->waiting_count++;
    exchange->waiting = true;
}

static void dequeue(struct exchange *exchange)
{
    if (!exchange->waiting)
        return;
    TAILQ_REMOVE(&exchange->session->waiting, exchange, place);
    exchange->session->waiting_count--;
    exchange->waiting = false;
}

void exchange_join_server(struct exchange *exchange, struct link *link)
{
    dequeue(exchange);
    join(&exchange->server, link);
    exchange->attempts++;
    link->carried = true;
    link_wake(link);
}

void exchange_leave_client(struct exchange *exchange)
{
    dequeue(exchange);
    leave(&exchange->client);
    if (!exchange->server.link)
        exchange_free(exchange);
}

/* A request that turned out malformed after its head had left is broken off, never completed. The server must
 * not act on half of it. */
bool exchange_abandoned(const struct exchange *exchange)
{
    return exchange->request.broken ||
           (!exchange->client.link && !(exchange->request.ended && exchange->response.ended));
}

static void forget_replay(struct exchange *exchange)
{
    exchange->replayable = false;
    buffer_release(&exchange->replay);
}

static void discard_request(struct exchange *exchange)
{
    exchange->request.discard = true;
    buffer_release(&exchange->request.content);
}

static bool is_idempotent(const char *method)
{
    static const char *const methods[] = {"GET", "HEAD", "OPTIONS", "PUT", "DELETE"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(method, methods[i]) == 0)
            return true;
    return false;
}

bool exchange_is_repeatable(const struct exchange *exchange)
{
    const struct flow *request = &exchange->request;
    return is_idempotent(request->message.head.method) && request->ended &&
           request->content.length <= MAX_REPLAY_BYTES && exchange->attempts == 0;
}

/* A server must never act twice on what was sent once. So a request goes again only if the server is known
 * not to have read it, or its method is idempotent; and only if no byte of a response has come. */
static bool try_again(struct exchange *exchange, enum departure departure)
{
    struct flow *request = &exchange->request;
    bool harmless = departure == DEPARTURE_UNREAD ||
                    (departure == DEPARTURE_STALE && is_idempotent(request->message.head.method));
    if (!harmless || !exchange->replayable || exchange->attempts >= MAX_ATTEMPTS ||
        exchange->response.message.header_bytes > 0 ||
        !buffer_move(&exchange->replay, &request->content, request->content.length) ||
        !buffer_move(&request->content, &exchange->replay, exchange->replay.length))
        return false;
    request->head_sent = request->end_sent = false;
    exchange->reset_code = 0;
    exchange_enqueue(exchange);
    return true;
}

void exchange_leave_server(struct exchange *exchange, enum departure departure, const char *problem)
{
    struct flow *response = &exchange->response;
    exchange->server.link->answered += response->has_head;
    leave(&exchange->server);
    if (!exchange->client.link) {
        exchange_free(exchange);
        return;
    }
    if (!response->has_head && try_again(exchange, departure))
        return;
    discard_request(exchange);
    if (response->ended)
        return;
    /* A client has its own rules for a stream that is reset or a kept connection that closes. */
    const struct protocol *protocol = exchange->client.link->protocol;
    bool client_knows =
        protocol && protocol->has_streams ? exchange->reset_code != 0 : departure == DEPARTURE_STALE;
    if (response->has_head || client_knows)
        response->broken = true;
    else
        exchange_fail(exchange, problem);
}

/* An explanation quotes the command's request, and must not be able to end its field and start another. So it
 * is put in plain ASCII, and cut to a size that every client accepts. */
static const char *field_value(struct arena *arena, const char *string)
{
    enum {
        LONGEST = 2048
    };
    AUTO_TEXT struct text value = {0};
    for (; *string && value.length < LONGEST; string++) {
        if (*string >= ' ' && *string <= '~')
            text_append_bytes(&value, string, 1);
        else
            text_format(&value, "\\x%02x", (unsigned char)*string);
    }
    while (value.length > 0 && value.data[value.length - 1] == ' ')
        text_truncate(&value, value.length - 1);
    return value.failed ? NULL : arena_copy(arena, text_string(&value));
}

static bool compose_answer(struct exchange *exchange, int status, const char *explanation)
{
    AUTO_TEXT struct text content = {0};
    text_append(&content, "wardcell: ");
    text_append_escaped(&content, explanation);
    text_append(&content, "\n");

    struct arena *arena = &exchange->arena;
    struct head *head = &exchange->response.message.head;
    *head = (struct head){.status = status, .length = (int64_t)content.length};
    struct field type = {.name = "Content-Type", .value = "text/plain; charset=utf-8"};
    struct field cause = {.name = status < 500 ? "X-Wardcell-Denied" : "X-Wardcell-Error",
                          .value = field_value(arena, explanation)};
    return !content.failed && cause.value && LIST_APPEND(arena, &head->fields, type) &&
           LIST_APPEND(arena, &head->fields, cause) &&
           (response_is_bodiless(status, exchange->request.message.head.method) ||
            buffer_append(&exchange->response.content, content.data, content.length));
}

void exchange_answer(struct exchange *exchange, int status, const char *explanation)
{
    struct flow *response = &exchange->response;
    dequeue(exchange);
    discard_request(exchange);
    forget_replay(exchange);
    response->has_head = response->ended = compose_answer(exchange, status, explanation);
    response->broken = !response->ended;
    link_wake(exchange->client.link);
}

void exchange_fail(struct exchange *exchange, const char *problem)
{
    char endpoint[DESTINATION_TEXT_SIZE];
    destination_format(exchange->session->connection->resolved.destination, endpoint);
    const char *explanation = arena_format(&exchange->arena, "%s: %s", endpoint, problem);
    exchange_answer(exchange, 502, explanation ? explanation : problem);
}

const struct flaw *end_take_response_head(struct end *end)
{
    struct exchange *exchange = end->exchange;
    const struct head *head = &end->in->message.head;
    /* After a switch, bytes pass unjudged. So it takes both a request that the policy allowed as `WS` and the
     * server's consent to exactly that, or a client could send further requests past the rules. */
    if (head->status == 101) {
        if (exchange->request.message.head.upgrade != UPGRADE_WEBSOCKET ||
            head->upgrade != UPGRADE_WEBSOCKET || !exchange->request.end_sent)
            return FLAW(502, "it switched to a protocol that was not asked for");
        exchange->switched = true;
        exchange->request.ended = exchange->request.end_sent = false;
    }
    forget_replay(exchange);
    end->in->has_head = true;
    link_wake(end->other->link);
    return NULL;
}

/* The list is bounded, since interim heads count towards the response's limit on header bytes. */
const struct flaw *end_take_interim(struct end *end)
{
    struct exchange *exchange = end->exchange;
    link_wake(end->other->link);
    return LIST_APPEND(&exchange->arena, &exchange->interim, end->in->message.head) ? NULL : &flaw_no_memory;
}

void end_take_end(struct end *end)
{
    /* A trailer must not stand beside an injected field. */
    FOR_EACH(field, &end->in->message.head.fields)
        if (field->secret)
            fields_remove_alike(&end->in->message.trailers, field->name);
    end->in->ended = true;
    link_wake(end->other->link);
}

void end_send_content(struct end *end, size_t length)
{
    struct exchange *exchange = end->exchange;
    struct buffer *content = &end->out->content;
    if (exchange->replayable && (exchange->replay.length + length > MAX_REPLAY_BYTES ||
                                 !buffer_append(&exchange->replay, buffer_bytes(content), length)))
        forget_replay(exchange);
    wire_send_from(&end->link->wire, content, length);
    link_wake(end->other->link);
}

bool flow_is_empty(const struct flow *flow)
{
    return flow->ended && flow->content.length == 0 && flow->message.trailers.count == 0;
}

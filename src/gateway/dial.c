/* The only code that opens a connection to the outside: to a route's authorised addresses, or to the company
 * proxy on their behalf. Addresses are tried in order, each with a head start on the next. */
#include <stdio.h>
#include <string.h>

#include "gateway/route.h"
#include "protocol/sockets.h"
#include "protocol/tcp_client.h"

enum {
    MAX_PROXY_REPLY = 16384
};

static const struct timeval head_start = {.tv_usec = 250000};
static const struct timeval dial_limit = {.tv_sec = 60};

struct dial {
    struct route *route;
    const struct proxy *proxy;
    enum dial_purpose purpose;
    dial_callback *callback;
    void *state;
    struct event *deadline;
    struct event *next_attempt;
    struct lookup *lookup; /* of the proxy */
    struct answers proxy_addresses;
    struct event *attempts[MAX_ANSWERS]; /* each owns its socket */
    size_t started;
    size_t pending;
    int last_error;
    struct text reply; /* the proxy's, to CONNECT */
};

static void drop_attempt(struct dial *dial, size_t index)
{
    if (!dial->attempts[index])
        return;
    int socket = event_get_fd(dial->attempts[index]);
    unwatch(&dial->attempts[index]);
    close(socket);
    dial->pending--;
}

static void stop_attempts(struct dial *dial)
{
    unwatch(&dial->next_attempt);
    for (size_t i = 0; i < dial->started; i++)
        drop_attempt(dial, i);
}

/* Takes the socket out of its attempt. */
static void keep_socket(struct dial *dial, size_t index)
{
    unwatch(&dial->attempts[index]);
    dial->pending--;
}

void dial_cancel(struct dial *dial)
{
    stop_attempts(dial);
    unwatch(&dial->deadline);
    lookup_cancel(dial->lookup);
    text_release(&dial->reply);
    free(dial);
}

static void finish(struct dial *dial, const struct dial_result *result)
{
    dial_callback *callback = dial->callback;
    void *state = dial->state;
    dial_cancel(dial);
    callback(state, result);
}

static void fail(struct dial *dial, int error_number, const char *cause)
{
    char target[DESTINATION_TEXT_SIZE], problem[2 * DESTINATION_TEXT_SIZE];
    destination_format(&dial->route->destination, target);
    snprintf(problem, sizeof problem, "cannot reach %s%s: %s", target,
             dial->proxy ? " through the company proxy" : "", cause ? cause : strerror(error_number));
    /* A program that sees only a reset could never guess that the proxy is at fault. */
    if (dial->proxy)
        notify_once(&dial->route->service->failure_reported, "%s", problem);
    finish(dial, &(struct dial_result){.socket = -1, .error_number = error_number, .problem = problem});
}

static void succeed(struct dial *dial, int socket)
{
    bool to_proxy = dial->proxy && dial->purpose == DIAL_PLAIN_HTTP;
    finish(dial, &(struct dial_result){.socket = socket,
                                       .to_proxy = to_proxy,
                                       .proxy_authorization = to_proxy ? dial->proxy->authorization : NULL});
}

/* Consumes nothing past the blank line, since a server may already have spoken. Returns as recv does. A NUL
 * is kept as a space, so that it cannot hide the end of the reply. */
static ssize_t read_reply(int socket, struct text *reply, bool *complete)
{
    char bytes[1024];
    ssize_t length = recv(socket, bytes, sizeof bytes, MSG_PEEK), used = 0;
    while (used < length && !*complete && !reply->failed) {
        text_append_bytes(reply, bytes[used] ? &bytes[used] : " ", 1);
        const char *tail = text_string(reply) + (reply->length > 3 ? reply->length - 3 : 0);
        *complete = string_ends_with(tail, "\n\r\n") || string_ends_with(tail, "\n\n");
        used++;
    }
    return length > 0 ? recv(socket, bytes, used, 0) : length;
}

static void on_proxy_reply(int socket, short what, void *state)
{
    (void)what;
    struct dial *dial = state;
    bool complete = false;
    ssize_t length = read_reply(socket, &dial->reply, &complete);
    char status[4] = "", cause[64];
    if (length < 0 && errno == EAGAIN)
        return;
    if (length <= 0 || dial->reply.length > MAX_PROXY_REPLY || dial->reply.failed) {
        fail(dial, ECONNREFUSED, "it gave no usable reply to CONNECT");
    } else if (complete && sscanf(dial->reply.data, "HTTP/1.%*1[01] %3[0-9]", status) == 1 &&
               status[0] == '2') {
        keep_socket(dial, 0);
        succeed(dial, socket);
    } else if (complete) {
        snprintf(cause, sizeof cause, "it answered CONNECT with %s", *status ? status : "no HTTP status");
        fail(dial, ECONNREFUSED, cause);
    }
}

/* The proxy gets the name, since its own rules are about names. */
static void ask_proxy(struct dial *dial, int socket)
{
    char target[DESTINATION_TEXT_SIZE];
    destination_format(&dial->route->destination, target);
    AUTO_TEXT struct text request = {0};
    text_format(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (dial->proxy->authorization)
        text_format(&request, "Proxy-Authorization: %s\r\n", dial->proxy->authorization);
    text_append(&request, "\r\n");
    if (!request.failed && send(socket, request.data, request.length, 0) == (ssize_t)request.length)
        dial->attempts[0] = watch(dial->route->service->loop.events, socket, EV_READ | EV_PERSIST, NULL,
                                  on_proxy_reply, dial);
    if (dial->attempts[0]) {
        dial->pending++;
    } else {
        close(socket);
        fail(dial, ECONNREFUSED, "it did not take the CONNECT request");
    }
}

static void attempt_next(int descriptor, short what, void *state);

static void on_connected(int socket, short what, void *state)
{
    (void)what;
    struct dial *dial = state;
    size_t index = 0;
    while (!dial->attempts[index] || event_get_fd(dial->attempts[index]) != socket)
        index++;
    int error_number = tcp_error(socket);
    if (error_number != 0) {
        dial->last_error = error_number;
        drop_attempt(dial, index);
        attempt_next(-1, 0, dial);
        return;
    }
    keep_socket(dial, index);
    stop_attempts(dial);
    if (dial->proxy && dial->purpose == DIAL_STREAM)
        ask_proxy(dial, socket);
    else
        succeed(dial, socket);
}

static int connect_authorised(struct route *route, const struct authorised_address *authorised)
{
    if (route->early_socket >= 0)
        return take_descriptor(&route->early_socket);
    return tcp_connect(&authorised->address, authorised->port);
}

static void attempt_next(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    struct dial *dial = state;
    struct route *route = dial->route;
    /* The answers of a name that only the proxy knows are made up, and must never be dialled. */
    size_t count = dial->proxy         ? dial->proxy_addresses.count
                   : route->proxy_only ? 0
                                       : route->authorised_count;
    while (dial->started < count) {
        size_t index = dial->started++;
        AUTO_CLOSE int socket =
            dial->proxy ? tcp_connect(&dial->proxy_addresses.items[index], dial->proxy->endpoint.port)
                        : connect_authorised(route, &route->authorised[index]);
        if (socket >= 0 && (dial->attempts[index] = watch(route->service->loop.events, socket, EV_WRITE, NULL,
                                                          on_connected, dial))) {
            take_descriptor(&socket);
            dial->pending++;
            event_add(dial->next_attempt, &head_start);
            return;
        }
        dial->last_error = errno;
    }
    if (count == 0)
        fail(dial, EHOSTUNREACH, dial->proxy ? dial->proxy_addresses.problem : route->answers.problem);
    else if (dial->pending == 0)
        fail(dial, dial->last_error, NULL);
}

static void on_proxy_found(void *state, const struct answers *answers)
{
    struct dial *dial = state;
    dial->lookup = NULL;
    dial->proxy_addresses = *answers;
    attempt_next(-1, 0, dial);
}

static void on_deadline(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    fail(state, ETIMEDOUT, NULL);
}

struct dial *dial_start(struct connection *connection, enum dial_purpose purpose, dial_callback *callback,
                        void *state)
{
    struct route *route = route_of(connection);
    struct service *service = route->service;
    struct dial *dial = malloc(sizeof *dial);
    if (!dial)
        return NULL;
    *dial = (struct dial){.route = route, .purpose = purpose, .callback = callback, .state = state};
    /* A denied route gets no proxy either, which would otherwise connect to it by name. */
    if (route->authorised_count > 0)
        dial->proxy = proxy_for(&service->proxies, &route->destination, purpose == DIAL_PLAIN_HTTP);
    dial->deadline = watch(service->loop.events, -1, 0, &dial_limit, on_deadline, dial);
    dial->next_attempt = evtimer_new(service->loop.events, attempt_next, dial);

    bool begun = dial->deadline && dial->next_attempt;
    if (begun && dial->proxy &&
        !lookup_known(service->lookups, &dial->proxy->endpoint, &dial->proxy_addresses))
        begun =
            (dial->lookup = lookup_start(service->lookups, dial->proxy->endpoint.name, on_proxy_found, dial));
    else if (begun)
        event_active(dial->next_attempt, EV_TIMEOUT, 0);
    if (!begun)
        dial_cancel(TAKE(dial));
    return dial;
}

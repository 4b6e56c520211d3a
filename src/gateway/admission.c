/* Takes each connection from init's request to a refusal, a tunnel or inspection. Runs in the gateway, on
 * addresses that the command chose. A request comes with a channel of its own, which carries the reply to
 * init, and then the client's socket back.
 *
 * The program is still inside its connect call when a request arrives, so a refusal or a failure that is
 * known soon enough becomes that call's error. One that is known later resets the connection. */
#include "gateway/admission.h"

#include "gateway/http/http.h"
#include "gateway/resolver.h"
#include "gateway/route.h"
#include "kernel/channel.h"
#include "protocol/gateway_startup.h"
#include "protocol/sockets.h"
#include "protocol/tcp_client.h"

/* How long the call may be held up. One that does not expect to block waits only for the host's loopback. */
static const struct timeval blocking_wait = {.tv_sec = 2};
static const struct timeval no_wait = {0};

enum outcome {
    OUTCOME_UNKNOWN,
    OUTCOME_FAILED,
    OUTCOME_DNS,
    OUTCOME_INSPECT,
    OUTCOME_TUNNEL,
};

struct admission {
    struct route route; /* first, so that each leads to the other */
    bool ipv6;
    enum outcome outcome;
    int reply_channel;
    int client;
    int server;
    struct event *reply_timer; /* NULL once init has its reply */
    struct event *arrival;     /* of the client's socket */
    struct lookup *lookup;
    struct dial *dial;
};

/* Frees everything but the connection's place among the loop's. */
static void admission_free(struct admission *admission)
{
    lookup_cancel(admission->lookup);
    if (admission->dial)
        dial_cancel(admission->dial);
    unwatch(&admission->reply_timer);
    unwatch(&admission->arrival);
    close_descriptor(&admission->reply_channel);
    close_descriptor(&admission->route.early_socket);
    tcp_reset(&admission->client);
    tcp_reset(&admission->server);
    loop_release(&admission->route.service->loop);
    free(admission);
}

void connection_free(struct connection *connection)
{
    loop_leave(&route_of(connection)->service->loop);
    admission_free((struct admission *)connection);
}

static void send_reply(int reply_channel, int error_number)
{
    send(reply_channel, &(uint8_t){error_number}, 1, MSG_DONTWAIT);
}

static bool has_inspector(struct service *service)
{
    struct error error;
    if (!service->inspector && (trust_files_load(&service->trust, &service->gateway, &error) != STATUS_OK ||
                                http_server_new(&service->gateway, &service->inspector, &error) != STATUS_OK))
        notify_once(&service->inspector_reported, "cannot inspect HTTP: %s", error.message);
    return service->inspector;
}

/* Goes on once both the outcome and the client are there. */
static void hand_over(struct admission *admission)
{
    struct service *service = admission->route.service;
    if (admission->outcome == OUTCOME_UNKNOWN || admission->client < 0)
        return;
    if (admission->outcome == OUTCOME_INSPECT && has_inspector(service)) {
        http_serve(service->inspector, &admission->route.connection, take_descriptor(&admission->client));
    } else if (admission->outcome == OUTCOME_TUNNEL) {
        tunnel_start(&service->tunnels, take_descriptor(&admission->client),
                     take_descriptor(&admission->server));
        admission_free(admission);
    } else if (admission->outcome == OUTCOME_DNS) {
        resolver_serve_stream(service, take_descriptor(&admission->client));
        admission_free(admission);
    } else {
        connection_free(&admission->route.connection);
    }
}

static void reply(struct admission *admission, int error_number)
{
    if (admission->reply_timer)
        send_reply(admission->reply_channel, error_number);
    unwatch(&admission->reply_timer);
}

static void settle(struct admission *admission, enum outcome outcome)
{
    admission->outcome = outcome;
    reply(admission, 0);
    hand_over(admission);
}

/* If init hears of it, it closes the reply channel, and that frees the admission. */
static void fail(struct admission *admission, int error_number)
{
    reply(admission, error_number);
    settle(admission, OUTCOME_FAILED);
}

static void on_reply_due(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    reply(state, 0);
}

static void on_arrival(int reply_channel, short what, void *state)
{
    (void)what;
    struct admission *admission = state;
    ssize_t length = channel_receive(reply_channel, &(char){0}, 1, &admission->client, MSG_DONTWAIT);
    unwatch(&admission->arrival);
    unwatch(&admission->reply_timer);
    close_descriptor(&admission->reply_channel);
    if (length == 1 && admission->client >= 0)
        hand_over(admission);
    else
        connection_free(&admission->route.connection);
}

static void record(struct admission *admission)
{
    struct route *route = &admission->route;
    char target[DESTINATION_TEXT_SIZE];
    destination_format(&route->destination, target);
    if (route->connection.decision.verdict == VERDICT_ALLOW ||
        denial_is_new(&route->service->last_connection, target, admission->ipv6, true))
        gateway_record(&route->service->gateway, QUERY_TCP, target, &route->connection.decision);
}

static void refuse(struct admission *admission)
{
    record(admission);
    fail(admission, ECONNREFUSED);
}

static void on_dialled(void *state, const struct dial_result *result)
{
    struct admission *admission = state;
    admission->dial = NULL;
    if (result->socket < 0) {
        /* Neither a reset nor a lookup's failure, as connect reports it, shows the cause. */
        if (!admission->reply_timer || admission->route.answers.count == 0)
            notify_once(&admission->route.service->failure_reported, "%s", result->problem);
        fail(admission, result->error_number);
    } else if (admission->route.connection.may_tunnel) {
        admission->route.early_socket = result->socket;
        settle(admission, OUTCOME_INSPECT);
    } else {
        admission->server = result->socket;
        settle(admission, OUTCOME_TUNNEL);
    }
}

static void dial(struct admission *admission)
{
    if (!(admission->dial = dial_start(&admission->route.connection, DIAL_STREAM, on_dialled, admission)))
        fail(admission, ENOBUFS);
}

/* Checked again here, so that no fault in the HTTP code can turn an inspected connection into a tunnel. */
void connection_tunnel(struct connection *connection, int client)
{
    struct admission *admission = (struct admission *)connection;
    admission->client = client;
    if (!connection->may_tunnel) {
        connection_free(connection);
        return;
    }
    connection->may_tunnel = false;
    record(admission);
    dial(admission);
}

static void authorise(struct admission *admission)
{
    struct route *route = &admission->route;
    struct connection *connection = &route->connection;
    route_authorise(route);
    if (route->passage == PASSAGE_INSPECT) {
        /* A denied one is served too, since a response can say why. It may never send a request. */
        if (connection->decision.verdict != VERDICT_ALLOW)
            record(admission);
        settle(admission, OUTCOME_INSPECT);
    } else if (connection->decision.verdict != VERDICT_ALLOW) {
        refuse(admission);
    } else if (connection->gateway->level < RECORD_ALL) {
        record(admission);
        dial(admission);
    } else {
        /* While learning, HTTP is inspected although a tunnel is allowed, so that its requests are
         * recorded. */
        connection->may_tunnel = true;
        /* Programs find a free port by trying localhost's, so those must still be refused when closed. */
        if (address_is_localhost(&route->answers.items[0]) && !route_has_proxy(route))
            dial(admission);
        else
            settle(admission, OUTCOME_INSPECT);
    }
}

static void on_resolved(void *state, const struct answers *answers)
{
    struct admission *admission = state;
    admission->lookup = NULL;
    admission->route.answers = *answers;
    authorise(admission);
}

/* The policy is asked twice. It is asked by name before any lookup, since a query for a name of the command's
 * choice would itself carry data out. It is asked again with the answers, which may be private or denied. */
static void judge(struct admission *admission, const struct connect_request *request)
{
    struct route *route = &admission->route;
    struct service *service = route->service;
    if (same_address(&request->address, &sandbox_address)) {
        if (request->port == DNS_PORT)
            settle(admission, OUTCOME_DNS);
        else
            fail(admission, ECONNREFUSED);
        return;
    }
    route_aim(route, &request->address, request->port);
    if (route->connection.decision.verdict != VERDICT_ALLOW)
        refuse(admission);
    else if (route->answers.count > 0)
        authorise(admission);
    else if (!(admission->lookup =
                   lookup_start(service->lookups, route->destination.name, on_resolved, admission)))
        fail(admission, ENOBUFS);
}

/* Takes the reply channel. */
static void admit(struct service *service, const struct connect_request *request, int reply_channel)
{
    struct admission *admission = malloc(sizeof *admission);
    if (!admission || !loop_admit(&service->loop)) {
        send_reply(reply_channel, ECONNREFUSED);
        close(reply_channel);
        free(admission);
        return;
    }
    *admission = (struct admission){
        .route = {.connection.gateway = &service->gateway, .service = service, .early_socket = -1},
        .ipv6 = !address_is_ipv4(&request->address),
        .reply_channel = reply_channel,
        .client = -1,
        .server = -1,
    };
    /* The command may write and exit before the server is reached, and those bytes must still arrive. */
    loop_hold(&service->loop);
    bool may_wait = request->blocking || address_is_loopback(&request->address);
    admission->reply_timer =
        watch(service->loop.events, -1, 0, may_wait ? &blocking_wait : &no_wait, on_reply_due, admission);
    admission->arrival = watch(service->loop.events, reply_channel, EV_READ, NULL, on_arrival, admission);
    if (admission->reply_timer && admission->arrival)
        judge(admission, request);
    else
        connection_free(&admission->route.connection);
}

/* Init is inside the sandbox, so its request is judged as the command's own would be. A malformed one is
 * dropped, and closing its reply channel fails the connect. */
static void on_request(int requests, short what, void *state)
{
    (void)what;
    struct service *service = state;
    uint8_t message[CONNECT_REQUEST_SIZE];
    struct connect_request request;
    AUTO_CLOSE int reply_channel = -1;
    ssize_t length = channel_receive(requests, message, sizeof message, &reply_channel, MSG_DONTWAIT);
    if (length == 0)
        unwatch(&service->requests);
    else if (length > 0 && reply_channel >= 0 && connect_request_decode(message, length, &request))
        admit(service, &request, take_descriptor(&reply_channel));
}

enum status admission_serve(struct service *service, int requests, struct error *error)
{
    service->requests =
        watch(service->loop.events, requests, EV_READ | EV_PERSIST, NULL, on_request, service);
    return service->requests ? STATUS_OK : error_system(error, "cannot watch for connections");
}

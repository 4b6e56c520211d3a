/* Takes the place of the rest of the gateway, so that a test plays the client and the servers of one
 * inspected connection over socket pairs, and decides when time runs out. It defines the gateway's own
 * functions, so only a program's main file may include it. */
#pragma once

#include <stdlib.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "gateway/http/buffer.h"
#include "gateway/http/http.h"

enum {
    STAND_IN_DIALS = 8,
};

struct dial {
    dial_callback *callback; /* NULL unless it is under way */
    void *state;
};

static struct {
    struct gateway gateway;
    struct destination destination;
    struct connection connection;
    struct http_server *server;
    struct dial dials[STAND_IN_DIALS];
    int client;
    unsigned denials;
    bool freed;
} stand_in;

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/* A dial that is under way, or NULL. */
static inline struct dial *stand_in_dial(void)
{
    for (size_t i = 0; i < STAND_IN_DIALS; i++)
        if (stand_in.dials[i].callback)
            return &stand_in.dials[i];
    return NULL;
}

void gateway_record(const struct gateway *gateway, enum query_kind kind, const char *target,
                    const struct decision *decision)
{
    (void)gateway, (void)kind, (void)target;
    stand_in.denials += decision->verdict != VERDICT_ALLOW;
}

enum status authority_issue(struct authority *authority, const char *host, X509 **certificate, EVP_PKEY **key,
                            struct error *error)
{
    (void)authority, (void)certificate, (void)key;
    return error_set(error, STATUS_INVALID, "no certificate for %s", host);
}

void connection_free(struct connection *connection)
{
    (void)connection;
    require(!stand_in.freed && !stand_in_dial());
    stand_in.freed = true;
}

void connection_tunnel(struct connection *connection, int client)
{
    require(connection->may_tunnel);
    close(client);
    connection_free(connection);
}

struct dial *dial_start(struct connection *connection, enum dial_purpose purpose, dial_callback *callback,
                        void *state)
{
    (void)connection, (void)purpose;
    for (struct dial *dial = stand_in.dials; dial < stand_in.dials + STAND_IN_DIALS; dial++) {
        if (!dial->callback) {
            *dial = (struct dial){callback, state};
            return dial;
        }
    }
    return NULL;
}

void dial_cancel(struct dial *dial)
{
    dial->callback = NULL;
}

/* The gateway's end has the smallest buffer that there is, so that it soon has to wait. */
static inline void stand_in_pair(int ends[2])
{
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    require(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)) == 0);
}

/* Lets the gateway do all that it can. */
static inline void stand_in_run(void)
{
    require(event_base_loop(stand_in.gateway.events, EVLOOP_NONBLOCK) >= 0);
}

/* Connects `stand_in.client` to a.test:80. */
static inline void stand_in_open(const struct sandbox *sandbox)
{
    struct event_base *events = stand_in.gateway.events ? stand_in.gateway.events : event_base_new();
    stand_in = (__typeof__(stand_in)){
        .gateway = {.events = events, .sandbox = sandbox, .level = RECORD_LOG},
        .destination = {.name = "a.test", .port = 80},
        .connection = {.gateway = &stand_in.gateway,
                       .resolved.destination = &stand_in.destination,
                       .decision.verdict = VERDICT_ALLOW},
    };
    struct error error;
    require(events && http_server_new(&stand_in.gateway, &stand_in.server, &error) == STATUS_OK);
    int ends[2];
    stand_in_pair(ends);
    stand_in.client = ends[0];
    http_serve(stand_in.server, &stand_in.connection, ends[1]);
}

/* Ends a dial, if one is under way. Returns the server's end, or -1. */
static inline int stand_in_answer_dial(bool succeeds)
{
    struct dial *dial = stand_in_dial();
    int ends[2] = {-1, -1};
    if (dial && succeeds)
        stand_in_pair(ends);
    if (dial)
        TAKE(dial->callback)(dial->state, &(struct dial_result){.socket = ends[1], .problem = "refused"});
    return ends[0];
}

static inline int stand_in_find_timer(const struct event_base *events, const struct event *event, void *found)
{
    (void)events;
    if (event_get_fd(event) >= 0)
        return 0;
    *(const struct event **)found = event;
    return 1;
}

/* Makes one timer run out. Returns whether there was any. */
static inline bool stand_in_time_out(void)
{
    struct event *timer = NULL;
    event_base_foreach_event(stand_in.gateway.events, stand_in_find_timer, &timer);
    if (timer) {
        event_active(timer, EV_TIMEOUT, 0);
        stand_in_run();
    }
    return timer;
}

/* Once every other socket is closed, nothing of the connection may be left. */
static inline void stand_in_close(void)
{
    close_descriptor(&stand_in.client);
    for (stand_in_run(); stand_in_dial(); stand_in_run())
        stand_in_answer_dial(false);
    require(stand_in.freed && buffers_total() == 0);
    http_server_free(stand_in.server);
}

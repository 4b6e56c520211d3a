/* Where the policy meets HTTP. Runs in the gateway, on the command's requests, in either version.
 *
 * A request first gets in line for a server in allow(), and servers.c dials only for requests in that line.
 * So a server sees no byte of a denied request, nor a connection on its account. */
#include "gateway/http/judge.h"

#include <string.h>
#include <strings.h>

#include "gateway/http/hosts.h"
#include "policy/explanation.h"

enum {
    MAX_OVERRIDES = 8,
    /* The most of a path that is quoted back. */
    LONGEST_QUOTE = 4096,
};

static const struct decision never = {.verdict = VERDICT_DENY, .reason = REASON_NEVER};

static const char *judged_method(const struct head *head)
{
    return head->upgrade == UPGRADE_WEBSOCKET ? "WS" : head->method;
}

/* Appends `METHOD URL`, without the query string. That often holds a token, and this text goes into the
 * log. */
static void append_request(struct text *text, const struct exchange *exchange)
{
    const struct session *session = exchange->session;
    const struct head *head = &exchange->request.message.head;
    const char *path = head->target && head->target[0] == '/' ? head->target : "/";
    size_t length = strcspn(path, "?#");
    text_format(text, "%.64s ", head->method ? judged_method(head) : "?");
    append_origin(text, session->connection->resolved.destination, session->secure);
    text_format(text, "%.*s", length < LONGEST_QUOTE ? (int)length : LONGEST_QUOTE, path);
}

/* `flaw` is NULL if the decision is the policy's. */
static void deny(struct exchange *exchange, const struct decision *decision, const struct flaw *flaw)
{
    const struct gateway *gateway = exchange->session->connection->gateway;
    AUTO_TEXT struct text target = {0};
    AUTO_TEXT struct text explanation = {0};
    AUTO_TEXT struct text hint = {0};
    append_request(&target, exchange);
    gateway_record(gateway, QUERY_HTTP, text_string(&target), decision);
    /* A flaw can turn up in the content, after the server has begun to answer. */
    if (exchange->response.has_head)
        return;
    /* The cause comes first, because the field may be cut. */
    if (flaw) {
        text_append(&explanation, flaw->text);
    } else {
        decision_append_reason(&explanation, gateway->sandbox, decision);
        decision_append_hint(&hint, gateway->sandbox, QUERY_HTTP, text_string(&target), decision);
        if (gateway->takes_grants)
            decision_append_grant_command(&hint, GRANT_WHILE_RUNNING, QUERY_HTTP, text_string(&target),
                                          decision);
    }
    text_format(&explanation, " (%s)", text_string(&target));
    if (hint.length > 0)
        text_format(&explanation, "; %s", hint.data);
    exchange_answer(exchange, flaw ? flaw->status : 403, text_string(&explanation));
}

void judge_flaw(struct exchange *exchange, const struct flaw *flaw)
{
    exchange->request.broken = true;
    link_wake(exchange->server.link);
    deny(exchange, &never, flaw);
}

/* Leaves the one authority to forward in `authority`, and its meaning in `named`. Both places that can name a
 * host are checked, since servers differ on which of them counts. */
static const struct flaw *settle_authority(struct exchange *exchange, struct destination *named)
{
    struct head *head = &exchange->request.message.head;
    const struct destination *dialled = exchange->session->connection->resolved.destination;
    *named = *dialled;
    if ((head->host && !authority_agrees(dialled, head->host, named)) ||
        (head->authority && !authority_agrees(dialled, head->authority, named)))
        return FLAW(403, "the request names another host than the one that was dialled");
    if (!head->authority)
        head->authority = head->host;
    if (!head->authority) {
        char endpoint[DESTINATION_TEXT_SIZE];
        destination_format(dialled, endpoint);
        head->authority = arena_copy(&exchange->arena, endpoint);
    }
    return head->authority ? NULL : &flaw_no_memory;
}

/* Refuses whatever would turn the connection into something that is not judged request by request. A method
 * that is really called WS would otherwise pass under a grant that was meant for WebSockets. */
static const struct flaw *check_kind(const struct head *head)
{
    if (strcasecmp(head->method, "CONNECT") == 0)
        return FLAW(403, "CONNECT is never allowed");
    if (head->target[0] != '/')
        return FLAW(403, "no rule can allow `OPTIONS *`, which has no path");
    if (strcasecmp(head->method, "WS") == 0)
        return FLAW(403, "WS stands for a WebSocket upgrade, and is not a method");
    return head->upgrade == UPGRADE_OTHER ? FLAW(403, "the only upgrade allowed is to WebSocket") : NULL;
}

/* Many frameworks take the method from such a field, so each value is judged as the method too. Too many is a
 * refusal, since one that was skipped might be the one that the server obeys. */
static const struct flaw *find_overrides(const struct head *head, const char *overrides[MAX_OVERRIDES],
                                         size_t *count)
{
    FOR_EACH(field, &head->fields) {
        if (!overrides_method(field->name))
            continue;
        if (*count == MAX_OVERRIDES)
            return FLAW(400, "there are too many method-override fields");
        overrides[(*count)++] = field->value;
    }
    return NULL;
}

/* A secure session only ever gets links whose server was verified. Clear text carries a secret only to the
 * user's own `http://` URL on this machine, and not to a port that leads back into the sandbox. */
static size_t keep_safe_injections(const struct session *session, const struct rule **rules, size_t count)
{
    if (session->secure)
        return count;
    const struct destination *to = session->connection->resolved.destination;
    bool is_local = (to->name[0] ? strcmp(to->name, "localhost") == 0 : address_is_loopback(&to->address)) &&
                    decide_inbound(session->connection->gateway->sandbox, to->port).verdict != VERDICT_ALLOW;
    size_t kept = 0;
    for (size_t i = 0; is_local && i < count; i++)
        if (rules[i]->source.host_origin == HOST_FROM_PLAIN_URL)
            rules[kept++] = rules[i];
    return kept;
}

/* The client's own fields of the same name go first, in every spelling that a server may take for it, so that
 * the command cannot put a value beside the secret or in its place. */
static enum status inject(struct exchange *exchange, const struct request *request, struct error *error)
{
    const struct connection *connection = exchange->session->connection;
    const struct gateway *gateway = connection->gateway;
    struct fields *fields = &exchange->request.message.head.fields;
    const struct rule *rules[REQUEST_MAX_INJECTIONS];
    size_t count = request_injections(gateway->sandbox, connection->resolved.destination, request, rules);
    count = keep_safe_injections(exchange->session, rules, count);
    for (size_t i = 0; i < count; i++)
        fields_remove_alike(fields, rules[i]->source.name);
    for (size_t i = 0; i < count; i++) {
        AUTO_TEXT struct text value = {0};
        TRY(injection_expand(rules[i], gateway->secrets, &value, error));
        struct field field = {.name = rules[i]->source.name,
                              .value = arena_copy(&exchange->arena, text_string(&value)),
                              .secret = true};
        if (value.failed || !field.value || !LIST_APPEND(&exchange->arena, fields, field))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

/* The record comes first, so that nothing reaches a server unlogged. A request whose secret cannot be filled
 * in fails, and does not leave without it. */
static void allow(struct exchange *exchange, const struct request *request, const struct decision *decision)
{
    const struct gateway *gateway = exchange->session->connection->gateway;
    if (gateway->level >= RECORD_LOG) {
        AUTO_TEXT struct text target = {0};
        append_request(&target, exchange);
        gateway_record(gateway, QUERY_HTTP, text_string(&target), decision);
    }
    struct error error;
    if (inject(exchange, request, &error) != STATUS_OK)
        exchange_fail(exchange, error.message);
    else
        exchange_enqueue(exchange);
}

static void judge_request(struct exchange *exchange)
{
    struct session *session = exchange->session;
    const struct connection *connection = session->connection;
    const struct head *head = &exchange->request.message.head;
    const char *overrides[MAX_OVERRIDES];
    struct request request = {.method = judged_method(head), .target = head->target, .overrides = overrides};
    struct destination named;

    const struct flaw *flaw = check_kind(head);
    flaw = flaw ? flaw : settle_authority(exchange, &named);
    flaw = flaw ? flaw : find_overrides(head, overrides, &request.override_count);
    if (flaw) {
        deny(exchange, &never, flaw);
        return;
    }
    struct decision decision =
        connection->decision.verdict == VERDICT_ALLOW
            ? decide_request(connection->gateway->sandbox, &connection->resolved, &request)
            : connection->decision;
    if (decision.verdict != VERDICT_ALLOW) {
        deny(exchange, &decision, NULL);
        return;
    }
    /* The name that the certificate must match is fixed by the first allowed request. Later ones agree with
     * what was dialled too, so they may share its links. */
    if (session->server.port == 0)
        session->server = named;
    allow(exchange, &request, &decision);
}

const struct flaw *judge_head(struct end *end)
{
    if (end != &end->exchange->client)
        return end_take_response_head(end);
    end->in->has_head = true;
    judge_request(end->exchange);
    return NULL;
}

void judge_connection(const struct session *session, enum reason reason)
{
    const struct connection *connection = session->connection;
    struct decision decision = connection->decision;
    if (decision.verdict == VERDICT_ALLOW)
        decision = (struct decision){.reason = reason};
    char target[DESTINATION_TEXT_SIZE];
    destination_format(connection->resolved.destination, target);
    gateway_record(connection->gateway, QUERY_TCP, target, &decision);
}

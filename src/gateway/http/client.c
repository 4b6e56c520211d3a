/* Takes a client from its first byte to a link that speaks HTTP, or refuses it.
 *
 * Runs in the gateway, on the command's first bytes. Here only HTTP may pass, so whatever else opens the
 * connection is refused, and never tunnelled. */
#include "gateway/http/client.h"

#include "gateway/http/hosts.h"
#include "gateway/http/http1.h"
#include "gateway/http/http2.h"
#include "gateway/http/judge.h"
#include "gateway/http/opening.h"

/* Fatal TLS alerts, as whole records. */
static const uint8_t alert_unrecognised_name[] = {21, 3, 3, 0, 2, 2, 112};
static const uint8_t alert_no_protocol[] = {21, 3, 3, 0, 2, 2, 120};
static const uint8_t alert_internal_error[] = {21, 3, 3, 0, 2, 2, 80};

static void refuse(struct link *link, const void *answer, size_t length)
{
    judge_connection(link->session, REASON_INSPECTED);
    wire_send(&link->wire, answer, length);
    link_close(link);
}

static void refuse_other_protocol(struct link *link)
{
    static const char answer[] = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 37\r\n"
                                 "X-Wardcell-Denied: only HTTP may pass to here\r\n\r\n"
                                 "wardcell: only HTTP may pass to here\n";
    refuse(link, answer, sizeof answer - 1);
}

static void accept_hello(struct link *link, const struct opening *hello)
{
    struct session *session = link->session;
    const struct destination *dialled = session->connection->resolved.destination;
    struct destination named = *dialled;
    /* A certificate is only issued for what was dialled, so the command cannot collect one for a name of its
     * choice. */
    bool agrees = !hello->server_name[0] || authority_agrees(dialled, hello->server_name, &named);
    char spare[ADDRESS_TEXT_SIZE];
    struct error error;

    if (!agrees) {
        refuse(link, alert_unrecognised_name, sizeof alert_unrecognised_name);
    } else if (hello->offers_protocols && !hello->offers_http) {
        refuse(link, alert_no_protocol, sizeof alert_no_protocol);
    } else if (tls_accept(&session->shared->tls, &link->wire, destination_host(&named, spare), &error) !=
               STATUS_OK) {
        refuse(link, alert_internal_error, link->wire.tls ? 0 : sizeof alert_internal_error);
    } else {
        session->secure = true;
        link->stage = LINK_HANDSHAKING;
    }
}

static void start_http(struct link *link, bool is_http2)
{
    /* The server hears the client's version first, as it would without the gateway. */
    link->session->try_http2 = is_http2;
    link_start(link, is_http2 ? &http2 : &http1);
}

static void advance_opening(struct link *link)
{
    const struct wire *wire = &link->wire;
    struct opening opening;
    opening_read(buffer_bytes(&wire->input), wire->input.length, &opening);
    if (opening.kind == OPENING_INCOMPLETE && !wire->ended)
        return;
    /* TLS inside TLS would hide its requests, and is refused as any other protocol is. */
    if (opening.kind == OPENING_TLS && !wire->tls)
        accept_hello(link, &opening);
    else if (opening.kind == OPENING_HTTP1 || opening.kind == OPENING_HTTP2)
        start_http(link, opening.kind == OPENING_HTTP2);
    else if (wire->input.length > 0)
        refuse_other_protocol(link);
    else
        link_close(link);
}

static void advance_handshake(struct link *link)
{
    const struct wire *wire = &link->wire;
    if (!SSL_is_init_finished(wire->tls)) {
        /* Most often the client does not trust the gateway's authority, and needs a tunnel. */
        if (wire->tls_error)
            judge_connection(link->session, REASON_INSPECTED);
        if (wire->ended)
            link_close(link);
    } else if (tls_chose_http2(wire)) {
        start_http(link, true);
    } else {
        link->stage = LINK_OPENING;
        link_set_timer(link, 0);
    }
}

void client_advance(struct link *link)
{
    if (link->stage == LINK_OPENING && !link->wire.tls)
        advance_opening(link);
    if (link->stage == LINK_HANDSHAKING)
        advance_handshake(link);
    if (link->stage == LINK_OPENING && link->wire.tls)
        advance_opening(link);
}

void client_time_out(struct link *link)
{
    judge_connection(link->session, REASON_INSPECTED);
    link_abort(link, NULL);
}

/* Finds each allowed request a link to the server. Nothing is dialled until there is such a request.
 *
 * A request joins only a link that is `usable`. Under TLS that is after the handshake, and so after the
 * certificate was verified: no byte of a request or of a secret goes to a server that has not proved its
 * name. */
#include "gateway/http/servers.h"

#include "gateway/http/exchange.h"
#include "gateway/http/http1.h"
#include "gateway/http/http2.h"
#include "gateway/http/judge.h"
#include "gateway/http/pool.h"

static void fail_waiting(struct session *session, const char *problem, bool all)
{
    for (bool first = true; session->waiting_count > 0 && (all || first); first = false)
        exchange_fail(TAILQ_FIRST(&session->waiting), problem);
}

static void open_link(struct link *link, const struct dial_result *result)
{
    struct session *session = link->session;
    link->to_proxy = result->to_proxy;
    link->proxy_authorization = result->proxy_authorization;
    link_set_timer(link, HANDSHAKE_SECONDS);
    struct error error;
    if (!link_attach(link, result->socket)) {
        link_abort(link, flaw_no_memory.text);
    } else if (!session->secure) {
        /* In clear text, HTTP/2 waits for the server's settings. A server that read frames as HTTP/1.1 could
         * find requests in them that were never judged. */
        link->usable = !session->try_http2 || link->to_proxy;
        session->server_has_http1 |= link->usable;
        link_start(link, link->usable ? &http1 : &http2);
    } else if (tls_connect(&session->shared->tls, &link->wire, &session->server, session->try_http2,
                           &error) != STATUS_OK) {
        link_abort(link, error.message);
    } else {
        link->stage = LINK_HANDSHAKING;
    }
}

static void on_dialled(void *state, const struct dial_result *result)
{
    struct link *link = state;
    link->dial = NULL;
    if (result->socket < 0)
        link_abort(link, result->problem);
    else
        open_link(link, result);
    link->session->run(link->session);
}

void server_advance_handshake(struct link *link)
{
    if (SSL_is_init_finished(link->wire.tls)) {
        bool is_http2 = tls_chose_http2(&link->wire);
        link->usable = true;
        link->session->server_has_http1 |= !is_http2;
        link_start(link, is_http2 ? &http2 : &http1);
    } else if (link->wire.ended) {
        /* Many clients hide the content of a 502. */
        if (SSL_get_verify_result(link->wire.tls) != X509_V_OK)
            judge_connection(link->session, REASON_UNVERIFIED);
        link->other_version = tls_refused_protocols(&link->wire);
        tls_append_failure(&link->problem, &link->wire);
        link_close(link);
    }
}

static bool dial(struct session *session)
{
    struct link *link = link_new(session, LINK_DIALLING);
    if (!link)
        return false;
    link->dial =
        dial_start(session->connection, session->secure ? DIAL_STREAM : DIAL_PLAIN_HTTP, on_dialled, link);
    if (!link->dial)
        link_abort(link, flaw_no_memory.text);
    return true;
}

void servers_dispatch(struct session *session)
{
    size_t links = 0;
    size_t coming = 0;
    for (struct link *link = TAILQ_FIRST(&session->links); link && session->waiting_count > 0;
         link = TAILQ_NEXT(link, place)) {
        if (link->faces_client)
            continue;
        links++;
        coming += !link->usable && !link->lost;
        while (session->waiting_count > 0 && link->stage == LINK_OPEN && link->usable &&
               link->protocol->has_room(link))
            exchange_join_server(TAILQ_FIRST(&session->waiting), link);
    }
    /* One link may turn out to speak HTTP/2, and then serves all. More are dialled once it is known not
     * to. */
    size_t at_once = session->server_has_http1 ? MAX_PARALLEL_DIALS : 1;
    /* The link wakes the session, which then comes back here. */
    if (coming < session->waiting_count && links < MAX_SERVER_LINKS && pool_adopt(session))
        return;
    for (; coming < at_once && coming < session->waiting_count && links < MAX_SERVER_LINKS; coming++, links++)
        if (!dial(session))
            fail_waiting(session, flaw_no_memory.text, false);
}

static bool any_usable(const struct session *session)
{
    for (const struct link *link = TAILQ_FIRST(&session->links); link; link = TAILQ_NEXT(link, place))
        if (link->usable && link->stage == LINK_OPEN)
            return true;
    return false;
}

void server_lost(struct link *link)
{
    if (link->lost)
        return;
    link->lost = true;
    pool_remove(link);
    struct session *session = link->session;
    /* Once only, or a server that speaks neither version would be dialled for ever. */
    bool switches = link->other_version && !session->tried_both_versions;
    if (switches) {
        session->tried_both_versions = true;
        session->try_http2 = !session->try_http2;
        session->server_has_http1 = false;
    }
    const char *problem = link->problem.length > 0 ? link->problem.data : "the server closed the connection";
    enum departure departure = switches                                          ? DEPARTURE_UNREAD
                               : link->answered > 0 && link->problem.length == 0 ? DEPARTURE_STALE
                                                                                 : DEPARTURE_FINAL;
    while (!TAILQ_EMPTY(&link->ends))
        exchange_leave_server(TAILQ_FIRST(&link->ends)->exchange, departure, problem);
    /* A link that was of no use costs a request, or dialling would go on for ever. */
    if (!link->carried && !switches)
        fail_waiting(session, problem, !any_usable(session));
}

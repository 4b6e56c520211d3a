/* Parks idle links to servers, and hands them to later sessions. A link is only reused for the name and port
 * that its certificate was verified for, at an address that the new session was itself allowed to dial. */
#include "gateway/http/pool.h"

#include <string.h>

#include "gateway/http/exchange.h"
#include "gateway/http/hosts.h"
#include "protocol/sockets.h"

/* Only TLS links are kept, since reuse saves a handshake there, and only those that have answered once. */
bool pool_park(struct link *link)
{
    struct pool *pool = &link->session->shared->pool;
    if (link->stage != LINK_OPEN || !link->wire.tls || link->answered == 0 || pool->count == MAX_PARKED_LINKS)
        return false;
    pool->links[pool->count++] = link;
    link->parked = true;
    link_set_timer(link, PARK_SECONDS);
    return true;
}

void pool_remove(struct link *link)
{
    if (!link->parked)
        return;
    struct pool *pool = &link->session->shared->pool;
    size_t kept = 0;
    for (size_t i = 0; i < pool->count; i++)
        if (pool->links[i] != link)
            pool->links[kept++] = pool->links[i];
    pool->count = kept;
    link->parked = false;
}

/* The session's requests are judged on its own lookup, so the link must lead to one of those answers. */
static bool leads_to_an_answer(const struct link *link, const struct resolved *resolved)
{
    union socket_address peer = {0};
    if (getpeername(link->wire.socket, &peer.any, &(socklen_t){sizeof peer}) != 0)
        return false;
    struct address address = socket_address_host(&peer);
    for (size_t i = 0; i < resolved->answer_count; i++)
        if (memcmp(&resolved->answers[i], &address, sizeof address) == 0)
            return true;
    return false;
}

static bool suits(const struct link *link, const struct session *session)
{
    return link->session->try_http2 == session->try_http2 &&
           destination_equals(&link->session->server, &session->server) && link->stage == LINK_OPEN &&
           link->protocol->has_room(link) && leads_to_an_answer(link, &session->connection->resolved);
}

/* The server may be closing the link just now, and a client does not try again on a connection that is new.
 */
static bool may_adopt(const struct session *session)
{
    for (const struct exchange *exchange = TAILQ_FIRST(&session->waiting); exchange;
         exchange = TAILQ_NEXT(exchange, place))
        if (!exchange_is_repeatable(exchange))
            return false;
    return session->secure;
}

bool pool_adopt(struct session *session)
{
    struct pool *pool = &session->shared->pool;
    for (size_t i = may_adopt(session) ? pool->count : 0; i-- > 0;) {
        struct link *link = pool->links[i];
        struct session *former = link->session;
        if (!suits(link, session))
            continue;
        pool_remove(link);
        link_set_timer(link, 0);
        TAILQ_REMOVE(&former->links, link, place);
        TAILQ_INSERT_TAIL(&session->links, link, place);
        link->session = session;
        tls_move(&link->wire, &session->server);
        session->server_has_http1 |= former->server_has_http1;
        link_wake(link);
        /* The old session may have been living on for this link alone. */
        former->run(former);
        return true;
    }
    return false;
}

void pool_close(struct pool *pool)
{
    while (pool->count > 0) {
        struct link *link = pool->links[0];
        link_abort(link, NULL);
        link->session->run(link->session);
    }
}

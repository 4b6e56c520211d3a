/* Where a connection may lead: its destination, judged with every address that it resolved to. */
#pragma once

#include "gateway/connection.h"
#include "gateway/service.h"

struct route {
    struct connection connection; /* first, so that each leads to the other */
    struct service *service;
    struct destination destination;
    struct answers answers;
    struct authorised_address authorised[MAX_ANSWERS];
    size_t authorised_count;
    enum passage passage;
    bool proxy_only;  /* the name is unknown here, and `answers` only stand in for it */
    int early_socket; /* already connected to the server, for the first dial; or -1 */
};

static inline struct route *route_of(struct connection *connection)
{
    return (struct route *)connection;
}

/* Names what was dialled, and judges that. Sets the answers if they need no lookup. */
void route_aim(struct route *route, const struct address *address, uint16_t port);
/* Whether a company proxy would carry it, for either purpose. */
bool route_has_proxy(const struct route *route);
/* Judges the route by its answers. One that is denied denies the connection; with none, its decision stands.
 */
void route_authorise(struct route *route);

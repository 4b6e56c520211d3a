/* TLS settings towards the sandbox's clients and towards servers, and the sessions that servers let us
 * resume. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/gateway.h"
#include "gateway/http/bounds.h"
#include "gateway/http/wire.h"
#include "policy/host.h"

struct saved_session {
    char endpoint[DESTINATION_TEXT_SIZE];
    SSL_SESSION *session;
};

struct tls {
    struct gateway *gateway;
    SSL_CTX *for_clients; /* each is made when it is first needed */
    SSL_CTX *for_servers;
    struct saved_session saved[MAX_SAVED_SESSIONS];
    size_t next_saved;
};

void tls_release(struct tls *tls);

/* Starts a handshake with a client, as `host`: a name or an address. */
enum status tls_accept(struct tls *tls, struct wire *wire, const char *host, struct error *error) MUST_USE;
/* Starts a handshake that succeeds only if the server proves to be `server`, which must outlive the wire. */
enum status tls_connect(struct tls *tls, struct wire *wire, const struct destination *server,
                        bool offer_http2, struct error *error) MUST_USE;
/* Points a wire from tls_connect() at another copy of its `server`. */
void tls_move(struct wire *wire, const struct destination *server);

bool tls_chose_http2(const struct wire *wire);
/* Whether the server ended the handshake because it speaks none of the protocols on offer. */
bool tls_refused_protocols(const struct wire *wire);
/* Appends why a handshake with a server failed. */
void tls_append_failure(struct text *text, const struct wire *wire);

/* Sets up both ends of inspected TLS: the gateway is a server to the command, under the run's own authority,
 * and a client to the real server.
 *
 * The command can no longer check the server's certificate, so the gateway must. Verification cannot be
 * turned off, and uses only the user's roots: the run's own authority is not among them. */
#include "gateway/http/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "gateway/http/hosts.h"

/* In ALPN's format. */
static const unsigned char both_versions[] = "\x02h2\x08http/1.1";
static const unsigned char first_version[] = "\x08http/1.1";

static enum status tls_failure(struct error *error)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return error_set(error, STATUS_SYSTEM, "cannot set TLS up: %s", reason ? reason : "out of memory");
}

/* Whether the suites for TLS 1.3 are OpenSSL's own, in its order. */
static bool has_default_suites(const SSL_CTX *context)
{
    const STACK_OF(SSL_CIPHER) *ciphers = SSL_CTX_get_ciphers(context);
    AUTO_TEXT struct text names = {0};
    for (int i = 0; i < sk_SSL_CIPHER_num(ciphers); i++)
        text_format(&names, "%s:", SSL_CIPHER_get_name(sk_SSL_CIPHER_value(ciphers, i)));
    return string_starts_with(text_string(&names), OSSL_default_ciphersuites());
}

/* What the machine's OpenSSL configuration says of versions, suites and groups stays, unless it is laxer. */
static SSL_CTX *new_context(const SSL_METHOD *method)
{
    static const char fastest_first[] =
        "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    if ((SSL_CTX_get_min_proto_version(context) >= TLS1_2_VERSION ||
         SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION)) &&
        (!has_default_suites(context) || SSL_CTX_set_ciphersuites(context, fastest_first)))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

/* With no version in common, ALPN goes unanswered, and client.c tells the protocol from the first bytes. */
static int choose_version(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_length,
                          const unsigned char *offered, unsigned offered_length, void *state)
{
    (void)ssl, (void)state;
    int result = SSL_select_next_proto((unsigned char **)chosen, chosen_length, both_versions,
                                       sizeof both_versions - 1, offered, offered_length);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *client_context(struct tls *tls)
{
    if (!tls->for_clients && (tls->for_clients = new_context(TLS_server_method()))) {
        SSL_CTX_set_alpn_select_cb(tls->for_clients, choose_version, NULL);
        /* Clients resume by ticket, which costs the gateway no memory. */
        SSL_CTX_set_session_cache_mode(tls->for_clients, SSL_SESS_CACHE_OFF);
        SSL_CTX_set_num_tickets(tls->for_clients, 1);
    }
    return tls->for_clients;
}

enum status tls_accept(struct tls *tls, struct wire *wire, const char *host, struct error *error)
{
    X509 *certificate;
    EVP_PKEY *key;
    if (!tls->gateway->authority)
        return error_set(error, STATUS_INVALID, "this run has no certificate authority");
    TRY(authority_issue(tls->gateway->authority, host, &certificate, &key, error));
    SSL *ssl = client_context(tls) ? SSL_new(tls->for_clients) : NULL;
    if (!ssl || !SSL_use_cert_and_key(ssl, certificate, key, NULL, 1)) {
        SSL_free(ssl);
        return tls_failure(error);
    }
    SSL_set_accept_state(ssl);
    return wire_secure(wire, ssl) ? STATUS_OK : tls_failure(error);
}

/* A resumed session skips verification, so it is only ever offered to the endpoint that it was verified for.
 */
static struct saved_session *find_saved(struct tls *tls, const struct destination *server)
{
    char endpoint[DESTINATION_TEXT_SIZE];
    destination_format(server, endpoint);
    for (size_t i = 0; i < COUNT_OF(tls->saved); i++)
        if (strcmp(tls->saved[i].endpoint, endpoint) == 0)
            return &tls->saved[i];
    return NULL;
}

/* Sessions go in and out as copies: OpenSSL spoils the one that a connection holds when it is done with it.
 */
static int save_session(SSL *ssl, SSL_SESSION *session)
{
    struct tls *tls = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    const struct destination *server = SSL_get_app_data(ssl);
    struct saved_session *saved = find_saved(tls, server);
    if (!saved) {
        saved = &tls->saved[tls->next_saved++ % COUNT_OF(tls->saved)];
        destination_format(server, saved->endpoint);
    }
    SSL_SESSION_free(saved->session);
    saved->session = SSL_SESSION_dup(session);
    return 0;
}

static void offer_saved_session(struct tls *tls, SSL *ssl, const struct destination *server)
{
    const struct saved_session *saved = find_saved(tls, server);
    SSL_SESSION *copy = saved && saved->session ? SSL_SESSION_dup(saved->session) : NULL;
    if (copy)
        SSL_set_session(ssl, copy);
    SSL_SESSION_free(copy);
}

/* Without roots there is no context, and so no connection: never one that goes unverified. */
static SSL_CTX *server_context(struct tls *tls)
{
    if (!tls->for_servers && tls->gateway->roots && (tls->for_servers = new_context(TLS_client_method()))) {
        SSL_CTX *context = tls->for_servers;
        SSL_CTX_set1_cert_store(context, tls->gateway->roots);
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
        X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(context), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        /* As in curl, a certificate among the user's roots is trusted even if it is not self-signed. */
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
        SSL_CTX_set_app_data(context, tls);
        SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
        SSL_CTX_sess_set_new_cb(context, save_session);
    }
    return tls->for_servers;
}

/* OpenSSL checks only the chain unless it is told whom to expect, and any certificate from a trusted root
 * would pass. */
static bool expect_server(SSL *ssl, const struct destination *server)
{
    char spare[ADDRESS_TEXT_SIZE];
    const char *host = destination_host(server, spare);
    if (!server->name[0])
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host);
    return X509_VERIFY_PARAM_set1_host(SSL_get0_param(ssl), host, 0) && SSL_set_tlsext_host_name(ssl, host);
}

enum status tls_connect(struct tls *tls, struct wire *wire, const struct destination *server,
                        bool offer_http2, struct error *error)
{
    const unsigned char *versions = offer_http2 ? both_versions : first_version;
    SSL *ssl = server_context(tls) ? SSL_new(tls->for_servers) : NULL;
    if (!ssl || !expect_server(ssl, server) || !SSL_set_app_data(ssl, server) ||
        SSL_set_alpn_protos(ssl, versions, (unsigned)strlen((const char *)versions)) != 0) {
        SSL_free(ssl);
        return tls_failure(error);
    }
    offer_saved_session(tls, ssl, server);
    SSL_set_connect_state(ssl);
    return wire_secure(wire, ssl) ? STATUS_OK : tls_failure(error);
}

void tls_move(struct wire *wire, const struct destination *server)
{
    SSL_set_app_data(wire->tls, server);
}

bool tls_chose_http2(const struct wire *wire)
{
    const unsigned char *name;
    unsigned length;
    SSL_get0_alpn_selected(wire->tls, &name, &length);
    return length == 2 && memcmp(name, "h2", 2) == 0;
}

bool tls_refused_protocols(const struct wire *wire)
{
    return ERR_GET_REASON(wire->tls_error) == SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL;
}

void tls_append_failure(struct text *text, const struct wire *wire)
{
    long verdict = SSL_get_verify_result(wire->tls);
    const char *reason = wire->tls_error ? ERR_reason_error_string(wire->tls_error) : NULL;
    if (verdict != X509_V_OK)
        text_format(text, "the server's certificate is refused: %s", X509_verify_cert_error_string(verdict));
    else
        text_format(text, "the TLS handshake with the server failed: %s",
                    reason ? reason : "it closed the connection");
}

void tls_release(struct tls *tls)
{
    for (size_t i = 0; i < COUNT_OF(tls->saved); i++)
        SSL_SESSION_free(tls->saved[i].session);
    SSL_CTX_free(tls->for_clients);
    SSL_CTX_free(tls->for_servers);
}

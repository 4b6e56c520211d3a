/* What every part of the gateway shares. All of it runs on one thread, in one libevent loop. */
#pragma once

#include <event2/event.h>
#include <openssl/x509.h>

#include "policy/network.h"
#include "policy/record.h"
#include "policy/sandbox.h"

struct gateway {
    struct event_base *events;
    const struct sandbox *sandbox;
    char *const *secrets; /* NAME=VALUE, for injection_expand() */
    enum record_level level;
    bool takes_grants; /* and then `sandbox` changes, though earlier ones stay valid */
    int records;
    struct authority *authority; /* NULL until something is to be inspected */
    X509_STORE *roots;           /* for upstream certificates; NULL likewise */
};

/* Reports a denial always, and an allowed access from RECORD_LOG up. Call it before the program can see the
 * outcome, or the run may end first. */
void gateway_record(const struct gateway *gateway, enum query_kind kind, const char *target,
                    const struct decision *decision);

/* Lends a certificate for a host name or an address in text, and its key, until the next call. */
enum status authority_issue(struct authority *authority, const char *host, X509 **certificate, EVP_PKEY **key,
                            struct error *error) MUST_USE;

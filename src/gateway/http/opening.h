/* Tells from a client's first bytes which protocol it speaks and, for TLS, what its hello asks for. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "policy/address.h"
#include "policy/host.h"

enum opening_kind {
    OPENING_INCOMPLETE, /* never for MAX_OPENING bytes */
    OPENING_HTTP1,
    OPENING_HTTP2,
    OPENING_TLS,
    OPENING_OTHER,
};

struct opening {
    enum opening_kind kind;
    char server_name[HOST_NAME_SIZE + 1]; /* as sent, with no NUL inside; empty if there is none */
    bool offers_protocols;                /* by ALPN */
    bool offers_http;
};

void opening_read(const uint8_t *bytes, size_t length, struct opening *opening);

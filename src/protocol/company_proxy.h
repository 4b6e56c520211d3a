/* The company proxy that the launcher's environment names, and which destinations go through it. */
#pragma once

#include "base/arena.h"
#include "policy/address.h"
#include "policy/host.h"

struct proxy {
    struct destination endpoint; /* its port is 0 if there is no such proxy */
    const char *authorization;   /* the value of Proxy-Authorization, or NULL */
};

struct proxies {
    struct proxy secure; /* for TLS and opaque bytes */
    struct proxy plain;  /* for plain HTTP */
    const char *exceptions;
};

/* Every variable that proxies_read() looks at, then NULL. */
extern const char *const proxy_variables[];

enum status proxies_read(char *const *environment, struct arena *arena, struct proxies *proxies,
                         struct error *error) MUST_USE;
/* NULL for a direct connection. */
const struct proxy *proxy_for(const struct proxies *proxies, const struct destination *destination,
                              bool plain);

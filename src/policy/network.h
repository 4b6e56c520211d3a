/* Decisions on lookups, connections and HTTP requests. Nothing here resolves a name. */
#pragma once

#include "policy/decision.h"
#include "policy/host.h"
#include "policy/sandbox.h"

/* Whether every constraint has some grant that needs the gateway. */
bool sandbox_has_network(const struct sandbox *sandbox);
/* Whether some connection could be inspected, so that programs must trust the gateway's authority. */
bool sandbox_may_inspect(const struct sandbox *sandbox);

/* Whether some rule could allow the name, which is in lower case with no trailing dot. */
struct decision decide_lookup(const struct sandbox *sandbox, const char *name);
struct decision decide_inbound(const struct sandbox *sandbox, uint16_t port);

enum passage {
    PASSAGE_NONE = 0,
    PASSAGE_INSPECT, /* only HTTP, request by request */
    PASSAGE_TUNNEL,  /* any bytes */
};

/* What could pass before the name is resolved. Authorising may narrow it. */
struct decision decide_endpoint(const struct sandbox *sandbox, const struct destination *destination,
                                enum passage *passage);

/* As decide_endpoint(), with whatever answers there are. `passage` may be NULL. */
struct decision decide_connection(const struct sandbox *sandbox, const struct resolved *resolved,
                                  enum passage *passage);
/* Whether any bytes may pass uninspected. With no answers, a public address is assumed. */
struct decision decide_tunnel(const struct sandbox *sandbox, const struct resolved *resolved);

/* Only authorise_connection() makes one, and only such a value may be dialled. */
struct authorised_address {
    struct address address;
    uint16_t port;
    enum passage passage;
};

/* Fills `authorised` only if the verdict is VERDICT_ALLOW. */
struct decision authorise_connection(const struct sandbox *sandbox, const struct resolved *resolved,
                                     const struct address *address, uint16_t port,
                                     struct authorised_address *authorised);

enum {
    REQUEST_MAX_TARGET = 16384
};

struct request {
    const char *method;           /* "WS" for a WebSocket upgrade */
    const char *target;           /* as sent, from its first slash; a query string is ignored */
    const char *const *overrides; /* the values of method-override headers */
    size_t override_count;
};

/* Allows a request only under every reading of it. With no answers, only the rules on the destination
 * itself are asked; with answers, also those on the addresses. */
struct decision decide_request(const struct sandbox *sandbox, const struct resolved *resolved,
                               const struct request *request);

enum {
    REQUEST_MAX_INJECTIONS = 32
};

/* Finds the RULE_INJECT_HEADER rules for an allowed request, one for each header, and returns how many. */
size_t request_injections(const struct sandbox *sandbox, const struct destination *destination,
                          const struct request *request, const struct rule *rules[REQUEST_MAX_INJECTIONS]);
/* Whether every ceiling has the same host, header and value as an injection of the request's. */
bool injection_is_admitted(const struct sandbox *sandbox, const struct rule *rule);
/* Appends an injection's value. An unset variable, or a value unfit for a header, is an error. */
enum status injection_expand(const struct rule *rule, char *const *environment, struct text *value,
                             struct error *error) MUST_USE;
/* Appends the names of the variables that injections use, each once. */
enum status injection_variables(const struct sandbox *sandbox, struct arena *arena, struct strings *names,
                                struct error *error) MUST_USE;

/* Sandboxes for tests of the policy core, from a notation that needs no parser.
 *
 * Each line is a field's name, the host and the name if it takes them, and the value:
 * `allow_requests example.com GET /v1`. A line `ceiling` starts a ceiling, and `block` a new allow_http
 * block. */
#pragma once

#include "policy/network.h"
#include "policy/paths.h"

struct composed {
    struct sandbox *sandbox;
    struct path_context *paths;
};

#define AUTO_COMPOSED __attribute__((cleanup(composed_release)))

/* `~` is /home/user (the account's is /home/account), $WORKSPACE is /work, $TMP is /tmp, $SYSTEM is /usr and
 * /etc/ssl. The variables are DATA=/data//set/, STAR=/odd/a*, EMPTY=, RELATIVE=a/b and DOTS=/a/../b. */
extern const struct path_runtime composed_runtime;

enum status composed_try(const char *rules, struct composed *composed, struct error *error) MUST_USE;
/* Fails the test on an error. */
struct composed composed_from(const char *rules);
void composed_release(struct composed *composed);
/* Fails the test unless the rules are refused with a message that holds `words`. */
void composed_assert_refused(const char *rules, const char *words);

/* `query` is `read PATH`, `write PATH`, `unix PATH`, `device PATH`, `env NAME`, `dns NAME`, `inbound PORT`,
 * `tcp HOST:PORT [ANSWER...]` or `http HOST:PORT METHOD TARGET [OVERRIDE]`. */
struct decision composed_ask(const struct composed *composed, const char *query);

struct expectation {
    const char *query;
    enum reason reason;
};

/* Fails the test unless each query is decided for its reason, with the verdict that goes with that. */
#define assert_decisions(rules, ...) composed_expect(rules, (const struct expectation[]){__VA_ARGS__, {0}})
void composed_expect(const char *rules, const struct expectation *expectations);

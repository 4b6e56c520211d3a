/* Finds a destination's real addresses: from `--resolve`, or from the host's resolver on a pool of threads.
 */
#pragma once

#include "gateway/loop.h"
#include "policy/host.h"
#include "protocol/answers.h"

struct lookups;
struct lookup;

/* It borrows `fixed`, and lasts as long as the process. */
enum status lookups_new(struct event_base *events, const struct fixed_answers *fixed,
                        struct lookups **lookups, struct error *error) MUST_USE;

/* True if the answers need no lookup. */
bool lookup_known(const struct lookups *lookups, const struct destination *destination,
                  struct answers *answers);

typedef void lookup_callback(void *state, const struct answers *answers);

/* The callback runs later, on the loop, and the lookup is then gone. NULL if it cannot be started. */
struct lookup *lookup_start(struct lookups *lookups, const char *name, lookup_callback *callback,
                            void *state) MUST_USE;
/* `lookup` may be NULL. */
void lookup_cancel(struct lookup *lookup);

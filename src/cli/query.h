/* The queries of `explain`, answered by the code that enforces them. No connection is opened. */
#pragma once

#include "cli/load.h"
#include "policy/host.h"

struct answer {
    enum query_kind kind;
    const char *target; /* as for decision_append_hint(); a path is where the file really is */
    struct decision decision;
    const char *note; /* something that the rules alone do not show, or NULL */
};

/* Answers a query such as {"http", "GET", "https://example.com/"}. Its strings live in `arena`. A relative
 * path starts at the current directory. */
enum status query_answer(const struct loaded *loaded, const char *const *words, size_t word_count,
                         struct arena *arena, struct answer *answer, struct error *error) MUST_USE;

/* Decides on uninspected bytes, or with a request on that, taking the addresses from --resolve. */
struct decision query_decide_connection(const struct loaded *loaded, const struct destination *destination,
                                        const struct request *request);

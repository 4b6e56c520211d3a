/* A question about one access, and the answer with the rules that gave it. Deciding never allocates. */
#pragma once

#include "policy/rule.h"

enum query_kind {
    QUERY_READ,
    QUERY_WRITE,
    QUERY_TCP,
    QUERY_HTTP,
    QUERY_UNIX,
    QUERY_INBOUND,
    QUERY_ENV,
    QUERY_SYSCALL,
    QUERY_DEVICE,
    QUERY_DNS,
    QUERY_LIMIT,
    QUERY_KIND_COUNT,
};

/* A zeroed decision denies. */
enum verdict {
    VERDICT_DENY = 0,
    VERDICT_ALLOW,
    VERDICT_EXTERNAL,
};

enum reason {
    REASON_NO_GRANT = 0, /* a grant in the request is all that is missing */
    REASON_DENY_RULE,
    REASON_CEILING,    /* the ceiling `constraint` has no grant */
    REASON_NOT_LOCAL,  /* the name resolves to an address for which `constraint` lacks allow_local */
    REASON_INSPECTED,  /* only HTTP may pass to this endpoint */
    REASON_NEVER,      /* no rule can allow it: a malformed request, a forbidden system call */
    REASON_UNVERIFIED, /* only from the gateway: it refused the server's certificate */
    REASON_GRANTED,
    REASON_PRIVATE,  /* allowed in a scratch or cache directory, where no host file shows */
    REASON_BUILT_IN, /* every sandbox has it: /proc, /dev/null, ordinary system calls */
    REASON_COUNT,
};

enum {
    DECISION_MAX_RULES = 8, /* that a decision cites, and so that an index needs to keep for one pattern */
    DECISION_MAX_ADDRESSES = 4,
};

struct decision {
    enum verdict verdict;
    enum reason reason;
    uint32_t constraint;
    uint32_t local_count;
    size_t rule_count;
    union {
        const struct rule
            *rules[DECISION_MAX_RULES]; /* the denies that match, or a grant of each constraint */
        struct address local[DECISION_MAX_ADDRESSES]; /* for REASON_NOT_LOCAL: answers that lack the grant */
    };
};

static inline struct decision decision_denied_by(const struct rule *rule)
{
    return (struct decision){
        .reason = REASON_DENY_RULE, .constraint = rule->constraint, .rule_count = 1, .rules = {rule}};
}

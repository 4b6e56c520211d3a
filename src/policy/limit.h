/* What a run may consume: the amounts in `limits`, and which of them holds. */
#pragma once

#include "policy/decision.h"
#include "policy/sandbox.h"

/* In the order of their kinds of rule. */
enum limit_kind {
    LIMIT_PROCESSES, /* and threads */
    LIMIT_SCRATCH,   /* in bytes, as is memory */
    LIMIT_MEMORY,
    LIMIT_COUNT,
};

#define LIMIT_NONE UINT64_MAX

struct limit {
    uint64_t amount;
    const struct rule *rule; /* NULL for the default */
};

const char *limit_name(enum limit_kind kind);
enum status limit_parse_amount(enum limit_kind kind, const char *text, uint64_t *amount,
                               struct error *error) MUST_USE;

enum {
    LIMIT_TEXT_SIZE = 24
};

/* Writes an amount as limit_parse_amount() reads it. */
void limit_format_amount(enum limit_kind kind, uint64_t amount, char text[LIMIT_TEXT_SIZE]);

/* The lowest that any layer or ceiling states. The defaults follow the size of the machine. */
struct limit sandbox_limit(const struct sandbox *sandbox, enum limit_kind kind);
/* Whether the run may use that much. */
struct decision decide_limit(const struct sandbox *sandbox, enum limit_kind kind, uint64_t amount);

/* What the library and its helper executable say to each other.
 *
 * The library sends one message with a file that holds the order. The helper answers with reports, of which
 * the last is REPORT_ENDED. When the library shuts its side down, or dies, the helper ends the sandbox. */
#pragma once

#include "policy/paths.h"
#include "policy/record.h"
#include "policy/sandbox.h"

enum {
    HELPER_CHANNEL = 3, /* its descriptor in the helper */
    ORDER_MAX_SIZE = 1 << 30,
    REPORT_MAX_SIZE = 1 + RECORD_MAX_SIZE,
};

struct order {
    struct sandbox *sandbox;
    struct path_runtime runtime;
    char *const *arguments;
    const char *state_directory; /* may be NULL */
    uint32_t timeout_seconds;
    uint32_t timeout_microseconds;
    bool wants_denials;
    bool report_ungranted;
    bool stage;
};

void order_encode(const struct order *order, struct text *bytes);
/* The order borrows from the bytes and the arena. The caller frees its sandbox, whatever the result. */
enum status order_decode(struct cursor bytes, struct arena *arena, struct order *order,
                         struct error *error) MUST_USE;

/* The first byte of a report. That of a denial is followed by a record, and any other by an ending. */
enum report_kind {
    REPORT_STARTED,
    REPORT_DENIAL,
    REPORT_WARNING,
    REPORT_ENDED,
};

struct ending {
    int exit_status;
    bool timed_out;
    uint32_t missed_denials;
    struct error error; /* with STATUS_OK if there is none */
};

/* Returns the length of the report. */
size_t ending_encode(enum report_kind kind, const struct ending *ending, uint8_t report[REPORT_MAX_SIZE]);
/* `bytes` come after the kind. Returns whether they are well formed. */
bool ending_decode(struct cursor bytes, struct ending *ending) MUST_USE;

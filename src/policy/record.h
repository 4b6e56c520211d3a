/* A decision that was acted on, as the guard and the gateway report it to the launcher. */
#pragma once

#include "policy/decision.h"

/* The target of a record about any call of the 32-bit interface. */
#define SYSCALL_32_BIT "32-bit"

enum record_level {
    RECORD_DENIALS, /* what is refused anyway by the guard or the gateway */
    RECORD_LOG,     /* also paths with no grant, and allowed connections and requests */
    RECORD_ALL,     /* also allowed files and sockets; HTTP is inspected even where it could be tunnelled */
};

enum {
    RECORD_MAX_SIZE = 8192
};

/* What the call makes if its path is absent. */
enum creation {
    CREATES_NOTHING,
    CREATES_FILE,
    CREATES_DIRECTORY,
    CREATES_NAME, /* by a link, a rename, a node or a socket */
};

struct record {
    enum query_kind kind;
    const char *target; /* as for decision_append_hint(); never with a query string */
    struct decision decision;
    bool changes_directory; /* a write that creates, removes or renames, so it needs the parent */
    enum creation creates;
    bool is_exposed; /* in the guard: nothing else stands in the way of this denied access */
};

/* Returns the length of the message. A target that does not fit is cut. */
size_t record_encode(const struct record *record, uint8_t message[RECORD_MAX_SIZE]);

/* Reads DNS queries, which are hostile bytes, and writes their replies. */
#pragma once

#include "base/cursor.h"
#include "policy/address.h"

enum {
    DNS_MAX_NAME = 255, /* on the wire */
    DNS_MAX_QUERY = 1500,
    DNS_TYPE_A = 1,
    DNS_TYPE_POINTER = 12,
    DNS_TYPE_AAAA = 28,
};

enum dns_code {
    DNS_NO_ERROR = 0,
    DNS_FORMAT_ERROR = 1,
    DNS_SERVER_FAILURE = 2,
    DNS_NO_SUCH_NAME = 3,
    DNS_NOT_IMPLEMENTED = 4,
};

struct dns_query {
    uint16_t id;
    uint16_t flags;
    enum dns_code code; /* the reply's, if the query cannot be answered at all */
    const uint8_t *question;
    size_t question_length;
    uint16_t type;
    /* In lower case, with no trailing dot. A byte that no host name has is written as \xNN. */
    char name[4 * DNS_MAX_NAME];
    bool is_host_name; /* and so fits HOST_NAME_SIZE */
};

/* False for bytes that deserve no reply. The query borrows from them. */
bool dns_parse(const uint8_t *bytes, size_t length, struct dns_query *query) MUST_USE;
/* `answer` may be NULL. A reply always fits one classic datagram. */
void dns_append_reply(struct text *reply, const struct dns_query *query, enum dns_code code,
                      const struct address *answer);

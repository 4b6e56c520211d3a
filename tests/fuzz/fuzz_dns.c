/* Any query gets no reply, or a well-formed one that fits a datagram. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "gateway/dns.h"
#include "policy/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dns_query query;
    if (!dns_parse(data, size, &query))
        return 0;
    bool answered = query.code == DNS_NO_ERROR;
    AUTO_TEXT struct text reply = {0};
    dns_append_reply(&reply, &query, query.code, answered ? &(struct address){0} : NULL);
    if (reply.length > 512 || memcmp(reply.data, data, 2) != 0 ||
        (query.is_host_name && strlen(query.name) >= HOST_NAME_SIZE))
        abort();
    /* A reply is never itself answered, and as a query it asks the same. */
    struct dns_query again;
    if (dns_parse((uint8_t *)reply.data, reply.length, &again))
        abort();
    reply.data[2] &= 0x7f;
    if (answered &&
        (!dns_parse((uint8_t *)reply.data, reply.length, &again) || strcmp(again.name, query.name) != 0))
        abort();
    return 0;
}

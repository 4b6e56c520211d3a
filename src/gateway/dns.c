/* The DNS wire format, as far as one question and one address need it. Runs in the gateway, on the command's
 * queries. It follows no compression pointer, so no query can make it loop. */
#include "gateway/dns.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

enum {
    HEADER_SIZE = 12,
    MAX_LABEL = 63, /* longer lengths mark compression, which a lone question has no use for */
    CLASS_INTERNET = 1,
    FLAG_RESPONSE = 0x8000,
    FLAG_OPCODE = 0x7800,
    FLAG_AUTHORITATIVE = 0x0400,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080,
    POINTER_TO_QUESTION = 0xc000 | HEADER_SIZE,
    LIFETIME_SECONDS = 3600,
};

static bool read_name(struct cursor *message, struct dns_query *query)
{
    char *next = query->name;
    bool plain = true;
    for (size_t total = 1;;) {
        struct cursor label = cursor_block(message, 1);
        if (label.left == 0)
            break;
        if (label.left > MAX_LABEL || (total += 1 + label.left) > DNS_MAX_NAME)
            return false;
        if (next > query->name)
            *next++ = '.';
        while (label.left > 0) {
            int byte = tolower((int)cursor_integer(&label, 1));
            /* A label may hold any byte. A dot or a NUL in one is escaped, or it could pass for an allowed
             * name. */
            bool fits = isalnum(byte) || byte == '-' || byte == '_';
            next += snprintf(next, sizeof "\\xNN", fits ? "%c" : "\\x%02x", byte);
            plain &= fits;
        }
    }
    /* The host's resolver would take a name such as 0x7f.1 for an address. */
    query->is_host_name = plain && *query->name && !inet_aton(query->name, &(struct in_addr){0});
    return !message->failed;
}

bool dns_parse(const uint8_t *bytes, size_t length, struct dns_query *query)
{
    struct cursor message = cursor_over(bytes, length);
    *query = (struct dns_query){.id = cursor_integer(&message, 2), .code = DNS_FORMAT_ERROR};
    query->flags = cursor_integer(&message, 2);
    uint32_t questions = cursor_integer(&message, 2);
    /* The other counts are of records after the question, such as EDNS options, which change nothing here. A
     * response gets no reply, or two servers could answer each other for ever. */
    if (!cursor_bytes(&message, 6) || query->flags & FLAG_RESPONSE)
        return false;
    if (query->flags & FLAG_OPCODE) {
        query->code = DNS_NOT_IMPLEMENTED;
        return true;
    }
    if (questions != 1 || !read_name(&message, query))
        return true;
    query->type = cursor_integer(&message, 2);
    uint32_t class = cursor_integer(&message, 2);
    if (message.failed)
        return true;
    query->question = bytes + HEADER_SIZE;
    query->question_length = message.next - query->question;
    query->code = class == CLASS_INTERNET ? DNS_NO_ERROR : DNS_NOT_IMPLEMENTED;
    return true;
}

void dns_append_reply(struct text *reply, const struct dns_query *query, enum dns_code code,
                      const struct address *answer)
{
    uint32_t echoed = query->flags & (FLAG_OPCODE | FLAG_RECURSION_DESIRED);
    text_put_integer(reply, query->id, 2);
    text_put_integer(reply, FLAG_RESPONSE | FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE | echoed | code, 2);
    text_put_integer(reply, query->question != NULL, 2);
    text_put_integer(reply, answer != NULL, 2);
    text_put_integer(reply, 0, 4);
    if (query->question)
        text_append_bytes(reply, query->question, query->question_length);
    if (!answer)
        return;
    size_t size = query->type == DNS_TYPE_A ? 4 : sizeof answer->bytes;
    text_put_integer(reply, POINTER_TO_QUESTION, 2);
    text_put_integer(reply, query->type, 2);
    text_put_integer(reply, CLASS_INTERNET, 2);
    text_put_integer(reply, LIFETIME_SECONDS, 4);
    text_put_integer(reply, size, 2);
    text_append_bytes(reply, answer->bytes + sizeof answer->bytes - size, size);
}

/* Tells a connection's protocol from its first bytes, and finds the names in a TLS hello. Runs in the
 * gateway, on what sandboxed programs send. */
#include "gateway/http/opening.h"

#include <string.h>

#include "base/cursor.h"
#include "gateway/http/bounds.h"
#include "gateway/http/message.h"

enum {
    RECORD_HANDSHAKE = 22,
    MAJOR_VERSION = 3,
    CLIENT_HELLO = 1,
    VERSION_AND_RANDOM_SIZE = 2 + 32,
    EXTENSION_SERVER_NAME = 0,
    EXTENSION_PROTOCOLS = 16,
    NAME_TYPE_HOST = 0,
};

/* Exactly one name, with no NUL. OpenSSL reads the same hello afterwards, and must not find another. */
static bool read_server_name(struct cursor extension, struct opening *opening)
{
    struct cursor names = cursor_block(&extension, 2);
    uint32_t type = cursor_integer(&names, 1);
    struct cursor name = cursor_block(&names, 2);
    if (opening->server_name[0] || !cursor_finished(&extension) || !cursor_finished(&names) ||
        type != NAME_TYPE_HOST || name.left == 0 || name.left >= sizeof opening->server_name ||
        memchr(name.next, '\0', name.left))
        return false;
    memcpy(opening->server_name, name.next, name.left);
    return true;
}

static bool holds(struct cursor cursor, const char *string)
{
    return cursor.left == strlen(string) && memcmp(cursor.next, string, cursor.left) == 0;
}

static bool read_protocols(struct cursor extension, struct opening *opening)
{
    struct cursor protocols = cursor_block(&extension, 2);
    opening->offers_protocols = true;
    while (protocols.left > 0 && !protocols.failed) {
        struct cursor protocol = cursor_block(&protocols, 1);
        opening->offers_http |=
            holds(protocol, "h2") || holds(protocol, "http/1.1") || holds(protocol, "http/1.0");
    }
    return cursor_finished(&extension) && cursor_finished(&protocols);
}

static bool read_hello(struct cursor hello, struct opening *opening)
{
    cursor_bytes(&hello, VERSION_AND_RANDOM_SIZE);
    cursor_block(&hello, 1); /* session */
    cursor_block(&hello, 2); /* cipher suites */
    cursor_block(&hello, 1); /* compression methods */
    if (cursor_finished(&hello))
        return true;
    struct cursor extensions = cursor_block(&hello, 2);
    while (extensions.left > 0 && !extensions.failed) {
        uint32_t type = cursor_integer(&extensions, 2);
        struct cursor extension = cursor_block(&extensions, 2);
        if ((type == EXTENSION_SERVER_NAME && !read_server_name(extension, opening)) ||
            (type == EXTENSION_PROTOCOLS && !read_protocols(extension, opening)))
            return false;
    }
    return cursor_finished(&hello) && cursor_finished(&extensions);
}

/* A hello may be spread over any number of records. */
static enum opening_kind read_records(struct cursor records, struct opening *opening)
{
    /* The fragments fit, since opening_read() cuts the records to this size. */
    uint8_t joined[MAX_OPENING];
    size_t length = 0;
    for (;;) {
        uint32_t type = cursor_integer(&records, 1);
        uint32_t major = cursor_integer(&records, 1);
        if (!records.failed && (type != RECORD_HANDSHAKE || major != MAJOR_VERSION))
            return OPENING_OTHER;
        cursor_integer(&records, 1);
        struct cursor fragment = cursor_block(&records, 2);
        if (records.failed)
            return OPENING_INCOMPLETE;
        if (fragment.left == 0)
            return OPENING_OTHER;
        memcpy(joined + length, fragment.next, fragment.left);
        length += fragment.left;

        struct cursor handshake = cursor_over(joined, length);
        if (cursor_integer(&handshake, 1) != CLIENT_HELLO)
            return OPENING_OTHER;
        struct cursor hello = cursor_block(&handshake, 3);
        if (!handshake.failed)
            return read_hello(hello, opening) ? OPENING_TLS : OPENING_OTHER;
    }
}

/* Only tells HTTP from other protocols that open with a line of text. The parser judges the rest. */
static enum opening_kind read_first_line(const uint8_t *bytes, size_t length)
{
    size_t start = 0;
    while (start + 1 < length && bytes[start] == '\r' && bytes[start + 1] == '\n')
        start += 2;
    size_t method = start;
    while (method < length && is_token_byte(bytes[method]))
        method++;
    if (method == length || (start + 1 == length && bytes[start] == '\r'))
        return OPENING_INCOMPLETE;
    if (method == start || bytes[method] != ' ')
        return OPENING_OTHER;
    const uint8_t *feed = memchr(bytes + start, '\n', length - start);
    if (!feed)
        return length == MAX_OPENING ? OPENING_HTTP1 : OPENING_INCOMPLETE;
    struct cursor line = cursor_over(bytes, (size_t)(feed - bytes));
    if (holds(line, "PRI * HTTP/2.0\r"))
        return OPENING_HTTP2;
    return memmem(line.next, line.left, " HTTP/", strlen(" HTTP/")) ? OPENING_HTTP1 : OPENING_OTHER;
}

void opening_read(const uint8_t *bytes, size_t length, struct opening *opening)
{
    *opening = (struct opening){0};
    length = length < MAX_OPENING ? length : MAX_OPENING;
    opening->kind = length > 0 && bytes[0] == RECORD_HANDSHAKE
                        ? read_records(cursor_over(bytes, length), opening)
                        : read_first_line(bytes, length);
    if (opening->kind == OPENING_INCOMPLETE && length == MAX_OPENING)
        opening->kind = OPENING_OTHER;
}

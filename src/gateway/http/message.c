/* Checks a message's head, whichever version it came in, and takes out what belongs to one hop. Runs in the
 * gateway, on what sandboxed programs and servers send.
 *
 * A request that came in HTTP/2 may leave in HTTP/1.1. So both versions pass these same checks, and no name,
 * value or target can hold a byte that would end a line there. */
#include "gateway/http/message.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "gateway/http/bounds.h"
#include "policy/ascii.h"
#include "policy/network.h"

const struct flaw flaw_no_memory = {503, "the gateway is out of memory"};
const struct flaw flaw_header_too_large = {431, "the header is larger than 128 KiB or 1,000 fields"};

bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

bool is_token_byte(uint8_t byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
           (byte && strchr("!#$%&'*+.^_`|~", byte));
}

bool is_token(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!is_token_byte((uint8_t)bytes[i]))
            return false;
    return length > 0;
}

bool is_field_text(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (((uint8_t)bytes[i] < ' ' && bytes[i] != '\t') || bytes[i] == 0x7f)
            return false;
    return true;
}

/* CGI and its successors turn these marks into one, so `X_Api_Key` reaches the application as `X-Api-Key`
 * does. */
bool names_alike(const char *left, const char *right)
{
    for (; *left && *right; left++, right++)
        if (ascii_lower(*left) != ascii_lower(*right) && !(strchr("-_.", *left) && strchr("-_.", *right)))
            return false;
    return *left == *right;
}

bool overrides_method(const char *name)
{
    return ascii_lower(name[0]) == 'x' &&
           (names_alike(name, "x-http-method-override") || names_alike(name, "x-http-method") ||
            names_alike(name, "x-method-override"));
}

const struct flaw *fields_receive(struct fields *fields, struct arena *arena, const char *name,
                                  size_t name_length, const char *value, size_t value_length)
{
    if (fields->count >= MAX_FIELDS)
        return &flaw_header_too_large;
    if (!is_token(name, name_length))
        return FLAW(400, "a field's name is not a token");
    if (!is_field_text(value, value_length))
        return FLAW(400, "a field's value holds a control character");
    for (; value_length > 0 && is_blank(*value); value_length--)
        value++;
    while (value_length > 0 && is_blank(value[value_length - 1]))
        value_length--;
    struct field field = {.name = arena_copy_bytes(arena, name, name_length),
                          .value = arena_copy_bytes(arena, value, value_length)};
    return field.name && field.value && LIST_APPEND(arena, fields, field) ? NULL : &flaw_no_memory;
}

const char *fields_find(const struct fields *fields, const char *name)
{
    FOR_EACH(field, fields)
        if (strcasecmp(field->name, name) == 0)
            return field->value;
    return NULL;
}

static void fields_remove(struct fields *fields, bool (*matches)(const char *, const char *), const char *key)
{
    size_t kept = 0;
    FOR_EACH(field, fields)
        if (!matches(key, field->name))
            fields->items[kept++] = *field;
    fields->count = kept;
}

void fields_remove_alike(struct fields *fields, const char *name)
{
    fields_remove(fields, names_alike, name);
}

/* Steps to the next item of a comma-separated list. Returns its length, or 0 at the end. */
static size_t next_item(const char **list, const char **item)
{
    *item = *list + strspn(*list, ", \t");
    size_t length = strcspn(*item, ",");
    *list = *item + length;
    while (length > 0 && is_blank((*item)[length - 1]))
        length--;
    return length;
}

static bool item_is(const char *item, size_t length, const char *word)
{
    return strncasecmp(item, word, length) == 0 && word[length] == '\0';
}

static bool list_contains(const char *list, const char *word)
{
    const char *item;
    for (size_t length; (length = next_item(&list, &item));)
        if (item_is(item, length, word))
            return true;
    return false;
}

enum {
    MAX_CONNECTION_FIELDS = 4,
    MAX_CONNECTION_LENGTH = 1024,
};

/* What the fields of one hop said. */
struct hop {
    struct head *head;
    const char *connection[MAX_CONNECTION_FIELDS];
    size_t connection_count;
    bool takes_trailers;
};

static const struct flaw *take_connection(struct hop *hop, const char *value)
{
    if (hop->connection_count == MAX_CONNECTION_FIELDS || strlen(value) > MAX_CONNECTION_LENGTH)
        return FLAW(400, "the Connection field is too long");
    hop->connection[hop->connection_count++] = value;
    return NULL;
}

static const struct flaw *take_host(struct hop *hop, const char *value)
{
    if (hop->head->host)
        return FLAW(400, "there is more than one Host field");
    hop->head->host = value;
    return NULL;
}

static const struct flaw *take_length(struct hop *hop, const char *value)
{
    size_t digits = strspn(value, "0123456789");
    /* Digits alone, with no sign or list, and few enough that the sum cannot overflow. */
    if (digits == 0 || digits > 18 || value[digits])
        return FLAW(400, "Content-Length is not a number");
    int64_t length = 0;
    for (; *value; value++)
        length = length * 10 + (*value - '0');
    /* Some servers repeat the field. No client needs to. */
    if (hop->head->length != LENGTH_UNKNOWN && (hop->head->status == 0 || hop->head->length != length))
        return FLAW(400, "there is more than one Content-Length field");
    hop->head->length = length;
    return NULL;
}

/* Lists of codings, and chunks in HTTP/1.0, are where servers disagree about the end of a message. */
static const struct flaw *take_coding(struct hop *hop, const char *value)
{
    if (hop->head->chunked || hop->head->old_version || strcasecmp(value, "chunked") != 0)
        return FLAW(400, "the only Transfer-Encoding is a single `chunked`, in HTTP/1.1");
    hop->head->chunked = true;
    return NULL;
}

static const struct flaw *take_upgrade(struct hop *hop, const char *value)
{
    const char *item;
    for (size_t length; (length = next_item(&value, &item));) {
        /* Java's clients add these offers to ordinary requests, and carry on when they are passed over. */
        if (item_is(item, length, "h2c") || strncasecmp(item, "TLS/", 4) == 0)
            continue;
        bool websocket = hop->head->upgrade == UPGRADE_NONE && item_is(item, length, "websocket");
        hop->head->upgrade = websocket ? UPGRADE_WEBSOCKET : UPGRADE_OTHER;
    }
    return NULL;
}

static const struct flaw *take_accepted_codings(struct hop *hop, const char *value)
{
    hop->takes_trailers |= list_contains(value, "trailers");
    return NULL;
}

/* None of these is passed on. What they say is noted in the head, and the writer states it afresh. */
static const struct hop_field {
    const char *name;
    const struct flaw *(*take)(struct hop *hop, const char *value);
} hop_fields[] = {
    {"connection", take_connection},
    {"content-length", take_length},
    {"host", take_host},
    {"http2-settings", NULL},
    {"keep-alive", NULL},
    {"proxy-connection", NULL},
    {"te", take_accepted_codings},
    {"transfer-encoding", take_coding},
    {"upgrade", take_upgrade},
};

static const struct hop_field *find_hop_field(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(hop_fields); i++)
        if (ascii_lower(name[0]) == hop_fields[i].name[0] && names_alike(name, hop_fields[i].name))
            return &hop_fields[i];
    return NULL;
}

static const struct flaw *take_hop_fields(struct hop *hop)
{
    struct fields *fields = &hop->head->fields;
    size_t kept = 0;
    FOR_EACH(field, fields) {
        const struct hop_field *known = find_hop_field(field->name);
        if (!known) {
            fields->items[kept++] = *field;
            continue;
        }
        /* A look-alike such as `Transfer_Encoding` is dropped unread. */
        bool counts = known->take && strcasecmp(field->name, known->name) == 0;
        const struct flaw *flaw = counts ? known->take(hop, field->value) : NULL;
        if (flaw)
            return flaw;
    }
    fields->count = kept;
    return NULL;
}

static bool connection_lists(const struct hop *hop, const char *word)
{
    for (size_t i = 0; i < hop->connection_count; i++)
        if (list_contains(hop->connection[i], word))
            return true;
    return false;
}

static const struct flaw *check_target(const struct head *head)
{
    const char *target = head->target;
    size_t length = 0;
    /* Some servers split the request line at 0x85 and 0xa0, and some end the path at `#`. */
    for (; target[length]; length++)
        if ((uint8_t)target[length] <= ' ' || (uint8_t)target[length] >= 0x7f || target[length] == '#')
            return FLAW(400, "the target holds a character that must be percent-encoded");
    if (strcspn(target, "?") > REQUEST_MAX_TARGET)
        return FLAW(414, "the path is longer than 16 KiB");
    bool whole_server = strcmp(target, "*") == 0 && strcmp(head->method, "OPTIONS") == 0;
    if (length == 0 || (target[0] != '/' && !whole_server && strcmp(head->method, "CONNECT") != 0))
        return FLAW(400, "the target does not start with a slash");
    return NULL;
}

static const struct flaw *settle_request(struct head *head, const struct hop *hop)
{
    if (!head->method || !head->target || !is_token(head->method, strlen(head->method)))
        return FLAW(400, "the method is not a token");
    if (!head->host && !head->authority && !head->old_version)
        return FLAW(400, "there is no Host field");
    /* With content, the gateway and the server could disagree about where the request ends and unjudged bytes
     * begin. */
    if (head->upgrade == UPGRADE_WEBSOCKET &&
        (strcmp(head->method, "GET") != 0 || head->length > 0 || head->chunked || head->old_version ||
         !connection_lists(hop, "upgrade")))
        return FLAW(400, "a WebSocket upgrade is a GET in HTTP/1.1 with `Connection: upgrade` and no body");
    const char *expectation = fields_find(&head->fields, "expect");
    head->expects_continue = expectation && list_contains(expectation, "100-continue");
    /* This takes the place of the TE field that was removed. */
    if (hop->takes_trailers)
        head->fields.items[head->fields.count++] = (struct field){.name = "TE", .value = "trailers"};
    return check_target(head);
}

const struct flaw *head_settle(struct head *head)
{
    struct hop hop = {.head = head};
    head->length = LENGTH_UNKNOWN;
    const struct flaw *flaw = take_hop_fields(&hop);
    if (flaw)
        return flaw;
    if (head->chunked && head->length != LENGTH_UNKNOWN)
        return FLAW(400, "there is both a Content-Length and a Transfer-Encoding");
    /* This comes before injection, and Connection itself is not passed on. So the command cannot name an
     * injected field there and have the next hop strip it. */
    for (size_t i = 0; i < hop.connection_count; i++)
        fields_remove(&head->fields, list_contains, hop.connection[i]);
    head->closes =
        connection_lists(&hop, "close") || (head->old_version && !connection_lists(&hop, "keep-alive"));
    return head->status == 0 ? settle_request(head, &hop) : NULL;
}

/* Trailers come after the request was judged, and some servers merge them into the head. So none may change
 * its framing, its host or its method. */
const struct flaw *trailers_settle(struct fields *trailers)
{
    if (fields_find(trailers, "content-length") || fields_find(trailers, "transfer-encoding"))
        return FLAW(400, "a trailer speaks of framing");
    size_t kept = 0;
    FOR_EACH(field, trailers)
        if (!find_hop_field(field->name) && !overrides_method(field->name))
            trailers->items[kept++] = *field;
    trailers->count = kept;
    return NULL;
}

bool status_is_interim(int status)
{
    return status < 200 && status != 101;
}

bool response_is_bodiless(int status, const char *method)
{
    return status < 200 || status == 204 || status == 304 || (method && strcmp(method, "HEAD") == 0);
}

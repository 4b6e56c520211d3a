/* Reads HTTP/1.1. Runs in the gateway, on what sandboxed programs and servers send.
 *
 * Request smuggling lives in the gap between two readers of one byte stream. So this one refuses what has two
 * readings, such as a bare line feed or a folded field, and never guesses. */
#include "gateway/http/parser.h"

#include <string.h>
#include <strings.h>

#include "gateway/http/bounds.h"

enum {
    VERSION_LENGTH = sizeof "HTTP/1.1" - 1,
    MAX_CHUNK_DIGITS = 16,
};

/* Without its CRLF. */
struct line {
    const char *bytes;
    size_t length;
};

/* A line that was read without an event yields PARSE_MORE. */
static struct parse_event checked(const struct flaw *flaw)
{
    return (struct parse_event){.kind = flaw ? PARSE_FLAW : PARSE_MORE, .flaw = flaw};
}

/* Splits off what comes before the first `separator`. Without one, the result's bytes are NULL. */
static struct line split_at(struct line *line, char separator)
{
    const char *found = memchr(line->bytes, separator, line->length);
    if (!found)
        return (struct line){0};
    struct line before = {line->bytes, (size_t)(found - line->bytes)};
    *line = (struct line){found + 1, line->length - before.length - 1};
    return before;
}

static const struct flaw *read_version(struct line word, struct head *head)
{
    if (word.length != VERSION_LENGTH || memcmp(word.bytes, "HTTP/1.", VERSION_LENGTH - 1) != 0 ||
        (word.bytes[VERSION_LENGTH - 1] != '0' && word.bytes[VERSION_LENGTH - 1] != '1'))
        return FLAW(400, "the first line is not that of an HTTP/1.1 or HTTP/1.0 message");
    head->old_version = word.bytes[VERSION_LENGTH - 1] == '0';
    return NULL;
}

/* Turns `http://authority/path` into an authority and a path. The authority is then checked like a Host
 * field, and the path is what is judged and sent. */
static const struct flaw *split_absolute_target(struct head *head, struct arena *arena)
{
    size_t scheme = strncasecmp(head->target, "http://", 7) == 0    ? 7
                    : strncasecmp(head->target, "https://", 8) == 0 ? 8
                                                                    : 0;
    if (scheme == 0)
        return NULL;
    const char *authority = head->target + scheme;
    size_t length = strcspn(authority, "/?");
    head->authority = arena_copy_bytes(arena, authority, length);
    head->target = arena_format(arena, "%s%s", authority[length] == '/' ? "" : "/", authority + length);
    return head->authority && head->target ? NULL : &flaw_no_memory;
}

static const struct flaw *read_request_line(struct line line, struct head *head, struct arena *arena)
{
    struct line method = split_at(&line, ' ');
    struct line target = split_at(&line, ' ');
    const struct flaw *flaw = read_version(target.bytes ? line : (struct line){0}, head);
    if (flaw)
        return flaw;
    head->method = arena_copy_bytes(arena, method.bytes, method.length);
    head->target = arena_copy_bytes(arena, target.bytes, target.length);
    return head->method && head->target ? split_absolute_target(head, arena) : &flaw_no_memory;
}

static const struct flaw *read_status_line(struct line line, struct head *head, struct arena *arena)
{
    const struct flaw *flaw = read_version(split_at(&line, ' '), head);
    if (flaw)
        return flaw;
    const char *rest = arena_copy_bytes(arena, line.bytes, line.length);
    if (!rest)
        return &flaw_no_memory;
    if (strspn(rest, "0123456789") != 3 || rest[0] == '0' || (rest[3] && rest[3] != ' '))
        return FLAW(400, "the status is not three digits");
    head->status = (rest[0] - '0') * 100 + (rest[1] - '0') * 10 + (rest[2] - '0');
    head->reason = rest + (rest[3] ? 4 : 3);
    return NULL;
}

static struct parse_event read_start_line(struct parser *parser, struct line line, struct message *message)
{
    /* Some clients send a line end after a request's content (RFC 9112, 2.2). Such lines count towards the
     * limit on the head, so they cannot go on for ever. */
    if (line.length == 0 && !parser->answered_method)
        return checked(NULL);
    message->head = (struct head){0};
    parser->state = PARSER_FIELDS;
    if (!is_field_text(line.bytes, line.length))
        return checked(FLAW(400, "the first line holds a control character"));
    return checked(parser->answered_method ? read_status_line(line, &message->head, message->arena)
                                           : read_request_line(line, &message->head, message->arena));
}

static const struct flaw *read_field(const struct parser *parser, struct line line, struct fields *fields,
                                     struct arena *arena)
{
    if (is_blank(line.bytes[0]))
        return FLAW(400, "a field is folded over lines");
    struct line name = split_at(&line, ':');
    if (!name.bytes)
        return FLAW(400, "a field has no colon");
    /* RFC 9112, 5.1: space before the colon is refused in a request, and removed from a response. The client
     * gets the field as the gateway writes it, so both read the same name. */
    while (parser->answered_method && name.length > 0 && is_blank(name.bytes[name.length - 1]))
        name.length--;
    return fields_receive(fields, arena, name.bytes, name.length, line.bytes, line.length);
}

/* RFC 9112, 6.3: with no framing, a request has no content, and a response has all that follows. */
static enum parser_state content_state(const struct parser *parser, const struct head *head)
{
    if (head->chunked)
        return PARSER_CHUNK_SIZE;
    return head->length == LENGTH_UNKNOWN && parser->answered_method ? PARSER_UNTIL_CLOSE : PARSER_CONTENT;
}

static struct parse_event finish_head(struct parser *parser, struct head *head)
{
    const struct flaw *flaw = head_settle(head);
    if (flaw)
        return checked(flaw);
    if (!parser->answered_method && !head->host && !head->old_version)
        return checked(FLAW(400, "there is no Host field"));
    if (parser->answered_method && status_is_interim(head->status)) {
        parser->state = PARSER_START_LINE;
        return (struct parse_event){.kind = PARSE_INTERIM};
    }
    bool bodiless = parser->answered_method && response_is_bodiless(head->status, parser->answered_method);
    parser->remaining = bodiless || head->length == LENGTH_UNKNOWN ? 0 : (uint64_t)head->length;
    parser->state = bodiless ? PARSER_CONTENT : content_state(parser, head);
    return (struct parse_event){.kind = PARSE_HEAD};
}

static int hex_value(char byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

/* Space may come before an extension (RFC 9112, 7.1.1). Extensions are dropped, and the gateway writes each
 * size anew, so the next reader cannot disagree about where a chunk ends. */
static const struct flaw *read_chunk_size(struct parser *parser, struct line line)
{
    size_t digits = 0;
    parser->remaining = 0;
    for (; digits < line.length && digits < MAX_CHUNK_DIGITS && hex_value(line.bytes[digits]) >= 0; digits++)
        parser->remaining = parser->remaining << 4 | (uint64_t)hex_value(line.bytes[digits]);
    size_t end = digits;
    while (end < line.length && is_blank(line.bytes[end]))
        end++;
    if (digits == 0 || (end < line.length && line.bytes[end] != ';') ||
        !is_field_text(line.bytes, line.length))
        return FLAW(400, "a chunk's size is not a hexadecimal number");
    parser->state = parser->remaining > 0 ? PARSER_CHUNK : PARSER_TRAILERS;
    return NULL;
}

static struct parse_event finish_message(struct parser *parser, struct message *message)
{
    const struct flaw *flaw = trailers_settle(&message->trailers);
    parser->state = PARSER_START_LINE;
    return flaw ? checked(flaw) : (struct parse_event){.kind = PARSE_END};
}

static struct parse_event read_line(struct parser *parser, struct line line, struct message *message)
{
    switch (parser->state) {
    case PARSER_START_LINE:
        return read_start_line(parser, line, message);
    case PARSER_FIELDS:
        return line.length == 0 ? finish_head(parser, &message->head)
                                : checked(read_field(parser, line, &message->head.fields, message->arena));
    case PARSER_CHUNK_SIZE:
        return checked(read_chunk_size(parser, line));
    case PARSER_CHUNK_END:
        parser->state = PARSER_CHUNK_SIZE;
        return checked(line.length == 0 ? NULL : FLAW(400, "a chunk is longer than its size"));
    default:
        return line.length == 0 ? finish_message(parser, message)
                                : checked(read_field(parser, line, &message->trailers, message->arena));
    }
}

/* Leaves the line's bytes NULL if it is not complete. The limits are checked before a line has ended, so an
 * endless one is refused too. `searched` keeps a line that comes byte by byte from costing quadratic time. */
static const struct flaw *take_line(struct parser *parser, struct cursor *input, struct message *message,
                                    struct line *line)
{
    const uint8_t *feed = input->left > parser->searched
                              ? memchr(input->next + parser->searched, '\n', input->left - parser->searched)
                              : NULL;
    size_t size = feed ? (size_t)(feed - input->next) + 1 : input->left;
    bool in_header = parser->state != PARSER_CHUNK_SIZE && parser->state != PARSER_CHUNK_END;
    if (in_header && message->header_bytes + size > MAX_HEADER_BYTES)
        return &flaw_header_too_large;
    if (!in_header && size > MAX_CHUNK_LINE)
        return FLAW(400, "a chunk's size line is too long");
    parser->searched = feed ? 0 : size;
    if (!feed)
        return NULL;
    if (size < 2 || feed[-1] != '\r')
        return FLAW(400, "a line ends in a bare line feed");
    message->header_bytes += in_header ? size : 0;
    *line = (struct line){(const char *)cursor_bytes(input, size), size - 2};
    return NULL;
}

static struct parse_event read_content(struct parser *parser, struct cursor *input, struct message *message)
{
    size_t length = input->left;
    if (parser->state != PARSER_UNTIL_CLOSE) {
        if (parser->remaining == 0)
            return finish_message(parser, message);
        length = length < parser->remaining ? length : (size_t)parser->remaining;
        parser->remaining -= length;
        if (parser->state == PARSER_CHUNK && parser->remaining == 0)
            parser->state = PARSER_CHUNK_END;
    }
    if (length == 0)
        return (struct parse_event){.kind = PARSE_MORE};
    cursor_bytes(input, length);
    return (struct parse_event){.kind = PARSE_DATA, .length = length};
}

struct parse_event parser_next(struct parser *parser, struct cursor *input, struct message *message)
{
    while (parser->state != PARSER_CONTENT && parser->state != PARSER_CHUNK &&
           parser->state != PARSER_UNTIL_CLOSE) {
        struct line line = {0};
        const struct flaw *flaw = take_line(parser, input, message, &line);
        if (flaw || !line.bytes)
            return checked(flaw);
        struct parse_event event = read_line(parser, line, message);
        if (event.kind != PARSE_MORE)
            return event;
    }
    return read_content(parser, input, message);
}

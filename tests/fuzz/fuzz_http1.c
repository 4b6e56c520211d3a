/* The HTTP/1.1 parser reads the same however bytes arrive, and reads its own output as what it wrote. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "gateway/http/parser.h"
#include "gateway/http/writer.h"

static void append_message(struct text *text, struct message *message, const struct text *content,
                           const char *method)
{
    struct head *head = &message->head;
    bool bodiless = method && response_is_bodiless(head->status, method);
    struct framing framing = {.length = LENGTH_UNKNOWN, .chunked = !bodiless};
    if (!head->authority)
        head->authority = head->host ? head->host : "a.test";
    /* The gateway forwards only authorities that it has parsed. */
    if (strpbrk(head->authority, " \t"))
        head->authority = "b.test";
    (method ? write_response_head : write_request_head)(text, head, &framing);
    if (content->length > 0) {
        text_format(text, "%zx\r\n", content->length);
        text_append_bytes(text, content->data, content->length);
        text_append(text, "\r\n");
    }
    if (!bodiless)
        write_last_chunk(text, &message->trailers);
}

/* Writes out each whole message, as `step` bytes arrive at a time. */
static void rewrite(struct cursor all, size_t step, const char *method, struct text *output)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text content = {0};
    struct parser parser = {.answered_method = method};
    struct message message = {.arena = &arena};
    struct cursor input = cursor_over(all.next, 0);
    for (;;) {
        struct parse_event event = parser_next(&parser, &input, &message);
        if (event.kind == PARSE_FLAW || (event.kind == PARSE_MORE && all.left == 0))
            return;
        if (event.kind == PARSE_MORE) {
            size_t more = all.left < step ? all.left : step;
            cursor_bytes(&all, more);
            input.left += more;
        } else if (event.kind == PARSE_DATA) {
            text_append_bytes(&content, input.next - event.length, event.length);
        } else if (event.kind == PARSE_END) {
            append_message(output, &message, &content, method);
            text_truncate(&content, 0);
            message = (struct message){.arena = &arena};
        }
    }
}

static void require_same(const struct text *left, const struct text *right)
{
    if (left->length != right->length || memcmp(text_string(left), text_string(right), left->length) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Near a limit, the fields that writing adds could tip a message over it. */
    enum {
        LARGEST_REREAD = 2000
    };
    static const char *const methods[] = {NULL, "GET", "HEAD"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        AUTO_TEXT struct text whole = {0};
        AUTO_TEXT struct text piecewise = {0};
        AUTO_TEXT struct text again = {0};
        rewrite(cursor_over(data, size), size, methods[i], &whole);
        rewrite(cursor_over(data, size), 1 + size % 3, methods[i], &piecewise);
        require_same(&whole, &piecewise);
        if (size > LARGEST_REREAD || strcasestr(text_string(&whole), "\nTE: "))
            continue;
        rewrite(cursor_over(whole.data, whole.length), whole.length, methods[i], &again);
        require_same(&whole, &again);
    }
    return 0;
}

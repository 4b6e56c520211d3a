/* Shows how the gateway's HTTP/1.1 parser reads messages, for comparison with another parser.
 *
 * Each line of input is `METHOD STEP HEX`: the method that the message answers or `-` for a request, how many
 * bytes arrive at a time, and the bytes. Each line of output is `refused`, `incomplete`, or `USED HEX`: how
 * many bytes the message took, and the message as the gateway would write it. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "gateway/http/parser.h"
#include "gateway/http/writer.h"

static void print_message(struct message *message, const struct text *content, size_t used)
{
    AUTO_TEXT struct text text = {0};
    struct head *head = &message->head;
    struct framing framing = {.length = LENGTH_UNKNOWN, .chunked = true};
    if (!head->authority)
        head->authority = head->host ? head->host : "none";
    (head->status ? write_response_head : write_request_head)(&text, head, &framing);
    if (content->length > 0) {
        text_format(&text, "%zx\r\n", content->length);
        text_append_bytes(&text, content->data, content->length);
        text_append(&text, "\r\n");
    }
    write_last_chunk(&text, &message->trailers);
    printf("%zu ", used);
    for (size_t i = 0; i < text.length; i++)
        printf("%02x", (unsigned char)text.data[i]);
    puts("");
}

static void read_message(const char *method, size_t step, const struct text *bytes)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text content = {0};
    struct parser parser = {.answered_method = method};
    struct message message = {.arena = &arena};
    struct cursor input = cursor_over(bytes->data, 0);
    for (size_t arrived = 0;;) {
        struct parse_event event = parser_next(&parser, &input, &message);
        bool starved = event.kind == PARSE_MORE && arrived == bytes->length;
        if (event.kind == PARSE_END || (starved && parser.state == PARSER_UNTIL_CLOSE)) {
            print_message(&message, &content, arrived - input.left);
            return;
        }
        if (event.kind == PARSE_FLAW || starved) {
            puts(starved ? "incomplete" : "refused");
            return;
        }
        if (event.kind == PARSE_DATA)
            text_append_bytes(&content, input.next - event.length, event.length);
        if (event.kind == PARSE_MORE) {
            size_t more = bytes->length - arrived < step ? bytes->length - arrived : step;
            arrived += more;
            input.left += more;
        }
    }
}

int main(void)
{
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        char *rest = line;
        const char *method = strsep(&rest, " ");
        if (!rest)
            return 2;
        size_t step = strtoul(rest, &rest, 10);
        AUTO_TEXT struct text bytes = {0};
        for (rest++; isxdigit(rest[0]) && isxdigit(rest[1]); rest += 2)
            text_put_integer(&bytes, (uint32_t)strtoul((char[]){rest[0], rest[1], '\0'}, NULL, 16), 1);
        read_message(strcmp(method, "-") == 0 ? NULL : method, step, &bytes);
    }
    return 0;
}

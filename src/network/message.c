#include "network/message.h"

#include <string.h>

const struct address sandbox_address = {{[10] = 0xff, 0xff, 198, 18, 0, 1}};

static struct address read_address(struct cursor *bytes)
{
    struct address address = {0};
    const uint8_t *source = cursor_bytes(bytes, sizeof address.bytes);
    if (source)
        memcpy(address.bytes, source, sizeof address.bytes);
    return address;
}

void startup_encode(const struct startup *startup, const struct sandbox *sandbox, struct text *bytes)
{
    text_put_integer(bytes, startup->level, 1);
    text_put_string(bytes, startup->trust_directory);
    text_put_integer(bytes, startup->answers.count, 4);
    FOR_EACH(answer, &startup->answers) {
        text_put_string(bytes, answer->name);
        text_append_bytes(bytes, answer->address.bytes, sizeof answer->address.bytes);
    }
    text_put_integer(bytes, startup->variables.count, 4);
    FOR_EACH(variable, &startup->variables)
        text_put_string(bytes, *variable);
    sandbox_encode(sandbox, bytes);
}

enum status startup_decode(struct cursor *bytes, struct arena *arena, struct startup *startup,
                           struct sandbox **sandbox, struct error *error)
{
    uint32_t level = cursor_integer(bytes, 1);
    *startup = (struct startup){.level = level, .trust_directory = cursor_string(bytes)};
    for (uint32_t left = cursor_integer(bytes, 4); left > 0 && !bytes->failed; left--) {
        struct fixed_answer answer = {.name = cursor_string(bytes)};
        answer.address = read_address(bytes);
        if (!LIST_APPEND(arena, &startup->answers, answer))
            return error_no_memory(error);
    }
    for (uint32_t left = cursor_integer(bytes, 4); left > 0 && !bytes->failed; left--)
        if (!LIST_APPEND(arena, &startup->variables, cursor_string(bytes)))
            return error_no_memory(error);
    if (!LIST_APPEND(arena, &startup->variables, NULL))
        return error_no_memory(error);
    startup->variables.count--;
    if (bytes->failed || level > RECORD_ALL)
        return error_set(error, STATUS_INVALID, "the start-up message is malformed");
    return sandbox_decode(bytes, sandbox, error);
}

void connect_request_encode(const struct connect_request *request, struct text *bytes)
{
    text_append_bytes(bytes, request->address.bytes, sizeof request->address.bytes);
    text_put_integer(bytes, request->port, 2);
    text_put_integer(bytes, request->blocking, 1);
}

bool connect_request_decode(const void *bytes, size_t length, struct connect_request *request)
{
    struct cursor cursor = cursor_over(bytes, length);
    request->address = read_address(&cursor);
    request->port = cursor_integer(&cursor, 2);
    uint32_t blocking = cursor_integer(&cursor, 1);
    request->blocking = blocking;
    return cursor_finished(&cursor) && blocking <= 1 && request->port != 0;
}

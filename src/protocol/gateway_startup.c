/* The start-up message, which the launcher writes and the gateway reads. It holds the injected secrets, and
 * never reaches init. */
#include "protocol/gateway_startup.h"

void startup_encode(const struct startup *startup, const struct sandbox *sandbox, struct text *bytes)
{
    text_put_integer(bytes, startup->level, 1);
    text_put_string(bytes, startup->trust_directory);
    text_put_integer(bytes, startup->takes_grants, 1);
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
    startup->takes_grants = cursor_integer(bytes, 1);
    for (uint32_t left = cursor_integer(bytes, 4); left > 0 && !bytes->failed; left--) {
        struct fixed_answer answer = {.name = cursor_string(bytes)};
        answer.address = cursor_address(bytes);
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

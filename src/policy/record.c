/* Encodes a record without allocating. A rule travels as its id, since the guard has none of its text. */
#include "policy/record.h"

#include <string.h>

static uint8_t *put_integer(uint8_t *next, uint32_t value, size_t width)
{
    while (width-- > 0)
        *next++ = (uint8_t)(value >> (8 * width));
    return next;
}

size_t record_encode(const struct record *record, uint8_t message[RECORD_MAX_SIZE])
{
    const struct decision *decision = &record->decision;
    uint8_t *next = put_integer(message, record->kind, 1);
    next = put_integer(next, record->changes_directory, 1);
    next = put_integer(next, record->creates, 1);
    next = put_integer(next, decision->verdict, 1);
    next = put_integer(next, decision->reason, 1);
    next = put_integer(next, decision->constraint, 4);
    next = put_integer(next, (uint32_t)decision->rule_count, 1);
    for (size_t i = 0; i < decision->rule_count; i++)
        next = put_integer(next, decision->rules[i]->id, 4);
    next = put_integer(next, decision->local_count, 1);
    next = mempcpy(next, decision->local, decision->local_count * sizeof *decision->local);
    size_t room = RECORD_MAX_SIZE - (size_t)(next - message) - 1;
    next = mempcpy(next, record->target, strnlen(record->target, room));
    *next++ = '\0';
    return (size_t)(next - message);
}

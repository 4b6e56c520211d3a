/* The launcher decodes what the guard and the gateway send, and trusts none of it.
 *
 * Each number is checked before it is used as an index, and a rule is looked up by its id in the launcher's
 * own sandbox. The target stays hostile text, which whoever shows it must escape. */
#include "policy/record_decode.h"

enum status record_decode(const struct sandbox *sandbox, const uint8_t *message, size_t length,
                          struct record *record, struct error *error)
{
    struct cursor bytes = cursor_over(message, length);
    struct record decoded = {0};
    struct decision *decision = &decoded.decision;
    decoded.kind = cursor_integer(&bytes, 1);
    decoded.changes_directory = cursor_integer(&bytes, 1);
    decoded.creates = cursor_integer(&bytes, 1);
    decision->verdict = cursor_integer(&bytes, 1);
    decision->reason = cursor_integer(&bytes, 1);
    decision->constraint = cursor_integer(&bytes, 4);
    decision->rule_count = cursor_integer(&bytes, 1);
    bool valid = decoded.kind < QUERY_LIMIT && decoded.creates <= CREATES_NAME &&
                 decision->verdict <= VERDICT_EXTERNAL && decision->reason < REASON_COUNT &&
                 decision->constraint < sandbox_constraint_count(sandbox) &&
                 decision->rule_count <= DECISION_MAX_RULES;
    for (size_t i = 0; valid && i < decision->rule_count; i++)
        valid = (decision->rules[i] = sandbox_rule(sandbox, cursor_integer(&bytes, 4)));
    decision->local_count = cursor_integer(&bytes, 1);
    /* Addresses share their memory with the rules, and must never overwrite one. */
    valid = valid && decision->local_count <= (decision->rule_count == 0 ? DECISION_MAX_ADDRESSES : 0);
    for (size_t i = 0; valid && i < decision->local_count; i++)
        for (size_t j = 0; j < sizeof decision->local[i].bytes; j++)
            decision->local[i].bytes[j] = cursor_integer(&bytes, 1);
    decoded.target = cursor_string(&bytes);
    if (!valid || !cursor_finished(&bytes))
        return error_set(error, STATUS_INVALID, "the record of a decision is malformed");
    *record = decoded;
    return STATUS_OK;
}

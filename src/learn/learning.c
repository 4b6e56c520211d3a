/* Keeps uses and proposals, each once. The names in them were chosen by the command, so each proposal goes
 * through the policy's own parser before it is kept. */
#include "learn/learning.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "policy/explanation.h"
#include "policy/path_context.h"

void learning_release(struct learning *learning)
{
    arena_release(&learning->arena);
}

/* Where a text is remembered under a tag. NULL when memory runs out. */
static void **remember(struct learning *learning, const char *tag, const char *string)
{
    AUTO_TEXT struct text key = {0};
    text_format(&key, "%s %s", tag, string);
    return key.failed ? NULL : table_place(&learning->seen, &learning->arena, key.data, key.length);
}

enum status learning_add_use(struct learning *learning, enum query_kind kind, const char *target,
                             bool changes_entry, struct error *error)
{
    void **place = remember(learning, query_kind_name(kind), target);
    if (!place)
        return error_no_memory(error);
    struct use *use = *place;
    if (!use) {
        use = ARENA_NEW(&learning->arena, struct use);
        if (!use || !(use->target = arena_copy(&learning->arena, target)) ||
            !LIST_APPEND(&learning->arena, &learning->uses, use))
            return error_no_memory(error);
        use->kind = kind;
        *place = use;
    }
    use->entry_changes += changes_entry;
    return STATUS_OK;
}

enum status learning_omit(struct learning *learning, struct error *error, const char *format, ...)
{
    AUTO_FREE char *sentence = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&sentence, format, arguments) < 0)
        sentence = NULL;
    va_end(arguments);
    void **place = sentence ? remember(learning, "omission", sentence) : NULL;
    if (!place || (!*place && (!(*place = arena_copy(&learning->arena, sentence)) ||
                               !LIST_APPEND(&learning->arena, &learning->omissions, *place))))
        return error_no_memory(error);
    return STATUS_OK;
}

enum status learning_propose(struct learning *learning, struct proposal proposal, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *policy = NULL;
    TRY(policy_new_request(&policy, error));
    enum status status = policy_add(policy, &proposal.source, error);
    if (status == STATUS_INVALID || status == STATUS_LIMIT)
        return learning_omit(learning, error, "`%s` makes no valid rule: %s", proposal.source.value,
                             error->message);
    if (status == STATUS_OK && !LIST_APPEND(&learning->arena, &learning->proposals, proposal))
        return error_no_memory(error);
    return status;
}

enum status learning_trial(const struct learning *learning, struct sandbox **trial, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *request = NULL;
    TRY(policy_new_request(&request, error));
    FOR_EACH(rule, &sandbox_constraint(path_context_sandbox(learning->narrow->context), 0)->rules)
        TRY(policy_add(request, &(*rule)->source, error));
    FOR_EACH(proposal, &learning->proposals) {
        struct rule_source source = proposal->source;
        source.block = UINT_MAX; /* no block of the request's, whose injections would then apply */
        TRY(policy_add(request, &source, error));
    }
    return sandbox_compose(&(struct composition){.request = request}, trial, error);
}

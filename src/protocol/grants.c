/* The message that carries grants, and the sandboxes that they make. Each receiver validates the rules. */
#include "protocol/grants.h"

#include <limits.h>

#include "policy/rule_text.h"
#include "policy/widen.h"

void grant_encode(const struct rule_source *source, struct text *message)
{
    text_put_string(message, source->host ? source->host : "");
    text_put_string(message, source->value);
}

/* The message cannot name a kind of rule, so it can grant nothing but a connection or a request. */
struct rule_source grant_decode(struct cursor *message)
{
    const char *host = cursor_string(message);
    return (struct rule_source){
        .kind = *host ? RULE_ALLOW_REQUEST : RULE_ALLOW_TCP,
        .host = *host ? host : NULL,
        .value = cursor_string(message),
        /* No block of the policy has this number, so a granted request never gains an injected header. */
        .block = UINT_MAX,
        .origin.layer = LAYER_GRANT,
    };
}

void grant_append_words(struct text *text, const struct rule_source *source)
{
    text_append(text, source->host ? "http " : "tcp ");
    rule_append_argument(text, source);
}

enum status grants_try(const struct grants *grants, struct cursor message, struct sandbox **widened,
                       struct error *error)
{
    if (grants->count == GRANTS_MAX)
        return error_set(error, STATUS_LIMIT, "a run takes at most %d grants: put them in its policy",
                         GRANTS_MAX);
    if (message.left > GRANT_MAX_SIZE)
        return error_set(error, STATUS_LIMIT, "the rules are longer than the limit of %d bytes",
                         GRANT_MAX_SIZE);
    CLEANUP(policy_free_pointer) struct policy *rules = NULL;
    TRY(policy_new_request(&rules, error));
    do {
        struct rule_source source = grant_decode(&message);
        if (message.failed)
            return error_set(error, STATUS_INVALID, "the grant is malformed");
        TRY(policy_add(rules, &source, error));
    } while (message.left > 0);
    return sandbox_widen(grants->sandbox, rules, widened, error);
}

void grants_adopt(struct grants *grants, struct sandbox *widened)
{
    grants->sandbox = grants->made[grants->count++] = widened;
}

enum status grants_apply(struct grants *grants, struct cursor message, struct error *error)
{
    struct sandbox *widened;
    TRY(grants_try(grants, message, &widened, error));
    grants_adopt(grants, widened);
    return STATUS_OK;
}

void grants_release(struct grants *grants)
{
    while (grants->count > 0)
        sandbox_free(grants->made[--grants->count]);
}

struct rules grants_added(const struct sandbox *base, const struct sandbox *widened)
{
    size_t earlier = sandbox_constraint(base, 0)->rules.count;
    const struct rules *all = &sandbox_constraint(widened, 0)->rules;
    return (struct rules){.items = all->items + earlier, .count = all->count - earlier};
}

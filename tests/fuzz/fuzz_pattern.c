/* Rules of every kind in the notation of support/composed.h, then a blank line, then a name to judge. */
#include <string.h>

#include "fuzz.h"
#include "policy/environment.h"
#include "policy/explanation.h"
#include "policy/pattern_text.h"
#include "policy/requirements.h"
#include "support/composed.h"

/* Whatever a path holds, its quoted form is a pattern that denies it. */
static void check_quoting(const char *path)
{
    AUTO_TEXT struct text rule = {0};
    AUTO_COMPOSED struct composed composed = {0};
    struct error error;
    text_append(&rule, "deny_read ");
    pattern_append_literal(&rule, path);
    enum status status = composed_try(text_string(&rule), &composed, &error);
    if (status != STATUS_LIMIT &&
        (status != STATUS_OK || decide_path(composed.paths, QUERY_READ, path).reason != REASON_DENY_RULE))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *rules = strndup((const char *)data, size);
    char *gap = strstr(rules, "\n\n");
    const char *name = gap ? gap + 2 : "/";
    if (gap)
        *gap = '\0';
    AUTO_COMPOSED struct composed composed = {0};
    struct error error;
    if (composed_try(rules, &composed, &error) != STATUS_OK)
        return 0;

    AUTO_TEXT struct text words = {0};
    struct decision decision = decide_path(composed.paths, QUERY_WRITE, name);
    if (decision.verdict == VERDICT_ALLOW &&
        decide_path(composed.paths, QUERY_READ, name).verdict != VERDICT_ALLOW)
        abort();
    if (decision.reason != REASON_NEVER)
        check_quoting(name);
    decision_append_reason(&words, composed.sandbox, &decision);
    decide_variable(composed.sandbox, name);
    decide_lookup(composed.sandbox, name);
    requirements_of(composed.paths);
    struct destination destination = {.name = "a.test", .port = 443};
    struct resolved resolved = {.destination = &destination};
    decide_request(composed.sandbox, &resolved, &(struct request){.method = "GET", .target = name});
    if (destination_parse(name, 443, &destination, &error) == STATUS_OK)
        decide_tunnel(composed.sandbox, &resolved);
    return 0;
}

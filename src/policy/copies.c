/* The decision on a copy. decide_path() cannot give it: there the cache hides the host's file. */
#include "policy/copies.h"

#include <string.h>

#include "policy/cite.h"
#include "policy/layout.h"
#include "policy/path_layout.h"

struct consent {
    bool writes;
    bool granted;
    const struct rule *deny;
};

static void note_rules(void *state, const struct trie_node *node, size_t left)
{
    (void)left;
    struct consent *consent = state;
    for (const struct trie_entry *entry = node->entries; entry; entry = entry->next) {
        enum rule_kind kind = entry->kind;
        consent->granted |= kind == RULE_ALLOW_WRITE || (kind == RULE_ALLOW_READ && !consent->writes);
        if (kind == RULE_DENY_READ || kind == RULE_BLANK || (kind == RULE_DENY_WRITE && consent->writes))
            consent->deny = entry->rule;
    }
}

struct decision decide_copy(const struct path_context *context, const struct rule *rule, const char *path)
{
    struct decision decision = {VERDICT_ALLOW, REASON_GRANTED, .rule_count = 1, .rules = {rule}};
    for (size_t i = 0; i < context->constraint_count; i++) {
        /* In the request, the `copy` or `login` rule is itself the grant. The loop goes on after a missing
         * grant, since a later deny is the better explanation. */
        struct consent consent = {.writes = rule->source.kind == RULE_LOGIN, .granted = i == 0};
        trie_walk(context->roots[i], path, path[1] ? strlen(path) : 0, note_rules, &consent);
        if (consent.deny)
            return decision_denied_by(consent.deny);
        if (!consent.granted && decision.verdict == VERDICT_ALLOW)
            decision = decision_ungranted(i);
    }
    return decision;
}

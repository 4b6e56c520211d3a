/* Adds rules to a decision. A decision has room for only a few rules, since deciding never allocates. A rule
 * that does not fit is left out of the explanation, and never changes the verdict. */
#include "policy/cite.h"

void decision_cite(struct decision *decision, const struct rule *rule)
{
    for (size_t i = 0; i < decision->rule_count; i++)
        if (decision->rules[i] == rule)
            return;
    if (decision->rule_count < DECISION_MAX_RULES)
        decision->rules[decision->rule_count++] = rule;
}

void decision_cite_denies(struct decision *decision, const struct trie_node *node)
{
    for (const struct trie_entry *entry = node->entries; entry; entry = entry->next) {
        decision_cite(decision, entry->rule);
        decision->reason = REASON_DENY_RULE;
        decision->constraint = decision->rules[0]->constraint;
    }
}

struct decision decision_ungranted(size_t constraint)
{
    return (struct decision){.reason = constraint == 0 ? REASON_NO_GRANT : REASON_CEILING,
                             .constraint = (uint32_t)constraint};
}

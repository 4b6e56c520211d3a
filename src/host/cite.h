/* Blames a rule for an error. */
#pragma once

#include "policy/rule.h"
#include "policy/rule_text.h"

/* Puts the rule's text before the message, and its place in the error. Returns the error's status. */
static inline enum status cite_rule(const struct rule *rule, struct error *error)
{
    AUTO_TEXT struct text text = {0};
    rule_append_text(&text, &rule->source);
    error_wrap(error, "cannot enforce `%.500s`", text_string(&text));
    return error_locate(error, rule->source.origin.file, rule->source.origin.line,
                        rule->source.origin.column);
}

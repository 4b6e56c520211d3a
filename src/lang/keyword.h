/* Which names may stand where. Rule fields come from the policy core's table. */
#pragma once

#include "lang/syntax.h"
#include "policy/rule.h"

enum keyword_role {
    KEYWORD_FRAGMENT,
    KEYWORD_PROFILE,
    KEYWORD_WORKSPACE,
    KEYWORD_CEILING,
    KEYWORD_DESCRIPTION,
    KEYWORD_USE,
    KEYWORD_WITHOUT,
    KEYWORD_GROUP, /* a block that only holds others */
    KEYWORD_HOST,  /* allow_http or deny_http */
    KEYWORD_RULE,
};

struct keyword {
    const char *parent; /* "" at the top of a file */
    const char *name;
    enum keyword_role role;
    enum rule_kind kind; /* of a rule, or of a host block's requests */
};

/* Finds the keyword that `node` names inside a block named `parent`, and checks that it is a block or a
 * field, labelled or not, as it should be. Otherwise it reports why not, at `site` moved to the node. */
bool keyword_read(const char *parent, const struct node *node, struct site site, struct keyword *keyword,
                  struct diagnostics *diagnostics) MUST_USE;

/* A policy: the validated rules of one request or one ceiling. */
#pragma once

#include "base/cleanup.h"
#include "policy/rule.h"

enum {
    POLICY_MAX_RULES = 200000
};

struct policy;

enum status policy_new_request(struct policy **policy, struct error *error) MUST_USE;
/* `origin` names the ceiling in decisions, and is copied. */
enum status policy_new_ceiling(const struct origin *origin, struct policy **policy,
                               struct error *error) MUST_USE;
void policy_free(struct policy *policy);
DEFINE_CLEANUP(struct policy *, policy_free)

/* Validates a rule and copies it in. A failure changes nothing; its message names the cause and the fix,
 * and leaves naming the field and the fragment to the caller. */
enum status policy_add(struct policy *policy, const struct rule_source *source, struct error *error) MUST_USE;
/* Validates the label of an allow_http or deny_http block alone, by the kind of its request rules. */
enum status policy_check_host(enum rule_kind kind, const char *host, struct error *error) MUST_USE;
/* Limits a ceiling to its RULE_WORKSPACE_ROOT rules even if it has none. Adding one implies this. */
void policy_limit_roots(struct policy *policy);

const struct rules *policy_rules(const struct policy *policy);

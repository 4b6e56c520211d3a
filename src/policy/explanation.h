/* Decisions in words: why, and what to do next. */
#pragma once

#include "policy/record.h"
#include "policy/sandbox.h"

/* The word in `explain` and in the log. */
const char *query_kind_name(enum query_kind kind);

/* Appends why, in one line: the first rule with its place, or what is missing. Not escaped. */
void decision_append_reason(struct text *text, const struct sandbox *sandbox,
                            const struct decision *decision);
/* Appends the next step after a denial, such as the rule to add; nothing if there is none. `target` is a
 * path, `host:port`, `METHOD URL`, a port or a name, by kind. Not escaped. */
void decision_append_hint(struct text *text, const struct sandbox *sandbox, enum query_kind kind,
                          const char *target, const struct decision *decision);
/* As decision_append_hint(), but names the directory where a grant on the target would not do. */
void record_append_hint(struct text *text, const struct sandbox *sandbox, const struct record *record);

/* Fills the error with "`rule` (place) problem", located at the rule. `other` may be NULL; else it is quoted
 * in the same way after the problem. */
enum status rule_error(struct error *error, enum status status, const struct rule *rule, const char *problem,
                       const struct rule *other);
/* If `wardcell grant` could lift the denial, appends `lead` and that command, quoted for a shell. */
void decision_append_grant_command(struct text *text, const char *lead, enum query_kind kind,
                                   const char *target, const struct decision *decision);
/* The lead for a program that is still running. */
#define GRANT_WHILE_RUNNING "; or, with no restart, ask the user to run "

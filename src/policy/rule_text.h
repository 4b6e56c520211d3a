/* Rules and their origins as text. */
#pragma once

#include "policy/rule.h"

const char *layer_name(enum layer layer);

/* Begins the name of each file that is built in. */
#define BUILTIN_PREFIX "<built-in>/"

/* The fragments that every request selects, and whose denies `without` can lift. Ends with NULL. */
extern const char *const default_protections[];
bool is_default_protection(const char *fragment);

/* Appends one line of policy syntax, such as `allow_read "~/.config"`. Not escaped for a terminal. */
void rule_append_text(struct text *text, const struct rule_source *source);
/* Appends an allow_tcp or a request rule as `--tcp` or `--http` takes it. */
void rule_append_argument(struct text *text, const struct rule_source *source);
/* Appends `file:line`, or what the rule came from if it has no file. Not escaped for a terminal. */
void rule_append_place(struct text *text, const struct rule_source *source);
/* Appends a string in double quotes, with the language's backslash escapes. */
void rule_append_quoted(struct text *text, const char *string);

/* Printing. Whatever may hold a user's text is escaped here. main() turns a failed write to standard output
 * into an error. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "lang/diagnostics.h"
#include "policy/rule.h"

DEFINE_CLEANUP(json_t *, json_decref)
#define AUTO_JSON CLEANUP(json_decref_pointer)

/* Only on a terminal, and never under NO_COLOR. */
bool stream_has_colour(FILE *stream);

/* Formats one line, escapes all of it, and ends it. */
void print_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2);
/* Prints text of several lines, such as a policy file, keeping only its line ends and tabs unescaped. */
void print_source(FILE *stream, const char *text, size_t length);
/* These three write to standard error. */
void print_error(const struct error *error);
void print_warning(const char *format, ...) PRINTF_LIKE(1);
void print_diagnostics(const struct diagnostics *diagnostics);

/* Each returns NULL when memory runs out, which json_pack() and print_json() pass on. */
/* A string, or null for NULL. Bytes that are not UTF-8 become the text \xNN. */
json_t *json_from_text(const char *text);
/* {"file", "line", "fragment", "layer", "text"}, or null for NULL. */
json_t *json_from_rule(const struct rule *rule);
/* Writes one line of ASCII, and takes over the reference. */
enum status print_json(FILE *stream, json_t *value, struct error *error) MUST_USE;

/* Whether something could not be printed for lack of memory. */
bool output_was_lost(void);

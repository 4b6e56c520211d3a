/* What the stages of lesson_conclude() share. */
#pragma once

#include "learn/learn.h"

enum status lesson_add_use(struct lesson *lesson, enum query_kind kind, const char *target,
                           bool changes_entry, struct error *error) MUST_USE;
/* A rule that no policy file can hold becomes an omission. */
enum status lesson_propose(struct lesson *lesson, struct proposal proposal, struct error *error) MUST_USE;
enum status lesson_omit(struct lesson *lesson, struct error *error, const char *format, ...) MUST_USE
    PRINTF_LIKE(3);

/* The narrow request with the proposals so far. The ceilings are left out: all that was used passed them. */
enum status lesson_trial(const struct lesson *lesson, struct sandbox **trial, struct error *error) MUST_USE;

enum status learn_interpreters(struct lesson *lesson, struct error *error) MUST_USE;
enum status learn_paths(struct lesson *lesson, struct error *error) MUST_USE;
enum status learn_network(struct lesson *lesson, struct error *error) MUST_USE;

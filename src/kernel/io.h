/* Reads and writes an open descriptor to the end, through short counts and signals. */
#pragma once

#include "base/text.h"

/* Appends all that is left to read. More than `limit` bytes is STATUS_LIMIT. */
enum status file_read_all(int descriptor, size_t limit, struct text *content, struct error *error) MUST_USE;
/* Returns false, with errno set, unless every byte was written. */
bool file_write_all(int descriptor, const void *bytes, size_t length) MUST_USE;

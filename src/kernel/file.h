/* Whole files, by path. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"
#include "kernel/io.h"

/* Reads a regular file. With `missing`, an absent one sets it and is no error; a dangling link still is. */
enum status file_read(const char *path, size_t limit, struct text *content, bool *missing,
                      struct error *error) MUST_USE;
/* Writes a new file durably, or leaves none. Whatever has that name already, a link too, is an error. */
enum status file_create(const char *path, const void *bytes, size_t length, mode_t mode,
                        struct error *error) MUST_USE;
/* Writes a file durably beside `path` and renames it into place: readers see the old or the new. */
enum status file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                         struct error *error) MUST_USE;
/* Creates a directory and its missing parents. */
enum status file_make_directories(const char *path, mode_t mode, struct error *error) MUST_USE;

/* Comparing and copying what files hold. No link is followed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Where data next begins, or `size`. A sparse file may be far larger than the disk. */
off_t content_next_data(int file, off_t offset, off_t size);
/* Whether both are regular files that can be read, with the same bytes. */
bool content_is_same(int left_directory, const char *left, int right_directory, const char *right);
/* Copies a regular file's bytes into an empty one, and leaves its holes. Returns false with errno set. */
bool content_copy(int from, int to);

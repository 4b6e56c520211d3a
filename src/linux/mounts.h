/* Detached mounts, from which the view is put together. A mount is a descriptor, or -1 with errno set. */
#pragma once

#include "linux/view.h"

/* A read-only mount of an open file. */
int mount_of_file(int file) MUST_USE;

enum {
    SPARE_MOUNT_COUNT = 14
};

/* Mounts that nearly every view has, made before there is a plan. Each serves any step of its kind
 * and source. Zeroed, it holds none. */
struct spare_mounts {
    int trees[SPARE_MOUNT_COUNT]; /* -1 once taken */
    size_t count;
};

/* Returns 0, or a negated errno with the path whose mount failed. Allocates nothing and leaves errno alone.
 */
int spare_mounts_make(struct spare_mounts *spares, const char **failed_path) MUST_USE;
void spare_mounts_release(struct spare_mounts *spares);

/* The mount for a step other than a file, link or directory: a spare one if there is one, else a new one. */
int mount_for_step(const struct step *step, struct spare_mounts *spares) MUST_USE;

/* Detached mounts, from which the view is put together. Each function returns a descriptor, or -1 with errno
 * set. None allocates memory, and none touches errno unless it fails. */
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

/* Returns NULL, or with errno set, the path whose mount failed. */
const char *spare_mounts_make(struct spare_mounts *spares) MUST_USE;
void spare_mounts_release(struct spare_mounts *spares);

/* The mount for a step other than a file, link or directory: a spare one if there is one, else a new one. */
int mount_for_step(const struct step *step, struct spare_mounts *spares) MUST_USE;

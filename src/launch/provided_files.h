/* The files that Wardcell itself adds to a sandbox. */
#pragma once

#include "base/arena.h"

/* A read-only file that Wardcell puts into the sandbox, in place of whatever has that name. */
struct provided_file {
    const char *path;
    const char *host_path; /* a file of the host's to show there; or NULL, and then: */
    const char *content;
    size_t length;
    bool is_listed; /* programs find it by listing its directory */
};

struct provided_files {
    LIST_OF(struct provided_file);
};

/* Landlock, the second wall: it repeats the view's grants, and keeps signals and sockets inside. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum {
    LANDLOCK_OLDEST_ABI = 2, /* before it, nothing can be renamed between directories */
    LANDLOCK_ABI_SCOPES = 6,
    LANDLOCK_ABI_UNIX_SOCKETS = 9,
};

struct landlock {
    int abi;
    int ruleset;
};

enum landlock_access {
    LANDLOCK_LIST,
    LANDLOCK_READ,
    LANDLOCK_WRITE,
    LANDLOCK_DEVICE,
    LANDLOCK_WRITE_ONLY,
    LANDLOCK_MAKE_LINKS,
};

/* The kernel's ABI, or the lower one that WARDCELL_LANDLOCK_ABI asks for. Too old a one is an error. */
enum status landlock_find_abi(char *const *environment, int *abi, struct error *error) MUST_USE;
/* With `keep_sockets_out`, no Unix socket that was made outside can be reached; the ABI must allow that. */
enum status landlock_begin(int abi, bool keep_sockets_out, struct landlock *landlock,
                           struct error *error) MUST_USE;
/* Each returns false with errno set. */
bool landlock_grant(const struct landlock *landlock, int file, bool is_directory,
                    enum landlock_access access) MUST_USE;
bool landlock_enforce(const struct landlock *landlock) MUST_USE;

/* Lets /dev/stdin and its kin open again what the command was handed, with the access that it has. */
enum status landlock_grant_streams(const struct landlock *landlock, struct error *error) MUST_USE;

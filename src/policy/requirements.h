/* What a backend must be able to do in order to enforce a sandbox. */
#pragma once

#include "policy/paths.h"
#include "policy/sandbox.h"

enum capability {
    CAPABILITY_ALLOW_PATTERNS = 1 << 0,
    CAPABILITY_DENY_PATTERNS = 1 << 1,
    CAPABILITY_DENY_WRITE_IN_GRANT = 1 << 2,
    CAPABILITY_DENY_READ_IN_GRANT = 1 << 3,
    CAPABILITY_SCRATCH = 1 << 4,
    CAPABILITY_CACHE = 1 << 5,
    CAPABILITY_TCP = 1 << 6,
    CAPABILITY_REQUESTS = 1 << 7,
    CAPABILITY_LOCAL_ADDRESSES = 1 << 8,
    CAPABILITY_INBOUND = 1 << 9,
    CAPABILITY_UNIX_SOCKETS = 1 << 10,
    CAPABILITY_INJECTION = 1 << 11,
    CAPABILITY_LINUX_SYSCALLS = 1 << 12,
    CAPABILITY_LINUX_DEVICES = 1 << 13,
    CAPABILITY_EXTERNAL_FILES = 1 << 14,
    CAPABILITY_EXTERNAL_NETWORK = 1 << 15,
    CAPABILITY_GIT_PROTECTION = 1 << 16,
    CAPABILITY_BLANK = 1 << 17,
    CAPABILITY_LIMITS = 1 << 18,
};

/* A set of capabilities, over all constraints. */
uint32_t requirements_of(const struct path_context *context);
/* STATUS_UNSUPPORTED, citing a rule with its file and line, if a requirement is not among `capabilities`. */
enum status requirements_check(const struct path_context *context, uint32_t capabilities,
                               struct error *error) MUST_USE;

/* How many levels below its anchor a deny pattern can match at most; SIZE_MAX for any number. */
size_t sandbox_scan_depth(const struct sandbox *sandbox);

/* What the command's seccomp filter and init's have in common. */
#pragma once

#include <linux/audit.h>
#include <linux/filter.h>
#include <sched.h>
#include <stdbool.h>

#include "base/error.h"

/* Both are little-endian, so an argument's low 32 bits come first. */
#if defined(__x86_64__) && !defined(__ILP32__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "Wardcell runs on x86-64 and little-endian aarch64"
#endif

enum {
    NAMESPACE_FLAGS = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                      CLONE_NEWUTS | CLONE_NEWCGROUP,
};

/* Returns the listener if one is wanted, else 0; or -1 with errno set. */
int filter_install(const struct sock_fprog *program, bool with_listener) MUST_USE;
/* Returns false with errno set. */
bool filter_install_on_every_thread(const struct sock_fprog *program) MUST_USE;

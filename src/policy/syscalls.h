/* The decision on a system call. */
#pragma once

#include "policy/decision.h"
#include "policy/sandbox.h"
#include "policy/syscall_names.h"

struct decision decide_syscall(const struct sandbox *sandbox, const char *name);

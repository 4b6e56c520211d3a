/* The seccomp filter under which init and the guard run. The launcher compiles it, as it does the command's.
 */
#pragma once

#include <linux/filter.h>

#include "base/arena.h"

/* `makes_ip_sockets` is for a backend whose guard makes the command's sockets. */
enum status init_filter_compile(bool makes_ip_sockets, struct arena *arena, struct sock_fprog *program,
                                struct error *error) MUST_USE;

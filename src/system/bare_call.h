/* System calls for a process that shares errno with another. The C library has none that leaves it alone. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>

/* Returns the call's result, or a negated errno. */
int bare_call(long number, long first, long second, long third, long fourth, long fifth);

/* Takes a number and up to five integers or pointers. Those left out are 0. */
#define BARE_CALL(...) BARE_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define BARE_CALL_PADDED(number, a, b, c, d, e, ...)                                                         \
    bare_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

/* Turns a negated errno into -1 with errno set. */
static inline int with_errno(int result)
{
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}

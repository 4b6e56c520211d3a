/* Installs seccomp filters. The C library has no function for seccomp. */
#include "kernel/seccomp.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 7.4. */
#define FILTER_FLAG_RESTART_BEFORE_RECV (1U << 6)

int filter_install(const struct sock_fprog *program, bool with_listener)
{
    if (!with_listener)
        return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, program);
    /* Once the guard has taken a call, only a fatal signal interrupts it, so it is never performed twice.
     * Before that a signal restarts it. A kernel without that flag gives EINTR, and enforces the same. */
    const unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    long listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | FILTER_FLAG_RESTART_BEFORE_RECV, program);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    return (int)listener;
}

bool filter_install_on_every_thread(const struct sock_fprog *program)
{
    /* Without the second flag, a failure would be a thread's number instead of an errno. */
    const unsigned flags = SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program) == 0;
}

/* Compiles init's own seccomp filter. The guard reads the command's hostile arguments. Should that ever go
 * wrong, this filter leaves the intruder the calls that the guard makes for the command anyway, and no way to
 * execute a program, map code, trace a process, make a namespace or type into the terminal. */
#include "launch/init_filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "kernel/seccomp.h"

/* clang-format off */
static const int allowed_calls[] = {
    /* Memory, threads and time */
    SYS_brk, SYS_munmap, SYS_mremap, SYS_madvise, SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_exit,
    SYS_exit_group, SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_sched_yield, SYS_getcpu,
    SYS_clock_gettime, SYS_clock_nanosleep, SYS_restart_syscall, SYS_getrandom, SYS_ppoll,
    /* Signals and processes */
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_kill,
    SYS_tgkill, SYS_wait4, SYS_getpid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_geteuid, SYS_prlimit64,
    /* Looking into a caller */
    SYS_capset, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_open, SYS_pidfd_getfd, SYS_kcmp,
    /* Descriptors */
    SYS_read, SYS_pread64, SYS_write, SYS_lseek, SYS_close, SYS_dup3, SYS_fcntl, SYS_getdents64,
    /* Files */
    SYS_openat, SYS_openat2, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat,
    SYS_faccessat2, SYS_readlinkat, SYS_fchdir, SYS_umask, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_linkat,
    SYS_symlinkat, SYS_renameat, SYS_renameat2, SYS_truncate, SYS_ftruncate, SYS_fchmod, SYS_fchmodat,
    SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_getxattr, SYS_setxattr, SYS_fsetxattr, SYS_removexattr,
    SYS_fremovexattr, SYS_inotify_add_watch, SYS_memfd_create, SYS_flock, SYS_sendfile,
    SYS_listxattr, SYS_flistxattr, SYS_fgetxattr,
    /* Sockets */
    SYS_bind, SYS_listen, SYS_connect, SYS_accept4, SYS_getsockname, SYS_getpeername, SYS_getsockopt,
    SYS_sendto, SYS_sendmsg, SYS_recvfrom, SYS_recvmsg, SYS_setsockopt, SYS_inotify_init1,
#ifdef __x86_64__
    /* What the C library prefers where it exists */
    SYS_poll, SYS_pause, SYS_dup2, SYS_access,
#endif
};
/* clang-format on */

/* The first row whose call it is, and whose masked argument has the value, gives the answer. */
static const struct use {
    int call;
    unsigned argument;
    uint32_t mask;
    uint32_t value;
    bool allowed;
} uses[] = {
    {SYS_mmap, 2, PROT_EXEC, 0, true},
    {SYS_mprotect, 2, PROT_EXEC, 0, true},
    {SYS_clone, 0, CLONE_THREAD | NAMESPACE_FLAGS, CLONE_THREAD, true},
    {SYS_unshare, 0, UINT32_MAX, CLONE_FS, true},
    {SYS_socket, 0, UINT32_MAX, AF_UNIX, true},
    {SYS_socket, 0, UINT32_MAX, AF_INET, true},
    {SYS_socket, 0, UINT32_MAX, AF_INET6, true},
    {SYS_socket, 0, UINT32_MAX, AF_NETLINK, true},
    {SYS_socketpair, 0, UINT32_MAX, AF_UNIX, true},
    {SYS_ioctl, 1, UINT32_MAX, TIOCSTI, false},
    {SYS_ioctl, 1, UINT32_MAX, TIOCLINUX, false},
    {SYS_ioctl, 1, UINT32_MAX, TIOCSETD, false},
    {SYS_ioctl, 1, 0, 0, true},
};

enum {
    /* As for an unknown call, so that the C library falls back: from clone3 to clone, for one. */
    REFUSAL = SECCOMP_RET_ERRNO | ENOSYS,
    USE_LENGTH = 6,
    GROUP_SIZE = 10,
    SEARCH_LENGTH = COUNT_OF(allowed_calls) + (COUNT_OF(allowed_calls) + GROUP_SIZE - 1) / GROUP_SIZE,
    FILTER_LENGTH = 6 + SEARCH_LENGTH + USE_LENGTH * COUNT_OF(uses),
};

#define LOAD(offset) (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define SKIP_IF(value, count) (struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define SKIP_UNLESS(value, count) (struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

/* In a network namespace, init has opened its last IP socket before the filter is installed. */
static bool is_allowed(const struct use *use, bool makes_ip_sockets)
{
    bool is_ip_socket = use->call == SYS_socket && (use->value == AF_INET || use->value == AF_INET6);
    return use->allowed && (makes_ip_sockets || !is_ip_socket);
}

static int compare_numbers(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* The kernel tries a new filter on every call's number, which for one long list takes a millisecond. So the
 * numbers are sorted into groups, and a group of lower ones is skipped whole. */
static void write_search(struct sock_filter *next)
{
    _Static_assert(SEARCH_LENGTH <= UINT8_MAX, "a jump is too long");
    int calls[COUNT_OF(allowed_calls)];
    qsort(memcpy(calls, allowed_calls, sizeof calls), COUNT_OF(calls), sizeof *calls, compare_numbers);
    struct sock_filter *refusal = next + SEARCH_LENGTH;
    for (size_t first = 0; first < COUNT_OF(calls); first += GROUP_SIZE) {
        size_t size = MIN(GROUP_SIZE, COUNT_OF(calls) - first);
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, calls[first + size - 1], size, 0);
        for (size_t i = 0; i < size; i++, next++)
            *next = SKIP_IF(calls[first + i], refusal - next);
        next[-1].jf = (uint8_t)(refusal - next);
    }
    refusal[0] = RETURN(REFUSAL);
    refusal[1] = RETURN(SECCOMP_RET_ALLOW);
}

enum status init_filter_compile(bool makes_ip_sockets, struct arena *arena, struct sock_fprog *program,
                                struct error *error)
{
    struct sock_filter *next = arena_allocate(arena, FILTER_LENGTH, sizeof *next);
    if (!next)
        return error_no_memory(error);
    *program = (struct sock_fprog){FILTER_LENGTH, next};
    *next++ = LOAD(offsetof(struct seccomp_data, arch));
    *next++ = SKIP_IF(NATIVE_ARCHITECTURE, 1);
    *next++ = RETURN(SECCOMP_RET_KILL_PROCESS);
    *next++ = LOAD(offsetof(struct seccomp_data, nr));
    /* These come first because the guard makes an ioctl for each call, and the kernel remembers only the
     * answers that need no argument. Each row leaves the call's number loaded for the next. */
    for (const struct use *use = uses; use < uses + COUNT_OF(uses); use++) {
        *next++ = SKIP_UNLESS(use->call, USE_LENGTH - 1);
        *next++ = LOAD(offsetof(struct seccomp_data, args) + use->argument * sizeof(uint64_t));
        *next++ = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, use->mask);
        *next++ = SKIP_UNLESS(use->value, 1);
        *next++ = RETURN(is_allowed(use, makes_ip_sockets) ? SECCOMP_RET_ALLOW : REFUSAL);
        *next++ = LOAD(offsetof(struct seccomp_data, nr));
    }
    write_search(next);
    return STATUS_OK;
}

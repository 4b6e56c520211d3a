/* Every allowed system call that takes a path or can get round a deny: when it goes to the guard, what its
 * arguments mean, and which function serves it. The seccomp filter is compiled from the same rows. */
#include "guard/table.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "guard/git/calls.h"
#include "guard/handlers.h"
#include "guard/reply.h"
#include "kernel/seccomp.h"

/* Newer than Linux 6.1, and the same on every architecture. */
enum {
    NUMBER_FCHMODAT2 = 452,
    NUMBER_SETXATTRAT = 463,
    NUMBER_GETXATTRAT = 464,
    NUMBER_LISTXATTRAT = 465,
    NUMBER_REMOVEXATTRAT = 466,
    NUMBER_FILE_GETATTR = 468,
    NUMBER_FILE_SETATTR = 469,
};

/* The members of a guard_scope, as a set. */
enum {
    NEVER = 0,
    CHANGES = 1 << 0,
    READS = 1 << 1,
    SOCKETS = 1 << 2,
    CONNECTIONS = 1 << 3,
    LOOKUPS = 1 << 4,
    SIGNALS = 1 << 5,
    HOST = 1 << 15,
    LISTENS = 1 << 6,
};

struct row {
    int number;
    unsigned when;
    call_handler *handler;
    /* A letter for each argument: d and p are a directory and a path, D and P a second pair, o an open
     * descriptor, f flags, v the next of the handler's values, and - is unused. */
    const char *shape;
    int flags;        /* that this variant implies */
    struct trap trap; /* if not every call is trapped */
};

#define OPEN_CHANGES (O_ACCMODE | O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY))

// clang-format off
#define GUARD(name, ...) {.number = SYS_##name, ROW(__VA_ARGS__, )}
#define ROW(scope, function, letters, ...) .when = (scope), .handler = (function), .shape = (letters), __VA_ARGS__
#define REFUSE(call, scope, code) {.number = (call), .when = (scope), .trap = {.kind = TRAP_REFUSE, .error = (code)}}
#define IF_CHANGING(flags) {.kind = TRAP_IF_ANY_BIT, .argument = (flags), .mask = OPEN_CHANGES}
/* The C library's fstat() is such a call with an empty path. */
#define IF_BY_NAME(flags) {.kind = TRAP_IF_NO_BIT, .argument = (flags), .mask = AT_EMPTY_PATH}
#define HARMLESS(call) {.number = (call), .when = NEVER}

static const struct row rows[] = {
    GUARD(openat, CHANGES | READS, handle_open, "dpfv", .trap = IF_CHANGING(2)),
    GUARD(utimensat, CHANGES, handle_utimensat, "dpvf"),
    GUARD(fchmod, CHANGES, handle_chmod, "ov"),
    GUARD(fchown, CHANGES, handle_chown, "ovv"),
    GUARD(fchmodat, CHANGES, handle_chmod, "dpv"),
    GUARD(fchownat, CHANGES, handle_chown, "dpvvf"),
    {.number = NUMBER_FCHMODAT2, ROW(CHANGES, handle_chmod, "dpvf", )},
    GUARD(truncate, CHANGES, handle_truncate, "pv"),
    GUARD(setxattr, CHANGES, handle_setxattr, "pvvvv"),
    GUARD(lsetxattr, CHANGES, handle_setxattr, "pvvvv", .flags = AT_SYMLINK_NOFOLLOW),
    GUARD(fsetxattr, CHANGES, handle_setxattr, "ovvvv"),
    GUARD(removexattr, CHANGES, handle_removexattr, "pv"),
    GUARD(lremovexattr, CHANGES, handle_removexattr, "pv", .flags = AT_SYMLINK_NOFOLLOW),
    GUARD(fremovexattr, CHANGES, handle_removexattr, "ov"),
    GUARD(ioctl, CHANGES, handle_ioctl, "ovv",
          .trap = {.kind = TRAP_IF_ONE_OF, .argument = 1, .values = guarded_ioctls,
                   .value_count = FILE_IOCTL_COUNT}),

    GUARD(mknodat, CHANGES, handle_mknod, "dpvv"),
    GUARD(symlinkat, CHANGES, handle_symlink, "vdp"),
    GUARD(unlinkat, CHANGES, handle_unlink, "dpf"),
    /* These could also give a socket of the host's a name that is allowed. */
    GUARD(mkdirat, CHANGES | SOCKETS, handle_mkdir, "dpv"),
    GUARD(linkat, CHANGES | SOCKETS, handle_link, "dpDPf"),
    GUARD(renameat, CHANGES | SOCKETS, handle_rename, "dpDP"),
    GUARD(renameat2, CHANGES | SOCKETS, handle_rename, "dpDPf"),

    GUARD(execve, READS, handle_execute, "p"),
    GUARD(execveat, READS, handle_execute, "dp--f"),
    GUARD(getxattr, READS, handle_getxattr, "pvvv"),
    GUARD(lgetxattr, READS, handle_getxattr, "pvvv", .flags = AT_SYMLINK_NOFOLLOW),
    GUARD(inotify_add_watch, READS, handle_watch, "vpv"),

    GUARD(bind, CHANGES | SOCKETS, handle_bind, "ovv"),
    GUARD(connect, SOCKETS | CONNECTIONS, handle_connect, "ovv"),
    GUARD(listen, LISTENS, handle_listen, "ov"),
    GUARD(getpeername, CONNECTIONS, handle_getpeername, "ovv"),
    GUARD(sendto, SOCKETS, handle_sendto, "ovvfvv", .trap = {.kind = TRAP_IF_POINTER, .argument = 4}),
    GUARD(sendmsg, SOCKETS, handle_sendmsg, "ovf"),
    GUARD(sendmmsg, SOCKETS, handle_sendmmsg, "ovvf"),
    GUARD(kill, SIGNALS, handle_kill, "-v", .trap = {.kind = TRAP_IF_ZERO, .argument = 0}),

    /* The filter has its own rows for these. */
    GUARD(unshare, NEVER, handle_unshare, ""),
    GUARD(clone, NEVER, handle_clone, ""),

    /* Programs that use these fall back when a kernel lacks them. openat2 cannot be served: its flags are in
     * memory, and the kernel does not hand over an O_PATH descriptor. */
    REFUSE(SYS_openat2, CHANGES | READS, ENOSYS),
    REFUSE(NUMBER_SETXATTRAT, CHANGES, ENOSYS),
    REFUSE(NUMBER_REMOVEXATTRAT, CHANGES, ENOSYS),
    REFUSE(NUMBER_FILE_SETATTR, CHANGES, ENOSYS),
    REFUSE(NUMBER_GETXATTRAT, READS, ENOSYS),
    /* A program's own Landlock rules would not bind the guard, so it must not believe that it has any. */
    REFUSE(SYS_landlock_create_ruleset, CHANGES | READS | SOCKETS | CONNECTIONS, EOPNOTSUPP),

    /* These show no more than a listing of the parent does, or name no file in the view. Without one, a stat must
     * wait for git's drafts to be settled, and a path may lead to a private directory that lies elsewhere. */
    GUARD(newfstatat, LOOKUPS | HOST, handle_stat, "dpvf", .trap = IF_BY_NAME(3)),
    GUARD(statx, LOOKUPS | HOST, handle_statx, "dpfvv", .trap = IF_BY_NAME(2)),
    GUARD(faccessat, LOOKUPS | HOST, handle_access, "dpv"),
    GUARD(faccessat2, LOOKUPS | HOST, handle_access, "dpvf"),
    GUARD(readlinkat, LOOKUPS, handle_readlink, "dpvv", .flags = AT_SYMLINK_NOFOLLOW),
    HARMLESS(SYS_chdir), HARMLESS(SYS_statfs), HARMLESS(SYS_listxattr), HARMLESS(SYS_llistxattr),
    HARMLESS(NUMBER_LISTXATTRAT), HARMLESS(NUMBER_FILE_GETATTR), HARMLESS(SYS_name_to_handle_at),
    HARMLESS(SYS_getcwd), HARMLESS(SYS_mq_open), HARMLESS(SYS_mq_unlink),

#ifdef SYS_open /* the older calls, which aarch64 never had */
    GUARD(open, CHANGES | READS, handle_open, "pfv", .trap = IF_CHANGING(1)),
    GUARD(creat, CHANGES, handle_open, "pv", .flags = O_CREAT | O_WRONLY | O_TRUNC),
    GUARD(chmod, CHANGES, handle_chmod, "pv"),
    GUARD(chown, CHANGES, handle_chown, "pvv"),
    GUARD(lchown, CHANGES, handle_chown, "pvv", .flags = AT_SYMLINK_NOFOLLOW),
    GUARD(utime, CHANGES, handle_utime, "pv"),
    GUARD(utimes, CHANGES, handle_utimes, "pv"),
    GUARD(futimesat, CHANGES, handle_utimes, "dpv"),
    GUARD(mkdir, CHANGES | SOCKETS, handle_mkdir, "pv"),
    GUARD(mknod, CHANGES, handle_mknod, "pvv"),
    GUARD(symlink, CHANGES, handle_symlink, "vp"),
    GUARD(unlink, CHANGES, handle_unlink, "p"),
    GUARD(rmdir, CHANGES, handle_unlink, "p", .flags = AT_REMOVEDIR),
    GUARD(link, CHANGES | SOCKETS, handle_link, "pP"),
    GUARD(rename, CHANGES | SOCKETS, handle_rename, "pP"),
    GUARD(access, LOOKUPS | HOST, handle_access, "pv"),
    GUARD(stat, LOOKUPS | HOST, handle_stat, "pv"),
    GUARD(lstat, LOOKUPS | HOST, handle_stat, "pv", .flags = AT_SYMLINK_NOFOLLOW),
    GUARD(readlink, LOOKUPS, handle_readlink, "pvv", .flags = AT_SYMLINK_NOFOLLOW),
#endif
};

#define IF_ANY(index, bits) {.kind = TRAP_IF_ANY_BIT, .argument = (index), .mask = (bits)}
#define IF_AMONG(index, ...) {.kind = TRAP_IF_ONE_OF, .argument = (index), .values = (const uint32_t[]){__VA_ARGS__}, \
                              .value_count = sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)}
#define ON_PROCESS(name, scope) GUARD(name, scope, handle_process_call, "v", .trap = IF_ANY(0, UINT32_MAX))

/* What namespaces would keep apart. Where there are none, these rows go before those above. */
static const struct row shared_host_rows[] = {
    GUARD(socket, HOST, handle_new_socket, "vvv"),
    GUARD(socketpair, HOST, handle_new_pair, "vvvv", .trap = IF_ANY(1, SOCK_DGRAM)),
    GUARD(bind, HOST, handle_held_bind, "ovv"),
    GUARD(listen, HOST, handle_held_listen, "ov"),
    GUARD(connect, HOST, handle_held_connect, "ovv"),
    GUARD(getsockname, HOST, handle_local_name, "ovv"),
    GUARD(getpeername, HOST, handle_peer_name, "ovv"),
    GUARD(sendto, HOST, handle_fast_open, "", .trap = IF_ANY(3, MSG_FASTOPEN)),
    GUARD(sendmsg, HOST, handle_fast_open, "", .trap = IF_ANY(2, MSG_FASTOPEN)),
    GUARD(sendmmsg, HOST, handle_fast_open, "", .trap = IF_ANY(3, MSG_FASTOPEN)),
    GUARD(setsockopt, HOST, handle_fast_open_option, "-v", .trap = IF_AMONG(2, TCP_FASTOPEN_CONNECT)),
    GUARD(listxattr, HOST, handle_listxattr, "pvv"),
    GUARD(llistxattr, HOST, handle_listxattr, "pvv", .flags = AT_SYMLINK_NOFOLLOW),
    GUARD(statfs, HOST, handle_statfs, "pv"),
    GUARD(chdir, HOST, handle_chdir, "p"),
    GUARD(inotify_init1, HOST, handle_new_watcher, "f"),
#ifdef SYS_inotify_init
    GUARD(inotify_init, HOST, handle_new_watcher, ""),
#endif

    /* Landlock keeps ptrace and its kin inside, but not these. */
    ON_PROCESS(prlimit64, HOST), ON_PROCESS(sched_setaffinity, HOST), ON_PROCESS(sched_setattr, HOST),
    ON_PROCESS(sched_setparam, HOST), ON_PROCESS(sched_setscheduler, HOST),
    GUARD(setpriority, HOST, handle_priority, "vv"),
    GUARD(ioprio_set, HOST, handle_io_priority, "vv"),
    GUARD(setpgid, HOST, handle_join_group, "-v", .trap = IF_ANY(1, UINT32_MAX)),
    GUARD(seccomp, HOST, handle_new_listener, "", .trap = IF_ANY(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)),
    GUARD(prctl, HOST, handle_dumpable, "-v", .trap = IF_AMONG(0, PR_SET_DUMPABLE)),
    GUARD(ioctl, HOST, handle_ioctl, "ovv",
          .trap = {.kind = TRAP_IF_ONE_OF, .argument = 1, .values = guarded_ioctls,
                   .value_count = GUARDED_IOCTL_COUNT}),

    /* Nor signals, before ABI 6. Programs fall back from a pidfd to a number. */
    GUARD(kill, SIGNALS, handle_any_kill, "vv"),
    ON_PROCESS(tkill, SIGNALS), ON_PROCESS(tgkill, SIGNALS), ON_PROCESS(rt_sigqueueinfo, SIGNALS),
    ON_PROCESS(rt_tgsigqueueinfo, SIGNALS),
    GUARD(fcntl, SIGNALS, handle_signal_owner, "-vv", .trap = IF_AMONG(1, F_SETOWN, F_SETOWN_EX)),
    REFUSE(SYS_pidfd_send_signal, SIGNALS, ENOSYS),

    /* Their keys and names are the whole host's, and what they make would outlast the run. */
    REFUSE(SYS_shmget, HOST, ENOSYS), REFUSE(SYS_shmat, HOST, ENOSYS), REFUSE(SYS_shmctl, HOST, ENOSYS),
    REFUSE(SYS_semget, HOST, ENOSYS), REFUSE(SYS_semop, HOST, ENOSYS), REFUSE(SYS_semtimedop, HOST, ENOSYS),
    REFUSE(SYS_semctl, HOST, ENOSYS), REFUSE(SYS_msgget, HOST, ENOSYS), REFUSE(SYS_msgsnd, HOST, ENOSYS),
    REFUSE(SYS_msgrcv, HOST, ENOSYS), REFUSE(SYS_msgctl, HOST, ENOSYS), REFUSE(SYS_mq_open, HOST, ENOSYS),
    REFUSE(SYS_mq_unlink, HOST, ENOSYS),
};
// clang-format on

static const struct row *find_row(bool shares_host, int number)
{
    for (size_t i = 0; shares_host && i < COUNT_OF(shared_host_rows); i++)
        if (shared_host_rows[i].number == number)
            return &shared_host_rows[i];
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].number == number)
            return &rows[i];
    return NULL;
}

bool call_is_classified(int number)
{
    return find_row(false, number) != NULL;
}

struct trap guard_trap(const struct guard_scope *scope, int syscall_number)
{
    /* What may not be read may not be renamed either, so reads are never guarded alone. */
    unsigned engaged = (scope->changes ? CHANGES : 0) | (scope->reads ? READS | CHANGES : 0) |
                       (scope->unix_sockets ? SOCKETS : 0) | (scope->connections ? CONNECTIONS : 0) |
                       (scope->listens ? LISTENS : 0) |
                       (scope->lookups || scope->names || scope->blanks ? LOOKUPS : 0) |
                       (scope->group_signals ? SIGNALS : 0);
    engaged |= scope->shares_host ? HOST : 0;
    const struct row *row = find_row(scope->shares_host, syscall_number);
    if (!row || !(row->when & engaged))
        return (struct trap){.kind = TRAP_NEVER};
    if (row->handler == handle_open && (scope->names || scope->shares_host))
        return (struct trap){.kind = TRAP_ALWAYS};
    if (row->handler == handle_open && scope->reads && row->trap.kind != TRAP_NEVER)
        return (struct trap){.kind = TRAP_IF_NO_BIT, .argument = row->trap.argument, .mask = O_PATH};
    if (row->trap.kind == TRAP_NEVER)
        return (struct trap){.kind = TRAP_ALWAYS};
    return row->trap;
}

static void sort_arguments(const struct row *row, const struct seccomp_data *data, struct call *call)
{
    call->paths[0].directory = call->paths[1].directory = AT_FDCWD;
    call->flags = row->flags;
    size_t value_count = 0;
    for (size_t i = 0; row->shape[i]; i++) {
        char letter = row->shape[i];
        uint64_t argument = data->args[i];
        if (letter == 'd' || letter == 'D') {
            call->paths[letter == 'D'].directory = (int)argument;
        } else if (letter == 'p' || letter == 'P') {
            call->paths[letter == 'P'].address = argument;
        } else if (letter == 'o') {
            call->by_descriptor = true;
            call->descriptor = (int)argument;
        } else if (letter == 'f') {
            call->flags = (int)argument;
        } else if (letter == 'v') {
            call->values[value_count++] = argument;
        }
    }
}

static enum creation creation_of(const struct row *row, const struct call *call)
{
    if (row->handler == handle_mkdir)
        return CREATES_DIRECTORY;
    if (row->handler == handle_link || row->handler == handle_symlink || row->handler == handle_rename ||
        row->handler == handle_mknod || row->handler == handle_bind)
        return CREATES_NAME;
    return row->handler == handle_open && (call->flags & O_CREAT) ? CREATES_FILE : CREATES_NOTHING;
}

void serve_call(struct guard *guard, struct worker_memory *memory, const struct seccomp_notif *notification)
{
    struct call call = {
        .guard = guard,
        .memory = memory,
        .id = notification->id,
        .thread = (pid_t)notification->pid,
    };
    /* Another architecture numbers its calls differently, so no row may be applied to them. */
    if (notification->data.arch != NATIVE_ARCHITECTURE) {
        reply(&call, handle_foreign_call(&call));
        return;
    }
    const struct row *row = find_row(guard->setup.scope.shares_host, notification->data.nr);
    /* The filter sends no such call. If one comes all the same, it fails and does not go on. */
    if (!row || !row->handler) {
        reply(&call, -ENOSYS);
        return;
    }
    sort_arguments(row, &notification->data, &call);
    call.creates = creation_of(row, &call);
    git_begin_call(guard);
    reply(&call, row->handler(&call));
}

/* Confines the gateway before it reads a byte from the command or the network.
 *
 * The gateway has the host's network and the injected secrets, and it runs the largest parsers, so it is the
 * likeliest process to be taken over. Whoever does that can then write no file, start no program, and read
 * only what the resolver needs and the roots. */
#include "gateway/confine.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/cleanup.h"
#include "kernel/capabilities.h"

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

enum {
    /* Newer than the oldest headers that this builds with. */
    ABI_SCOPES = 6,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    ABI_UNIX_SOCKETS = 9,
    ACCESS_CONNECT = 1 << 16,

    ACCESS_READ = LANDLOCK_ACCESS_FS_READ_FILE,
    ACCESS_OF_FIRST_ABI = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
};

struct ruleset {
    struct {
        uint64_t files;
        uint64_t network;
        uint64_t scopes;
    } handled;
    int descriptor;
};

/* Whole directories, because network managers replace files in them during a run. */
static const struct {
    const char *directory;
    uint64_t access;
} resolver_needs[] = {
    {"/etc", ACCESS_READ},
    {"/usr", ACCESS_READ},
    {"/lib", ACCESS_READ},
    {"/lib64", ACCESS_READ},
    {"/nix/store", ACCESS_READ},
    {"/gnu/store", ACCESS_READ},
    {"/run/systemd/resolve", ACCESS_READ | ACCESS_CONNECT},
    {"/run/avahi-daemon", ACCESS_CONNECT},
    {"/run/nscd", ACCESS_CONNECT},
    {"/var/lib/sss/pipes", ACCESS_CONNECT},
};

/* A name that this architecture lacks has a number that matches nothing. */
static const int allowed_calls[] = {
    SCMP_SYS(accept4),
    SCMP_SYS(access),
    SCMP_SYS(bind),
    SCMP_SYS(brk),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(close),
    SCMP_SYS(connect),
    SCMP_SYS(epoll_ctl),
    SCMP_SYS(epoll_pwait),
    SCMP_SYS(epoll_wait),
    SCMP_SYS(eventfd2),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(faccessat),
    SCMP_SYS(fstat),
    SCMP_SYS(futex),
    SCMP_SYS(getcwd),
    SCMP_SYS(getegid),
    SCMP_SYS(geteuid),
    SCMP_SYS(getgid),
    SCMP_SYS(getpeername),
    SCMP_SYS(getpid),
    SCMP_SYS(getrandom),
    SCMP_SYS(getsockname),
    SCMP_SYS(getsockopt),
    SCMP_SYS(gettid),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(getuid),
    SCMP_SYS(listen),
    SCMP_SYS(lseek),
    SCMP_SYS(madvise),
    SCMP_SYS(mmap),
    SCMP_SYS(mprotect),
    SCMP_SYS(mremap),
    SCMP_SYS(munmap),
    SCMP_SYS(newfstatat),
    SCMP_SYS(pipe2),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(pread64),
    SCMP_SYS(read),
    SCMP_SYS(readv),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(rseq),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sched_getaffinity),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sendmmsg),
    SCMP_SYS(sendmsg),
    SCMP_SYS(sendto),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(setsockopt),
    SCMP_SYS(shutdown),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(splice),
    SCMP_SYS(statx),
    SCMP_SYS(sysinfo),
    SCMP_SYS(time),
    SCMP_SYS(timerfd_settime),
    SCMP_SYS(uname),
    SCMP_SYS(write),
    SCMP_SYS(writev),
};

/* Allowed when the masked argument has the value. */
static const struct {
    int call;
    unsigned argument;
    uint32_t mask;
    uint32_t value;
} allowed_uses[] = {
    {SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD},
    /* Early Landlock does not govern truncation. */
    {SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
    {SCMP_SYS(socket), 0, UINT32_MAX, AF_INET},
    {SCMP_SYS(socket), 0, UINT32_MAX, AF_INET6},
    /* getaddrinfo asks the kernel for the host's addresses, and local daemons for names. */
    {SCMP_SYS(socket), 0, UINT32_MAX, AF_NETLINK},
    {SCMP_SYS(socket), 0, UINT32_MAX, AF_UNIX},
    {SCMP_SYS(ioctl), 1, UINT32_MAX, FIONREAD},
    {SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD},
    {SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETFD},
    {SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFL},
    {SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETFL},
    {SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETPIPE_SZ},
};

/* A directory that is missing or closed to the user is left out, which only allows less. */
static bool allow(const struct ruleset *ruleset, const char *directory, uint64_t access)
{
    AUTO_CLOSE int opened = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {access & ruleset->handled.files, opened};
    if (opened < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES;
    return !rule.allowed_access ||
           syscall(SYS_landlock_add_rule, ruleset->descriptor, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static bool allow_resolver(const struct ruleset *ruleset)
{
    for (size_t i = 0; i < COUNT_OF(resolver_needs); i++)
        if (!allow(ruleset, resolver_needs[i].directory, resolver_needs[i].access))
            return false;
    /* Either may be a link to a place outside the list, such as /mnt/wsl or /run/NetworkManager. */
    char real[PATH_MAX];
    return (!realpath("/etc/resolv.conf", real) || allow(ruleset, dirname(real), ACCESS_READ)) &&
           (!realpath("/etc/hosts", real) || allow(ruleset, dirname(real), ACCESS_READ));
}

static enum status restrict_files(const struct confinement *confinement, struct error *error)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    struct ruleset ruleset = {
        .handled = {.files = ACCESS_OF_FIRST_ABI | (abi >= ABI_UNIX_SOCKETS ? ACCESS_CONNECT : 0),
                    .scopes = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS : 0}};
    AUTO_CLOSE int descriptor =
        (int)syscall(SYS_landlock_create_ruleset, &ruleset.handled, sizeof ruleset.handled, 0);
    ruleset.descriptor = descriptor;
    if (descriptor < 0 || (confinement->resolves_names && !allow_resolver(&ruleset)) ||
        (confinement->readable && !allow(&ruleset, confinement->readable, ACCESS_READ)) ||
        syscall(SYS_landlock_restrict_self, descriptor, 0) < 0)
        return error_system(error, "cannot confine the gateway with Landlock");
    return STATUS_OK;
}

/* Anything else fails as an unknown call does, so that libraries fall back: from clone3 to clone, for one. */
static enum status restrict_calls(struct error *error)
{
    CLEANUP(seccomp_release_pointer) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    if (!filter)
        return error_no_memory(error);
    /* abort() signals its own thread. No other process can be named. */
    int result =
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, SCMP_A0(SCMP_CMP_EQ, getpid(), 0));
    for (size_t i = 0; result == 0 && i < COUNT_OF(allowed_calls); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
    for (size_t i = 0; result == 0 && i < COUNT_OF(allowed_uses); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_uses[i].call, 1,
                                  SCMP_CMP(allowed_uses[i].argument, SCMP_CMP_MASKED_EQ, allowed_uses[i].mask,
                                           allowed_uses[i].value));
    errno = -(result == 0 ? seccomp_load(filter) : result);
    return errno == 0 ? STATUS_OK : error_system(error, "cannot confine the gateway with seccomp");
}

/* A process that cannot be dumped keeps its secrets out of core files, and from the user's other
 * processes. */
static enum status drop_privileges(struct error *error)
{
    /* Standard error may be the user's terminal. Joining a user namespace can clear the death signal. */
    if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0 || !capabilities_set(0, 0) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_system(error, "cannot drop the gateway's privileges");
    return STATUS_OK;
}

/* The order is forced. Landlock and seccomp both need no_new_privs, and the filter forbids Landlock's calls.
 * Both bind only this thread and those that it starts later, so no other may be running yet. */
enum status confine(const struct confinement *confinement, struct error *error)
{
    TRY(drop_privileges(error));
    TRY(restrict_files(confinement, error));
    return restrict_calls(error);
}

/* What the guard's files share: the guard itself, and one system call that it is serving. */
#pragma once

#include <dirent.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "guard/guard.h"

/* A socket file that was bound inside. Holding it open keeps its inode number from being used again. */
struct own_socket {
    int file;
    dev_t device;
    ino_t inode;
};

struct guard {
    struct guard_setup setup;
    atomic_int listener;
    bool switches_directly; /* a call and its answer do not wake another processor */
    int root;
    int proc;
    int own_descriptors; /* /proc/self/fd */
    dev_t proc_device;
    pid_t first_caller;  /* the command's process, which cannot be inspected until it has executed */
    int first_directory; /* its working directory */

    struct stat inputs[3]; /* regular files that the command inherited for reading only */
    size_t input_count;

    struct {
        pthread_mutex_t lock;
        pthread_cond_t released;
        struct claim *first;
        atomic_uint generation;
    } claims;
    struct {
        pthread_mutex_t lock;
        struct arena arena;
        LIST_OF(struct own_socket);
    } own_sockets;
};

/* What a worker keeps open about a recent caller. The descriptors go stale when that thread ends. */
struct caller_handles {
    pid_t thread;
    pid_t leader; /* if not 0, `pidfd` stands for this thread instead */
    int pidfd;
    int directory; /* /proc/PID, and two of its entries */
    int status;
    int tasks;
};

enum {
    RECENT_CALLERS = 8
};

/* Calls from one thread in quick succession. */
struct burst {
    pid_t caller;
    int64_t time; /* of the last, in nanoseconds */
    unsigned length;
};

/* What one worker thread remembers between calls. */
struct worker_memory {
    struct caller_handles callers[RECENT_CALLERS];
    mode_t umask;
    bool umask_known;
    bool held; /* on one processor */
    struct burst burst;
};

struct path_argument {
    int directory;
    uint64_t address;
};

struct call {
    struct guard *guard;
    struct worker_memory *memory;
    uint64_t id;
    pid_t thread;
    enum creation creates;
    bool only_observed;      /* it is recorded, and goes on whatever the rules say */
    bool passes_blank_links; /* its handler looks at a location's `blank_link` */

    /* The registers, sorted by the call's row in the table. */
    struct path_argument paths[2];
    bool by_descriptor;
    int descriptor;
    int flags;
    uint64_t values[6];
};

/* Returns the call's result, a negated errno, or one of the outcomes below. */
typedef long call_handler(struct call *call);

enum {
    OUTCOME_RESTART = -512, /* the kernel's ERESTARTSYS: only for a caller with a signal to handle */
    OUTCOME_CONTINUE = -5000,
};

/* Turns the C library's result into the kernel's. */
static inline long outcome_of(long result)
{
    return result < 0 ? -errno : result;
}

static inline bool same_file(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/* Says why, with errno, and ends the run. */
_Noreturn void guard_abort(const char *what);

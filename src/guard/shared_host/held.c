/* Holds a copy of each of the command's sockets and inotify instances. Runs in the guard. The caller's
 * descriptor only says which copy is meant: a call is judged and performed on the copy, so a descriptor that
 * is swapped meanwhile changes nothing.
 *
 * The guard does not see a close. It looks through the command's descriptors when the copies have piled
 * up. */
#include "guard/shared_host/held.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "guard/caller.h"
#include "guard/handlers.h"
#include "guard/handover.h"
#include "guard/procfs.h"
#include "kernel/descendants.h"

enum {
    SPARE_WEIGHT = 256,  /* of the copies that may be added before the next search */
    WATCHER_WEIGHT = 32, /* a user has only 128 inotify instances */
};

/* A socket's key is its inode. All inotify instances have one inode, so each holds a lock on a byte of it,
 * which /proc shows with that instance alone. Its key is that byte's offset, negated. */
struct copy {
    int64_t key;
    int file;
    bool is_given; /* the caller has had it */
    bool is_used;
};

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    LIST_OF(struct copy);
    size_t added_weight;
    atomic_int watchers_made;
} held = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* With the lock held. */
static struct copy *find(int64_t key)
{
    FOR_EACH(copy, &held)
        if (copy->key == key)
            return copy;
    return NULL;
}

static void drop(struct copy *copy)
{
    close(copy->file);
    *copy = held.items[--held.count];
}

/* 0 if the descriptor is neither a socket nor an inotify instance of the guard's. */
static int read_key(const struct guard *guard, pid_t thread, int number, int64_t *key)
{
    char name[sizeof "/fdinfo/" + 2 * NUMBER_SIZE];
    char text[512];
    *key = 0;
    snprintf(name, sizeof name, "%d/fd/%d", thread, number);
    ssize_t length = readlinkat(guard->proc, name, text, sizeof text - 1);
    if (length < 0)
        return errno == ENOENT ? -EBADF : -errno;
    text[length] = '\0';
    if (string_starts_with(text, "socket:["))
        *key = strtoll(text + strlen("socket:["), NULL, 10);
    if (strcmp(text, "anon_inode:inotify") != 0)
        return 0;

    snprintf(name, sizeof name, "fdinfo/%d", number);
    AUTO_CLOSE int details = process_open(guard, thread, name, O_RDONLY);
    if (details < 0 || (length = read(details, text, sizeof text - 1)) < 0)
        return -errno;
    text[length] = '\0';
    char *lock = strstr(text, "OFDLCK");
    if (lock) {
        *strchrnul(lock, '\n') = '\0';
        const char *last = strrchr(lock, ' ');
        *key = last ? -llabs(strtoll(last, NULL, 10)) : 0;
    }
    return 0;
}

static void mark_used(void *state, pid_t process)
{
    const struct guard *guard = state;
    int directory = process_open(guard, process, "fd", O_RDONLY | O_DIRECTORY);
    CLEANUP(closedir_pointer) DIR *entries = directory < 0 ? NULL : fdopendir(directory);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        int64_t key;
        if (entry->d_name[0] == '.' ||
            read_key(guard, process, (int)strtol(entry->d_name, NULL, 10), &key) < 0)
            continue;
        struct copy *copy = find(key);
        if (copy)
            copy->is_used = true;
    }
}

void held_collect(const struct guard *guard)
{
    pthread_mutex_lock(&held.lock);
    held.added_weight = 0;
    FOR_EACH(copy, &held)
        copy->is_used = !copy->is_given;
    if (descendants_visit(mark_used, (void *)guard))
        for (size_t i = held.count; i-- > 0;)
            if (!held.items[i].is_used)
                drop(&held.items[i]);
    pthread_mutex_unlock(&held.lock);
}

static long give(const struct call *call, int file, int flags, int64_t key)
{
    struct copy made = {.key = key, .file = fcntl(file, F_DUPFD_CLOEXEC, 0)};
    pthread_mutex_lock(&held.lock);
    bool is_kept = made.file >= 0 && LIST_APPEND(&held.arena, &held, made);
    held.added_weight += key < 0 ? WATCHER_WEIGHT : 1;
    bool is_due = held.added_weight > SPARE_WEIGHT;
    pthread_mutex_unlock(&held.lock);
    if (is_due)
        held_collect(call->guard);
    if (!is_kept) {
        close_descriptor(&made.file);
        close(file);
        return -ENFILE;
    }
    long number = hand_over(call, file, flags);
    pthread_mutex_lock(&held.lock);
    struct copy *copy = find(key);
    if (copy)
        copy->is_given = true;
    pthread_mutex_unlock(&held.lock);
    return number;
}

long held_give(const struct call *call, int file, int flags)
{
    struct stat status;
    if (fstat(file, &status) < 0)
        guard_abort("cannot examine a socket");
    return give(call, file, flags, (int64_t)status.st_ino);
}

long handle_new_watcher(struct call *call)
{
    AUTO_CLOSE int watcher = inotify_init1(call->flags | IN_CLOEXEC);
    struct flock mark = {.l_type = F_RDLCK, .l_start = ++held.watchers_made, .l_len = 1};
    if (watcher < 0 || fcntl(watcher, F_OFD_SETLK, &mark) < 0)
        return -errno;
    return give(call, take_descriptor(&watcher), call->flags, -mark.l_start);
}

static int copy_of(int64_t key)
{
    pthread_mutex_lock(&held.lock);
    const struct copy *copy = find(key);
    int file = copy ? (int)outcome_of(fcntl(copy->file, F_DUPFD_CLOEXEC, 0)) : -ENOENT;
    pthread_mutex_unlock(&held.lock);
    return file;
}

int held_identify(const struct call *call, int number, ino_t *inode)
{
    int64_t key;
    int failure = read_key(call->guard, call->thread, number, &key);
    *inode = (ino_t)key;
    return failure ? failure : key > 0 ? 0 : -ENOTSOCK;
}

int held_socket(ino_t inode)
{
    return copy_of((int64_t)inode);
}

void held_release(ino_t inode)
{
    pthread_mutex_lock(&held.lock);
    struct copy *copy = find((int64_t)inode);
    if (copy) {
        drop(copy);
        held.added_weight -= held.added_weight > 0;
    }
    pthread_mutex_unlock(&held.lock);
}

int held_watcher(const struct call *call, int number)
{
    int64_t key;
    int failure = read_key(call->guard, call->thread, number, &key);
    return failure ? failure : key < 0 ? copy_of(key) : -EINVAL;
}

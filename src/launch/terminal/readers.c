/* Finds out whether a process inside is waiting for input. The launcher runs this on the sandbox's processes,
 * which can make it say anything. That is harmless: the answer only decides whether a line typed in the
 * foreground goes to the command, which could as well read it. */
#include "launch/terminal/readers.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "kernel/file.h"

enum {
    MOST_STEPS = 4096, /* threads and descriptors to look at, before giving up */
    MOST_DESCRIPTORS = 1024,
    LONGEST_FILE = 1 << 16,
    PATH_SIZE = 64,
};

struct search {
    dev_t terminal;
    unsigned steps;
    size_t count;
    pid_t processes[MOST_STEPS];
};

/* The kernel lets one reader wait at a time, and turns away the next, even one that asks for nothing. */
bool readers_are_blocked(int terminal)
{
    return read(terminal, &(char){0}, 0) < 0 && errno == EAGAIN;
}

static bool is_exhausted(struct search *search)
{
    return ++search->steps >= MOST_STEPS;
}

static bool is_terminal(struct search *search, pid_t thread, long descriptor)
{
    char path[PATH_SIZE];
    struct statx info;
    snprintf(path, sizeof path, "/proc/%d/fd/%ld", thread, descriptor);
    if (is_exhausted(search) || statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &info) < 0)
        return false;
    dev_t device = makedev(info.stx_rdev_major, info.stx_rdev_minor);
    dev_t controlling = makedev(5, 0);
    return S_ISCHR(info.stx_mode) && (device == search->terminal || device == controlling);
}

static bool read_memory(pid_t thread, unsigned long address, void *bytes, size_t size)
{
    struct iovec remote = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(thread, &(struct iovec){bytes, size}, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool read_proc(pid_t thread, const char *name, struct text *content)
{
    char path[2 * PATH_SIZE];
    struct error ignored;
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread, thread, name);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && file_read_all(file, LONGEST_FILE, content, &ignored) == STATUS_OK;
}

static bool is_in_poll(struct search *search, pid_t thread, unsigned long address, unsigned long count)
{
    struct pollfd watches[MOST_DESCRIPTORS];
    if (count > MOST_DESCRIPTORS || !read_memory(thread, address, watches, count * sizeof *watches))
        return false;
    for (size_t i = 0; i < count; i++)
        if ((watches[i].events & (POLLIN | POLLRDNORM)) && is_terminal(search, thread, watches[i].fd))
            return true;
    return false;
}

static bool is_in_select(struct search *search, pid_t thread, unsigned long count, unsigned long address)
{
    uint8_t bits[MOST_DESCRIPTORS / 8];
    count = count < MOST_DESCRIPTORS ? count : MOST_DESCRIPTORS;
    if (!read_memory(thread, address, bits, (count + 7) / 8))
        return false;
    for (unsigned long i = 0; i < count; i++)
        if ((bits[i / 8] >> i % 8 & 1) && is_terminal(search, thread, (long)i))
            return true;
    return false;
}

static bool is_in_epoll(struct search *search, pid_t thread, unsigned long descriptor)
{
    char name[PATH_SIZE];
    AUTO_TEXT struct text watches = {0};
    snprintf(name, sizeof name, "fdinfo/%d", (int)descriptor);
    if (!read_proc(thread, name, &watches))
        return false;
    for (const char *line = text_string(&watches); (line = strstr(line, "\ntfd:")); line++) {
        char *end;
        long watched = strtol(line + strlen("\ntfd:"), &end, 10);
        if (string_starts_with(end, " events:") && (strtoul(end + strlen(" events:"), NULL, 16) & POLLIN) &&
            is_terminal(search, thread, watched))
            return true;
    }
    return false;
}

static bool is_polling(struct search *search, pid_t thread)
{
    AUTO_TEXT struct text call = {0};
    if (!read_proc(thread, "syscall", &call))
        return false;
    char *end;
    long number = strtol(text_string(&call), &end, 10);
    if (end == text_string(&call)) /* "running" */
        return false;
    unsigned long first = strtoul(end, &end, 16);
    unsigned long second = strtoul(end, &end, 16);
    switch (number) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
    case SYS_restart_syscall: /* a poll() that was stopped, with its arguments still in place */
        return is_in_poll(search, thread, first, second);
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return is_in_select(search, thread, first, second);
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return is_in_epoll(search, thread, first);
    default:
        return false;
    }
}

static void add_children(struct search *search, pid_t thread)
{
    AUTO_TEXT struct text children = {0};
    if (!read_proc(thread, "children", &children))
        return;
    char *end;
    for (const char *next = text_string(&children); search->count < MOST_STEPS; next = end) {
        pid_t child = (pid_t)strtol(next, &end, 10);
        if (child <= 0)
            return;
        search->processes[search->count++] = child;
    }
}

static bool search_process(struct search *search, pid_t process)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    CLEANUP(closedir_pointer) DIR *threads = opendir(path);
    for (const struct dirent *entry; threads && !is_exhausted(search) && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread <= 0)
            continue;
        if (is_polling(search, thread))
            return true;
        add_children(search, thread);
    }
    return false;
}

bool readers_are_polling(int terminal)
{
    struct stat info;
    if (fstat(terminal, &info) < 0)
        return false;
    struct search search = {.terminal = info.st_rdev};
    add_children(&search, getpid());
    for (size_t next = 0; next < search.count; next++)
        if (search_process(&search, search.processes[next]))
            return true;
    return false;
}

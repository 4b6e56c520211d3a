/* Writes a run's entry, in the launcher, and reads other processes' entries, in `wardcell ps` and `grant`.
 * Any process of the user's can hold a file of that name, so the reader trusts no byte of it. */
#include "launch/runs/entry.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "kernel/file.h"

#define FORMAT "1"
#define LINK_TEXT "/memfd:" RUN_ENTRY_NAME " (deleted)"

enum {
    MAX_ENTRY_SIZE = 256 << 20,
    MAX_STAT_SIZE = 4096,
};

static void put_block(struct text *bytes, struct cursor block)
{
    text_put_integer(bytes, (uint32_t)block.left, 4);
    if (block.left > 0)
        text_append_bytes(bytes, block.next, block.left);
}

static void put_strings(struct text *bytes, const struct strings *strings)
{
    text_put_integer(bytes, (uint32_t)strings->count, 4);
    FOR_EACH(string, strings)
        text_put_string(bytes, *string);
}

static enum status append(int file, const struct text *bytes, struct error *error)
{
    TRY(text_status(bytes, error));
    return file >= 0 && file_write_all(file, bytes->data, bytes->length)
               ? STATUS_OK
               : error_system(error, "cannot write the run's entry for `wardcell ps`");
}

enum status run_entry_publish(const struct run_entry *entry, int *file, struct error *error)
{
    AUTO_TEXT struct text bytes = {0};
    text_put_string(&bytes, FORMAT);
    text_put_integer(&bytes, (uint32_t)entry->id, 4);
    text_put_integer(&bytes, (uint32_t)entry->started, 4);
    put_strings(&bytes, &entry->workspaces);
    text_put_string(&bytes, entry->directory);
    put_strings(&bytes, &entry->arguments);
    text_put_integer(&bytes, entry->has_network, 1);
    text_put_integer(&bytes, entry->can_inspect, 1);
    text_append_bytes(&bytes, &entry->address, sizeof entry->address);
    put_block(&bytes, entry->sandbox);
    *file = memfd_create(RUN_ENTRY_NAME, MFD_CLOEXEC);
    return append(*file, &bytes, error);
}

enum status run_entry_add_grant(int file, struct cursor message, struct error *error)
{
    AUTO_TEXT struct text bytes = {0};
    put_block(&bytes, message);
    return append(file, &bytes, error);
}

static void take_strings(struct cursor *bytes, struct arena *arena, struct strings *strings)
{
    for (uint32_t left = cursor_integer(bytes, 4); left > 0 && !bytes->failed; left--)
        if (!LIST_APPEND(arena, strings, cursor_string(bytes)))
            bytes->failed = true;
}

/* The entry borrows from the bytes. A grant that is still being written is left out. */
static bool decode(struct cursor bytes, struct arena *arena, struct run_entry *entry)
{
    if (strcmp(cursor_string(&bytes), FORMAT) != 0)
        return false;
    entry->id = (pid_t)cursor_integer(&bytes, 4);
    entry->started = cursor_integer(&bytes, 4);
    take_strings(&bytes, arena, &entry->workspaces);
    entry->directory = cursor_string(&bytes);
    take_strings(&bytes, arena, &entry->arguments);
    entry->has_network = cursor_integer(&bytes, 1);
    entry->can_inspect = cursor_integer(&bytes, 1);
    const uint8_t *address = cursor_bytes(&bytes, sizeof entry->address);
    entry->sandbox = cursor_block(&bytes, 4);
    if (bytes.failed)
        return false;
    memcpy(&entry->address, address, sizeof entry->address);
    for (struct cursor grant; grant = cursor_block(&bytes, 4), !bytes.failed;)
        if (!LIST_APPEND(arena, &entry->grants, grant))
            return false;
    /* Only an abstract address, or a forged entry could have `wardcell grant` write to a socket in the file
     * system. */
    return entry->address.length <= sizeof entry->address.socket && entry->address.socket.sun_path[0] == '\0';
}

/* The process may end, or reuse the number, at any moment. Then there is no entry, which is no error. The
 * number may be another file's by the time of the open, so that must not block, and only a regular file is
 * read. */
static bool read_entry(int descriptors, const char *name, struct arena *arena, struct run_entry *entry)
{
    char link[sizeof LINK_TEXT + 1] = {0};
    if (readlinkat(descriptors, name, link, sizeof link - 1) < 0 || strcmp(link, LINK_TEXT) != 0)
        return false;
    AUTO_CLOSE int file = openat(descriptors, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_TEXT struct text bytes = {0};
    struct stat info;
    struct error gone;
    if (file < 0 || fstat(file, &info) < 0 || !S_ISREG(info.st_mode) ||
        file_read_all(file, MAX_ENTRY_SIZE, &bytes, &gone) != STATUS_OK)
        return false;
    const char *kept = arena_copy_bytes(arena, text_string(&bytes), bytes.length);
    return kept && decode(cursor_over(kept, bytes.length), arena, entry);
}

/* A launcher's children hold its entry too, for a while. Only the process that the entry names counts. */
static bool find_in_process(pid_t process, struct arena *arena, struct run_entry *entry)
{
    char path[sizeof "/proc/2147483647/fd"];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    CLEANUP(closedir_pointer) DIR *descriptors = opendir(path);
    for (struct dirent *next; descriptors && (next = readdir(descriptors));) {
        *entry = (struct run_entry){0};
        if (read_entry(dirfd(descriptors), next->d_name, arena, entry))
            return entry->id == process;
    }
    return false;
}

/* An abstract socket's name means something else in another network namespace, such as a sandbox's. */
static bool shares_network(int processes, const char *name, const struct stat *own)
{
    char path[sizeof((struct dirent *)NULL)->d_name + sizeof "/ns/net"];
    struct stat info;
    snprintf(path, sizeof path, "%s/ns/net", name);
    return fstatat(processes, path, &info, 0) == 0 && info.st_ino == own->st_ino;
}

static int compare_starts(const void *left, const void *right)
{
    const struct run_entry *first = left, *second = right;
    return first->started != second->started ? (first->started < second->started ? -1 : 1)
                                             : first->id - second->id;
}

enum status run_entries_find(struct arena *arena, struct run_entries *entries, struct error *error)
{
    struct stat network, info;
    CLEANUP(closedir_pointer) DIR *processes = opendir("/proc");
    if (!processes || stat("/proc/self/ns/net", &network) < 0)
        return error_system(error, "cannot list the processes in /proc");
    for (struct dirent *next; (next = readdir(processes));) {
        pid_t process = (pid_t)strtol(next->d_name, NULL, 10);
        struct run_entry entry;
        if (process > 0 && fstatat(dirfd(processes), next->d_name, &info, 0) == 0 &&
            info.st_uid == geteuid() && shares_network(dirfd(processes), next->d_name, &network) &&
            find_in_process(process, arena, &entry) && !LIST_APPEND(arena, entries, entry))
            return error_no_memory(error);
    }
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_starts);
    return STATUS_OK;
}

bool run_is_stopped(pid_t id)
{
    char path[sizeof "/proc/2147483647/stat"];
    AUTO_TEXT struct text line = {0};
    struct error gone;
    snprintf(path, sizeof path, "/proc/%d/stat", id);
    if (file_read(path, MAX_STAT_SIZE, &line, NULL, &gone) != STATUS_OK)
        return false;
    const char *after_name = strrchr(text_string(&line), ')');
    return after_name && string_starts_with(after_name, ") T");
}

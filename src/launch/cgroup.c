/* Makes and removes the command's control group. Runs in the launcher. A group of version 2 that has
 * processes cannot give controllers to groups below it. So the command's group goes below the launcher's if
 * that is the root; or there after the launcher, being alone, has moved into a leaf; or else beside it, with
 * a copy of its limits. */
#include "launch/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "kernel/file.h"

#define TOP "/sys/fs/cgroup"
#define RUN_PREFIX "wardcell-run-"
#define LAUNCHER_LEAF "wardcell-launcher"

enum {
    VALUE_SIZE = 512,
    MAX_MEMBERSHIP = 1 << 16,
    MAX_ATTEMPTS = 16,
};

static int open_file(const char *directory, const char *name, int flags)
{
    AUTO_CLOSE int opened = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return opened < 0 ? -1 : openat(opened, name, flags | O_CLOEXEC);
}

/* What cannot be read is empty. */
static const char *read_value(const char *directory, const char *name, char value[VALUE_SIZE])
{
    AUTO_CLOSE int file = open_file(directory, name, O_RDONLY);
    ssize_t length = file < 0 ? 0 : read(file, value, VALUE_SIZE - 1);
    value[length < 0 ? 0 : length] = '\0';
    return value;
}

static bool write_value(const char *directory, const char *name, const char *value)
{
    AUTO_CLOSE int file = open_file(directory, name, O_WRONLY);
    return file >= 0 && write(file, value, strlen(value)) >= 0;
}

/* Where the word ends in a list with spaces, commas or lines between its words; or NULL. */
static const char *find_word(const char *list, const char *word, size_t length)
{
    for (size_t size; *list; list += size + (list[size] != '\0')) {
        size = strcspn(list, " ,\n");
        if (size == length && strncmp(list, word, length) == 0)
            return list + size;
    }
    return NULL;
}

static bool lists_all(const char *directory, const char *name, const char *controllers)
{
    char listed[VALUE_SIZE];
    read_value(directory, name, listed);
    for (size_t length; *controllers; controllers += length + (controllers[length] != '\0')) {
        length = strcspn(controllers, " ");
        if (!find_word(listed, controllers, length))
            return false;
    }
    return true;
}

/* The launcher's group for a controller of version 1, or for "" that of version 2; NULL if there is none.
 * Each line there is `number:controllers:path`. */
static const char *own_group(const char *controller, struct arena *arena)
{
    AUTO_TEXT struct text membership = {0};
    struct error unreadable;
    if (file_read("/proc/self/cgroup", MAX_MEMBERSHIP, &membership, NULL, &unreadable) != STATUS_OK)
        return NULL;
    char *lines = membership.data;
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        const char *listed = strsep(&group, ":");
        if (group && path_is_clean(group) &&
            (*controller ? find_word(listed, controller, strlen(controller)) != NULL : !*listed))
            return arena_format(arena, TOP "%s%s%s", *controller ? "/" : "", controller,
                                group[1] ? group : "");
    }
    return NULL;
}

bool cgroup_is_version_1(const char *controller)
{
    AUTO_ARENA struct arena arena = {0};
    return own_group(controller, &arena) != NULL;
}

static bool can_hold(const char *directory, const char *controllers)
{
    return lists_all(directory, "cgroup.subtree_control", controllers) && access(directory, W_OK) == 0;
}

static bool switch_controllers(const char *directory, char sign, const char *controllers)
{
    AUTO_TEXT struct text change = {0};
    for (const char *next = controllers; *next; next++)
        text_format(&change, "%.*s%c", next == controllers || next[-1] == ' ', &sign, *next);
    return !change.failed && write_value(directory, "cgroup.subtree_control", text_string(&change));
}

static void return_to_own(struct cgroup *group)
{
    AUTO_CLOSE int own = open(group->vacated, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (switch_controllers(group->vacated, '-', group->enabled) &&
        write_value(group->vacated, "cgroup.procs", "0"))
        unlinkat(own, LAUNCHER_LEAF, AT_REMOVEDIR);
    group->vacated = NULL;
}

/* Only a launcher that is alone in its group may rearrange it. Any other process there is not Wardcell's to
 * move. */
static bool vacate(const char *own, const char *controllers, struct arena *arena, struct cgroup *group)
{
    char members[VALUE_SIZE];
    const char *alone = arena_format(arena, "%d\n", getpid());
    const char *leaf = path_join(arena, own, LAUNCHER_LEAF);
    if (!alone || !leaf || strcmp(read_value(own, "cgroup.procs", members), alone) != 0 ||
        !lists_all(own, "cgroup.controllers", controllers) || (mkdir(leaf, 0755) < 0 && errno != EEXIST))
        return false;
    group->vacated = own;
    group->enabled = controllers;
    if (write_value(leaf, "cgroup.procs", "0") && switch_controllers(own, '+', controllers))
        return true;
    return_to_own(group);
    return false;
}

/* A launcher that was killed has left its group behind, empty and no longer locked. */
static void remove_abandoned(const char *parent)
{
    CLEANUP(closedir_pointer) DIR *entries = opendir(parent);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (!string_starts_with(entry->d_name, RUN_PREFIX))
            continue;
        AUTO_CLOSE int other = openat(dirfd(entries), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (other >= 0 && flock(other, LOCK_EX | LOCK_NB) == 0)
            unlinkat(dirfd(entries), entry->d_name, AT_REMOVEDIR);
    }
}

/* Until it is locked, another launcher may take the new group for abandoned. */
static bool create(const char *parent, const char *entrance, struct arena *arena, struct cgroup *group)
{
    remove_abandoned(parent);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const char *path = arena_format(arena, "%s/" RUN_PREFIX "%08" PRIx32, parent, arc4random());
        if (!path || mkdir(path, 0755) < 0)
            return false;
        AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (directory >= 0 && flock(directory, LOCK_EX) == 0 &&
            (group->entrance = openat(directory, entrance, O_WRONLY | O_CLOEXEC)) >= 0) {
            group->path = path;
            group->directory = take_descriptor(&directory);
            return true;
        }
        rmdir(path);
    }
    return false;
}

/* The command must not get out from under the launcher's own limits. */
static bool copy_limits(const char *own, const struct cgroup *group)
{
    static const char *const files[] = {"memory.max", "memory.high", "pids.max",
                                        "cpu.max",    "cpuset.cpus", "io.max"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char value[VALUE_SIZE];
        char *lines = value;
        read_value(own, files[i], value);
        for (const char *line; (line = strsep(&lines, "\n"));)
            if (*line && !write_value(group->path, files[i], line))
                return false;
    }
    return true;
}

enum status cgroup_make(const char *controllers, bool is_required, struct arena *arena, struct cgroup *group,
                        struct error *error)
{
    const char *own = strcmp(controllers, "pids") == 0 ? own_group(controllers, arena) : NULL;
    /* One thread moves without the wait for every processor that a whole process needs. */
    if (own)
        return create(own, "tasks", arena, group) ? STATUS_OK
                                                  : error_system(error, "cannot make a cgroup in %s", own);
    if (access(TOP "/cgroup.controllers", F_OK) < 0 || !(own = own_group("", arena)))
        return error_set(error, STATUS_UNSUPPORTED,
                         "it needs a delegated cgroup of version 2, and " TOP
                         " is not a cgroup v2 hierarchy");
    bool is_below = can_hold(own, controllers) || (is_required && vacate(own, controllers, arena, group));
    const char *parent = is_below ? own : path_parent(arena, own);
    if (!parent || (!is_below && !(is_required && can_hold(parent, controllers))))
        return error_set(
            error, STATUS_UNSUPPORTED,
            "it needs a delegated cgroup, and the cgroup %s does not delegate `%s`: put `systemd-run "
            "%s--scope -p Delegate=yes` before `wardcell`",
            own, controllers, geteuid() == 0 ? "" : "--user ");
    if (!create(parent, "cgroup.procs", arena, group) || (!is_below && !copy_limits(own, group)))
        return error_system(error, "cannot make a cgroup in %s", parent);
    return STATUS_OK;
}

bool cgroup_lower(const struct cgroup *group, const char *file, uint64_t amount)
{
    char value[VALUE_SIZE];
    char *end;
    uint64_t present = strtoull(read_value(group->path, file, value), &end, 10);
    if (end != value && present <= amount)
        return true;
    snprintf(value, sizeof value, "%" PRIu64, amount);
    return write_value(group->path, file, value);
}

bool cgroup_has_counted(const struct cgroup *group, const char *file, const char *counter)
{
    char value[VALUE_SIZE];
    const char *count =
        group->path ? find_word(read_value(group->path, file, value), counter, strlen(counter)) : NULL;
    return count && strtoull(count, NULL, 10) > 0;
}

void cgroup_remove(struct cgroup *group)
{
    if (group->path) {
        rmdir(group->path);
        close(group->entrance);
        close(group->directory);
        group->path = NULL;
    }
    if (group->vacated)
        return_to_own(group);
}

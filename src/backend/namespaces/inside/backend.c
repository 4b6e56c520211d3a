/* The namespace backend in wardcell-init, which is PID 1 of a PID namespace with a /proc of its own. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/backend_inside.h"
#include "backend/namespaces/inside/confine.h"
#include "kernel/capabilities.h"
#include "kernel/io.h"

/* Only the sandbox's own processes have a number in here, and the sender is spared. */
static void kill_all(void)
{
    kill(-1, SIGKILL);
}

/* Each line of names in /proc/net/snmp is followed by a line of their values. */
static bool counter_has_moved(const char *table, const char *name)
{
    const char *found = strstr(table, name);
    const char *value = found ? strchr(found, '\n') : NULL;
    for (const char *before = found; value && before > table && *before != '\n'; before--)
        if (*before == ' ')
            value = strchr(value + 1, ' ');
    return value && value[1] != '0';
}

static bool missed_network(void)
{
    AUTO_TEXT struct text table = {0};
    struct error unreadable;
    AUTO_CLOSE int file = open("/proc/net/snmp", O_RDONLY | O_CLOEXEC);
    return file >= 0 && file_read_all(file, 1 << 16, &table, &unreadable) == STATUS_OK &&
           (counter_has_moved(text_string(&table), " OutNoRoutes") ||
            counter_has_moved(text_string(&table), " NoPorts") ||
            /* A program that waits for its own server is refused too, but gets through in the end. */
            (counter_has_moved(text_string(&table), " AttemptFails") &&
             !counter_has_moved(text_string(&table), " PassiveOpens")));
}

/* A process's `task` directory has a link for each thread, and two of its own. */
static size_t count_tasks(void)
{
    size_t count = 0;
    CLEANUP(closedir_pointer) DIR *entries = opendir("/proc");
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char name[NAME_MAX + sizeof "/task"];
        struct stat tasks;
        stpcpy(stpcpy(name, entry->d_name), "/task");
        if (strtol(name, NULL, 10) > 1 && fstatat(dirfd(entries), name, &tasks, 0) == 0 && tasks.st_nlink > 2)
            count += tasks.st_nlink - 2;
    }
    return count;
}

/* The capability counts only in the sandbox's user namespace, so it reaches no process outside. */
static bool set_tracing(bool raised)
{
    return capabilities_set(CAP_TO_MASK(CAP_SYS_PTRACE), raised ? CAP_TO_MASK(CAP_SYS_PTRACE) : 0);
}

/* A process outside has no number in here. */
static bool is_inside(pid_t process)
{
    return process > 0;
}

const struct backend_inside namespaces_inside = {
    .confine = confine_init,
    .kill_all = kill_all,
    .missed_network = missed_network,
    .count_tasks = count_tasks,
    .walls =
        {
            .has_view = true,
            .set_tracing = set_tracing,
            .is_inside = is_inside,
            /* Nor has a group whose leader is outside. */
            .inner_group = getpgid,
        },
};

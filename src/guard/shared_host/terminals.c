/* Tells the sandbox's own terminals from the user's others. Runs in the guard. A terminal's number passes to
 * a stranger once it has been closed, so each is known by its open node, which loses its link at that
 * moment. */
#include "guard/shared_host/terminals.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "guard/procfs.h"

#define TERMINALS "/dev/pts/"

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    LIST_OF(int);
} nodes = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int open_node(int file)
{
    unsigned number;
    struct stat status;
    char path[sizeof TERMINALS + NUMBER_SIZE];
    if (fstat(file, &status) < 0 || !S_ISCHR(status.st_mode))
        return -1;
    if (major(status.st_rdev) == PSEUDO_TERMINAL_MAJOR)
        number = minor(status.st_rdev);
    else if (ioctl(file, TIOCGPTN, &number) < 0)
        return -1;
    snprintf(path, sizeof path, TERMINALS "%u", number);
    /* An inherited terminal may belong to another /dev/pts, where its number means something else. */
    AUTO_CLOSE int node = open(path, O_PATH | O_CLOEXEC);
    struct stat named;
    if (major(status.st_rdev) == PSEUDO_TERMINAL_MAJOR &&
        (fstat(node, &named) < 0 || !same_file(&named, &status)))
        return -1;
    return take_descriptor(&node);
}

void terminal_adopt(int file)
{
    int node = open_node(file);
    if (node < 0)
        return;
    pthread_mutex_lock(&nodes.lock);
    struct stat status;
    for (size_t i = nodes.count; i-- > 0;) {
        if (fstat(nodes.items[i], &status) == 0 && status.st_nlink > 0)
            continue;
        close(nodes.items[i]);
        nodes.items[i] = nodes.items[--nodes.count];
    }
    if (!LIST_APPEND(&nodes.arena, &nodes, node))
        guard_abort("cannot remember a terminal");
    pthread_mutex_unlock(&nodes.lock);
}

bool terminal_is_foreign(const char *path)
{
    if (!string_starts_with(path, TERMINALS) || strcmp(path, TERMINALS "ptmx") == 0)
        return false;
    unsigned long number = strtoul(path + strlen(TERMINALS), NULL, 10);
    bool is_own = false;
    struct stat status;
    pthread_mutex_lock(&nodes.lock);
    FOR_EACH(node, &nodes)
        is_own |= fstat(*node, &status) == 0 && status.st_nlink > 0 && minor(status.st_rdev) == number;
    pthread_mutex_unlock(&nodes.lock);
    return !is_own;
}

/* Finds descendants by their parents' numbers in /proc, which needs no namespace and no cgroup. */
#include "kernel/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "base/cleanup.h"

enum {
    MAX_STEPS = 4096,
    PAUSE_NANOSECONDS = 200000,
};

/* -1 if the process has gone. */
static pid_t parent_of(pid_t process)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    AUTO_CLOSE int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
    /* The name may hold a bracket, and nothing after it does. */
    const char *name_end = length > 0 ? memrchr(text, ')', (size_t)length) : NULL;
    if (!name_end || text + length - name_end < (ssize_t)sizeof ") S 1")
        return -1;
    text[length] = '\0';
    return (pid_t)strtol(name_end + strlen(") S"), NULL, 10);
}

bool is_descendant(pid_t process)
{
    pid_t self = getpid();
    pid_t ancestor = process;
    for (int i = 0; i < MAX_STEPS && ancestor > 0; i++) {
        pid_t parent = parent_of(ancestor);
        if (parent == self)
            return true;
        /* The children of an ancestor that has just ended have a new parent. */
        ancestor = parent < 0 && ancestor != process ? process : parent;
    }
    return false;
}

bool descendants_visit(void (*visit)(void *state, pid_t process), void *state)
{
    CLEANUP(closedir_pointer) DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (is_descendant(process))
            visit(state, process);
    }
    return processes != NULL;
}

/* A child keeps its number until it is reaped here, so the signal cannot reach a stranger. */
static void kill_child(void *state, pid_t process)
{
    (void)state;
    if (parent_of(process) == getpid())
        kill(process, SIGKILL);
}

/* A process that keeps forking and exiting is gone before a search of /proc gets to it. The kernel's own list
 * is quick enough to catch it. Orphans go to the first thread. Returns whether that was all of them. */
static bool kill_listed_children(void)
{
    char text[4096];
    snprintf(text, sizeof text, "/proc/self/task/%d/children", getpid());
    AUTO_CLOSE int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
    if (length <= 0)
        return false;
    text[length] = '\0';
    /* A number with no space after it was cut short, and is another process's. */
    char *end = text;
    for (long child; (child = strtol(end, &end, 10)) > 0 && *end == ' ';)
        kill((pid_t)child, SIGKILL);
    return (size_t)length < sizeof text / 2;
}

/* Only children are killed. Theirs then become this process's, so the rounds go on until none is left. */
void descendants_end(void)
{
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
        if (reaped > 0)
            continue;
        if (!kill_listed_children())
            descendants_visit(kill_child, NULL);
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
}

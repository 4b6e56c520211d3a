/* Prints which attempts get past seccomp. With an argument, it first puts itself under init's filter. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernel/seccomp.h"
#include "launch/init_filter.h"

/* Any other failure comes from the call itself, which was therefore let through. */
static void note(const char *attempt, bool failed)
{
    if (!failed || errno != ENOSYS)
        puts(attempt);
}

static bool cannot_map(int protection)
{
    return mmap(NULL, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int count, char **arguments)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return 1;
    struct arena arena = {0};
    struct sock_fprog filter;
    struct error error;
    if (count > 1 && (init_filter_compile(false, &arena, &filter, &error) != STATUS_OK ||
                      !filter_install_on_every_thread(&filter)))
        return 1;
    note("execute", execv("/", arguments) < 0);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    note("fork", child < 0);
    note("map code", cannot_map(PROT_READ | PROT_EXEC));
    note("open an IP socket", socket(AF_INET, SOCK_STREAM, 0) < 0);
    note("type into a terminal", ioctl(-1, TIOCSTI, "a") < 0);
    note("unshare", unshare(CLONE_FILES) < 0);
    pthread_t thread;
    note("start a thread", (errno = pthread_create(&thread, NULL, do_nothing, NULL)) != 0);
    note("map data", cannot_map(PROT_READ | PROT_WRITE));
    note("open a file", open("/dev/null", O_RDONLY) < 0);
    fflush(stdout);
    _exit(0); /* a sanitizer's leak check could not run under the filter */
}

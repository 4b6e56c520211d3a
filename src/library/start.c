/* Starts wardcell-spawn from the caller's process. It uses posix_spawn(), since the caller may have threads,
 * and passes on nothing of the caller's but the three streams: no other descriptor, handler or variable. */
#include "library/start.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "kernel/channel.h"
#include "kernel/file.h"
#include "library/order.h"

enum {
    DESCRIPTOR_COUNT = HELPER_CHANNEL + 1
};

static const char installed_helper[] = INSTALLED_HELPER;

/* A shared library finds the helper under its own prefix, so that an installation can be moved. */
static const char *find_helper(char moved[PATH_MAX])
{
    static const char library_in_prefix[] = "/" LIBRARY_DIRECTORY "/libwardcell.so";
    Dl_info library;
    if (!dladdr(installed_helper, &library) || !library.dli_fname || library.dli_fname[0] != '/')
        return installed_helper;
    const char *prefix_end = strstr(library.dli_fname, library_in_prefix);
    if (!prefix_end || snprintf(moved, PATH_MAX, "%.*s/" HELPER_IN_PREFIX,
                                (int)(prefix_end - library.dli_fname), library.dli_fname) >= PATH_MAX)
        return installed_helper;
    return access(moved, X_OK) == 0 ? moved : installed_helper;
}

struct sources {
    int descriptors[DESCRIPTOR_COUNT];
};

static void close_sources(struct sources *sources)
{
    for (size_t i = 0; i < DESCRIPTOR_COUNT; i++)
        close_descriptor(&sources->descriptors[i]);
}

/* Copies each out of the way, since a source may have the number that another is to get. */
static enum status copy_streams(const int *streams, struct sources *sources, struct error *error)
{
    for (int i = 0; streams && i <= STDERR_FILENO; i++)
        if (streams[i] != -1 &&
            (sources->descriptors[i] = fcntl(streams[i], F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT)) < 0)
            return error_system(error, "cannot pass descriptor %d to the command", streams[i]);
    return STATUS_OK;
}

static enum status open_channel(struct sources *sources, struct started *started, struct error *error)
{
    int ends[2];
    TRY(channel_open(ends, error));
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    /* Ours moves too: were it to fill a closed standard stream, the caller's output would go to the helper.
     */
    if ((started->channel = fcntl(ours, F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT)) < 0 ||
        (sources->descriptors[HELPER_CHANNEL] = fcntl(theirs, F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT)) < 0)
        return error_system(error, "cannot open a channel to the helper");
    return STATUS_OK;
}

/* Returns 0 or an errno, like the functions that it calls. The helper gets a session of its own, so that keys
 * at the caller's terminal do not signal it. A blocked or ignored signal would outlast the exec, so all are
 * reset. */
static int arrange(const struct sources *sources, posix_spawn_file_actions_t *actions,
                   posix_spawnattr_t *settings)
{
    int failure = 0;
    for (int i = 0; i < DESCRIPTOR_COUNT && !failure; i++)
        failure = sources->descriptors[i] < 0
                      ? posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0)
                      : posix_spawn_file_actions_adddup2(actions, sources->descriptors[i], i);
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(settings, &none);
    posix_spawnattr_setsigdefault(settings, &all);
    posix_spawnattr_setflags(settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    return failure ? failure : posix_spawn_file_actions_addclosefrom_np(actions, DESCRIPTOR_COUNT);
}

/* The environment is empty: the command's may be a tenant's, and must not reach the helper's loader. */
static enum status execute(const char *path, const struct sources *sources, pid_t *pid, struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t settings;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&settings);
    int failure = arrange(sources, &actions, &settings);
    if (!failure)
        failure = posix_spawn(pid, path, &actions, &settings, (char *const[]){"wardcell-spawn", NULL},
                              (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&settings);
    errno = failure;
    return failure ? error_system(error, "cannot start the helper %s", path) : STATUS_OK;
}

static enum status start_waiting_helper(const char *path, const int *streams, struct started *started,
                                        pid_t *pid, struct error *error)
{
    char moved[PATH_MAX];
    CLEANUP(close_sources) struct sources sources = {{-1, -1, -1, -1}};
    TRY(copy_streams(streams, &sources, error));
    TRY(open_channel(&sources, started, error));
    return execute(path ? path : find_helper(moved), &sources, pid, error);
}

enum status helper_start(const char *path, const int *streams, const struct text *order,
                         struct started *started, struct error *error)
{
    pid_t pid;
    TRY(start_waiting_helper(path, streams, started, &pid, error));
    /* The helper waits for its order, so the number is still its own even if the caller reaps every child. */
    if ((started->helper = pidfd_open(pid, 0)) < 0) {
        enum status status = error_system(error, "cannot watch the helper");
        shutdown(started->channel, SHUT_RDWR);
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
        return status;
    }
    /* The order holds the caller's variables, so it is not an argument, which `ps` would show. It goes in a
     * file because a policy can be larger than a message. */
    AUTO_CLOSE int file = memfd_create("wardcell-order", MFD_CLOEXEC);
    if (file < 0 || !file_write_all(file, order->data, order->length) || lseek(file, 0, SEEK_SET) < 0 ||
        !channel_send(started->channel, "", 1, file))
        return error_system(error, "cannot send the order to the helper");
    return STATUS_OK;
}

/* Lets a mkdir succeed for a directory that the launch has made already. Runs in the guard, on the command's
 * paths. It changes only the mode of a directory that the command may write, and so could change itself. */
#include "guard/made_directories.h"

#include <fcntl.h>
#include <string.h>

#include "guard/caller.h"
#include "guard/procfs.h"

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    struct strings paths;
} answered = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_first_call(const struct guard *guard, const char *path)
{
    bool first = false;
    pthread_mutex_lock(&answered.lock);
    FOR_EACH(made, &guard->setup.made_directories)
        if (strcmp(*made, path) == 0 && !strings_contain(&answered.paths, path))
            first = LIST_APPEND(&answered.arena, &answered.paths, *made);
    pthread_mutex_unlock(&answered.lock);
    return first;
}

long make_directory(const struct call *call, const struct location *location, const struct record *record)
{
    mode_t mode = caller_mode(call, call->values[0]);
    long outcome = outcome_of(mkdirat(location->directory, location->name, mode));
    /* A call that made it anew, after a removal, is the first one too. */
    if ((outcome != 0 && outcome != -EEXIST) || record->decision.reason != REASON_GRANTED ||
        !is_first_call(call->guard, location->path) || outcome == 0)
        return outcome;
    AUTO_CLOSE int directory = open_directly(AT_FDCWD, location->path, O_PATH | O_DIRECTORY);
    struct stat status;
    if (directory < 0 || fstat(directory, &status) < 0)
        return outcome;
    mode = (mode & (ACCESSPERMS | S_ISVTX) & ~call->memory->umask) | (status.st_mode & S_ISGID);
    return outcome_of(fchmodat(call->guard->own_descriptors, DESCRIPTOR_NAME(directory), mode, 0));
}

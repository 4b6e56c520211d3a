/* Creates and removes a run's own directory. Runs on the host, unconfined. The command has filled the
 * directory, so its removal follows no link. */
#include "backend/landlock/run_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "host/caches.h"

enum {
    MAX_DEPTH = 64,
    USUAL_NAMES = 16,
};

static char directory[PATH_MAX];

/* Programs write HOME into what outlasts the run: a script's first line, a link, the key of a build cache.
 * Whoever takes the usual names first gains nothing, since only a new directory is used. */
static const char *make_directory(const char *workspace)
{
    char *ending = strrchr(directory, '-') + 1;
    size_t length = strlen(ending);
    for (int i = 0; i < USUAL_NAMES; i++) {
        char key[PATH_MAX];
        snprintf(key, sizeof key, "%u %d %s", geteuid(), i, workspace);
        memcpy(ending, cache_id_of(key).text, length);
        if (mkdir(directory, 0700) == 0)
            return directory;
    }
    memset(ending, 'X', length);
    return mkdtemp(directory);
}

enum status run_directory_create(char *const *environment, const char *workspace, const char **path,
                                 struct error *error)
{
    const char *parent = environment_value(environment, "TMPDIR");
    AUTO_FREE char *real = parent && parent[0] == '/' ? realpath(parent, NULL) : NULL;
    if (!real)
        real = realpath(parent = "/tmp", NULL);
    if (real && snprintf(directory, sizeof directory, "%s/wardcell-XXXXXX", real[1] ? real : "") < PATH_MAX &&
        (*path = make_directory(workspace)))
        return STATUS_OK;
    directory[0] = '\0';
    return error_system(
        error, "the Landlock backend needs a writable TMPDIR: cannot create a directory in %s", parent);
}

struct removal {
    int top;
    unsigned lifted; /* directories that lay too deep, and were moved to the top */
};

/* The command may have taken its own rights to a directory away. */
static DIR *enter(int parent, const char *name)
{
    AUTO_CLOSE int place = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", place);
    return place < 0 || chmod(path, 0700) < 0 ? NULL : opendir(path);
}

static bool remove_entry(struct removal *removal, int parent, const char *name, unsigned depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    CLEANUP(closedir_pointer) DIR *entries = errno == EISDIR ? enter(parent, name) : NULL;
    if (!entries)
        return false;
    if (depth == 0)
        removal->top = dirfd(entries);
    if (depth == MAX_DEPTH) {
        char lifted[32];
        snprintf(lifted, sizeof lifted, "deep-%u", removal->lifted++);
        return renameat(parent, name, removal->top, lifted) == 0;
    }
    /* The keeper holds a lock on a scratch directory until it has saved what was moved there. */
    TEMP_FAILURE_RETRY(flock(dirfd(entries), LOCK_EX));
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !remove_entry(removal, dirfd(entries), entry->d_name, depth + 1))
            return false;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

enum status run_directory_remove(struct error *error)
{
    struct removal removal = {0};
    enum status status = STATUS_OK;
    for (unsigned lifted = 0; directory[0] && !remove_entry(&removal, AT_FDCWD, directory, 0);
         lifted = removal.lifted) {
        if (removal.lifted == lifted) {
            status = error_system(error, "cannot remove %s", directory);
            break;
        }
    }
    directory[0] = '\0';
    return status;
}

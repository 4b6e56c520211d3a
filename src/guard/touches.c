/* Notes for a stage what each path held before the command changed it. Runs in the guard. Every thread
 * appends its note before it makes its change, so the first note on a path describes the user's own file. */
#include "guard/touches.h"

#include <fcntl.h>
#include <string.h>

#include "guard/name_grants.h"
#include "kernel/open.h"
#include "protocol/stage_touch.h"
#include "repository/classify.h"

static void append(const struct guard *guard, struct touch touch, const char *path)
{
    char bytes[sizeof touch + PATH_MAX];
    size_t length = strlen(path);
    if (length >= PATH_MAX)
        return;
    touch.path_length = (uint16_t)length;
    stpcpy(mempcpy(bytes, &touch, sizeof touch), path);
    /* One write, so that notes never mix. A short one sets no errno. */
    errno = ENOSPC;
    if (write(guard->setup.touches, bytes, sizeof touch + length) != (ssize_t)(sizeof touch + length))
        guard_abort("cannot note a change in the stage");
}

void note_touch(const struct guard *guard, const char *path)
{
    if (!guard->setup.scope.staged)
        return;
    /* Under a granted name, the view has at most a likeness of the user's file. */
    const struct name_grant *grant = name_grant_find(path);
    int start = grant ? grant->held->real : AT_FDCWD;
    const char *rest = grant ? name_in_grant(grant, path) : path;
    /* A path with a link on the way is judged again under its real name. */
    struct stat status = {0};
    AUTO_CLOSE int file = open_without_links(start, rest, O_PATH | O_NOFOLLOW, 0);
    if (file < 0 ? errno != ENOENT && errno != ENOTDIR : fstat(file, &status) < 0)
        return;
    struct git_file git = {0};
    git_classify(path, &git);
    struct touch touch = touch_of(&status);
    touch.in_git_directory = git.role > GIT_DATA;
    append(guard, touch, path);
}

void note_arrival(const struct guard *guard, const char *path)
{
    if (guard->setup.scope.staged)
        append(guard, (struct touch){.kind = TOUCH_ARRIVAL}, path);
}

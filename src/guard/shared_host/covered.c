/* Runs in the guard, on the command's paths. Nobody can change another process's directory, so after `cd
 * /tmp` the command is in the host's, and each relative path must be led to the private one. This grants
 * nothing: a path is judged where it ends. */
#include "guard/shared_host/covered.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "guard/caller.h"
#include "guard/handlers.h"
#include "guard/procfs.h"
#include "guard/shared_host/places.h"

/* Until then, no call pays for looking at its caller's directory. */
static atomic_bool has_entered;

static int redirect(const char *whole, char path[PATH_MAX])
{
    char real[PATH_MAX];
    stpcpy(real, whole);
    int failure = place_redirect(real, sizeof real);
    if (failure || strcmp(real, whole) == 0)
        return failure;
    stpcpy(path, real);
    return true;
}

int caller_path_redirect(const struct call *call, int directory, char path[PATH_MAX])
{
    if (!call->guard->setup.scope.shares_host)
        return false;
    if (path[0] == '/')
        return redirect(path, path);
    if (!has_entered || directory != AT_FDCWD)
        return false;
    char whole[PATH_MAX];
    AUTO_CLOSE int current = caller_open_place(call, AT_FDCWD);
    if (current < 0 || descriptor_locate(call->guard, current, whole) < 0 || !whole[0] || !whole[1] ||
        strlen(whole) + 1 + strlen(path) >= sizeof whole)
        return false;
    stpcpy(stpcpy(strchr(whole, '\0'), "/"), path);
    return redirect(whole, path);
}

long handle_chdir(struct call *call)
{
    char path[PATH_MAX];
    if (caller_read_string(call, call->paths[0].address, path, sizeof path) > 0 &&
        caller_path_redirect(call, AT_FDCWD, path) > 0)
        has_entered = true;
    return OUTCOME_CONTINUE;
}

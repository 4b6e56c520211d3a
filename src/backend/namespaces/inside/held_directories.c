/* Mounts the directories of granted names for the guard. Runs in init, with capabilities, before the command
 * exists. Each directory is mounted at its own path in a tree that is attached nowhere, so that /proc gives
 * its files their real paths. Landlock's rule is on the top of that tree, and so gives no right to the same
 * files by any way that the view has. */
#include "backend/namespaces/inside/held_directories.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "backend/namespaces/inside/mounts.h"
#include "kernel/open.h"

static bool make_way(int top, const char *relative)
{
    char part[PATH_MAX];
    for (const char *end = relative; *end;) {
        end = strchrnul(end + 1, '/');
        snprintf(part, sizeof part, "%.*s", (int)(end - relative), relative);
        if (mkdirat(top, part, S_IRWXU) < 0)
            return false;
    }
    return true;
}

/* The descriptor of the copy's top is never closed, since that would take the tree apart. */
static int open_in_copy(int top, const char *relative, unsigned attributes)
{
    int copy = mount_copy(top, attributes);
    return copy < 0 ? -1 : open_without_links(copy, relative, O_PATH | O_DIRECTORY, 0);
}

static bool hold(const char *directory, const struct landlock *landlock, struct held_directory *held)
{
    const char *relative = directory + 1;
    AUTO_CLOSE int top = mount_aside(NULL);
    AUTO_CLOSE int host = mount_for_step(&(struct step){STEP_HOST, .source = directory, .writable = true});
    return top >= 0 && host >= 0 && make_way(top, relative) &&
           landlock_grant(landlock, top, true, LANDLOCK_WRITE) &&
           (held->listings = open_in_copy(top, relative, 0)) >= 0 &&
           (held->shown_listings = open_in_copy(top, relative, MOUNT_ATTR_RDONLY)) >= 0 &&
           move_mount(host, "", top, relative, MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
           (held->real = open_in_copy(top, relative, 0)) >= 0;
}

enum status hold_directories(const struct strings *directories, const struct landlock *landlock,
                             const struct held_directory **held, struct error *error)
{
    AUTO_FREE struct held_directory *made = calloc(directories->count + 1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    mode_t mask = umask(0);
    size_t done = 0;
    while (done < directories->count && hold(directories->items[done], landlock, &made[done]))
        done++;
    umask(mask);
    if (done < directories->count)
        return error_system(error, "cannot mount %s for the names granted in it", directories->items[done]);
    *held = TAKE(made);
    return STATUS_OK;
}

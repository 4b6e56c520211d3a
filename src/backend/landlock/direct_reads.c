/* Runs in the launcher. A call that the guard lets continue can be rewritten to name any file, and then only
 * Landlock stands in its way. A grant there holds for all that lies below a directory, and under each name
 * that mounts give it. So neither may lead further than the policy does. */
#include "backend/landlock/direct_reads.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

/* A line of /proc/self/mountinfo: the directory `root` of a file system shows at `point`. */
struct mount {
    const char *device;
    const char *root;
    const char *point;
    bool shows_processes;
};

struct mounts {
    LIST_OF(struct mount);
};

/* The kernel writes a blank or a backslash as a backslash and three octal digits. */
static char *take_field(struct arena *arena, char **line)
{
    const char *text = strsep(line, " ");
    char *field = text && *line ? arena_copy(arena, text) : NULL;
    for (char *next = field; next && (next = strchr(next, '\\')) && strlen(next) > 3; next++) {
        *next = (char)((next[1] - '0') << 6 | (next[2] - '0') << 3 | (next[3] - '0'));
        memmove(next + 1, next + 4, strlen(next + 4) + 1);
    }
    return field;
}

static bool read_mounts(struct arena *arena, struct mounts *mounts)
{
    CLEANUP(fclose_pointer) FILE *file = fopen("/proc/self/mountinfo", "re");
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
        const char *fields[5];
        char *rest = line;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (!(fields[i] = take_field(arena, &rest)))
                return false;
        struct mount mount = {fields[2], fields[3], fields[4], strstr(rest, " - proc ") != NULL};
        if (!LIST_APPEND(arena, mounts, mount))
            return false;
    }
    return file && feof(file);
}

/* What `path` becomes if its ancestor `from` is put at `to`. */
static const char *rebase(struct arena *arena, const char *path, const char *from, const char *to)
{
    char *result = arena_format(arena, "%s/%s", to, path + strlen(from));
    if (result)
        path_normalise(result);
    return result;
}

static bool has_mount_below(const struct mounts *mounts, const char *directory)
{
    FOR_EACH(mount, mounts)
        if (path_covers(directory, mount->point) && strcmp(directory, mount->point) != 0)
            return true;
    return false;
}

/* A second name could show what a mount hides below the first, or have mounts of its own. */
static bool shows_one_tree(struct arena *arena, const struct mounts *mounts, const struct mount *own,
                           const char *directory)
{
    const char *inner = rebase(arena, directory, own->point, own->root);
    FOR_EACH(other, mounts) {
        if (!inner || other == own || strcmp(other->device, own->device) != 0 ||
            !path_covers(other->root, inner))
            continue;
        const char *name = rebase(arena, inner, other->root, other->point);
        if (!name || (strcmp(name, directory) != 0 &&
                      (has_mount_below(mounts, name) || has_mount_below(mounts, directory))))
            return false;
    }
    return inner != NULL;
}

/* Every mount above the directory is tried, also one that another covers. In a chroot the one that holds
 * it may not be listed, and then its second names cannot be told. */
static bool is_exact(struct arena *arena, const struct mounts *mounts, const char *directory)
{
    bool is_listed = false;
    FOR_EACH(mount, mounts) {
        bool is_above = path_covers(mount->point, directory);
        is_listed |= is_above;
        if (mount->shows_processes ? is_above || path_covers(directory, mount->point)
                                   : is_above && !shows_one_tree(arena, mounts, mount, directory))
            return false;
    }
    return is_listed;
}

bool grants_are_exact(const struct view *view)
{
    AUTO_ARENA struct arena arena = {0};
    struct mounts mounts = {0};
    if (!read_mounts(&arena, &mounts))
        return false;
    /* A step that covers puts something of the sandbox's own over a part of a grant. */
    FOR_EACH(step, view)
        if (step->kind == STEP_HOST ? step->is_directory && !is_exact(&arena, &mounts, step->source)
                                    : step->covers)
            return false;
    return true;
}

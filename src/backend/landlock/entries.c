/* Puts directories and links into holders. Runs in the launcher. A cache holds what an earlier command left,
 * and another may be changing it now, so no path is resolved through a link. */
#include "backend/landlock/entries.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "kernel/open.h"

enum {
    MAX_ATTEMPTS = 1000
};

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

int entry_open_parent(const struct step *holder, const char *path)
{
    AUTO_CLOSE int directory = open_without_links(AT_FDCWD, holder->source, O_PATH | O_DIRECTORY, 0);
    char name[PATH_MAX];
    for (const char *rest = path_below(holder, path), *end; directory >= 0 && (end = strchr(rest, '/'));
         rest = end + 1) {
        *(char *)mempcpy(name, rest, (size_t)(end - rest)) = '\0';
        if (mkdirat(directory, name, 0755) < 0 && errno != EEXIST)
            return -1;
        int next = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (next < 0)
            return -1;
        close(directory);
        directory = next;
    }
    return take_descriptor(&directory);
}

static enum status failure_of(const struct step *holder, const char *path, struct error *error)
{
    return errno == ENOTDIR ? STATUS_OK : error_system(error, "cannot put %s in %s", path, holder->source);
}

enum status entry_make_directory(const struct step *holder, const char *path, struct error *error)
{
    AUTO_CLOSE int parent = entry_open_parent(holder, path);
    return parent >= 0 && (mkdirat(parent, name_of(path), 0700) == 0 || errno == EEXIST)
               ? STATUS_OK
               : failure_of(holder, path, error);
}

static bool is_link_to(int parent, const char *name, const char *target)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(parent, name, text, sizeof text);
    return length == (ssize_t)strlen(target) && memcmp(text, target, (size_t)length) == 0;
}

/* A mount would only cover what is there, so whatever has content is kept, under another name. */
static bool clear_away(int parent, const char *name, int attempt)
{
    char aside[NAME_MAX + 1];
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (unlinkat(parent, name, S_ISLNK(status.st_mode) ? 0 : AT_REMOVEDIR) == 0)
        return true;
    snprintf(aside, sizeof aside, "%.200s.covered-%d", name, attempt);
    return renameat2(parent, name, parent, aside, RENAME_NOREPLACE) == 0 || errno == EEXIST ||
           errno == ENOENT;
}

enum status entry_make_link(const struct step *holder, const char *path, const char *target, bool displaces,
                            struct error *error)
{
    const char *name = name_of(path);
    AUTO_CLOSE int parent = entry_open_parent(holder, path);
    for (int attempt = 1; parent >= 0 && attempt <= MAX_ATTEMPTS; attempt++) {
        if (symlinkat(target, parent, name) == 0)
            return STATUS_OK;
        if (errno != EEXIST)
            break;
        if (!displaces || is_link_to(parent, name, target))
            return STATUS_OK;
        if (!clear_away(parent, name, attempt))
            break;
    }
    return failure_of(holder, path, error);
}

void entry_drop_link(const struct step *holder, const char *path)
{
    char above[PATH_MAX];
    const char *below = path_below(holder, path);
    snprintf(above, sizeof above, "%s/%.*s", holder->source, (int)(name_of(path) - below), below);
    AUTO_CLOSE int parent = open_without_links(AT_FDCWD, above, O_PATH | O_DIRECTORY, 0);
    if (parent >= 0 && is_link_to(parent, name_of(path), path))
        unlinkat(parent, name_of(path), 0);
}

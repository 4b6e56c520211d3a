/* Puts directories and links into holders. Runs in the launcher. A cache holds what an earlier command left,
 * and another may be changing it now, so no path is resolved through a link. */
#include "backend/landlock/entries.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "kernel/file.h"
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

enum status entry_make_directory(const struct step *holder, const char *path, struct error *error)
{
    const char *name = name_of(path);
    AUTO_CLOSE int parent = entry_open_parent(holder, path);
    for (int attempt = 1; parent >= 0 && attempt <= MAX_ATTEMPTS; attempt++) {
        struct stat status;
        if (mkdirat(parent, name, 0700) == 0)
            return STATUS_OK;
        if (errno != EEXIST)
            break;
        if (holder->kind != STEP_CACHE ||
            (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode)))
            return STATUS_OK;
        if (!clear_away(parent, name, attempt))
            break;
    }
    return failure_of(holder, path, error);
}

/* Beside a cache, where no command can change it, lies the list of the links that launchers have made in it.
 * Each name ends with a null byte. */
static int open_list(const struct step *cache, char path[PATH_MAX])
{
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s.links", cache->source) >= PATH_MAX
               ? -1
               : open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static enum status list_link(const struct step *cache, const char *below, struct error *error)
{
    char path[PATH_MAX];
    AUTO_CLOSE int list = open_list(cache, path);
    return list >= 0 && file_write_all(list, below, strlen(below) + 1)
               ? STATUS_OK
               : error_system(error, "cannot write %s", path);
}

enum status entry_make_link(const struct step *holder, const char *path, const char *target, bool displaces,
                            struct error *error)
{
    const char *name = name_of(path);
    AUTO_CLOSE int parent = entry_open_parent(holder, path);
    for (int attempt = 1; parent >= 0 && attempt <= MAX_ATTEMPTS; attempt++) {
        if (symlinkat(target, parent, name) == 0)
            return holder->kind == STEP_CACHE ? list_link(holder, path_below(holder, path), error)
                                              : STATUS_OK;
        if (errno != EEXIST)
            break;
        if (!displaces || is_link_to(parent, name, target))
            return STATUS_OK;
        if (!clear_away(parent, name, attempt))
            break;
    }
    return failure_of(holder, path, error);
}

static void drop_link(const struct step *cache, const char *below)
{
    char above[2 * PATH_MAX];
    struct stat status;
    snprintf(above, sizeof above, "%s/%s", cache->source, below);
    char *name = strrchr(above, '/');
    *name++ = '\0';
    AUTO_CLOSE int parent = open_without_links(AT_FDCWD, above, O_PATH | O_DIRECTORY, 0);
    if (parent >= 0 && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
        unlinkat(parent, name, 0);
}

enum status entries_renew(const struct step *cache, struct error *error)
{
    char path[PATH_MAX];
    AUTO_CLOSE int list = open_list(cache, path);
    if (list >= 0 && flock(list, LOCK_EX | LOCK_NB) == 0 && lseek(list, 0, SEEK_END) > 0) {
        AUTO_TEXT struct text links = {0};
        TRY(file_read(path, SIZE_MAX / 2, &links, NULL, error));
        for (size_t at = 0; at < links.length; at += strlen(text_string(&links) + at) + 1)
            drop_link(cache, text_string(&links) + at);
        if (ftruncate(list, 0) < 0)
            return error_system(error, "cannot write %s", path);
    }
    if (list < 0 || TEMP_FAILURE_RETRY(flock(list, LOCK_SH)) < 0)
        return error_system(error, "cannot lock %s", path);
    take_descriptor(&list);
    return STATUS_OK;
}

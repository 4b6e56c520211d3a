/* Reads and writes whole files. A read has a limit and tells an absent file from an unreadable one, since a
 * policy that was skipped would lose its denies. A replacement is atomic, so a crash leaves the old
 * content. */
#include "kernel/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum status file_read(const char *path, size_t limit, struct text *content, bool *missing,
                      struct error *error)
{
    struct stat info;
    /* O_NONBLOCK: a FIFO in the file's place must not hang the caller. */
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    bool absent = file < 0 && (errno == ENOENT || errno == ENOTDIR);
    if (absent && lstat(path, &info) == 0)
        return error_set(error, STATUS_SYSTEM, "cannot read %s: it is a link to nothing", path);
    if (missing)
        *missing = absent;
    if (missing && absent)
        return STATUS_OK;
    if (file < 0 || fstat(file, &info) < 0)
        return error_system(error, "cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return error_set(error, STATUS_INVALID, "cannot read %s: it is not a regular file", path);
    if (file_read_all(file, limit, content, error) != STATUS_OK)
        return error_wrap(error, "cannot read %s", path);
    return STATUS_OK;
}

enum status file_create(const char *path, const void *bytes, size_t length, mode_t mode, struct error *error)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return error_system(error, "cannot create %s", path);
    if (file_write_all(file, bytes, length) && fsync(file) == 0)
        return STATUS_OK;
    enum status status = error_system(error, "cannot write %s", path);
    unlink(path);
    return status;
}

enum status file_replace(const char *path, const void *bytes, size_t length, mode_t mode, struct error *error)
{
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= (int)sizeof temporary)
        return error_set(error, STATUS_LIMIT, "cannot write %s: the path is too long", path);
    AUTO_CLOSE int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return error_system(error, "cannot write %s", path);
    if (file_write_all(file, bytes, length) && fchmod(file, mode) == 0 && fsync(file) == 0 &&
        rename(temporary, path) == 0)
        return STATUS_OK;
    enum status status = error_system(error, "cannot write %s", path);
    unlink(temporary);
    return status;
}

enum status file_make_directories(const char *path, mode_t mode, struct error *error)
{
    char partial[PATH_MAX];
    if (snprintf(partial, sizeof partial, "%s/", path) >= (int)sizeof partial)
        return error_set(error, STATUS_LIMIT, "cannot create %s: the path is too long", path);
    if (access(partial, F_OK) == 0)
        return STATUS_OK;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, mode) < 0 && errno != EEXIST)
            return error_system(error, "cannot create %s", partial);
        *slash = '/';
    }
    return access(partial, F_OK) == 0 ? STATUS_OK : error_system(error, "cannot create %s", path);
}

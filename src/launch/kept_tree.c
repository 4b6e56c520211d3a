/* Compares and copies what the command left in scratch space. The trees are hostile, but nothing changes them
 * any more: every such change needs the guard. */
#include "launch/kept_tree.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "kernel/content.h"
#include "kernel/open.h"

DEFINE_CLEANUP(FTS *, fts_close)

/* The command may have taken away the owner's rights. */
static void make_readable(const char *path, const struct stat *status)
{
    mode_t needed = S_ISDIR(status->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    if ((status->st_mode & needed) != needed)
        chmod(path, (status->st_mode & ACCESSPERMS) | needed);
}

/* This process is unconfined, and a link in the tree may point at any file of the user's. So it goes a
 * component at a time, and only through real directories on the scratch directory's own device. */
enum status kept_tree_enter(int scratch, const char *path, bool *present, struct error *error)
{
    struct stat top;
    if (fstat(scratch, &top) < 0 || fchdir(scratch) < 0)
        return error_system(error, "cannot enter the scratch directory");
    for (;;) {
        char name[PATH_MAX];
        size_t length = strcspn(path, "/");
        snprintf(name, sizeof name, "%.*s", (int)length, path);
        struct stat status;
        int result = lstat(name, &status);
        if (result < 0 && errno != ENOENT && errno != ENAMETOOLONG)
            return error_system(error, "cannot examine %s", name);
        *present = result == 0 && status.st_dev == top.st_dev && (!path[length] || S_ISDIR(status.st_mode));
        if (!*present || !path[length])
            return STATUS_OK;
        make_readable(name, &status);
        if (chdir(name) < 0)
            return error_system(error, "cannot enter %s", name);
        path += length + 1;
    }
}

/* Follows no link, and stays out of what is mounted below, which may be the host's. */
static FTS *open_tree_at(const char *name)
{
    return fts_open((char *[]){(char *)name, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

static bool read_link(const char *path, char text[PATH_MAX])
{
    ssize_t length = readlink(path, text, PATH_MAX - 1);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

static bool entry_is_at(const FTSENT *entry, const char *path)
{
    char texts[2][PATH_MAX];
    struct stat status;
    switch (entry->fts_info) {
    case FTS_F:
        return content_is_same(AT_FDCWD, entry->fts_path, AT_FDCWD, path);
    case FTS_SL:
        return read_link(entry->fts_path, texts[0]) && read_link(path, texts[1]) &&
               strcmp(texts[0], texts[1]) == 0;
    case FTS_D:
        return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
    default:
        return entry->fts_info == FTS_DP || entry->fts_info == FTS_DEFAULT;
    }
}

bool kept_tree_is_at(const char *name, const char *origin)
{
    CLEANUP(fts_close_pointer) FTS *tree = open_tree_at(name);
    if (!tree)
        return false;
    for (const FTSENT *entry; (errno = 0, entry = fts_read(tree));) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%s", origin, entry->fts_path + strlen(name)) >= PATH_MAX ||
            !entry_is_at(entry, path))
            return false;
    }
    return errno == 0;
}

/* The copy gets no set-ID bit, and replaces nothing. */
static bool copy_file(const FTSENT *entry, int directory)
{
    const struct stat *status = entry->fts_statp;
    make_readable(entry->fts_path, status);
    AUTO_CLOSE int from = open_without_links(AT_FDCWD, entry->fts_path, O_RDONLY, 0);
    if (from < 0)
        return false;
    AUTO_CLOSE int to = open_without_links(directory, entry->fts_path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return to >= 0 && content_copy(from, to) && fchmod(to, (status->st_mode & ACCESSPERMS) | S_IRUSR) == 0 &&
           futimens(to, (struct timespec[]){status->st_atim, status->st_mtim}) == 0;
}

static bool copy_entry(const FTSENT *entry, int directory)
{
    char text[PATH_MAX];
    switch (entry->fts_info) {
    case FTS_F:
        return copy_file(entry, directory);
    case FTS_SL:
        return read_link(entry->fts_path, text) && symlinkat(text, directory, entry->fts_path) == 0;
    case FTS_D:
        make_readable(entry->fts_path, entry->fts_statp);
        return mkdirat(directory, entry->fts_path, (entry->fts_statp->st_mode & ACCESSPERMS) | S_IRWXU) == 0;
    default:
        errno = entry->fts_errno;
        return errno == 0;
    }
}

enum status kept_tree_copy(const char *name, const char *directory, struct error *error)
{
    AUTO_CLOSE int target = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(fts_close_pointer) FTS *tree = target < 0 ? NULL : open_tree_at(name);
    if (!tree)
        return error_system(error, "cannot copy to %s", directory);
    enum status status = STATUS_OK;
    for (const FTSENT *entry; (errno = 0, entry = fts_read(tree));)
        if (!copy_entry(entry, target) && status == STATUS_OK)
            status = error_system(error, "cannot write %s/%s", directory, entry->fts_path);
    return errno != 0 && status == STATUS_OK ? error_system(error, "cannot read %s", name) : status;
}

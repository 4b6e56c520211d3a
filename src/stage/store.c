/* Makes, locks, opens and deletes a stage. No sandbox can reach the state directory. */
#include "stage/store.h"

#include <fcntl.h>
#include <limits.h>
#include <sha2.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/path.h"
#include "kernel/entries.h"
#include "kernel/file.h"
#include "kernel/open.h"

#define FORMAT "wardcell stage 1\n"

enum {
    ROOTS_LIMIT = 1 << 20,
    /* The first process of a run that was killed holds the lock for a moment longer. */
    LOCK_ATTEMPTS = 50,
    LOCK_PAUSE_MICROSECONDS = 10000,
};

void stage_release(struct stage *stage)
{
    FOR_EACH(root, &stage->roots) {
        close_descriptor(&root->real);
        close_descriptor(&root->upper);
        close_descriptor(&root->work);
    }
    close_descriptor(&stage->touches);
    arena_release(&stage->arena);
}

enum status stage_find(struct stage *stage, const char *state_directory, const char *workspace,
                       struct error *error)
{
    if (!state_directory)
        return error_set(error, STATUS_INVALID, "there is no state directory to keep a stage in: set HOME");
    if (!workspace)
        return error_set(error, STATUS_INVALID, "only a workspace can be staged, and there is none");
    char digest[SHA256_DIGEST_STRING_LENGTH];
    SHA256Data((const uint8_t *)workspace, strlen(workspace), digest);
    stage->workspace = workspace;
    stage->directory = arena_format(&stage->arena, "%s/stages/%.32s", state_directory, digest);
    stage->current = stage->directory ? path_join(&stage->arena, stage->directory, "current") : NULL;
    return stage->current ? STATUS_OK : error_no_memory(error);
}

const char *stage_file(struct stage *stage, const char *name)
{
    return path_join(&stage->arena, stage->current, name);
}

/* Only a sure absence counts, or a stage that cannot be examined would pass for none, or for a finished
 * one. */
bool stage_has(const struct stage *stage, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", stage->current, name);
    return access(path, F_OK) == 0 || errno != ENOENT;
}

/* The lock is on the file of notes, which the guard holds too. So it lasts for as long as anything can still
 * write the stage, even if the launcher is killed. */
enum status stage_lock(struct stage *stage, struct error *error)
{
    const char *path = path_join(&stage->arena, stage->directory, "touches");
    if (!path)
        return error_no_memory(error);
    TRY(file_make_directories(stage->directory, 0700, error));
    AUTO_CLOSE int file = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return error_system(error, "cannot open %s", path);
    for (int attempt = 0; flock(file, LOCK_EX | LOCK_NB) < 0; attempt++) {
        if (errno != EWOULDBLOCK)
            return error_system(error, "cannot lock %s", path);
        if (attempt == LOCK_ATTEMPTS)
            return error_set(error, STATUS_INVALID,
                             "the stage of %s is in use by a staged run or an apply: wait for that to end",
                             stage->workspace);
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    stage->touches = take_descriptor(&file);
    return STATUS_OK;
}

static enum status open_layer(struct stage *stage, const char *name, bool is_new, int *layer,
                              struct error *error)
{
    const char *path = arena_format(&stage->arena, "%s/%zu/%s", stage->current, stage->roots.count - 1, name);
    if (!path)
        return error_no_memory(error);
    if (is_new)
        TRY(file_make_directories(path, 0700, error));
    *layer = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *layer < 0 ? error_system(error, "cannot open %s", path) : STATUS_OK;
}

static enum status add_root(struct stage *stage, const char *path, bool is_new, struct error *error)
{
    if (!(path = arena_copy(&stage->arena, path)) ||
        !LIST_APPEND(&stage->arena, &stage->roots, (struct stage_root){path, -1, -1, -1}))
        return error_no_memory(error);
    struct stage_root *root = &stage->roots.items[stage->roots.count - 1];
    struct stat status;
    root->real = open_without_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
    if (root->real < 0 || fstat(root->real, &status) < 0)
        return error_system(error, "cannot open the staged directory %s", path);
    TRY(open_layer(stage, "upper", is_new, &root->upper, error));
    TRY(open_layer(stage, "work", is_new, &root->work, error));
    /* An overlay's root has the mode of its upper layer. */
    if (is_new && fchmod(root->upper, status.st_mode & ALLPERMS) < 0)
        return error_system(error, "cannot prepare the stage of %s", path);
    return STATUS_OK;
}

enum status stage_open(struct stage *stage, struct error *error)
{
    AUTO_TEXT struct text content = {0};
    bool missing = false;
    const char *path = stage_file(stage, "roots");
    if (!path)
        return error_no_memory(error);
    TRY(file_read(path, ROOTS_LIMIT, &content, &missing, error));
    if (missing)
        return STATUS_OK;
    struct cursor next = cursor_over(content.data, content.length);
    bool is_known = strcmp(cursor_string(&next), FORMAT) == 0;
    while (is_known && next.left > 0) {
        const char *root = cursor_string(&next);
        if ((is_known = path_is_clean(root)))
            TRY(add_root(stage, root, false, error));
    }
    return is_known
               ? STATUS_OK
               : error_set(error, STATUS_UNSUPPORTED,
                           "the stage in %s is damaged, or has the format of another version of Wardcell: "
                           "apply it with that version, or drop it with `wardcell discard`",
                           stage->current);
}

/* A command that could write the stage's own files could forge its roots, and so have `apply` write
 * anywhere. */
static enum status check_new_root(const struct stage *stage, const char *path, const char *own,
                                  struct error *error)
{
    if (path_covers(path, own) || path_covers(own, path))
        return error_set(error, STATUS_UNSUPPORTED,
                         "%s cannot be staged, since it holds the stage itself, in %s: set XDG_STATE_HOME to "
                         "a directory outside it",
                         path, own);
    FOR_EACH(root, &stage->roots)
        if (path_covers(path, root->path))
            return error_set(error, STATUS_INVALID,
                             "%s cannot join a stage that already has %s: apply or discard that first", path,
                             root->path);
    return STATUS_OK;
}

static int compare_paths(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

enum status stage_extend(struct stage *stage, const struct strings *directories, struct error *error)
{
    char own[PATH_MAX];
    size_t before = stage->roots.count;
    /* A stage with no list of roots was cut short while it was made, and its layers may belong to other
     * roots. */
    if (before == 0)
        TRY(stage_remove(stage, error));
    if (!realpath(stage->directory, own))
        return error_system(error, "cannot find %s", stage->directory);
    /* Parents first, so that a git directory inside a workspace gets no overlay of its own. */
    qsort(directories->items, directories->count, sizeof *directories->items, compare_paths);
    FOR_EACH(directory, directories) {
        if (stage_root_of(stage, *directory))
            continue;
        TRY(check_new_root(stage, *directory, own, error));
        TRY(add_root(stage, *directory, true, error));
    }
    if (stage->roots.count == before)
        return STATUS_OK;
    AUTO_TEXT struct text content = {0};
    text_put_string(&content, FORMAT);
    FOR_EACH(root, &stage->roots)
        text_put_string(&content, root->path);
    const char *path = stage_file(stage, "roots");
    return path && !content.failed ? file_replace(path, content.data, content.length, 0600, error)
                                   : error_no_memory(error);
}

/* Removes a directory of the trash, whose own directories move up into the trash. So any depth will do. */
static bool remove_level(int trash, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};
    AUTO_CLOSE int directory = open_without_links(trash, name, O_PATH | O_DIRECTORY, 0);
    if (directory < 0 || !entries_list(directory, &arena, &names))
        return false;
    FOR_EACH(entry, &names) {
        struct stat status;
        char number[32];
        if (unlinkat(directory, *entry, 0) == 0)
            continue;
        if (errno != EISDIR || fstatat(directory, *entry, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return false;
        snprintf(number, sizeof number, "inode-%ju", (uintmax_t)status.st_ino);
        if (renameat(directory, *entry, trash, number) < 0)
            return false;
    }
    return unlinkat(trash, name, AT_REMOVEDIR) == 0;
}

static bool empty_trash(const char *path)
{
    AUTO_CLOSE int trash = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (trash < 0)
        return errno == ENOENT;
    while (rmdir(path) < 0) {
        AUTO_ARENA struct arena arena = {0};
        struct strings names = {0};
        if (errno != ENOTEMPTY || !entries_list(trash, &arena, &names) || names.count == 0)
            return false;
        FOR_EACH(name, &names)
            if (unlinkat(trash, *name, 0) < 0 && (errno != EISDIR || !remove_level(trash, *name)))
                return false;
    }
    return true;
}

/* One rename ends the stage, so a kill leaves no part of it that `apply` could take for the whole. The
 * command made the tree, so no link in it is followed. */
enum status stage_remove(struct stage *stage, struct error *error)
{
    const char *trash = path_join(&stage->arena, stage->directory, "trash");
    if (!trash)
        return error_no_memory(error);
    if (!empty_trash(trash) || (rename(stage->current, trash) < 0 && errno != ENOENT) ||
        ftruncate(stage->touches, 0) < 0 || !empty_trash(trash))
        return error_system(error, "cannot delete the stage in %s", stage->directory);
    return STATUS_OK;
}

const struct stage_root *stage_root_of(const struct stage *stage, const char *path)
{
    FOR_EACH(root, &stage->roots)
        if (path_covers(root->path, path))
            return root;
    return NULL;
}

const char *stage_relative(const struct stage_root *root, const char *path)
{
    const char *rest = path + strlen(root->path);
    return rest[0] ? rest + 1 : ".";
}

/* An earlier step of the same apply may have put one of the command's links on the way, so none is
 * followed. */
int stage_open_parent(const struct stage_root *root, const char *path)
{
    char parent[PATH_MAX];
    const char *relative = stage_relative(root, path);
    const char *slash = strrchr(relative, '/');
    snprintf(parent, sizeof parent, "./%.*s", slash ? (int)(slash - relative) : 0, relative);
    return open_without_links(root->real, parent, O_RDONLY | O_DIRECTORY, 0);
}

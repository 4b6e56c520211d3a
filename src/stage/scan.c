/* Walks the upper layers, which the command filled, and follows no link in them or in the workspace. The
 * overlay lets no command make a whiteout or set `user.overlay.opaque`. */
#include "stage/scan.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "kernel/entries.h"
#include "kernel/open.h"

void stage_scan_release(struct stage_scan *scan)
{
    baseline_release(&scan->baseline);
    arena_release(&scan->arena);
}

/* The command chose what lies there. A FIFO must not block this process, nor a link lead it elsewhere. */
int entry_open(int directory, const struct stage_entry *entry)
{
    return open_without_links(directory, entry->relative, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
}

bool entry_read_link(int directory, const struct stage_entry *entry, char text[PATH_MAX])
{
    AUTO_CLOSE int link = open_without_links(directory, entry->relative, O_PATH | O_NOFOLLOW, 0);
    ssize_t length = link < 0 ? -1 : readlinkat(link, "", text, PATH_MAX - 1);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

/* A run may be going on, so whatever was there may have gone. */
static bool look(int directory, const char *name, struct stat *status)
{
    if (directory >= 0 && fstatat(directory, name, status, AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    *status = (struct stat){0};
    return directory < 0 || errno == ENOENT;
}

static enum status add_child(struct stage_scan *scan, const struct stage_entry *parent, int upper, int real,
                             const char *name, bool is_listed_above, struct error *error)
{
    struct stage_entry entry = {.root = parent->root, .is_hidden = parent->hides};
    if (!(entry.path = path_join(&scan->arena, parent->path, name)))
        return error_no_memory(error);
    if (strlen(entry.path) >= PATH_MAX)
        return error_set(error, STATUS_LIMIT,
                         "the stage can only be discarded: it has a path over %d bytes long, below %.200s",
                         PATH_MAX - 1, entry.path);
    entry.relative = stage_relative(entry.root, entry.path);
    if (!look(upper, name, &entry.staged) || !look(real, name, &entry.real))
        return error_system(error, "cannot examine %s", entry.path);
    /* A name that both sides have is added once, from the upper layer's list. */
    if ((entry.staged.st_mode != 0) != is_listed_above)
        return STATUS_OK;
    /* A whiteout: the overlay's mark for a removed name. */
    if (S_ISCHR(entry.staged.st_mode) && entry.staged.st_rdev == 0)
        entry.staged = (struct stat){0};
    return LIST_APPEND(&scan->arena, scan, entry) ? STATUS_OK : error_no_memory(error);
}

static bool open_listed(int root, const struct stage_entry *entry, mode_t mode, int *directory)
{
    if (S_ISDIR(mode))
        *directory = open_without_links(root, entry->relative, O_RDONLY | O_DIRECTORY, 0);
    return !S_ISDIR(mode) || *directory >= 0 || errno == ENOENT;
}

static enum status add_children(struct stage_scan *scan, size_t index, struct error *error)
{
    struct stage_entry entry = scan->items[index];
    AUTO_CLOSE int upper = -1;
    AUTO_CLOSE int real = -1;
    if (!open_listed(entry.root->upper, &entry, entry.staged.st_mode, &upper) ||
        !open_listed(entry.root->real, &entry, entry.real.st_mode, &real))
        return error_system(error, "cannot open %s", entry.path);
    /* The overlay marks a directory as opaque if it was removed and made again, and gives it an origin if it
     * was only copied up on the way to something inside. */
    char opaque;
    entry.hides = entry.is_hidden || upper < 0 ||
                  (fgetxattr(upper, "user.overlay.opaque", &opaque, 1) == 1 && opaque == 'y');
    entry.is_copy |= upper >= 0 && fgetxattr(upper, "user.overlay.origin", NULL, 0) >= 0;
    scan->items[index] = entry;

    AUTO_ARENA struct arena arena = {0};
    struct strings staged = {0};
    struct strings hidden = {0};
    if ((upper >= 0 && !entries_list(upper, &arena, &staged)) ||
        (real >= 0 && entry.hides && !entries_list(real, &arena, &hidden)))
        return error_system(error, "cannot list %s", entry.path);
    FOR_EACH(name, &staged)
        TRY(add_child(scan, &entry, upper, real, *name, true, error));
    FOR_EACH(name, &hidden)
        TRY(add_child(scan, &entry, upper, real, *name, false, error));
    return STATUS_OK;
}

static int compare_entries(const void *left, const void *right)
{
    return path_compare(((const struct stage_entry *)left)->path, ((const struct stage_entry *)right)->path);
}

enum status stage_scan(struct stage *stage, struct stage_scan *scan, struct error *error)
{
    FOR_EACH(root, &stage->roots) {
        struct stage_entry entry = {root, root->path, ".", .is_copy = true};
        if (fstat(root->real, &entry.real) < 0 || fstat(root->upper, &entry.staged) < 0)
            return error_system(error, "cannot examine %s", root->path);
        if (!LIST_APPEND(&scan->arena, scan, entry))
            return error_no_memory(error);
    }
    /* The list is its own queue, so a deep tree needs neither recursion nor a descriptor for each level. */
    for (size_t i = 0; i < scan->count; i++)
        if (S_ISDIR(scan->items[i].staged.st_mode) || S_ISDIR(scan->items[i].real.st_mode))
            TRY(add_children(scan, i, error));
    if (scan->count == 0)
        return STATUS_OK;
    qsort(scan->items, scan->count, sizeof *scan->items, compare_entries);
    /* Last, so that during a run every change that was found has its note. */
    return baseline_load(stage, &scan->baseline, error);
}

struct stage_entry *stage_scan_find(const struct stage_scan *scan, const char *path)
{
    return bsearch(&(struct stage_entry){.path = path}, scan->items, scan->count, sizeof *scan->items,
                   compare_entries);
}

struct stage_entry *stage_scan_parent(const struct stage_scan *scan, const struct stage_entry *entry)
{
    char path[PATH_MAX];
    if (strcmp(entry->relative, ".") == 0)
        return NULL;
    *(char *)mempcpy(path, entry->path, (size_t)(entry_name(entry) - 1 - entry->path)) = '\0';
    return stage_scan_find(scan, path);
}

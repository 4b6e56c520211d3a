/* Whatever fails here, or is in doubt, leaves paths to be walked, which is only slower. */
#include "linux/siblings.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "policy/trie.h"
#include "system/open.h"

enum {
    FEWEST_PATHS = 256, /* the built-in denies alone gain nothing: a home directory is slow to list */
    FEWEST_SIBLINGS = 6,
    ENTRIES_FOR_EACH_PATH = 4, /* what lies further on in a large directory is asked for by name */
    BATCH_BYTES = 8192,
    MOUNT_LINE_BYTES = 10 * PATH_MAX, /* holds a source and a mount point with every byte escaped */
};

DEFINE_CLEANUP(FILE *, endmntent)

/* Denies that follow each other and share a directory. */
struct row {
    const struct bound_path *paths;
    mode_t *types;
    size_t count;
    size_t name_start; /* in each anchor */
};

struct rows {
    LIST_OF(struct row);
};

struct listing {
    int directory;
    struct trie_node *files;
    struct trie_node *directories;
    bool has_others; /* than plain files */
};

static bool is_in_row(const struct row *row, const char *anchor)
{
    return strncmp(row->paths->anchor, anchor, row->name_start) == 0 &&
           !strchr(anchor + row->name_start, '/');
}

static bool find_rows(const struct bound_paths *paths, mode_t *types, struct arena *arena, struct rows *rows)
{
    struct row *last = NULL;
    FOR_EACH(path, paths) {
        if (rule_field(path->rule->source.kind)->effect != EFFECT_DENY || strcmp(path->anchor, "/") == 0) {
            last = NULL;
        } else if (last && is_in_row(last, path->anchor)) {
            last->count++;
        } else {
            size_t name_start = (size_t)(strrchr(path->anchor, '/') + 1 - path->anchor);
            if (!LIST_APPEND(arena, rows, (struct row){path, &types[path - paths->items], 1, name_start}))
                return false;
            last = &rows->items[rows->count - 1];
        }
    }
    return true;
}

static int compare_directories(const void *left_row, const void *right_row)
{
    const struct row *left = left_row;
    const struct row *right = right_row;
    if (left->name_start != right->name_start)
        return left->name_start < right->name_start ? -1 : 1;
    return memcmp(left->paths->anchor, right->paths->anchor, left->name_start);
}

/* Reads about `most` entries, or up to a batch so short that it is probably the last. */
static bool read_entries(struct listing *listing, size_t most, struct arena *arena)
{
    alignas(struct dirent64) char batch[BATCH_BYTES];
    ssize_t length = BATCH_BYTES;
    for (size_t count = 0; count < most && length > BATCH_BYTES / 2;) {
        length = getdents64(listing->directory, batch, sizeof batch);
        listing->has_others |= length < 0;
        for (ssize_t at = 0; at < length; count++) {
            const struct dirent64 *entry = (const struct dirent64 *)(batch + at);
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
                continue;
            listing->has_others |= entry->d_type != DT_REG;
            struct trie_node *names = entry->d_type == DT_REG ? listing->files : listing->directories;
            if ((entry->d_type == DT_REG || entry->d_type == DT_DIR) &&
                !trie_add(arena, names, TAG_LITERAL, entry->d_name, strlen(entry->d_name)))
                return false;
        }
    }
    return true;
}

/* A name that is not listed may still be a link or a directory: under another spelling, where case is
 * ignored, or one that is made on demand, as by autofs. */
static bool shows_what_is_missing(const struct listing *listing)
{
    static const long plain[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                 F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct dirent64 next;
    struct statfs system;
    if (listing->has_others || getdents64(listing->directory, &next, sizeof next) != 0 ||
        fstatfs(listing->directory, &system) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (system.f_type == plain[i])
            return true;
    return false;
}

/* Returns whether every path was listed. */
static bool mark_listed(const struct rows *rows, const struct listing *listing)
{
    bool all = true;
    FOR_EACH(row, rows) {
        for (size_t i = 0; i < row->count; i++) {
            const char *name = row->paths[i].anchor + row->name_start;
            size_t length = strlen(name);
            if (trie_find(listing->files, TAG_LITERAL, name, length))
                row->types[i] = S_IFREG;
            else if (trie_find(listing->directories, TAG_LITERAL, name, length))
                row->types[i] = S_IFDIR;
            else
                all = false;
        }
    }
    return all;
}

static void mark_rest_missing(const struct rows *rows)
{
    FOR_EACH(row, rows)
        for (size_t i = 0; i < row->count; i++)
            if (row->types[i] == TYPE_NOT_FOUND_OUT)
                row->types[i] = 0;
}

/* `rows` hold `count` paths of one directory. Returns false when memory runs out. */
static bool list_directory(const struct rows *rows, size_t count)
{
    AUTO_ARENA struct arena arena = {0};
    /* With the dot, a directory that may be listed but not entered is refused, as it is to a walk. */
    const char *path =
        arena_format(&arena, "%.*s.", (int)rows->items->name_start, rows->items->paths->anchor);
    struct listing listing = {.files = trie_new_root(&arena), .directories = trie_new_root(&arena)};
    if (!path || !listing.files || !listing.directories)
        return false;
    AUTO_CLOSE int directory = open_without_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
    if (directory < 0) {
        if (errno == ENOENT)
            mark_rest_missing(rows);
        return true;
    }
    listing.directory = directory;
    if (!read_entries(&listing, count * ENTRIES_FOR_EACH_PATH, &arena))
        return false;
    if (!mark_listed(rows, &listing) && shows_what_is_missing(&listing))
        mark_rest_missing(rows);
    return true;
}

/* A listing gives the type of what a mount covers, and a link can be mounted over a plain file. Returns the
 * directories that hold a mount point, each with its closing slash, or NULL if they cannot be found. */
static const struct trie_node *find_holders_of_mounts(struct arena *arena)
{
    CLEANUP(endmntent_pointer) FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct trie_node *holders = trie_new_root(arena);
    char line[MOUNT_LINE_BYTES];
    for (struct mntent entry; mounts && getmntent_r(mounts, &entry, line, sizeof line);) {
        const char *slash = strrchr(entry.mnt_dir, '/');
        if (!slash ||
            !trie_add(arena, holders, TAG_LITERAL, entry.mnt_dir, (size_t)(slash + 1 - entry.mnt_dir)))
            return NULL;
    }
    return mounts && !ferror(mounts) ? holders : NULL;
}

enum status siblings_find_types(const struct bound_paths *paths, struct arena *arena, mode_t **types,
                                struct error *error)
{
    if (!(*types = arena_allocate(arena, paths->count, sizeof **types)))
        return error_no_memory(error);
    for (size_t i = 0; i < paths->count; i++)
        (*types)[i] = TYPE_NOT_FOUND_OUT;
    AUTO_ARENA struct arena scratch = {0};
    struct rows rows = {0};
    if (paths->count >= FEWEST_PATHS && !find_rows(paths, *types, &scratch, &rows))
        return error_no_memory(error);
    const struct trie_node *holders = rows.count > 0 ? find_holders_of_mounts(&scratch) : NULL;
    if (!holders)
        return STATUS_OK;
    qsort(rows.items, rows.count, sizeof *rows.items, compare_directories);
    for (size_t next = 0; next < rows.count;) {
        struct rows together = {.items = &rows.items[next]};
        size_t count = 0;
        for (; next < rows.count && compare_directories(together.items, &rows.items[next]) == 0; next++)
            count += together.items[together.count++].count;
        if (count < FEWEST_SIBLINGS ||
            trie_find(holders, TAG_LITERAL, together.items->paths->anchor, together.items->name_start))
            continue;
        if (!list_directory(&together, count))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

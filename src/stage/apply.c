/* Writes a stage into the workspace. Runs on the host, unconfined, on files and names that the command chose.
 *
 * First every new file is copied to a temporary name on its own file system, so a full disk changes nothing.
 * Then come the removals, and the renames into place. No path is resolved through a link, and no existing
 * file is opened for writing, so neither a symbolic nor a hard link leads a write elsewhere. */
#include "stage/apply.h"

#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <sys/random.h>

#include "kernel/content.h"
#include "kernel/entries.h"
#include "kernel/open.h"
#include "repository/roles.h"
#include "stage/compare.h"
#include "stage/flush.h"
#include "stage/journal.h"

struct placement {
    const struct stage_entry *entry;
    const char *temporary; /* NULL for a directory */
    unsigned turn;
};

struct writer {
    struct stage *stage;
    struct stage_scan *scan;
    LIST_OF(struct placement);
    void *linked; /* the first placement of each staged file with several names, for tsearch() */
    bool flushes_each;
};

static bool is_placed(const struct stage_entry *entry)
{
    return entry->action == ACTION_PUT || entry->action == ACTION_RELINK;
}

/* What makes a directory a repository comes after all else beside it, and a repository's new settings before
 * the files that the old ones may name. So an apply that stops halfway leaves no repository with a mixture
 * that no review has seen. */
static unsigned turn_of(const struct stage_scan *scan, const struct stage_entry *entry)
{
    if (S_ISREG(entry->real.st_mode) && git_role_inside(entry_name(entry)) == GIT_CONFIG)
        return 0;
    unsigned turn = 1;
    for (; entry && !entry_stays_directory(entry); entry = stage_scan_parent(scan, entry))
        turn += git_marker_named(entry_name(entry)) || git_is_dot_git(entry->path, strlen(entry->path));
    return turn;
}

static int compare_placements(const void *left_pointer, const void *right_pointer)
{
    const struct placement *left = left_pointer;
    const struct placement *right = right_pointer;
    if (left->turn != right->turn)
        return left->turn < right->turn ? -1 : 1;
    return left->entry < right->entry ? -1 : left->entry > right->entry;
}

/* A temporary file lies in the nearest directory that stays, under a name that the guard freezes. */
static enum status plan(struct writer *writer, struct error *error)
{
    struct stage_scan *scan = writer->scan;
    struct strings temporaries = {0};
    uint64_t token;
    size_t actions = 0;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        return error_system(error, "cannot get a random name");
    FOR_EACH(entry, scan) {
        actions += entry->action != ACTION_NONE;
        if (!is_placed(entry))
            continue;
        struct placement placement = {entry, .turn = turn_of(scan, entry)};
        if (!S_ISDIR(entry->staged.st_mode)) {
            const struct stage_entry *home = entry;
            while (!entry_stays_directory(home))
                home = stage_scan_parent(scan, home);
            placement.temporary = arena_format(&scan->arena, "%s/" GIT_UNPUBLISHED_PREFIX "%016" PRIx64,
                                               home->path, token + writer->count);
            if (!placement.temporary || !LIST_APPEND(&scan->arena, &temporaries, placement.temporary))
                return error_no_memory(error);
        }
        if (!LIST_APPEND(&scan->arena, writer, placement))
            return error_no_memory(error);
    }
    if (writer->count > 0)
        qsort(writer->items, writer->count, sizeof *writer->items, compare_placements);
    writer->flushes_each = actions <= MAX_SINGLE_FLUSHES;
    return journal_note_temporaries(writer->stage, &temporaries, error);
}

static const char *temporary_name(const struct placement *placement)
{
    return strrchr(placement->temporary, '/') + 1;
}

/* The mode comes last, since writing an access list changes it. */
static bool copy_attributes(const struct stage_entry *entry, int from, int to)
{
    AUTO_TEXT struct text attributes = {0};
    return attributes_read(from, &attributes) && attributes_write(to, &attributes) &&
           fchmod(to, entry->staged.st_mode & ALLPERMS) == 0;
}

static bool copy_file(const struct writer *writer, const struct stage_entry *entry, int directory,
                      const char *name)
{
    AUTO_CLOSE int from = entry_open(entry->root->upper, entry);
    AUTO_CLOSE int to =
        from < 0 ? -1 : open_without_links(directory, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return to >= 0 && content_copy(from, to) && copy_attributes(entry, from, to) &&
           (!writer->flushes_each || fsync(to) == 0);
}

static int compare_inodes(const void *left_pointer, const void *right_pointer)
{
    ino_t left = ((const struct placement *)left_pointer)->entry->staged.st_ino;
    ino_t right = ((const struct placement *)right_pointer)->entry->staged.st_ino;
    return left < right ? -1 : left > right;
}

/* Names that are one file in the stage become one file again: the first is copied, and the others link to
 * that copy. A link is copied as its text, and is never followed. */
static bool make_temporary(struct writer *writer, const struct placement *placement)
{
    const struct stage_entry *entry = placement->entry;
    const struct stat *staged = &entry->staged;
    const char *name = temporary_name(placement);
    AUTO_CLOSE int directory = stage_open_parent(entry->root, placement->temporary);
    const struct placement **first =
        staged->st_nlink > 1 ? tsearch(placement, &writer->linked, compare_inodes) : &placement;
    if (directory < 0 || !first)
        return false;
    if (*first != placement) {
        AUTO_CLOSE int other = stage_open_parent((*first)->entry->root, (*first)->temporary);
        return other >= 0 && linkat(other, temporary_name(*first), directory, name, 0) == 0;
    }
    char text[PATH_MAX];
    bool made;
    if (S_ISREG(staged->st_mode))
        made = copy_file(writer, entry, directory, name);
    else if (S_ISLNK(staged->st_mode))
        made = entry_read_link(entry->root->upper, entry, text) && symlinkat(text, directory, name) == 0;
    else
        made = mknodat(directory, name, staged->st_mode, 0) == 0;
    struct timespec times[] = {staged->st_atim, staged->st_mtim};
    return made && utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

static enum status flush_file_systems(const struct writer *writer, struct error *error)
{
    FOR_EACH(root, &writer->stage->roots)
        if (!writer->flushes_each && syncfs(root->real) < 0)
            return error_system(error, "cannot write %s to the disk", root->path);
    return STATUS_OK;
}

static enum status prepare(struct writer *writer, struct error *error)
{
    TRY(plan(writer, error));
    FOR_EACH(placement, writer)
        if (placement->temporary && !make_temporary(writer, placement))
            return error_system(error, "cannot write %s", placement->entry->path);
    TRY(flush_file_systems(writer, error));
    /* Copying takes time, and an edit that the user saved meanwhile must not be overwritten. */
    bool is_overtaken = false;
    FOR_EACH(entry, writer->scan) {
        if ((is_placed(entry) || entry->action == ACTION_REMOVE) && !entry_is_as_scanned(entry)) {
            entry->conflict = "was changed meanwhile";
            is_overtaken = true;
        }
    }
    if (is_overtaken)
        return error_set(error, STATUS_CONFLICT, "the workspace changed during the apply");
    /* Up to here the workspace has gained only temporary files. From here on, the stage counts as half
     * applied. */
    return journal_begin_changes(writer->stage, error);
}

/* A rename replaces a file in one step, but cannot put a directory in a file's place, or the reverse. */
static bool is_in_the_way(const struct stage_entry *entry)
{
    return entry->action == ACTION_REMOVE || (entry->action == ACTION_PUT && entry->real.st_mode &&
                                              S_ISDIR(entry->real.st_mode) != S_ISDIR(entry->staged.st_mode));
}

static bool remove_real(const struct stage_entry *entry)
{
    AUTO_CLOSE int directory = stage_open_parent(entry->root, entry->path);
    return directory >= 0 &&
           unlinkat(directory, entry_name(entry), S_ISDIR(entry->real.st_mode) ? AT_REMOVEDIR : 0) == 0;
}

static bool place(const struct placement *placement)
{
    const struct stage_entry *entry = placement->entry;
    AUTO_CLOSE int directory = stage_open_parent(entry->root, entry->path);
    if (directory < 0)
        return false;
    if (placement->temporary) {
        AUTO_CLOSE int home = stage_open_parent(entry->root, placement->temporary);
        return home >= 0 && renameat(home, temporary_name(placement), directory, entry_name(entry)) == 0;
    }
    if (!S_ISDIR(entry->real.st_mode) && mkdirat(directory, entry_name(entry), S_IRWXU) < 0)
        return false;
    AUTO_CLOSE int from = entry_open(entry->root->upper, entry);
    AUTO_CLOSE int to = entry_open(entry->root->real, entry);
    return from >= 0 && to >= 0 && copy_attributes(entry, from, to);
}

static enum status commit(const struct writer *writer, struct error *error)
{
    const struct stage_scan *scan = writer->scan;
    /* Backwards, so that a directory is empty by its turn. Nothing is removed recursively: a file that the
     * user has put there since the scan makes this fail, and survives. */
    for (size_t i = scan->count; i-- > 0;)
        if (is_in_the_way(&scan->items[i]) && !remove_real(&scan->items[i]))
            return error_system(error, "cannot remove %s", scan->items[i].path);
    FOR_EACH(placement, writer)
        if (!place(placement))
            return error_system(error, "cannot write %s", placement->entry->path);
    /* The stage may go only when the disk has all this. */
    FOR_EACH(entry, scan) {
        if (!writer->flushes_each || !S_ISDIR(entry->staged.st_mode))
            continue;
        AUTO_CLOSE int directory = entry_open(entry->root->real, entry);
        if (directory >= 0 && fsync(directory) < 0 && errno != EINVAL)
            return error_system(error, "cannot write %s to the disk", entry->path);
    }
    return flush_file_systems(writer, error);
}

static void leave_to_list(void *placement)
{
    (void)placement;
}

enum status stage_write_back(struct stage *stage, struct stage_scan *scan, struct error *error)
{
    struct writer writer = {.stage = stage, .scan = scan};
    mode_t mask = umask(0);
    enum status status = prepare(&writer, error);
    if (status == STATUS_OK)
        status = commit(&writer, error);
    umask(mask);
    tdestroy(writer.linked, leave_to_list);
    if (status == STATUS_OK)
        return STATUS_OK;
    /* If this fails too, the next apply tries again. */
    struct error later;
    bool is_clean = journal_remove_temporaries(stage, &later) == STATUS_OK;
    if (stage_has(stage, STAGE_APPLYING) || !is_clean)
        return error_wrap(error, "the apply is not finished; nothing is lost, and `wardcell apply` goes on");
    return error_wrap(error, "nothing was applied");
}

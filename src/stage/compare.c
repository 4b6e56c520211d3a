/* Compares three versions of each path: the stage's, the user's, and the original. What already is as the
 * stage has it needs no action, so an apply that was cut short goes on by comparing again. */
#include "stage/compare.h"

#include <fcntl.h>

#include "kernel/content.h"
#include "kernel/entries.h"
#include "kernel/file.h"
#include "kernel/open.h"

enum {
    /* Read at the end of a run. For further originals, any new time of change is a conflict. */
    DIGEST_BUDGET = 64 << 20
};

static bool has_same_attributes(const struct stage_entry *entry)
{
    AUTO_TEXT struct text staged = {0};
    AUTO_TEXT struct text real = {0};
    AUTO_CLOSE int staged_file = entry_open(entry->root->upper, entry);
    AUTO_CLOSE int real_file = entry_open(entry->root->real, entry);
    return attributes_read(staged_file, &staged) && attributes_read(real_file, &real) &&
           staged.length == real.length && memcmp(text_string(&staged), text_string(&real), real.length) == 0;
}

static bool is_as_staged(const struct stage_entry *entry)
{
    const struct stage_root *root = entry->root;
    char staged[PATH_MAX];
    char real[PATH_MAX];
    if (entry->staged.st_mode != entry->real.st_mode)
        return false;
    if (S_ISLNK(entry->real.st_mode))
        return entry_read_link(root->upper, entry, staged) && entry_read_link(root->real, entry, real) &&
               strcmp(staged, real) == 0;
    return !S_ISREG(entry->real.st_mode) ||
           (content_is_same(root->upper, entry->relative, root->real, entry->relative) &&
            has_same_attributes(entry));
}

/* The time of change is compared too, since a program can set the time of modification back but not that
 * one. */
static bool is_untouched(const struct touch *then, const struct stat *status)
{
    struct touch now = touch_of(status);
    return now.mode == then->mode &&
           (now.mode == 0 || S_ISDIR(now.mode) ||
            (now.size == then->size && now.modified == then->modified && now.changed == then->changed));
}

static bool has_original_content(const struct stage_entry *entry, int directory, const struct stat *status)
{
    const struct original *original = entry->original;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    return original && original->has_digest && original->touch.mode == status->st_mode &&
           original->touch.size == (uint64_t)status->st_size &&
           digest_file(directory, entry->relative, status->st_mode, digest) &&
           memcmp(digest, original->digest, sizeof digest) == 0;
}

/* With no note, the command never saw anything there, or else only passed through a directory. */
static const char *find_conflict(const struct stage_entry *entry)
{
    const struct original *original = entry->original;
    bool existed = original ? original->touch.mode != 0 : entry->is_copy;
    if (existed != (entry->real.st_mode != 0))
        return existed ? "was removed meanwhile" : "was created meanwhile";
    bool is_same = !existed || (original && is_untouched(&original->touch, &entry->real)) ||
                   has_original_content(entry, entry->root->real, &entry->real);
    return is_same ? NULL : "was changed meanwhile";
}

/* An apply removes what is in the way before it puts anything there, and sets a new directory's mode last. */
static bool is_half_applied(const struct stage_entry *entry)
{
    bool was_directory = entry->original && S_ISDIR(entry->original->touch.mode);
    bool changes_type = !entry->is_copy && was_directory != S_ISDIR(entry->staged.st_mode);
    return changes_type && (entry->real.st_mode == 0 || entry_stays_directory(entry));
}

/* A mere copy is one that the overlay made on the way to some other change, or a file that the command left
 * as it was. Applying it would undo what the user has done there since, so it is forgotten instead. */
static void decide(struct stage_entry *entry, bool is_applying)
{
    const struct stat *staged = &entry->staged;
    bool has_links = staged->st_nlink > 1 && !S_ISDIR(staged->st_mode);
    if (is_as_staged(entry)) {
        entry->action = has_links ? ACTION_RELINK : ACTION_NONE;
        return;
    }
    bool keeps_mode = entry->original ? entry->original->touch.mode == staged->st_mode : entry->is_copy;
    if (entry_stays_directory(entry) && keeps_mode)
        return;
    if (entry->is_copy && keeps_mode && !entry->is_hidden) {
        entry->action = ACTION_FORGET;
        return;
    }
    entry->action = staged->st_mode ? ACTION_PUT : ACTION_REMOVE;
    entry->conflict = is_applying && is_half_applied(entry) ? NULL : find_conflict(entry);
    if (entry->conflict && !entry->is_hidden && !has_links &&
        has_original_content(entry, entry->root->upper, staged)) {
        entry->action = ACTION_FORGET;
        entry->conflict = NULL;
    }
}

static struct stage_entry *forgotten_parent(const struct stage_scan *scan, const struct stage_entry *entry)
{
    struct stage_entry *parent = entry->real.st_mode ? NULL : stage_scan_parent(scan, entry);
    return parent && parent->action == ACTION_FORGET ? parent : NULL;
}

/* A directory that the user has removed is forgotten only if the stage has put nothing in it. Its whiteouts
 * then go with it. */
static void keep_needed_directories(const struct stage_scan *scan)
{
    for (size_t i = scan->count; i-- > 0;) {
        const struct stage_entry *entry = &scan->items[i];
        struct stage_entry *parent = entry->action == ACTION_PUT ? forgotten_parent(scan, entry) : NULL;
        if (parent) {
            parent->action = ACTION_PUT;
            parent->conflict = find_conflict(parent);
        }
    }
    FOR_EACH(entry, scan)
        if (!entry->staged.st_mode && forgotten_parent(scan, entry))
            entry->action = ACTION_FORGET;
}

enum status stage_compare(struct stage *stage, struct stage_scan *scan, struct error *error)
{
    TRY(stage_scan(stage, scan, error));
    bool is_applying = stage_has(stage, STAGE_APPLYING);
    FOR_EACH(entry, scan) {
        entry->original = baseline_find(&scan->baseline, entry->path);
        decide(entry, is_applying);
    }
    keep_needed_directories(scan);
    return STATUS_OK;
}

bool entry_is_as_scanned(const struct stage_entry *entry)
{
    struct stat now = {0};
    struct touch then = touch_of(&entry->real);
    AUTO_CLOSE int file = open_without_links(entry->root->real, entry->relative, O_PATH | O_NOFOLLOW, 0);
    return (file < 0 || fstat(file, &now) == 0) && is_untouched(&then, &now);
}

/* Backwards, so that a directory is empty by its turn. */
enum status stage_forget_copies(const struct stage_scan *scan, struct error *error)
{
    for (size_t i = scan->count; i-- > 0;) {
        const struct stage_entry *entry = &scan->items[i];
        int flags = S_ISDIR(entry->staged.st_mode) ? AT_REMOVEDIR : 0;
        if (entry->action == ACTION_FORGET && unlinkat(entry->root->upper, entry->relative, flags) < 0)
            return error_system(error, "cannot drop the stage's copy of %s", entry->path);
    }
    return STATUS_OK;
}

/* With a digest, a file that the user only saves again, or changes and changes back, is no conflict. */
static void add_digest(struct original *original, const struct stage_entry *entry, size_t *budget)
{
    const struct stat *real = &entry->real;
    if (!original || original->has_digest || S_ISDIR(real->st_mode) || (size_t)real->st_size > *budget ||
        !is_untouched(&original->touch, real))
        return;
    *budget -= (size_t)real->st_size;
    original->has_digest = digest_file(entry->root->real, entry->relative, real->st_mode, original->digest) &&
                           entry_is_as_scanned(entry);
}

enum status stage_settle(struct stage *stage, const struct stage_scan *scan, struct error *error)
{
    AUTO_TEXT struct text originals = {0};
    AUTO_TEXT struct text arrivals = {0};
    size_t budget = DIGEST_BUDGET;
    TRY(stage_forget_copies(scan, error));
    FOR_EACH(entry, scan) {
        if (entry->action == ACTION_FORGET)
            continue;
        add_digest(baseline_find(&scan->baseline, entry->path), entry, &budget);
        baseline_put(&scan->baseline, entry->path, &originals, &arrivals);
    }
    text_append_bytes(&originals, text_string(&arrivals), arrivals.length);
    const char *path = stage_file(stage, "baseline");
    if (!path || originals.failed || arrivals.failed)
        return error_no_memory(error);
    /* The notes are emptied only once the baseline has them. After a kill in between, they are merely read
     * twice. */
    TRY(file_replace(path, originals.data, originals.length, 0600, error));
    return ftruncate(stage->touches, 0) < 0 ? error_system(error, "cannot update %s", path) : STATUS_OK;
}

/* Pairs removals with additions. A rename keeps a file's size and time, so sorting the change by those finds
 * the candidates, and only their bytes are compared. A directory counts as renamed with the files in it. */
#include "stage/renames.h"

#include "kernel/content.h"

enum {
    MAX_CANDIDATES = 8 /* whose bytes are compared with one file's */
};

struct ends {
    LIST_OF(struct stage_entry *);
};

static bool is_gone(const struct stage_entry *entry)
{
    return entry && entry->action == ACTION_REMOVE && !entry->conflict && !entry->partner;
}

static bool is_new(const struct stage_entry *entry)
{
    return entry && entry->action == ACTION_PUT && !entry->real.st_mode && !entry->conflict &&
           !entry->partner;
}

static int compare_files(const struct stage_entry *left, const struct stage_entry *right)
{
    struct touch a = touch_of(left->staged.st_mode ? &left->staged : &left->real);
    struct touch b = touch_of(right->staged.st_mode ? &right->staged : &right->real);
    if ((a.mode & S_IFMT) != (b.mode & S_IFMT))
        return a.mode < b.mode ? -1 : 1;
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.modified == b.modified ? 0 : a.modified < b.modified ? -1 : 1;
}

/* An archive gives many files one time. Among those, the entries of a moved directory keep their order. */
static int compare_ends(const void *left_pointer, const void *right_pointer)
{
    const struct stage_entry *left = *(struct stage_entry *const *)left_pointer;
    const struct stage_entry *right = *(struct stage_entry *const *)right_pointer;
    int order = compare_files(left, right);
    return order ? order : left < right ? -1 : left > right;
}

static bool has_same_content(const struct stage_entry *from, const struct stage_entry *to)
{
    char old[PATH_MAX];
    char new[PATH_MAX];
    if (S_ISLNK(from->real.st_mode))
        return entry_read_link(from->root->real, from, old) && entry_read_link(to->root->upper, to, new) &&
               strcmp(old, new) == 0;
    return !S_ISREG(from->real.st_mode) ||
           content_is_same(from->root->real, from->relative, to->root->upper, to->relative);
}

static void pair(const struct stage_scan *scan, struct stage_entry *from, struct stage_entry *to)
{
    while (is_gone(from) && is_new(to)) {
        from->partner = to;
        to->partner = from;
        if (strcmp(entry_name(from), entry_name(to)) != 0)
            return;
        from = stage_scan_parent(scan, from);
        to = stage_scan_parent(scan, to);
    }
}

static void match(const struct stage_scan *scan, const struct ends *gone, const struct ends *new)
{
    size_t first = 0;
    FOR_EACH(to, new) {
        while (first < gone->count &&
               (gone->items[first]->partner || compare_files(gone->items[first], *to) < 0))
            first++;
        for (size_t i = first; i < gone->count && i < first + MAX_CANDIDATES && !(*to)->partner; i++)
            if (compare_files(gone->items[i], *to) == 0 && is_gone(gone->items[i]) &&
                has_same_content(gone->items[i], *to))
                pair(scan, gone->items[i], *to);
    }
}

/* Directories with no file in them go with their parent. */
static enum status follow_parents(struct stage_scan *scan, struct error *error)
{
    FOR_EACH(entry, scan) {
        const struct stage_entry *parent =
            is_new(entry) && S_ISDIR(entry->staged.st_mode) ? stage_scan_parent(scan, entry) : NULL;
        if (!parent || !parent->partner)
            continue;
        const char *path = arena_format(&scan->arena, "%s/%s", parent->partner->path, entry_name(entry));
        if (!path)
            return error_no_memory(error);
        struct stage_entry *from = stage_scan_find(scan, path);
        if (from && S_ISDIR(from->real.st_mode))
            pair(scan, from, entry);
    }
    return STATUS_OK;
}

enum status stage_find_renames(struct stage_scan *scan, struct error *error)
{
    struct ends gone = {0};
    struct ends new = {0};
    FOR_EACH(entry, scan) {
        struct ends *ends = is_gone(entry) ? &gone : is_new(entry) ? &new : NULL;
        if (ends && !S_ISDIR(entry->real.st_mode) && !S_ISDIR(entry->staged.st_mode) &&
            !LIST_APPEND(&scan->arena, ends, entry))
            return error_no_memory(error);
    }
    if (gone.count == 0 || new.count == 0)
        return STATUS_OK;
    qsort(gone.items, gone.count, sizeof(struct stage_entry *), compare_ends);
    qsort(new.items, new.count, sizeof(struct stage_entry *), compare_ends);
    match(scan, &gone, &new);
    return follow_parents(scan, error);
}

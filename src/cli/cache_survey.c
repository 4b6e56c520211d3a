/* Reads the state directory for `wardcell cache`. A directory with no label is named by trying the workspaces
 * that are known otherwise: the current one, and those with an approved policy. */
#include "cli/cache_survey.h"

#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "host/approvals.h"
#include "host/caches.h"
#include "host/files.h"
#include "kernel/file.h"
#include "lang/syntax.h"

static bool starts_with_id(const char *name)
{
    return strspn(name, "0123456789abcdef") == CACHE_ID_LENGTH;
}

/* A record that cannot be read names nothing, and the commands that need it say why. */
static enum status add_approved_workspaces(const char *state_directory, struct arena *arena,
                                           struct strings *workspaces, struct error *error)
{
    const char *folder = path_join(arena, state_directory, "trust");
    struct directory_entries records = {0};
    TRY(host_list(folder, arena, &records, error));
    FOR_EACH(record, &records) {
        const char *path = path_join(arena, folder, record->name);
        AUTO_TEXT struct text bytes = {0};
        struct source file;
        struct error damaged;
        if (path && file_read(path, 2 * (size_t)SOURCE_MAX_BYTES, &bytes, NULL, &damaged) == STATUS_OK &&
            approval_record_decode(text_string(&bytes), bytes.length, &file, &damaged) == STATUS_OK &&
            path_is_clean(file.name))
            TRY(strings_add(arena, workspaces, path_parent(arena, file.name), error));
    }
    return STATUS_OK;
}

static const char *find_workspace(const struct cache_set *set, const struct strings *known,
                                  struct arena *arena)
{
    FOR_EACH(workspace, known)
        if (strcmp(cache_id_of(*workspace).text, set->id) == 0)
            return *workspace;
    return cache_read_label(path_join(arena, set->directory, CACHE_WORKSPACE_LABEL), set->id, arena);
}

enum status cache_sets_find(const struct runtime *runtime, struct arena *arena, struct cache_sets *sets,
                            struct error *error)
{
    if (!runtime->state_directory)
        return error_set(error, STATUS_INVALID, "there is no state directory: set HOME");
    struct strings known = {0};
    FOR_EACH(workspace, &runtime->paths.workspaces)
        TRY(strings_add(arena, &known, *workspace, error));
    TRY(add_approved_workspaces(runtime->state_directory, arena, &known, error));

    const char *folder = path_join(arena, runtime->state_directory, CACHES_FOLDER);
    struct directory_entries entries = {0};
    TRY(host_list(folder, arena, &entries, error));
    FOR_EACH(entry, &entries) {
        if (!starts_with_id(entry->name))
            continue;
        struct cache_set set = {.id = arena_copy_bytes(arena, entry->name, CACHE_ID_LENGTH),
                                .directory = path_join(arena, folder, entry->name),
                                .is_leftover = strcmp(entry->name + CACHE_ID_LENGTH, CACHE_REMOVED) == 0};
        struct stat info;
        if (!set.id)
            return error_no_memory(error);
        TRY(host_inspect(set.directory, &info, error));
        if (!S_ISDIR(info.st_mode) || (entry->name[CACHE_ID_LENGTH] && !set.is_leftover))
            continue;
        set.used = info.st_mtime;
        set.workspace = find_workspace(&set, &known, arena);
        set.is_gone = set.workspace && stat(set.workspace, &info) < 0 && errno == ENOENT;
        if (!LIST_APPEND(arena, sets, set))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct cache *first = left, *second = right;
    return (first->bytes < second->bytes) - (first->bytes > second->bytes);
}

/* Each backend keeps a directory of its own for a path. The user sees one cache, with the size of both. */
static bool add_cache(struct cache_set *set, struct cache cache, struct arena *arena)
{
    set->bytes += cache.bytes;
    FOR_EACH(known, set) {
        if (cache.path && known->path && strcmp(known->path, cache.path) == 0) {
            known->bytes += cache.bytes;
            return true;
        }
    }
    return LIST_APPEND(arena, set, cache);
}

enum status cache_set_measure(struct cache_set *set, struct arena *arena, struct error *error)
{
    struct directory_entries entries = {0};
    TRY(host_list(set->directory, arena, &entries, error));
    FOR_EACH(entry, &entries) {
        if (!starts_with_id(entry->name) ||
            (entry->name[CACHE_ID_LENGTH] && strcmp(entry->name + CACHE_ID_LENGTH, CACHE_LINKED) != 0))
            continue;
        const char *directory = path_join(arena, set->directory, entry->name);
        if (!directory)
            return error_no_memory(error);
        struct cache cache = {.path = cache_read_label(arena_format(arena, "%s" CACHE_PATH_LABEL, directory),
                                                       entry->name, arena)};
        TRY(cache_measure(directory, &cache.bytes, error));
        if (!add_cache(set, cache, arena))
            return error_no_memory(error);
    }
    if (set->count > 1)
        qsort(set->items, set->count, sizeof *set->items, compare_sizes);
    return STATUS_OK;
}

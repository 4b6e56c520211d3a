#include "config/shelves.h"

#include <string.h>

#include "base/path.h"
#include "config/builtin.h"
#include "config/host.h"

/* A link to nothing, such as to a volume that is not mounted, may hide a ceiling or a deny. */
static enum status directory_exists(const char *path, bool *exists, struct error *error)
{
    struct stat info;
    TRY(host_inspect(path, &info, error));
    *exists = info.st_mode != 0;
    if (S_ISLNK(info.st_mode) && stat(path, &info) < 0)
        return error_system(error, "cannot follow the link %s", path);
    if (*exists && !S_ISDIR(info.st_mode))
        return error_set(error, STATUS_INVALID, "%s must be a directory of policy files", path);
    return STATUS_OK;
}

static enum status read_shelved(const void *state, enum shelf shelf, const char *file, struct arena *arena,
                                struct source *source, struct error *error)
{
    const struct shelves *shelves = state;
    if (shelf == SHELF_BUILT_IN)
        return builtin_finder.read(NULL, shelf, file, arena, source, error);
    if (!shelves->directories[shelf])
        return STATUS_OK;
    const char *path = path_join(arena, shelves->directories[shelf], file);
    TRY(host_read_source(path, false, arena, source, error));
    bool exists;
    return source->name || !strchr(file, '/') ? STATUS_OK
                                              : directory_exists(path_parent(arena, path), &exists, error);
}

static enum status list_shelved(const void *state, enum shelf shelf, const char *folder, struct arena *arena,
                                struct strings *names, struct error *error)
{
    const struct shelves *shelves = state;
    if (shelf == SHELF_BUILT_IN)
        return builtin_finder.list(NULL, shelf, folder, arena, names, error);
    struct directory_entries entries = {0};
    if (shelves->directories[shelf])
        TRY(host_list(path_join(arena, shelves->directories[shelf], folder), arena, &entries, error));
    FOR_EACH(entry, &entries) {
        if (!string_ends_with(entry->name, ".sbx"))
            continue;
        const char *name = arena_copy_bytes(arena, entry->name, strlen(entry->name) - strlen(".sbx"));
        if (!name || !LIST_APPEND(arena, names, name))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

enum status shelves_open(const struct runtime *runtime, struct shelves *shelves, struct error *error)
{
    *shelves = (struct shelves){
        .finder = {shelves, read_shelved, list_shelved},
        .directories = {[SHELF_USER] = runtime->user_directory, [SHELF_SYSTEM] = runtime->system_directory},
    };
    for (size_t i = 0; i < COUNT_OF(shelves->directories); i++) {
        bool exists = false;
        if (shelves->directories[i] && directory_exists(shelves->directories[i], &exists, error) != STATUS_OK)
            return error_wrap(error, i == SHELF_USER
                                         ? "cannot read your policies, which HOME or XDG_CONFIG_HOME locates"
                                         : "cannot read this machine's policies");
        if (!exists)
            shelves->directories[i] = NULL;
    }
    return STATUS_OK;
}

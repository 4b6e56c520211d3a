/* Keeps the versions of a workspace file. Each version is a record like an approval, named by the digest of
 * its text, in a directory named by that of the file's path. So runs that start at once never contend. */
#include "host/history.h"

#include <errno.h>
#include <sha2.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "host/files.h"
#include "kernel/file.h"

static const char *const folders[] = {[HISTORY_USED] = "used", [HISTORY_APPROVED] = "also-trusted"};

static const char *below_digest(struct arena *arena, const char *directory, const char *bytes, size_t length)
{
    char digest[SHA256_DIGEST_STRING_LENGTH];
    return directory ? path_join(arena, directory, SHA256Data((const uint8_t *)bytes, length, digest)) : NULL;
}

static const char *directory_for(const char *state_directory, enum history_kind kind, const char *path,
                                 struct arena *arena)
{
    return path ? below_digest(arena, path_join(arena, state_directory, folders[kind]), path, strlen(path))
                : NULL;
}

/* A home that is another user's, as in many containers, has no history of ours. One of ours that cannot be
 * entered may have been closed by a run, and is an error. */
static enum status find_directory(const char *directory, struct arena *arena, bool *exists,
                                  struct error *error)
{
    struct stat info = {0};
    enum status status = host_inspect(directory, &info, error);
    *exists = info.st_mode != 0;
    if (status != STATUS_SYSTEM || errno != EACCES)
        return status;
    while ((directory = path_parent(arena, directory)) && strcmp(directory, "/") != 0)
        if (stat(directory, &info) == 0)
            return info.st_uid == getuid() ? status : STATUS_OK;
    return status;
}

enum status history_has_root(const char *state_directory, const char *path, bool *known, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    *known = false;
    return state_directory ? find_directory(directory_for(state_directory, HISTORY_USED, path, &arena),
                                            &arena, known, error)
                           : STATUS_OK;
}

/* Leaves out what is still being written. */
static enum status list_records(const char *directory, struct arena *arena, struct strings *records,
                                struct error *error)
{
    bool exists;
    struct directory_entries entries = {0};
    TRY(find_directory(directory, arena, &exists, error));
    if (exists)
        TRY(host_list(directory, arena, &entries, error));
    FOR_EACH(entry, &entries)
        if (!strchr(entry->name, '.'))
            TRY(strings_add(arena, records, path_join(arena, directory, entry->name), error));
    return STATUS_OK;
}

enum status history_read(const char *state_directory, enum history_kind kind, const char *path,
                         struct arena *arena, struct versions *versions, struct error *error)
{
    struct strings records = {0};
    if (state_directory)
        TRY(list_records(directory_for(state_directory, kind, path, arena), arena, &records, error));
    FOR_EACH(record, &records) {
        struct source version;
        TRY(approval_read_record(*record, path, arena, &version, error));
        if (version.name && !LIST_APPEND(arena, versions, version))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

enum status history_add(const char *state_directory, enum history_kind kind, const char *path,
                        const struct source *version, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *directory = directory_for(state_directory, kind, path, &arena);
    const char *record =
        version ? below_digest(&arena, directory, version->text, version->length) : directory;
    if (!record)
        return error_no_memory(error);
    if (!version)
        return file_make_directories(directory, 0700, error);
    struct source stored;
    if (approval_read_record(record, path, &arena, &stored, error) == STATUS_OK &&
        approval_covers(&stored, version))
        return STATUS_OK;
    return approval_write_record(record, version, error);
}

enum status history_retain(const char *state_directory, enum history_kind kind, const char *path,
                           const struct versions *kept, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *directory = directory_for(state_directory, kind, path, &arena);
    struct strings records = {0};
    struct strings wanted = {0};
    TRY(list_records(directory, &arena, &records, error));
    FOR_EACH(version, kept)
        TRY(strings_add(&arena, &wanted, below_digest(&arena, directory, version->text, version->length),
                        error));
    FOR_EACH(record, &records)
        if (!strings_contain(&wanted, *record) && unlink(*record) < 0 && errno != ENOENT)
            return error_system(error, "cannot remove %s", *record);
    if (kept->count == 0 && rmdir(directory) < 0 && errno != ENOENT && errno != ENOTEMPTY)
        return error_system(error, "cannot remove %s", directory);
    return STATUS_OK;
}

enum status history_read_approvals(const char *state_directory, const char *path, struct arena *arena,
                                   struct versions *versions, struct error *error)
{
    struct source latest;
    TRY(approval_read(state_directory, path, arena, &latest, error));
    if (latest.name && !LIST_APPEND(arena, versions, latest))
        return error_no_memory(error);
    return history_read(state_directory, HISTORY_APPROVED, path, arena, versions, error);
}

bool versions_contain(const struct versions *versions, const struct source *file)
{
    FOR_EACH(version, versions)
        if (file->name && approval_covers(version, file))
            return true;
    return false;
}

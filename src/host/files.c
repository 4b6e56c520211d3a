/* Inspects, lists and reads the host's files for the policy loader. */
#include "host/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "kernel/file.h"
#include "lang/syntax.h"

/* Only a sure absence is no error. A policy that is hidden by a mode must not pass for one that is not
 * there. */
enum status host_inspect(const char *path, struct stat *info, struct error *error)
{
    if (!path)
        return error_no_memory(error);
    if (lstat(path, info) == 0)
        return STATUS_OK;
    *info = (struct stat){0};
    return errno == ENOENT || errno == ENOTDIR ? STATUS_OK : error_system(error, "cannot look for %s", path);
}

enum status host_real_path(const char *path, struct arena *arena, const char **real, struct error *error)
{
    char buffer[PATH_MAX];
    if (!path)
        return error_no_memory(error);
    if (!realpath(path, buffer))
        return error_system(error, "cannot find %s", path);
    *real = arena_copy(arena, buffer);
    return *real ? STATUS_OK : error_no_memory(error);
}

bool host_is_inherited(const char *path)
{
    return string_starts_with(path, "/dev/fd/") || strcmp(path, "/dev/stdin") == 0;
}

/* Any other pipe is refused, since opening it could hang. */
static enum status read_inherited(const char *path, struct text *content, struct error *error)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return error_system(error, "cannot read %s", path);
    if (file_read_all(file, SOURCE_MAX_BYTES, content, error) != STATUS_OK)
        return error_wrap(error, "cannot read %s", path);
    return STATUS_OK;
}

enum status host_read_source(const char *path, bool required, struct arena *arena, struct source *source,
                             struct error *error)
{
    struct stat info;
    TRY(host_inspect(path, &info, error));
    if (info.st_mode == 0 && !required)
        return STATUS_OK;

    AUTO_TEXT struct text content = {0};
    enum status status = host_is_inherited(path) ? read_inherited(path, &content, error)
                                                 : file_read(path, SOURCE_MAX_BYTES, &content, NULL, error);
    if (status == STATUS_LIMIT)
        return error_set(error, STATUS_LIMIT, "%s is too large: the limit for a policy file is 16 MiB", path);
    TRY(status);
    const char *text = arena_copy_bytes(arena, content.data, content.length);
    if (!text)
        return error_no_memory(error);
    *source = (struct source){path, text, content.length};
    return STATUS_OK;
}

/* A project could link this name to any file of the user's, whose lines an error would then quote. */
enum status host_read_workspace_file(const char *path, struct arena *arena, struct source *source,
                                     struct error *error)
{
    struct stat info;
    char real[PATH_MAX];
    TRY(host_inspect(path, &info, error));
    if (S_ISLNK(info.st_mode) && realpath(path, real) && !string_ends_with(real, ".sbx"))
        return error_set(error, STATUS_INVALID, "%s is a link to %s, whose name does not end in .sbx", path,
                         real);
    return info.st_mode == 0 ? STATUS_OK : host_read_source(path, true, arena, source, error);
}

enum status host_list(const char *directory, struct arena *arena, struct directory_entries *entries,
                      struct error *error)
{
    if (!directory)
        return error_no_memory(error);
    CLEANUP(closedir_pointer) DIR *stream = opendir(directory);
    if (!stream)
        return errno == ENOENT || errno == ENOTDIR ? STATUS_OK
                                                   : error_system(error, "cannot list %s", directory);
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found)
            return errno == 0 ? STATUS_OK : error_system(error, "cannot list %s", directory);
        if (found->d_name[0] == '.')
            continue;
        struct directory_entry entry = {arena_copy(arena, found->d_name),
                                        found->d_type == DT_LNK || found->d_type == DT_UNKNOWN};
        if (!entry.name || !LIST_APPEND(arena, entries, entry))
            return error_no_memory(error);
    }
}

enum status strings_add(struct arena *arena, struct strings *strings, const char *string, struct error *error)
{
    if (string && (strings_contain(strings, string) || LIST_APPEND(arena, strings, string)))
        return STATUS_OK;
    return error_no_memory(error);
}

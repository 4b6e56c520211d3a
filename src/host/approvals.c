/* Stores what the user approved. A record holds the whole content and the path, so any changed byte, or the
 * same file in another project, needs approval again. Its digest only shows damage, and anyone could compute
 * it: a record counts because no sandbox can write the state directory (protect.c). */
#include "host/approvals.h"

#include <fcntl.h>
#include <limits.h>
#include <sha2.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "kernel/file.h"
#include "lang/syntax.h"

#define RECORD_MAGIC "wardcell-trust "
#define RECORD_HEADING RECORD_MAGIC "1\n"

enum {
    HEADING_LENGTH = sizeof RECORD_HEADING - 1,
    DIGEST_LENGTH = SHA256_DIGEST_STRING_LENGTH - 1,
    BODY_OFFSET = HEADING_LENGTH + DIGEST_LENGTH + 1,
    RECORD_MAX_BYTES = BODY_OFFSET + PATH_MAX + SOURCE_MAX_BYTES,
};

void approval_record_encode(const struct source *file, struct text *record)
{
    SHA2_CTX hash;
    char digest[SHA256_DIGEST_STRING_LENGTH];
    SHA256Init(&hash);
    SHA256Update(&hash, (const uint8_t *)file->name, strlen(file->name) + 1);
    SHA256Update(&hash, (const uint8_t *)file->text, file->length);
    text_format(record, RECORD_HEADING "%s\n", SHA256End(&hash, digest));
    text_append_bytes(record, file->name, strlen(file->name) + 1);
    text_append_bytes(record, file->text, file->length);
}

/* Told apart from damage, so that an older Wardcell does not ask for the record to be written again. */
static bool is_newer_format(const char *record, size_t length)
{
    size_t version = strlen(RECORD_MAGIC);
    return length >= HEADING_LENGTH && memcmp(record, RECORD_MAGIC, version) == 0 && record[version] >= '1' &&
           record[version] <= '9' && memcmp(record, RECORD_HEADING, HEADING_LENGTH) != 0;
}

enum status approval_record_decode(const char *record, size_t length, struct source *file,
                                   struct error *error)
{
    if (is_newer_format(record, length))
        return error_set(error, STATUS_UNSUPPORTED, "a newer Wardcell wrote it");
    if (length <= BODY_OFFSET || memcmp(record, RECORD_HEADING, HEADING_LENGTH) != 0 ||
        record[BODY_OFFSET - 1] != '\n')
        return error_set(error, STATUS_INVALID, "it is damaged");

    const char *body = record + BODY_OFFSET;
    const char *separator = memchr(body, '\0', length - BODY_OFFSET);
    char digest[SHA256_DIGEST_STRING_LENGTH];
    SHA256Data((const uint8_t *)body, length - BODY_OFFSET, digest);
    if (!separator || memcmp(digest, record + HEADING_LENGTH, DIGEST_LENGTH) != 0)
        return error_set(error, STATUS_INVALID, "it is damaged");
    *file = (struct source){body, separator + 1, (size_t)(record + length - (separator + 1))};
    return STATUS_OK;
}

static const char *record_path(const char *state_directory, const char *path, struct arena *arena)
{
    char digest[SHA256_DIGEST_STRING_LENGTH];
    return arena_format(arena, "%s/trust/%s", state_directory,
                        SHA256Data((const uint8_t *)path, strlen(path), digest));
}

enum status approval_read(const char *state_directory, const char *path, struct arena *arena,
                          struct source *approved, struct error *error)
{
    *approved = (struct source){0};
    if (!state_directory)
        return STATUS_OK;
    const char *location = record_path(state_directory, path, arena);
    return location ? approval_read_record(location, path, arena, approved, error) : error_no_memory(error);
}

enum status approval_read_record(const char *location, const char *path, struct arena *arena,
                                 struct source *approved, struct error *error)
{
    *approved = (struct source){0};
    AUTO_TEXT struct text content = {0};
    bool missing;
    TRY(file_read(location, RECORD_MAX_BYTES, &content, &missing, error));
    if (missing)
        return STATUS_OK;

    const char *record = arena_copy_bytes(arena, content.data, content.length);
    if (!record)
        return error_no_memory(error);
    if (approval_record_decode(record, content.length, approved, error) != STATUS_OK)
        return error_wrap(error, "cannot use the approval in %s", location);
    /* A record that was copied from another project approves nothing here. */
    if (strcmp(approved->name, path) != 0)
        *approved = (struct source){0};
    return STATUS_OK;
}

bool approval_covers(const struct source *approved, const struct source *file)
{
    return approved->name && strcmp(approved->name, file->name) == 0 && approved->length == file->length &&
           memcmp(approved->text, file->text, file->length) == 0;
}

/* Makes a rename or a removal survive a power cut. */
static enum status sync_directory(const char *path, struct error *error)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || (fsync(directory) < 0 && errno != EINVAL))
        return error_system(error, "cannot save %s", path);
    return STATUS_OK;
}

enum status approval_store(const char *state_directory, const struct source *file, struct error *error)
{
    if (!state_directory)
        return error_set(error, STATUS_INVALID,
                         "there is no place for approvals: set HOME or XDG_STATE_HOME");
    AUTO_ARENA struct arena arena = {0};
    return approval_write_record(record_path(state_directory, file->name, &arena), file, error);
}

enum status approval_write_record(const char *location, const struct source *file, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text record = {0};
    const char *directory = location ? path_parent(&arena, location) : NULL;
    approval_record_encode(file, &record);
    if (!directory || record.failed)
        return error_no_memory(error);
    TRY(file_make_directories(directory, 0700, error));
    TRY(file_replace(location, record.data, record.length, 0600, error));
    return sync_directory(directory, error);
}

enum status approval_revoke(const char *state_directory, const char *path, bool *existed, struct error *error)
{
    *existed = false;
    if (!state_directory)
        return STATUS_OK;
    AUTO_ARENA struct arena arena = {0};
    const char *location = record_path(state_directory, path, &arena);
    const char *directory = location ? path_parent(&arena, location) : NULL;
    if (!directory)
        return error_no_memory(error);
    *existed = unlink(location) == 0;
    if (!*existed)
        return errno == ENOENT ? STATUS_OK : error_system(error, "cannot remove %s", location);
    return sync_directory(directory, error);
}

/* Keeps `unflushed`, so that files which a power cut has emptied are never applied unnoticed.
 *
 * The file holds the kernel's boot id. After a kill in the same boot, the page cache still has every byte,
 * and the stage can be flushed late. Under another boot id, nobody can tell what reached the disk. */
#include "stage/flush.h"

#include "kernel/file.h"

#define UNFLUSHED "unflushed"

enum {
    BOOT_ID_LIMIT = 128
};

static enum status read_boot_id(struct text *boot, struct error *error)
{
    return file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_LIMIT, boot, NULL, error);
}

enum status stage_note_unflushed(struct stage *stage, struct error *error)
{
    AUTO_TEXT struct text boot = {0};
    TRY(read_boot_id(&boot, error));
    const char *path = stage_file(stage, UNFLUSHED);
    return path ? file_replace(path, boot.data, boot.length, 0600, error) : error_no_memory(error);
}

static bool flush_entries(const struct stage *stage, const struct stage_scan *scan)
{
    if (scan->count > MAX_SINGLE_FLUSHES)
        return syncfs(stage->touches) == 0;
    FOR_EACH(entry, scan) {
        if (!S_ISREG(entry->staged.st_mode) && !S_ISDIR(entry->staged.st_mode))
            continue;
        AUTO_CLOSE int file = entry_open(entry->root->upper, entry);
        if (file < 0 ? errno != ENOENT : fsync(file) < 0)
            return false;
    }
    return true;
}

enum status stage_flush(struct stage *stage, const struct stage_scan *scan, struct error *error)
{
    if (!stage_has(stage, UNFLUSHED))
        return STATUS_OK;
    const char *path = stage_file(stage, UNFLUSHED);
    return path && flush_entries(stage, scan) && unlink(path) == 0
               ? STATUS_OK
               : error_system(error, "cannot write the stage in %s to the disk", stage->current);
}

enum status stage_check_flushed(struct stage *stage, struct error *error)
{
    AUTO_TEXT struct text then = {0};
    AUTO_TEXT struct text now = {0};
    bool missing = false;
    const char *path = stage_file(stage, UNFLUSHED);
    if (!path)
        return error_no_memory(error);
    TRY(file_read(path, BOOT_ID_LIMIT, &then, &missing, error));
    if (missing)
        return STATUS_OK;
    TRY(read_boot_id(&now, error));
    if (strcmp(text_string(&then), text_string(&now)) == 0)
        return STATUS_OK;
    return error_set(
        error, STATUS_INVALID,
        "a staged run was cut short before the machine restarted, so staged files may be incomplete: "
        "read `wardcell changes --patch`, then use `wardcell apply --force` or `wardcell discard`");
}

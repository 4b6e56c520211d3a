/* Writes and reads `prepared` and `applying`.
 *
 * Each is on the disk before the step that it announces. So after a kill at any point, the next call knows
 * which temporary files to remove, and whether the workspace has begun to change. */
#include "stage/journal.h"

#include <fcntl.h>
#include <string.h>

#include "base/cursor.h"
#include "base/path.h"
#include "kernel/file.h"
#include "kernel/open.h"
#include "repository/roles.h"

#define PREPARED "prepared"

enum status journal_note_temporaries(struct stage *stage, const struct strings *paths, struct error *error)
{
    AUTO_TEXT struct text content = {0};
    FOR_EACH(path, paths)
        text_put_string(&content, *path);
    const char *journal = stage_file(stage, PREPARED);
    return journal && !content.failed ? file_replace(journal, content.data, content.length, 0600, error)
                                      : error_no_memory(error);
}

/* This deletes in the real workspace, so it takes only names that `apply` makes, and follows no link. */
static bool remove_temporary(struct arena *arena, const char *path)
{
    const char *name = path_is_clean(path) ? strrchr(path, '/') + 1 : "";
    const char *parent = string_starts_with(name, GIT_UNPUBLISHED_PREFIX) ? path_parent(arena, path) : NULL;
    AUTO_CLOSE int directory = parent ? open_without_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY, 0) : -1;
    return directory < 0 || faccessat(directory, name, F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) < 0 ||
           unlinkat(directory, name, 0) == 0;
}

enum status journal_remove_temporaries(struct stage *stage, struct error *error)
{
    AUTO_TEXT struct text content = {0};
    bool missing = false;
    const char *journal = stage_file(stage, PREPARED);
    if (!journal)
        return error_no_memory(error);
    TRY(file_read(journal, INT32_MAX, &content, &missing, error));
    for (struct cursor next = cursor_over(content.data, content.length); next.left > 0 && !next.failed;) {
        const char *path = cursor_string(&next);
        if (!remove_temporary(&stage->arena, path))
            return error_system(error, "cannot remove %s", path);
    }
    return missing || unlink(journal) == 0 ? STATUS_OK : error_system(error, "cannot remove %s", journal);
}

enum status journal_begin_changes(struct stage *stage, struct error *error)
{
    const char *path = stage_file(stage, STAGE_APPLYING);
    return path ? file_replace(path, "", 0, 0600, error) : error_no_memory(error);
}

/* Reads the guard's notes, whose paths the command chose. They only decide what counts as a conflict: what is
 * applied comes from the upper layer alone. */
#include "stage/baseline.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "kernel/open.h"

static int compare_originals(const void *left, const void *right)
{
    return strcmp(((const struct original *)left)->path, ((const struct original *)right)->path);
}

static struct original *look_up(void *const *tree, const char *path)
{
    struct original **found = tfind(&(struct original){.path = path}, tree, compare_originals);
    return found ? *found : NULL;
}

struct original *baseline_find(const struct baseline *baseline, const char *path)
{
    return look_up(&baseline->originals, path);
}

static void leave_to_arena(void *item)
{
    (void)item;
}

void baseline_release(struct baseline *baseline)
{
    tdestroy(baseline->originals, leave_to_arena);
    tdestroy(baseline->arrivals, leave_to_arena);
    arena_release(&baseline->arena);
}

/* A note there describes what the stage moved in, not what the user had, and would hide a conflict. */
static bool is_below_arrival(const struct baseline *baseline, char *path)
{
    bool found = false;
    for (char *slash = path; baseline->arrivals && !found && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        found = look_up(&baseline->arrivals, path) != NULL;
        *slash = '/';
    }
    return found;
}

/* The first note on a path counts. The path counts as reviewed only if every change to it was. Returns false
 * when memory runs out. */
static bool take_note(struct baseline *baseline, struct original note, char *path)
{
    void **tree = note.touch.kind == TOUCH_ARRIVAL ? &baseline->arrivals : &baseline->originals;
    struct original *known = look_up(tree, path);
    if (known)
        known->touch.in_git_directory &= note.touch.in_git_directory;
    if (known || is_below_arrival(baseline, path))
        return true;
    struct original *copy = ARENA_NEW(&baseline->arena, struct original);
    if (!copy || !(note.path = arena_copy(&baseline->arena, path)))
        return false;
    *copy = note;
    return tsearch(copy, tree, compare_originals) != NULL;
}

/* A run that is killed or fills the disk may leave half a note at the end. Its change was never made. */
static enum status read_notes(struct baseline *baseline, const char *name, bool has_digests,
                              struct error *error)
{
    if (!name)
        return error_no_memory(error);
    CLEANUP(fclose_pointer) FILE *file = fopen(name, "re");
    if (!file)
        return errno == ENOENT ? STATUS_OK : error_system(error, "cannot read %s", name);
    struct original note = {0};
    char path[PATH_MAX];
    while (fread(&note.touch, sizeof note.touch, 1, file) == 1 && note.touch.path_length < PATH_MAX &&
           fread(path, note.touch.path_length, 1, file) == 1) {
        path[note.touch.path_length] = '\0';
        note.has_digest = has_digests && getc(file) == 1 && fread(note.digest, sizeof note.digest, 1, file);
        if (!take_note(baseline, note, path))
            return error_no_memory(error);
    }
    return ferror(file) ? error_system(error, "cannot read %s", name) : STATUS_OK;
}

enum status baseline_load(struct stage *stage, struct baseline *baseline, struct error *error)
{
    TRY(read_notes(baseline, stage_file(stage, "baseline"), true, error));
    return read_notes(baseline, path_join(&stage->arena, stage->directory, "touches"), false, error);
}

static void put_note(const struct original *note, struct text *bytes)
{
    if (!note)
        return;
    text_append_bytes(bytes, &note->touch, sizeof note->touch);
    text_append(bytes, note->path);
    text_append_bytes(bytes, &(uint8_t){note->has_digest}, 1);
    if (note->has_digest)
        text_append_bytes(bytes, note->digest, sizeof note->digest);
}

void baseline_put(const struct baseline *baseline, const char *path, struct text *originals,
                  struct text *arrivals)
{
    put_note(baseline_find(baseline, path), originals);
    put_note(look_up(&baseline->arrivals, path), arrivals);
}

bool digest_file(int directory, const char *path, mode_t mode, uint8_t digest[SHA256_DIGEST_LENGTH])
{
    int flags = S_ISLNK(mode) ? O_PATH | O_NOFOLLOW : O_RDONLY | O_NONBLOCK | O_NOCTTY;
    AUTO_CLOSE int file = S_ISLNK(mode) || S_ISREG(mode) ? open_without_links(directory, path, flags, 0) : -1;
    if (file < 0)
        return false;
    SHA2_CTX context;
    SHA256Init(&context);
    char bytes[16384];
    ssize_t length;
    do {
        length = S_ISLNK(mode) ? readlinkat(file, "", bytes, sizeof bytes) : read(file, bytes, sizeof bytes);
        SHA256Update(&context, (const uint8_t *)bytes, length > 0 ? (size_t)length : 0);
    } while (length > 0 && S_ISREG(mode));
    SHA256Final(digest, &context);
    return length >= 0;
}

/* Prints a stage as a patch. Runs on the host, on the command's files. diff(1) finds the hunks, and gets
 * descriptors, never names. Names are quoted as git does, and whatever in a line is not printable becomes
 * \xNN. */
#include "stage/patch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/path.h"
#include "kernel/content.h"
#include "kernel/file.h"
#include "repository/roles.h"

#define DIFF_PROGRAM "/usr/bin/diff"

enum {
    LARGEST_TEXT = 64 << 20
};

/* A side that is absent has no entry. */
struct side {
    const struct stage_entry *entry;
    int root;
    const struct stat *status;
};

struct patch {
    const struct stage *stage;
    FILE *stream;
};

static void put_name(const struct patch *patch, const char *prefix, const struct stage_entry *entry)
{
    const char *workspace = patch->stage->workspace;
    const char *name = entry->path + (path_covers(workspace, entry->path) ? strlen(workspace) : 0) + 1;
    bool is_plain = true;
    for (const char *next = name; *next; next++)
        is_plain &= *next > ' ' && *next <= '~' && !strchr("\"\\", *next);
    fprintf(patch->stream, "%s%s", is_plain ? "" : "\"", prefix);
    for (const char *next = name; *next; next++)
        fprintf(patch->stream, *next >= ' ' && *next <= '~' && !strchr("\"\\", *next) ? "%c" : "\\%03o",
                (unsigned char)*next);
    fputs(is_plain ? "" : "\"", patch->stream);
}

static void put_side(const struct patch *patch, const char *lead, const char *prefix, struct side side)
{
    fputs(lead, patch->stream);
    if (side.entry)
        put_name(patch, prefix, side.entry);
    else
        fputs("/dev/null", patch->stream);
}

/* A carriage return just before a line's end can hide nothing. */
static void put_lines(FILE *stream, const char *text, const char *end)
{
    while (text < end) {
        uint32_t character;
        size_t size = utf8_decode(text, (size_t)(end - text), &character);
        bool is_plain = text_is_printable(character) || character == '\t' || character == '\n' ||
                        (character == '\r' && text[1] == '\n');
        for (; size > 0; size--, text++)
            if (is_plain)
                putc(*text, stream);
            else
                fprintf(stream, "\\x%02x", (unsigned char)*text);
    }
}

static int open_side(struct side side)
{
    if (side.entry && S_ISREG(side.status->st_mode))
        return entry_open(side.root, side.entry);
    char text[PATH_MAX] = "";
    AUTO_CLOSE int file = memfd_create("link", MFD_CLOEXEC);
    if (file < 0 || (side.entry && !entry_read_link(side.root, side.entry, text)) ||
        pwrite(file, text, strlen(text), 0) < 0)
        return -1;
    return take_descriptor(&file);
}

/* Returns 0 or an errno. diff gets no environment, and is found by its fixed path, since PATH may lead into
 * the workspace. A dup2 action onto the same number only clears close-on-exec. */
static int start_diff(int old, int new, int output, pid_t *pid)
{
    char names[2][32];
    snprintf(names[0], sizeof names[0], "/proc/self/fd/%d", old);
    snprintf(names[1], sizeof names[1], "/proc/self/fd/%d", new);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    failure = failure ? failure : posix_spawn_file_actions_adddup2(&actions, old, old);
    failure = failure ? failure : posix_spawn_file_actions_adddup2(&actions, new, new);
    if (!failure)
        failure = posix_spawn(pid, DIFF_PROGRAM, &actions, NULL,
                              (char *const[]){"diff", "-u", names[0], names[1], NULL}, (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* diff has none of this process's capabilities, so it reads a copy, whose mode does not stop it. */
static int readable_copy(struct side side)
{
    AUTO_CLOSE int file = open_side(side);
    AUTO_CLOSE int copy = file < 0 ? -1 : memfd_create("side", MFD_CLOEXEC);
    return copy >= 0 && content_copy(file, copy) ? take_descriptor(&copy) : -1;
}

static enum status run_diff(struct side old, struct side new, struct text *output, struct error *error)
{
    const char *path = (new.entry ? new.entry : old.entry)->path;
    AUTO_CLOSE int old_file = readable_copy(old);
    AUTO_CLOSE int new_file = old_file < 0 ? -1 : readable_copy(new);
    AUTO_CLOSE int result = new_file < 0 ? -1 : memfd_create("diff", MFD_CLOEXEC);
    if (result < 0)
        return error_system(error, "cannot read %s", path);
    pid_t pid;
    int status;
    if ((errno = start_diff(old_file, new_file, result, &pid)) != 0 ||
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || lseek(result, 0, SEEK_SET) < 0)
        return error_system(error, "cannot run " DIFF_PROGRAM);
    if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return error_set(error, STATUS_SYSTEM, DIFF_PROGRAM " failed on %s", path);
    return file_read_all(result, INT32_MAX, output, error);
}

static enum status put_content(const struct patch *patch, struct side old, struct side new,
                               struct error *error)
{
    AUTO_TEXT struct text output = {0};
    bool is_huge =
        (old.entry && old.status->st_size > LARGEST_TEXT) || (new.entry &&new.status->st_size > LARGEST_TEXT);
    if (!is_huge)
        TRY(run_diff(old, new, &output, error));
    if (!is_huge && output.length == 0)
        return STATUS_OK;
    const char *hunks = strstr(text_string(&output), "\n@@ ");
    put_side(patch, hunks ? "--- " : "Binary files ", "a/", old);
    put_side(patch, hunks ? "\n+++ " : " and ", "b/", new);
    if (hunks)
        put_lines(patch->stream, hunks, output.data + output.length);
    else
        fputs(" differ\n", patch->stream);
    return STATUS_OK;
}

static unsigned git_mode(struct side side)
{
    mode_t mode = side.status->st_mode;
    return S_ISLNK(mode) ? S_IFLNK : S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

static enum status put_file(const struct patch *patch, struct side old, struct side new, struct error *error)
{
    if (!old.entry && !new.entry)
        return STATUS_OK;
    bool is_rename = old.entry && new.entry &&old.entry != new.entry;
    if (old.entry == new.entry && git_mode(old) == git_mode(new) &&
        content_is_same(old.root, old.entry->relative, new.root, new.entry->relative))
        return STATUS_OK;
    put_side(patch, "diff --git ", "a/", old.entry ? old : new);
    put_side(patch, " ", "b/", new.entry ? new : old);
    if (!old.entry || !new.entry)
        fprintf(patch->stream, "\n%s file mode %o", old.entry ? "deleted" : "new",
                git_mode(old.entry ? old : new));
    else if (git_mode(old) != git_mode(new))
        fprintf(patch->stream, "\nold mode %o\nnew mode %o", git_mode(old), git_mode(new));
    if (is_rename) {
        put_side(patch, "\nsimilarity index 100%\nrename from ", "", old);
        put_side(patch, "\nrename to ", "", new);
    }
    putc('\n', patch->stream);
    return is_rename ? STATUS_OK : put_content(patch, old, new, error);
}

/* `git apply` refuses a patch that has such a path. */
static bool is_gits_own(const char *path)
{
    return strstr(path, "/.git/") || git_is_dot_git(path, strlen(path));
}

static struct side side_of(const struct stage_entry *entry, int root, const struct stat *status)
{
    bool has_text = S_ISREG(status->st_mode) || S_ISLNK(status->st_mode);
    return (struct side){has_text && !is_gits_own(entry->path) ? entry : NULL, root, status};
}

enum status stage_write_patch(const struct stage *stage, const struct stage_scan *scan, FILE *stream,
                              size_t *left_out, struct error *error)
{
    const struct patch patch = {stage, stream};
    FOR_EACH(entry, scan) {
        if (entry->action != ACTION_PUT && (entry->action != ACTION_REMOVE || entry->partner))
            continue;
        *left_out += is_gits_own(entry->path);
        const struct stage_entry *from = entry->partner ? entry->partner : entry;
        struct side old = side_of(from, from->root->real, &from->real);
        struct side new = side_of(entry, entry->root->upper, &entry->staged);
        if (old.entry && new.entry && S_ISLNK(old.status->st_mode) != S_ISLNK(new.status->st_mode)) {
            TRY(put_file(&patch, old, (struct side){0}, error));
            old.entry = NULL;
        }
        TRY(put_file(&patch, old, new, error));
    }
    return fflush(stream) == 0 && !ferror(stream) ? STATUS_OK : error_system(error, "cannot write the patch");
}

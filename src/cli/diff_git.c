/* Reads the workspace file of a git revision, with git's plumbing, which runs no hook or filter. */
#include "cli/diff.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "kernel/file.h"
#include "lang/syntax.h"

static int spawn_into(const char *const *arguments, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure != 0)
        return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (failure == 0)
        failure = posix_spawnp(child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

enum status read_from_git(const char *const *arguments, struct text *output, struct error *error)
{
    int ends[2];
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe");
    errno = spawn_into(arguments, ends[1], &child);
    enum status status = errno != 0 ? error_system(error, "cannot run git") : STATUS_OK;
    close_descriptor(&ends[1]);
    if (status == STATUS_OK)
        status = file_read_all(ends[0], SOURCE_MAX_BYTES, output, error);
    close_descriptor(&ends[0]);

    int result = 0;
    if (child > 0 && (waitpid(child, &result, 0) < 0 || result != 0) && status == STATUS_OK)
        return error_set(error, STATUS_INVALID, "git failed; in a shallow clone, fetch that revision first");
    return status;
}

static enum status read_revision(const char *workspace, const char *revision, struct text *content,
                                 struct error *error)
{
    /* git would take it for an option. */
    if (revision[0] == '-' || revision[0] == '\0')
        return error_set(error, STATUS_INVALID, "that is not the name of a revision");
    AUTO_TEXT struct text entry = {0};
    TRY(read_from_git(
        (const char *[]){"git", "-C", workspace, "ls-tree", revision, "--", WORKSPACE_FILE, NULL}, &entry,
        error));
    if (entry.length == 0)
        return STATUS_OK;

    /* MODE blob OBJECT, a tab, the name. The mode of a regular file begins with 100. */
    char *object = strstr(entry.data, " blob ");
    if (!string_starts_with(entry.data, "100") || !object)
        return error_set(error, STATUS_INVALID, "it is not a regular file there");
    object += strlen(" blob ");
    object[strcspn(object, "\t")] = '\0';
    return read_from_git((const char *[]){"git", "-C", workspace, "cat-file", "blob", object, NULL}, content,
                         error);
}

enum status diff_read_revision(const char *workspace, const char *revision, struct text *content,
                               struct error *error)
{
    if (read_revision(workspace, revision, content, error) != STATUS_OK)
        return error_wrap(error, "cannot read " WORKSPACE_FILE " at `%s`", revision);
    return STATUS_OK;
}

/* Runs in the guard: `protect_git` for the command's opens. A file of git's is refused, opened as a lock or
 * as a draft, or shown without its credentials. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "guard/git/admission.h"
#include "guard/git/calls.h"
#include "guard/git/drafts.h"
#include "guard/git/publish.h"
#include "kernel/open.h"

static bool changes_file(int flags)
{
    return (flags & (O_ACCMODE | O_TRUNC | O_CREAT)) && (flags & O_TMPFILE) != O_TMPFILE;
}

bool git_concerns_open(const struct call *call, const char *path, int flags)
{
    struct git_subject subject;
    if (!changes_file(flags))
        return git_may_have_credentials(call, path, &subject);
    subject = git_examine(call, path);
    return git_must_run_alone(&subject);
}

/* The command gets a copy in memory, opened anew for reading only. An empty copy means that the launcher
 * found nothing to take out. */
static int open_without_credentials(const struct call *call, const struct location *location)
{
    struct git_subject subject;
    struct stat status;
    if (!git_may_have_credentials(call, location->path, &subject))
        return OUTCOME_ORDINARY;
    if (fstat(location->file, &status) < 0 || !S_ISREG(status.st_mode))
        return OUTCOME_ORDINARY;
    /* Its content is still to come. */
    if (subject.file.role == GIT_UNPUBLISHED || strcasestr(subject.name, ".lock"))
        return -EACCES;
    AUTO_CLOSE int real = open(DESCRIPTOR_PATH(location->file), O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int shown = real < 0 ? -1 : memfd_create("config", MFD_CLOEXEC);
    int failure = shown < 0 ? -errno : git_ask(call, REQUEST_FILTER, &subject, shown, real, -1);
    if (failure)
        return failure;
    if (lseek(shown, 0, SEEK_END) == 0)
        return OUTCOME_ORDINARY;
    /* Git gives a new configuration the mode of the one that it read. */
    if (fchmod(shown, status.st_mode & ACCESSPERMS) < 0)
        return -errno;
    return (int)outcome_of(open(DESCRIPTOR_PATH(shown), O_RDONLY | O_CLOEXEC));
}

static int open_lock(const struct call *call, int directory, const struct git_subject *subject,
                     const struct stat *existing, int flags, mode_t mode)
{
    if (existing && !git_owns_lock(existing))
        return (int)git_refuse(call, subject, REFUSAL_BY_ROLE);
    int file = (int)outcome_of(existing ? open_without_links(directory, subject->name, flags & ~O_CREAT, 0)
                                        : open_without_links(directory, subject->name, flags | O_EXCL, mode));
    if (file >= 0 && !existing)
        git_adopt_lock(directory, subject->name);
    return file;
}

/* A new worktree needs its copy of a tracked hook, and an installer writes its own files again. */
static bool may_become_copy(const struct call *call, const struct git_subject *subject, bool exists)
{
    enum git_role role = subject->file.role;
    bool is_named = role == GIT_NAMED_HOOK || role == GIT_NAMED_FILE;
    return (role == GIT_GENERATED_HOOK || (is_named && !exists && !subject->file.kept)) &&
           git_ask(call, REQUEST_ORIGINAL, subject, -1, -1, -1) == 0;
}

static int open_to_change(const struct call *call, struct location *location, int *flags, mode_t mode)
{
    AUTO_CLAIM struct claim claim = {0};
    int failure = git_claim_all(call, &claim, location);
    struct git_subject subject = git_examine(call, failure ? "" : location->path);
    if (failure || subject.file.failure)
        return failure ? failure : subject.file.failure;
    struct stat status;
    failure = git_look_at(location, &status);
    bool exists = failure == 0;
    if (exists ? (*flags & O_CREAT) && (*flags & O_EXCL) : failure != -ENOENT || !(*flags & O_CREAT))
        return exists ? -EEXIST : failure;
    if (subject.file.is_remote && !(exists && S_ISDIR(status.st_mode)))
        return (int)git_refuse(call, &subject, REFUSAL_REMOTE);
    if (!exists && (failure = (int)git_admit_marker(call, &subject)))
        return failure;

    enum git_role role = subject.file.role;
    if (exists && (role <= GIT_DATA || S_ISDIR(status.st_mode)) && !subject.file.has_credentials) {
        /* It was judged as a file that exists. Were it removed meanwhile, creating it could add a marker
         * unchecked. */
        *flags &= ~O_CREAT;
        return S_ISDIR(status.st_mode) ? -EISDIR : OUTCOME_ORDINARY;
    }
    if (role == GIT_LOCK)
        return open_lock(call, location->directory, &subject, exists ? &status : NULL, *flags, mode);
    if (role <= GIT_DATA && !exists)
        return (int)outcome_of(open_without_links(location->directory, subject.name, *flags | O_EXCL, mode));
    /* A refusal at the close could not reach the writer. So the configuration is changed only by renaming. */
    bool may_draft = git_role_is_frozen(role) ? may_become_copy(call, &subject, exists)
                                              : git_role_is_reviewed(role) && !git_is_fixed(&subject) &&
                                                    !(role == GIT_CONFIG &&
                                                      (exists || subject.file.own == subject.file.directory));
    if (!may_draft || subject.file.has_credentials || (exists && !S_ISREG(status.st_mode)))
        return (int)git_refuse(call, &subject, REFUSAL_BY_ROLE);
    return git_open_draft(call, location->directory, &subject, *flags, mode);
}

int git_open(const struct call *call, struct location *location, int *flags, mode_t mode)
{
    if (location->file >= 0 && !(*flags & (O_ACCMODE | O_TRUNC))) {
        bool is_special = git_concerns_open(call, location->path, *flags);
        *flags &= is_special ? ~O_CREAT : ~0;
        return is_special ? open_without_credentials(call, location) : OUTCOME_ORDINARY;
    }
    if (!changes_file(*flags) || !git_concerns_open(call, location->path, *flags))
        return OUTCOME_ORDINARY;
    if (location->directory < 0) {
        long refusal = git_admit_change(call, location, true);
        return refusal ? (int)refusal : OUTCOME_ORDINARY;
    }
    int file = open_to_change(call, location, flags, mode);
    if (file >= 0)
        git_note_confirmed();
    return file;
}

long git_confirm_open(const struct call *call, int file, int flags)
{
    if (call->guard->setup.git < 0 || !changes_file(flags) || !git_needs_confirming(call))
        return 0;
    AUTO_CLAIM struct claim claim = {0};
    /* Any name would do: holding one waits until no call has them all, and so no directory is moving. */
    claim_names(&claim, call->guard, GIT_UNPUBLISHED_PREFIX, NULL);
    char path[PATH_MAX];
    int failure = descriptor_locate(call->guard, file, path);
    struct git_subject subject = git_examine(call, failure ? "" : path);
    if ((subject.file.role > GIT_DATA || subject.file.is_remote) && (flags & O_ACCMODE))
        return git_refuse(call, &subject, subject.file.is_remote ? REFUSAL_REMOTE : REFUSAL_BY_ROLE);
    return failure ? failure : subject.file.failure;
}

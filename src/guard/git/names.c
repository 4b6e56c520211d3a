/* Runs in the guard: `protect_git` for the calls by which the command creates, removes and moves names. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "guard/git/admission.h"
#include "guard/git/calls.h"
#include "guard/git/publish.h"
#include "guard/staged_rename.h"
#include "kernel/open.h"

enum {
    STALE_LOCK_SECONDS = 10
};

/* Afterwards the path is right, and stays so until the claim is released. */
static int examine_claimed(const struct call *call, struct claim *claim, struct location *location,
                           struct git_subject *subject)
{
    int failure = git_is_outdated(call) ? location_refresh(call, location) : 0;
    *subject = git_examine(call, failure ? "" : location->path);
    if (git_must_run_alone(subject)) {
        failure = git_claim_all(call, claim, location);
        *subject = git_examine(call, failure ? "" : location->path);
    }
    return failure;
}

/* Git and libgit2 try whether links work with one that leads to this, under a random name. */
static bool is_link_trial(const struct git_subject *subject, const char *text)
{
    return text && strcmp(text, "testing") == 0 && subject->file.role <= GIT_DATA &&
           !subject->file.leads_to_place &&
           ((subject->name[0] == 't' && strlen(subject->name) == strlen("tXXXXXX")) ||
            string_starts_with(subject->name, "_git2_"));
}

/* Git follows links, so one could give a free file the place of a frozen one, or lead git's own writes
 * elsewhere. As a marker, it could also complete a git directory that nobody has checked. */
static long admit_link(const struct call *call, const struct git_subject *subject, const char *text)
{
    if (is_link_trial(subject, text))
        return 0;
    int inside = git_is_directory(subject->path, git_parent_length(subject), git_marker_named(subject->name));
    if (inside > 0 || subject->file.role != GIT_UNRELATED || subject->file.leads_to_place)
        return git_refuse(call, subject, REFUSAL_LINK);
    return inside;
}

static long admit_new_entry(const struct call *call, struct git_subject *subject, mode_t type,
                            const char *text)
{
    if (!subject->rule || subject->file.failure)
        return subject->file.failure;
    if (type == S_IFLNK)
        return admit_link(call, subject, text);
    if (type != S_IFDIR && subject->file.is_remote)
        return git_refuse(call, subject, REFUSAL_REMOTE);
    long failure = git_admit_marker(call, subject);
    enum git_role role = subject->file.role;
    if (failure || role <= GIT_DATA)
        return failure;
    if (type == S_IFDIR && role == GIT_POINTER)
        return git_ask(call, REQUEST_NEW_REPOSITORY, subject, -1, -1, -1) < 0
                   ? git_record_refusal(call, subject)
                   : 0;
    /* An empty folder runs nothing. */
    bool is_for_hooks = role == GIT_HOOK || role == GIT_NAMED_HOOK || role == GIT_GENERATED_HOOK;
    if (type == S_IFDIR && is_for_hooks && (!subject->file.kept || strcmp(subject->name, "hooks") == 0))
        return 0;
    return git_refuse(call, subject, REFUSAL_BY_ROLE);
}

long git_admit_creation(const struct call *call, struct claim *claim, struct location *location, mode_t type,
                        const char *text)
{
    if (call->guard->setup.git < 0 || !location_names_entry(location))
        return 0;
    struct git_subject subject;
    struct stat status;
    int failure = examine_claimed(call, claim, location, &subject);
    if (failure || (type != S_IFLNK && !git_must_run_alone(&subject)))
        return failure;
    if (git_look_at(location, &status) == 0)
        return -EEXIST;
    if (subject.file.role == GIT_POINTER)
        git_forget_places(false);
    return admit_new_entry(call, &subject, type, text);
}

/* A second name for a frozen or reviewed file would be a free name for the same bytes. So linking to a file
 * is judged as writing to it. */
long git_admit_hard_link(const struct call *call, struct claim *claim, struct location *from,
                         struct location *to)
{
    struct stat status;
    if (call->guard->setup.git < 0)
        return 0;
    long failure = fstat(from->file, &status) < 0
                       ? -errno
                       : git_admit_creation(call, claim, to, status.st_mode & S_IFMT, NULL);
    if (!failure)
        failure = descriptor_locate(call->guard, from->file, from->path);
    return failure ? failure : git_admit_change(call, from, true);
}

/* A killed git leaves its lock behind. One that is being used does not get this old. */
static bool may_remove_lock(const struct stat *status)
{
    return git_owns_lock(status) || time(NULL) - status->st_ctime > STALE_LOCK_SECONDS;
}

/* Removing runs nothing, so a repository can be deleted whole, unless it is the workspace's own. */
long git_unlink(const struct call *call, struct location *location)
{
    AUTO_CLAIM struct claim claim = {0};
    struct git_subject subject = git_examine(call, location_names_entry(location) ? location->path : "");
    enum git_role role = subject.file.role;
    struct stat status;
    if (role == GIT_LOCK)
        claim_names(&claim, call->guard, NULL, NULL);
    /* Only an empty directory can go, and git tries that on many. */
    if ((subject.file.kept || role == GIT_LOCK) && git_look_at(location, &status) == 0 &&
        (!S_ISDIR(status.st_mode) || git_marker_named(subject.name))) {
        /* Husky removes this one before it writes it again. */
        if (role == GIT_GENERATED_HOOK && strcmp(subject.name, "husky.sh") == 0)
            return 0;
        if (subject.file.kept || !may_remove_lock(&status))
            return git_refuse(call, &subject,
                              role > GIT_DATA && role != GIT_CONFIG ? REFUSAL_BY_ROLE : REFUSAL_REMOVAL);
    }
    return outcome_of(unlinkat(location->directory, location->name, call->flags));
}

long git_prepare_rename(const struct call *call, struct claim *claim, struct location *from,
                        struct location *to)
{
    if (call->guard->setup.git < 0 || !location_names_entry(from) || !location_names_entry(to))
        return 0;
    struct git_subject subject;
    struct stat status;
    int failure = examine_claimed(call, claim, to, &subject);
    if (!failure)
        failure = examine_claimed(call, claim, from, &subject);
    /* What is no directory now cannot become one while its name is claimed. */
    if (!failure &&
        ((call->flags & RENAME_EXCHANGE) || (git_look_at(from, &status) == 0 && S_ISDIR(status.st_mode))))
        failure = git_claim_all(call, claim, from);
    return failure || claim->names[0] ? failure : location_refresh(call, to);
}

/* A worktree's record finds its repository two levels up. 1 if moving the directory would change that. */
static int holds_record(const struct git_subject *subject, int parent)
{
    int found = git_has_entry(subject->path, strlen(subject->path), "commondir");
    if (found != 0 || strcasecmp(subject->name, "worktrees") != 0)
        return found > 0 ? git_has_entry(subject->path, strlen(subject->path), "HEAD") : found;
    AUTO_CLOSE int opened = open_directly(parent, subject->name, O_RDONLY | O_DIRECTORY);
    CLEANUP(closedir_pointer) DIR *entries = opened < 0 ? NULL : fdopendir(opened);
    if (!entries)
        return opened < 0 ? opened : -errno;
    take_descriptor(&opened);
    for (const struct dirent *entry; found == 0 && (entry = readdir(entries));) {
        char name[NAME_MAX + sizeof "/commondir"];
        stpcpy(stpcpy(name, entry->d_name), "/commondir");
        found = git_has_entry(subject->path, strlen(subject->path), name);
    }
    return found;
}

static long admit_departure(const struct call *call, const struct git_subject *subject, int parent,
                            const struct stat *status)
{
    const struct git_file *file = &subject->file;
    if (!subject->rule || file->failure)
        return file->failure;
    if (file->role == GIT_LOCK ? !git_owns_lock(status)
                               : git_role_is_frozen(file->role) || file->has_credentials)
        return git_refuse(call, subject, REFUSAL_BY_ROLE);
    if (file->kept)
        return git_refuse(call, subject, REFUSAL_REMOVAL);
    int is_bound = !S_ISDIR(status->st_mode) ? 0 : file->unmovable ? 1 : holds_record(subject, parent);
    if (is_bound > 0)
        return git_refuse(call, subject, REFUSAL_MOVE);
    /* Such a folder may hold a frozen file. */
    bool is_part = S_ISDIR(status->st_mode) && file->role == GIT_DATA && file->own == file->directory &&
                   !strchr(subject->path + file->own + 1, '/');
    return is_part ? -EXDEV : is_bound;
}

/* What a directory holds has not been judged for its new place. On EXDEV, programs copy it file by file. */
static long admit_directory(const struct git_subject *from, const struct git_subject *to)
{
    const struct git_file *file = &to->file;
    int completes = git_completes_repository(to);
    if (completes < 0)
        return completes;
    /* A git directory is protected under any name, so git may take in a submodule's. */
    bool is_module = file->role == GIT_DATA && string_starts_with(to->path + file->directory, "/modules/") &&
                     git_is_directory(to->path, git_parent_length(to), 0) == 0 && from->rule &&
                     git_has_entry(from->path, strlen(from->path), "HEAD") > 0 &&
                     git_is_directory(from->path, strlen(from->path), 0) > 0;
    return completes || file->above_place || (file->role != GIT_UNRELATED && !is_module) ? -EXDEV : 0;
}

/* The command may still hold the file that it renames. So the rename is never performed: a reviewed copy
 * takes the new name, and the old one is removed. */
static long publish_moved(const struct call *call, const struct location *from, const struct location *to,
                          const struct git_subject *subject)
{
    AUTO_CLOSE int content = git_open_old(from->directory, from->name);
    AUTO_CLOSE int old = git_open_old(to->directory, to->name);
    if (content < 0 || (old < 0 && old != -ENOENT))
        return content < 0 ? content : old;
    if (old >= 0 && (call->flags & RENAME_NOREPLACE))
        return -EEXIST;
    long failure = git_publish(call, to->directory, subject, content, old);
    bool is_itself = strcmp(from->path, to->path) == 0;
    return failure || is_itself ? failure : outcome_of(unlinkat(from->directory, from->name, 0));
}

/* Returns OUTCOME_ORDINARY if the kernel may do the rest. */
static long admit_move(const struct call *call, const struct location *from, const struct location *to,
                       struct git_subject *target)
{
    struct git_subject source = git_examine(call, from->path);
    struct stat status;
    struct stat replaced;
    long failure = git_look_at(from, &status);
    /* What is absent can only become a plain file while its name is claimed. Where that is nothing to git,
     * the kernel chooses among the errors. */
    if ((failure == -ENOENT || failure == -ENOTDIR || failure == -ENAMETOOLONG) &&
        !git_must_run_alone(&source) && !git_must_run_alone(target) && !target->file.is_remote)
        return OUTCOME_ORDINARY;
    if (!failure)
        failure = admit_departure(call, &source, from->directory, &status);
    if (failure || !target->rule || target->file.failure)
        return failure ? failure : target->rule ? target->file.failure : OUTCOME_ORDINARY;
    mode_t type = status.st_mode & S_IFMT;
    if (type == S_IFDIR && !git_role_is_frozen(target->file.role))
        return (failure = admit_directory(&source, target)) ? failure : OUTCOME_ORDINARY;
    if (type != S_IFREG || target->file.is_remote)
        return (failure = admit_new_entry(call, target, type == S_IFDIR ? 0 : type, NULL)) ? failure
                                                                                           : OUTCOME_ORDINARY;
    if ((failure = git_admit_marker(call, target)))
        return failure;
    enum git_role role = target->file.role;
    if (git_role_is_reviewed(role) && !git_is_fixed(target))
        return call->flags & ~RENAME_NOREPLACE ? -EINVAL : publish_moved(call, from, to, target);
    /* A hook that runs `git add` replaces the index that the commit has locked. */
    if (role <= GIT_DATA ||
        (role == GIT_LOCK && !call->flags && git_look_at(to, &replaced) == 0 && git_owns_lock(&replaced)))
        return OUTCOME_ORDINARY;
    return git_refuse(call, target, REFUSAL_BY_ROLE);
}

long git_rename(const struct call *call, const struct location *from, const struct location *to)
{
    struct git_subject target = {0};
    long outcome = OUTCOME_ORDINARY;
    if (call->guard->setup.git >= 0 && location_names_entry(from) && location_names_entry(to)) {
        target = git_examine(call, to->path);
        outcome = admit_move(call, from, to, &target);
        /* An exchange is two moves, and each must pass. */
        if (outcome == OUTCOME_ORDINARY && (call->flags & RENAME_EXCHANGE)) {
            struct git_subject source = git_examine(call, from->path);
            outcome = admit_move(call, to, from, &source);
        }
    }
    if (outcome != OUTCOME_ORDINARY)
        return outcome;
    outcome = perform_rename(call, from, to);
    if (outcome == 0 && target.file.role == GIT_LOCK)
        git_adopt_lock(to->directory, target.name);
    if (target.rule && git_is_outdated(call))
        git_forget_places(false);
    return outcome;
}

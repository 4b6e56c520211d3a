/* Runs in the guard, and keeps one invariant on the host: every directory that git would take for a git
 * directory holds only what the user put there, or what has passed a review. So files in one are frozen or
 * reviewed, nothing is moved in unseen, and a directory is checked whole before it gets its last marker.
 *
 * Whatever could change what a path is to git claims every name first, and so runs alone. This file has what
 * opens.c and names.c share. */
#include "guard/git/calls.h"

#include <fcntl.h>
#include <string.h>

#include "guard/git/admission.h"
#include "guard/git/drafts.h"
#include "guard/git/publish.h"

/* Of the claims, when this worker's call began. */
static _Thread_local unsigned generation;

void git_begin_call(struct guard *guard)
{
    git_settle_drafts(guard);
    generation = claims_generation(guard);
}

/* A directory moves only under a claim on every name. If no such claim has been held since the call began,
 * the paths that it found are still where its descriptors are. */
bool git_is_outdated(const struct call *call)
{
    return generation % 2 != 0 || generation != claims_generation(call->guard);
}

void git_note_confirmed(void)
{
    generation = UINT_MAX;
}

bool git_needs_confirming(const struct call *call)
{
    return generation != UINT_MAX && git_is_outdated(call);
}

bool git_must_run_alone(const struct git_subject *subject)
{
    return subject->rule &&
           (subject->file.role > GIT_DATA || subject->file.failure || git_marker_named(subject->name) ||
            subject->file.has_credentials || subject->file.is_remote);
}

int git_look_at(const struct location *location, struct stat *status)
{
    return (int)outcome_of(
        fstatat(location->directory, strrchr(location->path, '/') + 1, status, AT_SYMLINK_NOFOLLOW));
}

/* The narrower claim goes first, or this one would wait for it for ever. Anything may move in that gap, so
 * the path is looked up again, and the caller must examine it again too. */
int git_claim_all(const struct call *call, struct claim *claim, struct location *location)
{
    if (!claim->guard || claim->names[0]) {
        claim_release(claim);
        claim_names(claim, call->guard, NULL, NULL);
    }
    return location_refresh(call, location);
}

size_t git_parent_length(const struct git_subject *subject)
{
    return (size_t)(subject->name - 1 - subject->path);
}

/* Only the step from "not yet" to "is one" needs the check of the whole directory: afterwards each change is
 * judged by its role. */
int git_completes_repository(const struct git_subject *subject)
{
    unsigned marker = subject->rule ? git_marker_named(subject->name) : 0;
    int after = marker ? git_is_directory(subject->path, git_parent_length(subject), marker) : 0;
    int before = after > 0 ? git_is_directory(subject->path, git_parent_length(subject), 0) : 0;
    return after < 0 ? after : before < 0 ? before : after && !before;
}

long git_admit_marker(const struct call *call, struct git_subject *subject)
{
    int completes = git_completes_repository(subject);
    if (completes <= 0)
        return completes;
    if (git_marker_named(subject->name) == MARKER_COMMON && !git_role_is_frozen(subject->file.role)) {
        subject->file.role = GIT_COMMON_PATH;
        subject->file.directory = git_parent_length(subject);
    }
    return git_admit_directory(call, subject->path, git_parent_length(subject));
}

bool git_is_fixed(const struct git_subject *subject)
{
    enum git_role role = subject->file.role;
    return subject->file.kept &&
           (role == GIT_POINTER || role == GIT_COMMON_PATH || role == GIT_WORKTREE_PATH);
}

long git_admit_change(const struct call *call, const struct location *location, bool truncates)
{
    struct git_subject subject = git_examine(call, location->path);
    const struct git_file *file = &subject.file;
    struct stat status;
    if (truncates && file->failure)
        return file->failure;
    /* Git tries whether modes work on its configuration, and a copy of a repository sets those of folders. */
    bool is_harmless =
        truncates ? file->role <= GIT_DATA && !file->has_credentials
                  : !git_role_is_frozen(file->role) ||
                        (!file->kept && fstat(location->file, &status) == 0 && S_ISDIR(status.st_mode));
    return is_harmless ? 0 : git_refuse(call, &subject, REFUSAL_BY_ROLE);
}

/* Calls that create, remove and move names. A rename is allowed only if it changes no decision on anything
 * that it moves, so no other call's judgement can be outdated by a rename from inside. */
#include "guard/names.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "guard/caller.h"
#include "guard/claims.h"
#include "guard/git/calls.h"
#include "guard/granted_names.h"
#include "guard/handlers.h"
#include "guard/judge.h"
#include "guard/links.h"
#include "guard/made_directories.h"
#include "guard/moves.h"
#include "guard/own_sockets.h"
#include "guard/scratch.h"
#include "guard/shared_host/covered.h"
#include "guard/shared_host/places.h"
#include "guard/staged_rename.h"

/* Opens the name itself, even if a slash follows it. */
static int open_entry(const struct location *location)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(location->name, "/"), location->name);
    return open_directly(location->directory, name[0] ? name : "/", O_PATH | O_NOFOLLOW);
}

long admit_new_name(const struct call *call, const struct location *location, struct record *record)
{
    *record = judge_name(call, location->path);
    if (!is_forbidden(record))
        return 0;
    AUTO_CLOSE int entry = open_entry(location);
    return entry >= 0 ? -EEXIST : refuse(call, record);
}

static long admit_old_name(const struct call *call, const struct location *location, struct record *record)
{
    *record = judge_name(call, location->path);
    if (!is_forbidden(record))
        return admit_link_removal(call, location);
    AUTO_CLOSE int entry = open_entry(location);
    return entry == -ENOENT ? entry : refuse(call, record);
}

static long prepare_creation(const struct call *call, const struct location *location, struct record *record)
{
    long failure = admit_new_name(call, location, record);
    return failure ? failure : caller_adopt_umask(call);
}

/* Claims a new name, and judges what follows from the `type` of file that is to have it. `text` is a link's.
 */
static long claim_creation(const struct call *call, struct claim *claim, struct location *location,
                           const struct record *record, mode_t type, const char *text)
{
    long failure = admit_name_beside(call, record);
    if (failure)
        return failure;
    claim_names(claim, call->guard, location->name, NULL);
    failure = git_admit_creation(call, claim, location, type, text);
    return failure || !location->is_held ? failure : granted_names_admit(location->path, type);
}

/* Most calls of mkdir only make sure of a directory. A name that is taken gives EEXIST whatever the rules
 * say, so nothing is judged. That leaves out the names that the view does not show as the host has them, and
 * the directories that the launch made. */
static bool is_plainly_taken(const struct guard *guard, int start, const char *path)
{
    if (guard->setup.names.directories.count > 0 || guard->setup.made_directories.count > 0)
        return false;
    AUTO_CLOSE int entry = open_directly(start, path, O_PATH | O_NOFOLLOW);
    return entry >= 0;
}

static int resolve_new_directory(const struct call *call, struct location *location)
{
    char path[PATH_MAX];
    int length = caller_read_string(call, call->paths[0].address, path, sizeof path);
    int failure = length < 0    ? length
                  : length == 0 ? -ENOENT
                                : caller_path_redirect(call, call->paths[0].directory, path);
    if (failure < 0)
        return failure;
    AUTO_CLOSE int relative = path[0] == '/' ? -1 : caller_open_place(call, call->paths[0].directory);
    int start = path[0] == '/' ? call->guard->root : relative;
    if (start < 0 || is_plainly_taken(call->guard, start, path))
        return start < 0 ? start : -EEXIST;
    return resolve_from(call, start, path, REACH_NAME, QUERY_WRITE, location);
}

long handle_mkdir(struct call *call)
{
    LOCATION(location);
    struct record record;
    AUTO_CLAIM struct claim claim = {0};
    long failure = resolve_new_directory(call, &location);
    if (!failure)
        failure = prepare_creation(call, &location, &record);
    if (!failure)
        failure = claim_creation(call, &claim, &location, &record, S_IFDIR, NULL);
    if (failure)
        return failure;
    return location_conclude(call, &location, &record, make_directory(call, &location, &record));
}

long handle_mknod(struct call *call)
{
    /* The kernel checks the type before the path. */
    long failure = outcome_of(syscall(SYS_mknodat, AT_FDCWD, "", call->values[0], call->values[1]));
    if (failure != -ENOENT)
        return failure;
    LOCATION(location);
    struct record record;
    failure = resolve_name(call, call->paths[0], &location);
    if (!failure)
        failure = prepare_creation(call, &location, &record);
    if (failure)
        return failure;
    AUTO_CLAIM struct claim claim = {0};
    claim_names(&claim, call->guard, location.name, NULL);
    failure = git_admit_creation(call, &claim, &location, call->values[0] & S_IFMT, NULL);
    if (failure)
        return failure;
    long made = syscall(SYS_mknodat, location.directory, location.name, caller_mode(call, call->values[0]),
                        call->values[1]);
    return location_conclude(call, &location, &record, outcome_of(made));
}

long handle_unlink(struct call *call)
{
    if (call->flags & ~AT_REMOVEDIR)
        return -EINVAL;
    LOCATION(location);
    struct record record;
    long failure = resolve_name(call, call->paths[0], &location);
    if (!failure)
        failure = admit_old_name(call, &location, &record);
    if (!failure && !(call->flags & AT_REMOVEDIR))
        failure = admit_removal_after_copy(call, &location, &record);
    if (failure)
        return failure;
    return location_conclude(call, &location, &record, git_unlink(call, &location));
}

long handle_symlink(struct call *call)
{
    char text[PATH_MAX];
    int length = caller_read_string(call, call->values[0], text, sizeof text);
    if (length <= 0)
        return length < 0 ? length : -ENOENT;
    LOCATION(location);
    struct record record;
    AUTO_CLAIM struct claim claim = {0};
    long failure = resolve_name(call, call->paths[0], &location);
    if (!failure)
        failure = admit_new_name(call, &location, &record);
    if (!failure)
        failure = claim_creation(call, &claim, &location, &record, S_IFLNK, text);
    if (failure)
        return failure;
    AUTO_CLOSE int entry = open_entry(&location);
    failure = entry >= 0 ? -EEXIST : admit_link_text(call, &location, text);
    if (failure)
        return failure;
    return location_conclude(call, &location, &record,
                             outcome_of(symlinkat(text, location.directory, location.name)));
}

/* A socket of the host's must not get a name under which it may be reached. */
static long admit_socket(const struct call *call, const struct stat *status, const char *from, const char *to)
{
    struct record source = judge(call, QUERY_UNIX, from);
    if (source.decision.verdict != VERDICT_DENY || socket_is_own(call->guard, status) ||
        judge(call, QUERY_UNIX, to).decision.verdict == VERDICT_DENY)
        return 0;
    return refuse(call, &source);
}

/* Judges what follows from the type of `file`, if it gets the name `to`. */
static long admit_arrival(const struct call *call, int file, const char *from, struct location *to,
                          bool with_links)
{
    struct stat status;
    if (fstat(file, &status) < 0)
        return -errno;
    if (to->is_held && granted_names_admit(to->path, status.st_mode & S_IFMT) < 0)
        return -EPERM;
    if (S_ISSOCK(status.st_mode))
        return admit_socket(call, &status, from, to->path);
    if (!S_ISDIR(status.st_mode))
        return S_ISLNK(status.st_mode) ? admit_moved_link(call, file, to) : 0;
    /* With no mount to move along, only its name keeps the host's directory hidden. */
    if (place_leads_to_private(from))
        return -EBUSY;
    long failure = admit_decision(
        call, from, decide_move(call->guard->setup.paths, POLICY_PATH(from), POLICY_PATH(to->path)));
    return failure || !with_links ? failure : admit_links_below(call, file, to);
}

/* A private directory is a mount of its own in a view, and without one it behaves the same. So what is moved
 * in or out is copied, and each file is judged as it is written. */
static bool crosses_private_root(const struct location *from, const struct location *to)
{
    return private_root(from->path) != private_root(to->path) || from->is_held != to->is_held;
}

long handle_link(struct call *call)
{
    if (call->flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    int flags = (call->flags & AT_EMPTY_PATH) | (call->flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW);
    LOCATION(from);
    LOCATION(to);
    struct record added;
    long failure = resolve_subject(call, flags, QUERY_WRITE, &from);
    if (!failure)
        failure = resolve_name(call, call->paths[1], &to);
    if (!failure)
        failure = admit_new_name(call, &to, &added);
    if (!failure)
        failure = admit_name_beside(call, &added);
    if (failure)
        return failure;
    /* Denies go by name, and the new name would have none. So linking a file counts as writing it. */
    struct record linked = judge(call, QUERY_WRITE, from.path);
    if (is_forbidden(&linked))
        return refuse(call, &linked);
    /* A second name in another grant would let later runs change the file without a grant for it. */
    if ((crosses_private_root(&from, &to) || !place_shares_grant(from.path, to.path)) &&
        added.decision.verdict != VERDICT_DENY)
        return -EXDEV;
    if (must_copy_instead(call, &from, &to))
        return -EXDEV;

    AUTO_CLAIM struct claim claim = {0};
    claim_names(&claim, call->guard, to.name, NULL);
    failure = git_admit_hard_link(call, &claim, &from, &to);
    if (!failure)
        failure = admit_arrival(call, from.file, from.path, &to, false);
    if (failure)
        return failure;
    /* By descriptor, since the old name may hold another file by now. */
    long outcome = outcome_of(linkat(call->guard->own_descriptors, DESCRIPTOR_NAME(from.file), to.directory,
                                     to.name, AT_SYMLINK_FOLLOW));
    /* Programs that cannot link a file from a read-only grant copy it, so that is no denial to report. */
    if (outcome != -EXDEV)
        location_conclude(call, &from, &linked, outcome);
    return location_conclude(call, &to, &added, outcome);
}

static long admit_move(const struct call *call, const struct location *from, struct location *to,
                       bool with_links)
{
    AUTO_CLOSE int entry = open_entry(from);
    /* What is absent now can only become a plain file while its name is claimed. */
    if (entry == -ENOENT || entry == -ENAMETOOLONG || entry == -ENOTDIR)
        return 0;
    return entry < 0 ? entry : admit_arrival(call, entry, from->path, to, with_links);
}

/* Takes the claim under which the rename is to be performed, and judges what it moves. */
static long admit_moves(const struct call *call, struct location *from, struct location *to,
                        struct claim *claim)
{
    if (!location_names_entry(from) || !location_names_entry(to))
        return 0;
    struct statx source;
    struct statx destination;
    if (statx(from->directory, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &source) < 0 ||
        statx(to->directory, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &destination) < 0)
        return -errno;
    if (crosses_private_root(from, to))
        return -EXDEV;
    /* The kernel will answer EXDEV, on which programs copy each file instead. */
    if (source.stx_mnt_id != destination.stx_mnt_id)
        return 0;
    bool with_links = source.stx_ino != destination.stx_ino && links_matter(call, to->path);
    claim_names(claim, call->guard, with_links ? NULL : from->name, with_links ? NULL : to->name);
    long failure = git_prepare_rename(call, claim, from, to);
    if (!failure)
        failure = admit_move(call, from, to, with_links);
    return failure || !(call->flags & RENAME_EXCHANGE) ? failure : admit_move(call, to, from, with_links);
}

static long admit_replacement(const struct call *call, const struct location *from, const struct location *to,
                              struct record *record)
{
    *record = judge_name(call, to->path);
    if (!is_forbidden(record))
        return call->flags & RENAME_NOREPLACE ? 0 : admit_link_removal(call, to);
    AUTO_CLOSE int entry = open_entry(from);
    if (entry < 0)
        return entry;
    return call->flags & RENAME_NOREPLACE ? admit_new_name(call, to, record) : refuse(call, record);
}

long handle_rename(struct call *call)
{
    /* The kernel checks the flags before the paths. */
    long failure = call->flags ? outcome_of(renameat2(AT_FDCWD, "", AT_FDCWD, "", call->flags)) : -ENOENT;
    if (failure != -ENOENT)
        return failure;
    LOCATION(from);
    LOCATION(to);
    struct record removed;
    struct record added;
    failure = resolve_name(call, call->paths[0], &from);
    if (failure)
        return failure;
    failure = resolve_name(call, call->paths[1], &to);
    /* The kernel would have stopped earlier at a first directory that cannot be searched. */
    if (failure)
        return faccessat(from.directory, ".", F_OK, 0) < 0 ? -errno : failure;
    failure = admit_old_name(call, &from, &removed);
    if (!failure)
        failure = admit_replacement(call, &from, &to, &added);
    if (!failure)
        failure = admit_name_beside(call, &added);
    if (!failure)
        failure = admit_rename_to_scratch(call, &from, &removed, &to, &added);
    if (failure)
        return failure;

    AUTO_CLAIM struct claim claim = {0};
    failure = admit_moves(call, &from, &to, &claim);
    if (failure)
        return failure;
    long outcome = claim.guard
                       ? git_rename(call, &from, &to)
                       : outcome_of(renameat2(from.directory, from.name, to.directory, to.name, call->flags));
    location_conclude(call, &from, &removed, outcome);
    return location_conclude(call, &to, &added, outcome);
}

/* stat, access and readlink. The kernel answers these from the view, which is safe whatever the caller
 * changes meanwhile. The guard answers only where an open would give another file than the view has. */
#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "guard/blank.h"
#include "guard/caller.h"
#include "guard/granted_names.h"
#include "guard/handlers.h"
#include "guard/judge.h"
#include "guard/shared_host/covered.h"
#include "guard/shared_host/places.h"

struct found {
    int file;
    int substitute; /* what an open gives instead, or -1. Programs such as cp compare the two */
    bool is_blank;
};

typedef long lookup_function(const struct call *call, const struct found *found);
static lookup_function answer_readlink;

/* Scripts test for a file before they open it, so a learned policy needs the files that were only looked at.
 */
static void record_lookup(const struct call *call)
{
    LOCATION(location);
    struct stat status;
    if (resolve_subject(call, call->flags & AT_SYMLINK_NOFOLLOW, QUERY_READ, &location) == 0 &&
        fstat(location.file, &status) == 0 && !S_ISDIR(status.st_mode) &&
        !blanking_rule(call, location.path)) {
        struct record record = judge(call, QUERY_READ, location.path);
        location_conclude(call, &location, &record, 0);
    }
}

/* Without a view the kernel would show a file that an open then does not find, and Maven and git give up at
 * that. */
static bool is_hidden_file(const struct call *call, const struct location *location)
{
    struct stat status;
    struct record read = judge(call, QUERY_READ, location->path);
    return place_is_absent(call->guard, &read) && !is_forbidden(&read) && !location->through_proc &&
           fstat(location->file, &status) == 0 && S_ISREG(status.st_mode);
}

/* A relative path seldom leaves the grants, so it is spared the walk. */
static bool may_be_hidden_file(const struct call *call, const char *path)
{
    struct stat status;
    return call->guard->setup.scope.shares_host && path[0] == '/' && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode);
}

/* Returns whether the path may be one for the guard, after resolving it. */
static bool resolve_if_notable(struct call *call, bool follows, bool hides, struct location *location,
                               int *failure)
{
    const struct guard_scope *scope = &call->guard->setup.scope;
    char path[PATH_MAX];
    if ((!scope->names && !scope->blanks && !scope->shares_host) ||
        caller_read_string(call, call->paths[0].address, path, sizeof path) <= 0)
        return false;
    bool is_redirected = caller_path_redirect(call, call->paths[0].directory, path) > 0;
    if (!is_redirected && !may_reach_granted_name(path) && !blank_is_mentioned(path) &&
        !(hides && may_be_hidden_file(call, path)))
        return false;
    call->only_observed = true;
    *failure = resolve_string(call, call->paths[0].directory, path, follows ? REACH_FILE : REACH_LINK,
                              QUERY_READ, location);
    location->left_view |= is_redirected;
    return true;
}

bool lookup_leaves_view(const struct call *call, bool follows)
{
    struct call trial = *call;
    LOCATION(location);
    int failure;
    return resolve_if_notable(&trial, follows, false, &location, &failure) && location.left_view;
}

static long look_up(struct call *call, lookup_function *answer)
{
    call->only_observed = call->passes_blank_links = true;
    if (call->guard->setup.scope.lookups)
        record_lookup(call);
    LOCATION(location);
    int failure;
    if (!resolve_if_notable(call, !(call->flags & AT_SYMLINK_NOFOLLOW), answer != answer_readlink, &location,
                            &failure))
        return OUTCOME_CONTINUE;
    if (failure || location.file < 0)
        return !location.left_view ? OUTCOME_CONTINUE : failure ? failure : location.file;
    struct found found = {location.file, .substitute = blank_substitute(call, &location)};
    found.is_blank = found.substitute >= 0;
    if (!found.is_blank && !location.left_view)
        return is_hidden_file(call, &location) ? -ENOENT : OUTCOME_CONTINUE;
    AUTO_CLOSE int listing = -1;
    struct stat status;
    if (location.is_held && fstat(location.file, &status) == 0 && S_ISDIR(status.st_mode)) {
        listing = granted_names_show(location.path, fcntl(location.file, F_DUPFD_CLOEXEC, 0));
        found.substitute = listing;
    }
    return answer(call, &found);
}

static long answer_stat(const struct call *call, const struct found *found)
{
    struct stat status;
    struct stat other;
    if (fstat(found->is_blank ? found->substitute : found->file, &status) < 0)
        return -errno;
    if (found->substitute >= 0 && fstat(found->substitute, &other) == 0) {
        status.st_dev = other.st_dev;
        status.st_ino = other.st_ino;
    }
    if (found->is_blank)
        status.st_nlink = 1;
    return caller_write(call, call->values[0], &status, sizeof status);
}

static long answer_statx(const struct call *call, const struct found *found)
{
    struct statx status;
    struct stat other;
    if (statx(found->is_blank ? found->substitute : found->file, "", call->flags | AT_EMPTY_PATH,
              (unsigned)call->values[0], &status) < 0)
        return -errno;
    if (found->substitute >= 0 && fstat(found->substitute, &other) == 0) {
        status.stx_dev_major = major(other.st_dev);
        status.stx_dev_minor = minor(other.st_dev);
        status.stx_ino = other.st_ino;
    }
    if (found->is_blank)
        status.stx_nlink = 1;
    return caller_write(call, call->values[1], &status, sizeof status);
}

static long answer_access(const struct call *call, const struct found *found)
{
    int mode = (int)call->values[0];
    if (found->is_blank)
        return mode & (W_OK | X_OK) ? -EACCES : 0;
    return outcome_of(faccessat(found->file, "", mode, AT_EMPTY_PATH | (call->flags & AT_EACCESS)));
}

static long answer_readlink(const struct call *call, const struct found *found)
{
    char text[PATH_MAX];
    int room = (int)call->values[1];
    ssize_t length =
        room <= 0 ? -1 : readlinkat(found->file, "", text, room < PATH_MAX ? (size_t)room : PATH_MAX);
    if (length < 0)
        return -EINVAL;
    int failure = caller_write(call, call->values[0], text, (size_t)length);
    return failure ? failure : length;
}

static long answer_listxattr(const struct call *call, const struct found *found)
{
    size_t room = call->values[1] < XATTR_LIST_MAX ? call->values[1] : XATTR_LIST_MAX;
    AUTO_FREE char *names = malloc(room + 1);
    long length = names ? outcome_of(listxattr(DESCRIPTOR_PATH(found->file), names, room)) : -ENOMEM;
    int failure = length > 0 && room > 0 ? caller_write(call, call->values[0], names, (size_t)length) : 0;
    return failure ? failure : length;
}

long handle_listxattr(struct call *call)
{
    return look_up(call, answer_listxattr);
}

static long answer_statfs(const struct call *call, const struct found *found)
{
    struct statfs status;
    return fstatfs(found->file, &status) < 0 ? -errno
                                             : caller_write(call, call->values[0], &status, sizeof status);
}

long handle_statfs(struct call *call)
{
    return look_up(call, answer_statfs);
}

long handle_stat(struct call *call)
{
    return look_up(call, answer_stat);
}

long handle_statx(struct call *call)
{
    return look_up(call, answer_statx);
}

/* Without a view the kernel would promise what an open then refuses. */
static long answer_as_view(const struct call *call)
{
    LOCATION(location);
    struct stat status;
    if (resolve_subject(call, call->flags & AT_SYMLINK_NOFOLLOW, QUERY_READ, &location) < 0 ||
        fstat(location.file, &status) < 0 || (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return OUTCOME_CONTINUE;
    if (is_hidden_file(call, &location))
        return -ENOENT;
    if (!(call->values[0] & W_OK) || location.directory < 0)
        return OUTCOME_CONTINUE;
    struct decision decision = judge(call, QUERY_WRITE, location.path).decision;
    return decision.verdict == VERDICT_DENY && decision.reason != REASON_DENY_RULE ? -EROFS
                                                                                   : OUTCOME_CONTINUE;
}

long handle_access(struct call *call)
{
    long outcome = look_up(call, answer_access);
    bool may_differ = call->guard->setup.scope.shares_host && call->values[0] != F_OK;
    return outcome == OUTCOME_CONTINUE && may_differ ? answer_as_view(call) : outcome;
}

long handle_readlink(struct call *call)
{
    return look_up(call, answer_readlink);
}

/* Recognises scratch space, and names that would land there by mistake. Runs in the guard, on the command's
 * paths. This protects the user's work from being lost, and is no part of the confinement. */
#include "guard/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/characters.h"
#include "base/path.h"
#include "guard/judge.h"
#include "guard/procfs.h"
#include "guard/shared_host/places.h"
#include "policy/beside.h"

static bool is_shared_memory(const struct record *record)
{
    return record->decision.reason == REASON_BUILT_IN && path_covers("/dev/shm", POLICY_PATH(record->target));
}

bool is_scratch(const struct record *record)
{
    const struct decision *decision = &record->decision;
    return is_shared_memory(record) ||
           (decision->reason == REASON_PRIVATE && decision->rules[0]->source.kind == RULE_SCRATCH);
}

bool is_temporary(const struct record *record)
{
    return is_scratch(record) &&
           (is_shared_memory(record) || record->decision.rules[0]->path.root == ROOT_TMP);
}

uint64_t mount_of(int directory, const char *name)
{
    struct statx status;
    return statx(directory, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &status) == 0
               ? status.stx_mnt_id
               : 0;
}

/* As a script's /tmp/list.$$ does. */
static bool ends_with_process(const struct call *call, const char *name)
{
    const char *dot = strrchr(name, '.');
    struct stat status;
    return dot && dot > name && !strchr(ASCII_DIGITS, dot[-1]) && dot[1] &&
           !dot[1 + strspn(dot + 1, ASCII_DIGITS)] && strcmp(dot, ".1") != 0 &&
           fstatat(call->guard->proc, dot + 1, &status, 0) == 0;
}

/* As /tmp/tmux-1000 does. */
static bool ends_with_user(const char *name)
{
    char ending[1 + NUMBER_SIZE];
    snprintf(ending, sizeof ending, "-%u", geteuid());
    return string_ends_with(name, ending);
}

/* mkstemp() and shm_open() open for reading too, which a copy or a redirection does not. */
static bool opens_temporary_file(const struct call *call, const struct record *record)
{
    if (call->creates != CREATES_FILE || (call->flags & O_ACCMODE) != O_RDWR)
        return false;
    return is_shared_memory(record) ? call->flags & O_NOFOLLOW
                                    : (call->flags & O_EXCL) && !(call->values[0] & (S_IRWXG | S_IRWXO));
}

static bool may_be_mkdtemp(const struct call *call)
{
    return call->creates == CREATES_DIRECTORY && call->paths[0].directory == AT_FDCWD &&
           (call->values[0] & ACCESSPERMS) == S_IRWXU;
}

int admit_name_beside(const struct call *call, const struct record *record)
{
    struct stat status;
    if (!call->creates || !is_temporary(record) ||
        !is_beside_workspace(call->guard->setup.paths, POLICY_PATH(record->target)) ||
        lstat(record->target, &status) == 0)
        return 0;
    const char *name = strrchr(record->target, '/') + 1;
    if (opens_temporary_file(call, record) || ends_with_process(call, name) ||
        (call->creates == CREATES_DIRECTORY && ends_with_user(name)) ||
        (may_be_mkdtemp(call) && strpbrk(name + 1, ASCII_DIGITS ASCII_UPPER)))
        return 0;
    send_record(call,
                &(struct record){.kind = QUERY_WRITE, .target = record->target, .changes_directory = true});
    /* A random name is now and then all small letters. On this error mkdtemp() draws another. */
    return may_be_mkdtemp(call) ? -EEXIST : -EROFS;
}

/* Opens files for the caller, and watches them. The guard opens the file that it judged and hands over the
 * descriptor. No open here follows a link by name: one that the command swaps in after the judgement gives
 * ELOOP, and the path is walked and judged again. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/sysmacros.h>

#include "base/path.h"
#include "guard/blank.h"
#include "guard/caller.h"
#include "guard/git/calls.h"
#include "guard/granted_names.h"
#include "guard/handlers.h"
#include "guard/handover.h"
#include "guard/judge.h"
#include "guard/moves.h"
#include "guard/proc_owner.h"
#include "guard/resolve.h"
#include "guard/scratch.h"
#include "guard/shared_host/covered.h"
#include "guard/shared_host/held.h"
#include "guard/shared_host/places.h"
#include "guard/shared_host/terminals.h"
#include "guard/workers.h"
#include "kernel/open.h"

/* open() ignores other bits, where openat2() would refuse them. */
#define KNOWN_FLAGS                                                                                          \
    (O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | O_ASYNC |          \
     O_DIRECT | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_TMPFILE)
#define UNNAMED (O_TMPFILE & ~O_DIRECTORY)

enum {
    NEEDS_FULL_WALK = -6000,
    MAX_ATTEMPTS = 16, /* at a name that keeps turning into a link */
};

struct opening {
    struct call *call;
    int start;
    const char *path;
    int flags;
    mode_t mode;
};

static bool changes_content(int flags)
{
    return (flags & (O_ACCMODE | O_TRUNC | UNNAMED)) != 0;
}

static enum query_kind kind_of(int flags)
{
    return changes_content(flags) || (flags & O_CREAT) ? QUERY_WRITE : QUERY_READ;
}

static bool must_create(int flags)
{
    return (flags & O_CREAT) && (flags & O_EXCL);
}

/* May wait for a FIFO's peer or a lease. */
static int try_open(int directory, const char *name, int flags, mode_t mode)
{
    return open_without_links(directory, name, flags, flags & (O_CREAT | UNNAMED) ? mode : 0);
}

static int open_name(const struct opening *opening, int directory, const char *name, int flags)
{
    if (must_create(flags) || (flags & (O_NONBLOCK | O_DIRECTORY)))
        return (int)outcome_of(try_open(directory, name, flags, opening->mode));
    return (int)INTERRUPTIBLE(opening->call, try_open(directory, name, flags, opening->mode));
}

static bool is_shared_terminal(const struct call *call, const char *path)
{
    return !call->guard->setup.walls.has_view &&
           (path_covers("/dev/pts", path) || strcmp(path, "/dev/ptmx") == 0);
}

/* Leaves the open to the kernel, which saves the hand-over. That is safe whatever the caller changes
 * meanwhile, since the command's own Landlock rules let it read nothing that the policy does not. The lookup
 * only makes sure that no link leads to what the guard would have to provide, such as a file in /proc. */
static int leave_to_kernel(const struct opening *opening)
{
    AUTO_CLOSE int file = open_directly(opening->start, opening->path, O_PATH);
    return file >= 0 ? OUTCOME_CONTINUE : file == -ENOENT ? file : NEEDS_FULL_WALK;
}

/* A path with no link and no `..` leads where its text says, so one system call can walk and open it. */
static int open_plain_path(const struct opening *opening)
{
    const struct call *call = opening->call;
    char real[2 * PATH_MAX];
    real[0] = '\0';
    if (path_has_parent_step(opening->path) ||
        (opening->path[0] != '/' && (descriptor_locate(call->guard, opening->start, real) < 0 || !real[0])))
        return NEEDS_FULL_WALK;
    stpcpy(stpcpy(strchr(real, '\0'), "/"), opening->path);
    path_normalise(real);
    if (path_covers("/proc", real) || strcmp(real, "/dev/tty") == 0 || is_shared_terminal(call, real))
        return NEEDS_FULL_WALK;

    struct record record = judge(call, kind_of(opening->flags), real);
    bool reported = absence_matters(call, &record) || call->guard->setup.level == RECORD_ALL;
    if (reported || granted_names_concern(call, -1, real) || git_concerns_open(call, real, opening->flags))
        return NEEDS_FULL_WALK;
    /* A private directory may have been reached by a redirection, which the kernel would not follow. */
    if (call->guard->setup.scope.direct_reads && record.kind == QUERY_READ &&
        record.decision.reason == REASON_GRANTED && !private_root(real))
        return leave_to_kernel(opening);
    int failure = admit_name_beside(call, &record);
    if (failure)
        return failure;
    note_possible_copy(&record, opening->flags);
    AUTO_CLOSE int file = open_name(opening, opening->start, opening->path, opening->flags);
    bool is_walled = (file == -EROFS && record.decision.reason == REASON_PRIVATE) ||
                     (file == -EACCES && place_is_absent(call->guard, &record));
    if (file == -ELOOP || is_walled || (file >= 0 && !must_create(opening->flags) && is_on_procfs(file)))
        return NEEDS_FULL_WALK;
    return take_descriptor(&file);
}

/* /dev/tty would give the guard's own terminal. */
static int open_terminal(const struct opening *opening, const struct location *location, int flags)
{
    const struct call *call = opening->call;
    struct process_state state;
    int failure = process_read_state(call->guard, call->thread, &state);
    if (failure)
        return failure;
    if (state.terminal && state.session == getsid(0))
        return open_name(opening, location->directory, location->name, flags);
    if (major(state.terminal) != PSEUDO_TERMINAL_MAJOR)
        return -ENXIO;
    char name[sizeof "/dev/pts/" + NUMBER_SIZE];
    snprintf(name, sizeof name, "/dev/pts/%u", minor(state.terminal));
    int file = open_name(opening, AT_FDCWD, name, flags & ~O_CREAT);
    return file == -ENOENT ? -ENXIO : file;
}

/* The link in /proc leads to the file itself, even if that is another link. */
static int reopen(const struct opening *opening, const struct location *location, int flags)
{
    /* O_NOFOLLOW shows in F_GETFL. Without a name it can only have reached a directory, and a slash makes
     * the kernel follow the link to that all the same. */
    bool keeps_flag = (flags & O_NOFOLLOW) && location->directory < 0;
    char name[NUMBER_SIZE + 1];
    snprintf(name, sizeof name, keeps_flag ? "%d/" : "%d", location->file);
    return openat(opening->call->guard->own_descriptors, name,
                  (keeps_flag ? flags : flags & ~O_NOFOLLOW) | O_CLOEXEC, opening->mode);
}

static int open_location(const struct opening *opening, const struct location *location, int flags)
{
    const struct call *call = opening->call;
    if (location->file < 0 && is_on_procfs(location->directory))
        return location->file;
    /* Only the file that was checked may be opened in /proc, where a name can pass to another process. */
    enum proc_owner owner = location->file < 0 ? PROC_NOT : proc_owner(call, location->file, location->path);
    if (owner == PROC_CALLER)
        return (int)AS_TRACER(opening->call, reopen(opening, location, flags));
    /* So can a terminal's. */
    if (location->file >= 0 && is_shared_terminal(call, location->path)) {
        int file = (int)INTERRUPTIBLE(call, reopen(opening, location, flags));
        terminal_adopt(file);
        return file;
    }
    if (owner != PROC_NOT || location->directory < 0)
        return (int)INTERRUPTIBLE(call, reopen(opening, location, flags));
    if (location->file >= 0 && strcmp(location->path, "/dev/tty") == 0 && !must_create(flags))
        return open_terminal(opening, location, flags);
    return open_name(opening, location->directory, location->name, flags);
}

static int judge_and_open(const struct opening *opening, struct location *location)
{
    const struct call *call = opening->call;
    int flags = opening->flags;
    bool creates = (flags & O_CREAT) && location->file == -ENOENT;
    if (location->file < 0 && !creates)
        return location_require(call, kind_of(flags), location);
    if (!creates && must_create(flags))
        return -EEXIST;

    struct record record =
        creates ? judge_name(call, location->path) : judge(call, kind_of(flags), location->path);
    if (!creates && !changes_content(flags) && record.kind == QUERY_WRITE) {
        /* O_CREAT on a file that exists only reads it, provided that it cannot be created after all. */
        if (is_forbidden(&record))
            flags &= ~O_CREAT;
        record = judge(call, QUERY_READ, location->path);
    }
    if (!creates && record.kind == QUERY_READ &&
        (location->blank_link || blanking_rule(call, location->path)))
        return blank_open(call, location, flags);
    bool is_output = location->directory < 0 && place_is_output(location->file);
    if (creates || is_output ? is_forbidden(&record) : is_forbidden_on(call, location->file, &record))
        return (int)refuse(call, &record);
    int failure = admit_name_beside(call, &record);
    if (failure)
        return failure;
    note_possible_copy(&record, flags);
    int file = git_open(call, location, &flags, opening->mode);
    if (file == OUTCOME_ORDINARY)
        file = open_location(opening, location, flags);
    if (file >= 0 && location->is_held)
        file = granted_names_show(location->path, file);
    location_conclude(call, location, &record, file);
    /* Programs do without a file that is missing, and give up at one that they may not read. */
    struct stat status;
    bool is_hidden = file == -EACCES && record.kind == QUERY_READ && place_is_absent(call->guard, &record) &&
                     fstat(location->file, &status) == 0 && !S_ISDIR(status.st_mode);
    return is_hidden ? -ENOENT : file;
}

static int open_any_path(const struct opening *opening)
{
    int flags = opening->flags;

    bool follows = !must_create(flags) && !(flags & O_NOFOLLOW);
    enum reach reach = follows ? REACH_FILE : REACH_LINK;
    if ((flags & O_CREAT) && (follows || string_ends_with(opening->path, "/")))
        reach = REACH_CREATED;
    int file = -ELOOP;
    for (int attempt = 0; file == -ELOOP && attempt < (follows ? MAX_ATTEMPTS : 1); attempt++) {
        LOCATION(location);
        int failure =
            resolve_from(opening->call, opening->start, opening->path, reach, kind_of(flags), &location);
        if (failure)
            return failure;
        /* The kernel creates nothing under a name that ends with a slash. This only gets its errno. */
        if ((flags & O_CREAT) && location.directory >= 0 && strchr(location.name, '/'))
            return open_name(opening, location.directory, location.name, flags);
        file = judge_and_open(opening, &location);
    }
    return file;
}

/* What the kernel checks before it looks at the path, and the state that it would take from the caller. */
static int prepare(const struct opening *opening)
{
    int flags = opening->flags;
    int failure = flags & (O_CREAT | O_TRUNC) ? caller_check_room(opening->call) : 0;
    return failure || !(flags & (O_CREAT | UNNAMED)) ? failure : caller_adopt_umask(opening->call);
}

/* Lets the kernel refuse a combination of flags, which it does before it finds the empty path missing. */
static int check_flags(int flags)
{
    bool doubtful = (flags & UNNAMED) || ((flags & O_CREAT) && (flags & O_DIRECTORY));
    return doubtful && open_directly(AT_FDCWD, "", flags) == -EINVAL ? -EINVAL : 0;
}

long handle_open(struct call *call)
{
    /* This flag is in a register, where the caller cannot change it, and it gives access to nothing. */
    if ((call->flags & O_PATH) && !lookup_leaves_view(call, !(call->flags & O_NOFOLLOW)))
        return OUTCOME_CONTINUE;
    /* The kernel hands over no such descriptor, so a granted name is opened for reading instead. */
    if (call->flags & O_PATH)
        call->flags = O_NONBLOCK | (call->flags & (O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    call->passes_blank_links = true;
    char path[PATH_MAX];
    struct opening opening = {
        .call = call,
        .start = call->guard->root,
        .path = path,
        .flags = (call->flags & KNOWN_FLAGS) | O_NOCTTY,
        .mode = call->values[0] & ALLPERMS,
    };
    int failure = check_flags(opening.flags);
    int length = failure ? failure : caller_read_string(call, call->paths[0].address, path, sizeof path);
    failure = length < 0 ? length : length == 0 ? -ENOENT : prepare(&opening);
    if (!failure)
        failure = caller_path_redirect(call, call->paths[0].directory, path);
    if (failure < 0)
        return failure;
    opening.mode = caller_mode(call, opening.mode);
    AUTO_CLOSE int directory = -1;
    if (path[0] != '/')
        opening.start = directory = caller_open_place(call, call->paths[0].directory);
    if (opening.start < 0)
        return opening.start;

    int file = open_plain_path(&opening);
    if (file == NEEDS_FULL_WALK)
        file = open_any_path(&opening);
    close_descriptor(&directory);
    failure = file < 0 ? file : (int)git_confirm_open(call, file, opening.flags);
    if (failure)
        close_descriptor(&file);
    return failure ? failure : hand_over(call, file, call->flags);
}

/* The events of a directory name its entries, so a watch is a way of listing it. */
long handle_watch(struct call *call)
{
    uint32_t mask = (uint32_t)call->values[1];
    AUTO_CLOSE int watcher = call->guard->setup.scope.shares_host
                                 ? held_watcher(call, (int)call->values[0])
                                 : caller_open_file(call, (int)call->values[0]);
    if (watcher < 0)
        return watcher;
    call->passes_blank_links = true;
    LOCATION(location);
    int failure =
        resolve_subject(call, mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0, QUERY_READ, &location);
    if (failure)
        return failure;
    struct record record = judge(call, QUERY_READ, location.path);
    if (is_forbidden(&record) && !blanking_rule(call, location.path))
        return refuse(call, &record);
    if (place_is_absent(call->guard, &record))
        return -ENOENT;
    return outcome_of(inotify_add_watch(watcher, DESCRIPTOR_PATH(location.file), mask & ~IN_DONT_FOLLOW));
}

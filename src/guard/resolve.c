/* Walks hostile paths. The kernel takes every stretch that has no link in it. Links are read and followed
 * here, because /proc/self and the links below it mean something else to the guard than to the caller. */
#include "guard/resolve.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "guard/caller.h"
#include "guard/granted_names.h"
#include "guard/judge.h"
#include "guard/proc_owner.h"
#include "guard/shared_host/covered.h"
#include "guard/shared_host/places.h"
#include "kernel/open.h"

enum {
    MAX_LINKS = 40, /* as in the kernel */
    WALK_ON = 1,
};

struct walk {
    const struct call *call;
    struct location *location;
    enum reach reach;
    enum query_kind kind;
    char *rest;
    int links;
};

void location_release(struct location *location)
{
    close_descriptor(&location->directory);
    close_descriptor(&location->file);
}

bool location_names_entry(const struct location *location)
{
    size_t length = strcspn(location->name, "/");
    return length > 2 || strspn(location->name, ".") < length;
}

int open_directly(int directory, const char *path, int flags)
{
    return (int)outcome_of(open_without_links(directory, path, flags, 0));
}

/* Passes on a descriptor from which a walk can go on, and closes any other. */
static int only_directory(int file)
{
    struct stat status;
    if (file < 0 || (fstat(file, &status) == 0 && S_ISDIR(status.st_mode)))
        return file;
    close(file);
    return -ENOTDIR;
}

int open_start(const struct call *call, int directory, const char *path)
{
    if (path[0] == '/')
        return (int)outcome_of(fcntl(call->guard->root, F_DUPFD_CLOEXEC, 0));
    int start = caller_open_place(call, directory);
    return directory == AT_FDCWD ? start : only_directory(start);
}

static void enter(struct walk *walk, int directory, char *rest)
{
    close_descriptor(&walk->location->directory);
    walk->location->directory = directory;
    walk->rest = rest + strspn(rest, "/");
}

/* Opens the part of the text before `end`. */
static int open_until(const struct walk *walk, char *end, int flags)
{
    char saved = *end;
    *end = '\0';
    int file = open_directly(walk->location->directory, walk->rest, O_PATH | flags);
    *end = saved;
    return file;
}

static char *last_component(char *text)
{
    char *last = text + strlen(text);
    while (last > text && last[-1] == '/')
        last--;
    while (last > text && last[-1] != '/')
        last--;
    return last;
}

/* Sets the location's path to that of its directory, followed by `length` bytes of `rest`. */
static int name_below(const struct call *call, struct location *location, const char *rest, size_t length)
{
    int failure = descriptor_locate(call->guard, location->directory, location->path);
    if (failure)
        return failure;
    size_t used = strlen(location->path);
    if (used == 0)
        return -ENOTDIR;
    if (used + 1 + length >= sizeof location->path)
        return -ENAMETOOLONG;
    *(char *)mempcpy(stpcpy(location->path + used, "/"), rest, length) = '\0';
    path_normalise(location->path);
    return 0;
}

static int name_place(const struct walk *walk)
{
    return name_below(walk->call, walk->location, walk->rest, strlen(walk->rest));
}

int location_refresh(const struct call *call, struct location *location)
{
    return name_below(call, location, location->name, strlen(location->name));
}

static void report_missing(const struct call *call, enum query_kind kind, const struct location *location,
                           bool is_name)
{
    struct record record = judge(call, kind, location->path);
    record.changes_directory = is_name;
    char directory[PATH_MAX];
    if (absence_matters(call, &record) && descriptor_locate(call->guard, location->directory, directory) == 0)
        report_absence(call, &record, directory);
}

static int give_up(const struct walk *walk, int failure)
{
    if ((failure == -ENOENT || failure == -EACCES) && name_place(walk) == 0)
        report_missing(walk->call, walk->kind, walk->location, walk->reach == REACH_NAME);
    return failure;
}

/* Ends the walk on a file that was not reached by its name. */
static int arrive_at(struct walk *walk, int file)
{
    struct location *location = walk->location;
    close_descriptor(&location->directory);
    location->file = file;
    return descriptor_locate(walk->call->guard, file, location->path);
}

static int redirect_text(struct location *location)
{
    const char *before = private_root(location->text);
    int failure = place_redirect(location->text, sizeof location->text);
    const char *after = private_root(location->text);
    location->is_redirected |= after && after != before;
    return failure;
}

/* Puts a link's text in place of the component that ends at `end`. */
static int splice_link(struct walk *walk, const char *end, const char *text)
{
    struct location *location = walk->location;
    size_t length = strlen(text);
    size_t rest_size = strlen(end) + 1;
    if (length + rest_size > sizeof location->text)
        return -ENAMETOOLONG;
    memmove(location->text + length, end, rest_size);
    memcpy(location->text, text, length); // NOLINT(bugprone-not-null-terminated-result): the rest follows
    walk->rest = location->text;
    if (text[0] != '/')
        return WALK_ON;
    int failure = redirect_text(location);
    int root = failure ? failure : open_start(walk->call, AT_FDCWD, text);
    if (root < 0)
        return root;
    enter(walk, root, location->text);
    return WALK_ON;
}

static int open_magic_link(const struct walk *walk, enum proc_owner owner, const char *name)
{
    int directory = walk->location->directory;
    if (owner != PROC_CALLER)
        return (int)outcome_of(openat(directory, name, O_PATH | O_CLOEXEC));
    int file = (int)AS_TRACER(walk->call, openat(directory, name, O_PATH | O_CLOEXEC));
    /* The fd directory of a process that is not dumpable is closed to all others, tracers too. */
    char *end;
    long number = strtol(name, &end, 10);
    if (file != -EACCES || *end || number < 0 || number > INT_MAX || !strstr(walk->location->path, "/fd/"))
        return file;
    file = caller_open_place(walk->call, (int)number);
    return file == -EBADF ? -ENOENT : file;
}

/* Follows a link such as /proc/PID/fd/N, which leads to a file rather than to a path. */
static int jump(struct walk *walk, enum proc_owner owner, const char *name, char *end)
{
    int file = open_magic_link(walk, owner, name);
    if (*end)
        file = only_directory(file);
    if (file < 0)
        return file;
    if (!end[strspn(end, "/")])
        return arrive_at(walk, file);
    enter(walk, file, end);
    return WALK_ON;
}

/* `failure` is why the component could not be opened, and stands if it is no link after all. */
static int follow_text(struct walk *walk, const char *name, const char *end, int failure)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(walk->location->directory, name, text, sizeof text - 1);
    if (length > 0) {
        text[length] = '\0';
        return splice_link(walk, end, text);
    }
    /* A link that has just been replaced: look again. */
    return failure == -ELOOP ? WALK_ON : give_up(walk, failure);
}

static int follow_in_proc(struct walk *walk, const char *name, char *end, int failure)
{
    struct location *location = walk->location;
    int unplaced = descriptor_locate(walk->call->guard, location->directory, location->path);
    if (unplaced)
        return unplaced;
    location->through_proc = true;
    bool at_top = strcmp(location->path, "/proc") == 0;
    stpcpy(stpcpy(strchr(location->path, '\0'), "/"), name);
    enum proc_owner owner = proc_owner(walk->call, location->directory, location->path);
    if (owner == PROC_REFUSED)
        return -EACCES;
    if (!at_top)
        return jump(walk, owner, name, end);
    if (strcmp(name, "self") != 0 && strcmp(name, "thread-self") != 0)
        return follow_text(walk, name, end, failure);
    pid_t process = caller_process(walk->call);
    char text[sizeof "/task/" + 2 * NUMBER_SIZE];
    snprintf(text, sizeof text, name[0] == 's' ? "%d" : "%d/task/%d", process, walk->call->thread);
    return process < 0 ? process : splice_link(walk, end, text);
}

/* A deny holds for a name even if the host makes it a link, or a link of one of its ancestors. */
static int admit_link(const struct walk *walk, const char *end)
{
    struct location *location = walk->location;
    size_t length = path_has_parent_step(end) ? (size_t)(end - walk->rest) : strlen(walk->rest);
    int failure = name_below(walk->call, location, walk->rest, length);
    if (failure)
        return failure;
    struct record record = judge(walk->call, walk->kind, location->path);
    const struct rule *blank = walk->call->passes_blank_links && walk->kind == QUERY_READ
                                   ? blanking_rule(walk->call, location->path)
                                   : NULL;
    if (blank)
        location->blank_link = blank;
    else if (is_forbidden(&record) && !walk->call->only_observed)
        return (int)refuse(walk->call, &record);
    if (walk->links == 1 && walk->call->guard->setup.level == RECORD_ALL && name_place(walk) == 0 &&
        strlen(location->path) < sizeof location->named)
        stpcpy(location->named, location->path);
    return 0;
}

static int follow(struct walk *walk, char *end, int failure)
{
    char name[PATH_MAX];
    size_t length = (size_t)(end - walk->rest);
    if (length >= sizeof name)
        return -ENAMETOOLONG;
    *(char *)mempcpy(name, walk->rest, length) = '\0';
    if (++walk->links > MAX_LINKS)
        return -ELOOP;
    if (is_on_procfs(walk->location->directory))
        return follow_in_proc(walk, name, end, failure);
    int refusal = failure == -ELOOP ? admit_link(walk, end) : 0;
    return refusal ? refusal : follow_text(walk, name, end, failure);
}

/* Goes a component at a time, up to the link or the failure that stopped the kernel. */
static int step_towards(struct walk *walk, const char *last)
{
    while (walk->rest < last) {
        char *end = strchr(walk->rest, '/');
        int next = open_until(walk, end, O_DIRECTORY);
        if (next < 0)
            return next == -ELOOP || next == -EACCES ? follow(walk, end, next) : give_up(walk, next);
        enter(walk, next, end);
    }
    return WALK_ON;
}

static int take_last(struct walk *walk)
{
    struct location *location = walk->location;
    char *end = strchrnul(walk->rest, '/');
    location->name = walk->rest[0] ? walk->rest : "/";
    if (walk->reach == REACH_NAME || (walk->reach == REACH_CREATED && *end))
        return name_place(walk);

    bool follows = walk->reach != REACH_LINK || *end;
    int file = open_directly(location->directory, location->name, O_PATH | (follows ? 0 : O_NOFOLLOW));
    if (file == -ELOOP || (file == -EACCES && follows && is_on_procfs(location->directory)))
        return follow(walk, end, file);
    bool is_dots = end - walk->rest <= 2 && walk->rest + strspn(walk->rest, ".") == end;
    if (is_dots)
        return file < 0 ? file : arrive_at(walk, file);
    location->file = file;
    return name_place(walk);
}

static int step_among_granted_names(struct walk *walk)
{
    struct location *location = walk->location;
    int exchanged = granted_names_enter(walk->call, &location->directory, &location->is_held, &walk->rest);
    if (exchanged < 0)
        return exchanged;
    location->left_view |= exchanged;
    return last_component(walk->rest) > walk->rest ? step_towards(walk, walk->rest + 1) : take_last(walk);
}

static int advance(struct walk *walk)
{
    if (walk->location->is_held || granted_names_concern(walk->call, walk->location->directory, walk->rest))
        return step_among_granted_names(walk);
    char *last = last_component(walk->rest);
    if (last > walk->rest) {
        int directory = open_until(walk, last, O_DIRECTORY);
        if (directory < 0)
            return step_towards(walk, last);
        enter(walk, directory, last);
    }
    return take_last(walk);
}

static int walk_from(const struct call *call, int start, const char *path, enum reach reach,
                     enum query_kind kind, struct location *location)
{
    if (start < 0)
        return start;
    location_release(location);
    location->directory = start;
    location->through_proc = location->is_held = location->left_view = location->is_redirected = false;
    location->blank_link = NULL;
    location->named[0] = '\0';
    stpcpy(location->text, path);
    int failure = redirect_text(location);
    if (failure)
        return failure;
    struct walk walk = {.call = call,
                        .location = location,
                        .reach = reach,
                        .kind = kind,
                        .rest = location->text + strspn(location->text, "/")};
    int progress = WALK_ON;
    while (progress == WALK_ON)
        progress = advance(&walk);
    /* Every walk ends here, so no handler is given a file of init's own in /proc. */
    if (progress == 0 && location->file >= 0 &&
        proc_owner(call, location->file, location->path) == PROC_REFUSED)
        return -EACCES;
    return progress;
}

int resolve_from(const struct call *call, int start, const char *path, enum reach reach, enum query_kind kind,
                 struct location *location)
{
    return walk_from(call, (int)outcome_of(fcntl(start, F_DUPFD_CLOEXEC, 0)), path, reach, kind, location);
}

int resolve_string(const struct call *call, int directory, const char *path, enum reach reach,
                   enum query_kind kind, struct location *location)
{
    char real[PATH_MAX];
    if (!path[0] || strlen(path) >= sizeof real)
        return path[0] ? -ENAMETOOLONG : -ENOENT;
    stpcpy(real, path);
    int redirected = caller_path_redirect(call, directory, real);
    if (redirected < 0)
        return redirected;
    int failure = walk_from(call, open_start(call, directory, real), real, reach, kind, location);
    location->is_redirected |= redirected && private_root(real);
    return failure;
}

int resolve_name(const struct call *call, struct path_argument argument, struct location *location)
{
    char path[PATH_MAX];
    int length = caller_read_string(call, argument.address, path, sizeof path);
    return length < 0 ? length
                      : resolve_string(call, argument.directory, path, REACH_NAME, QUERY_WRITE, location);
}

int location_require(const struct call *call, enum query_kind kind, const struct location *location)
{
    if (location->file == -ENOENT || location->file == -EACCES)
        report_missing(call, kind, location, false);
    return location->file < 0 ? location->file : 0;
}

long location_conclude(const struct call *call, const struct location *location, const struct record *record,
                       long outcome)
{
    if (outcome >= 0 && location->named[0] && !location->through_proc) {
        struct record alias = *record;
        alias.target = location->named;
        conclude(call, &alias, outcome);
    }
    return conclude(call, record, outcome);
}

int resolve_file(const struct call *call, int file, struct location *location)
{
    location->file = file;
    return file < 0 ? file : descriptor_locate(call->guard, file, location->path);
}

int resolve_subject(const struct call *call, int flags, enum query_kind kind, struct location *location)
{
    if (call->by_descriptor)
        return resolve_file(call, caller_open_file(call, call->descriptor), location);
    char path[PATH_MAX];
    int length = caller_read_string(call, call->paths[0].address, path, sizeof path);
    if (length < 0)
        return length;
    if (length == 0 && (flags & AT_EMPTY_PATH))
        return resolve_file(call, caller_open_place(call, call->paths[0].directory), location);
    enum reach reach = flags & AT_SYMLINK_NOFOLLOW ? REACH_LINK : REACH_FILE;
    int failure = resolve_string(call, call->paths[0].directory, path, reach, kind, location);
    return failure ? failure : location_require(call, kind, location);
}

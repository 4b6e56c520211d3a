/* Serves the empty file that stands for a blanked one. Runs in the guard. To the policy a blanked file is
 * denied, for reading and for every change, so whatever this file does not serve is refused. The real file is
 * never opened: the command gets one that is sealed empty. */
#include "guard/blank.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "guard/granted_names.h"
#include "guard/judge.h"

static struct {
    int empty;
    struct arena arena;
    LIST_OF(struct component); /* the last of each rule */
} blanks = {.empty = -1};

enum status blank_start(const struct guard_setup *setup, struct error *error)
{
    if (!setup->scope.blanks)
        return STATUS_OK;
    FOR_EACH(path, path_context_paths(setup->paths)) {
        if (path->rule->source.kind != RULE_BLANK)
            continue;
        const char *name = strrchr(path->anchor, '/') + 1;
        struct component last = {COMPONENT_LITERAL, name, .length = strlen(name)};
        if (path->rest.count > 0)
            last = path->rest.components[path->rest.count - 1];
        if (last.kind != COMPONENT_ANY_DEPTH && !LIST_APPEND(&blanks.arena, &blanks, last))
            return error_no_memory(error);
    }
    blanks.empty = memfd_create("blank", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (blanks.empty < 0 || fchmod(blanks.empty, S_IRUSR | S_IWUSR) < 0 ||
        fcntl(blanks.empty, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return error_system(error, "cannot make the empty file for `blank`");
    return STATUS_OK;
}

bool blank_is_mentioned(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        FOR_EACH(last, &blanks)
            if (length > 0 && component_matches(last, path, length))
                return true;
    }
    return false;
}

/* These would record the empty file in place of the real one. They see the real one's size and times, by
 * which they find it unchanged, and cannot open it. This prevents an accident, and guards no content: a
 * program that takes another name reads nothing either. */
static bool is_version_control(const struct call *call)
{
    static const char *const programs[] = {"git", "gitui", "hg", "jj", "svn"};
    char name[32] = "";
    AUTO_CLOSE int file = process_open(call->guard, call->thread, "comm", O_RDONLY);
    if (file < 0 || read(file, name, sizeof name - 1) <= 0)
        return true;
    name[strcspn(name, "-\n")] = '\0';
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (strcmp(name, programs[i]) == 0)
            return true;
    return false;
}

/* `.env` is also a name for virtualenvs. An empty `activate` or module would succeed and do nothing, so their
 * files are refused, with a hint. */
static bool is_in_virtualenv(const struct call *call, const struct location *location)
{
    static const char marker[] = "/pyvenv.cfg";
    char place[sizeof location->path + sizeof marker];
    stpcpy(place, location->path);
    for (char *slash; (slash = strrchr(place, '/'));) {
        *slash = '\0';
        if (!blanking_rule(call, place))
            break;
        stpcpy(slash, marker);
        if (faccessat(AT_FDCWD, place, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            return true;
        *slash = '\0';
    }
    return false;
}

int blank_substitute(const struct call *call, const struct location *location)
{
    struct stat status;
    if (location->file < 0 || (!location->blank_link && !blanking_rule(call, location->path)) ||
        fstat(location->file, &status) < 0 || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode))
        return -1;
    return is_version_control(call) || is_in_virtualenv(call, location) ? -1 : blanks.empty;
}

int blank_open(const struct call *call, const struct location *location, int flags)
{
    struct stat status;
    if (fstat(location->file, &status) < 0)
        return -errno;
    if (S_ISLNK(status.st_mode))
        return -ELOOP;
    /* The files in a directory are judged by its own name, to which a link's does not pass. */
    int file =
        S_ISDIR(status.st_mode) && !location->blank_link ? location->file : blank_substitute(call, location);
    if (file >= 0) {
        int opened = (int)outcome_of(openat(call->guard->own_descriptors, DESCRIPTOR_NAME(file),
                                            O_RDONLY | O_CLOEXEC | (flags & (O_DIRECTORY | O_NONBLOCK))));
        return opened >= 0 && location->is_held ? granted_names_show(location->path, opened) : opened;
    }
    struct record record = judge(call, QUERY_READ, location->path);
    if (location->blank_link)
        record.decision = decision_denied_by(location->blank_link);
    return (int)refuse(call, &record);
}

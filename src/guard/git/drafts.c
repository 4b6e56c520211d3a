/* Serves writes in place to reviewed files. Runs in the guard. The command writes a draft in the sandbox's
 * private /dev/shm, which is reviewed and published when its last descriptor closes. The guard does not see
 * that call: it learns of it from a lock on the open file, and settles drafts before it serves any other.
 *
 * Git reads such files back at once, and reads are not guarded. So meanwhile the name is a link to the draft,
 * by way of /dev/wardcell. Outside there is no such directory, and the link leads nowhere.
 *
 * Vim gives up unless the file that it opens is the one that it looked at. So a rebase's list of commands,
 * which people edit, is its own draft: it changes places with such a link, and a copy serves as the old.
 *
 * Without a view there are no links: a draft is in memory, and every open and stat is guarded, and settles
 * it. */
#include "guard/git/drafts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "guard/claims.h"
#include "guard/git/publish.h"
#include "guard/resolve.h"
#include "guard/workers.h"
#include "kernel/open.h"

#define DRAFT_PREFIX "/dev/wardcell/../shm/.draft-"
#define ROOT_FROM_INSIDE "/dev/wardcell/../.."

enum {
    MAX_DRAFTS = 256
};

struct draft {
    struct draft *next;
    struct guard *guard;
    struct git_subject subject;
    size_t below; /* the length of the path below its git directory */
    char name[NAME_MAX + 1];
    char place[RANDOM_NAME_SIZE]; /* from `directory` */
    int directory;
    int content;
    int old;
    int stand_in; /* what has the name meanwhile */
    bool settled;
};

/* Changed only while every name is claimed. */
static struct draft *drafts;
static atomic_int draft_count;

static void draft_free(struct draft *draft)
{
    unlinkat(draft->directory, draft->place, 0);
    int *descriptors[] = {&draft->directory, &draft->content, &draft->old, &draft->stand_in};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        close_descriptor(descriptors[i]);
    free(draft);
}

DEFINE_CLEANUP(struct draft *, draft_free)

/* The directory may have moved since the open, so the review is told where the file is now. */
static long publish(const struct draft *draft)
{
    struct call call = {.guard = draft->guard};
    char path[PATH_MAX + sizeof draft->name];
    int failure = descriptor_locate(draft->guard, draft->directory, path);
    if (failure)
        return failure;
    struct git_subject subject = draft->subject;
    subject.path = path;
    subject.name = draft->name;
    size_t length = (size_t)(stpcpy(stpcpy(strchr(path, '\0'), "/"), draft->name) - path);
    subject.file.directory = subject.file.directory && length > draft->below ? length - draft->below : 0;
    return git_publish(&call, draft->directory, &subject, draft->content, draft->old);
}

static void replace_stand_in(const struct draft *draft)
{
    /* The name may have been removed or replaced since. */
    struct stat now;
    struct stat stand_in;
    if (fstatat(draft->directory, draft->name, &now, AT_SYMLINK_NOFOLLOW) < 0 ||
        fstat(draft->stand_in, &stand_in) < 0 || !same_file(&now, &stand_in))
        return;
    long failure = publish(draft);
    unlinkat(draft->directory, draft->place, 0);
    bool held_old = draft->old >= 0 && S_ISREG(stand_in.st_mode);
    if (failure && !held_old &&
        (draft->old < 0 || git_restore(draft->directory, draft->name, draft->old) < 0))
        unlinkat(draft->directory, draft->name, 0);
    errno = (int)-failure;
    if (failure && failure != -EACCES)
        guard_abort("cannot save one of git's files");
}

/* The draft counts until it has been published, so that the next call, and the end of the run, wait for it.
 */
static void settle(struct draft *draft)
{
    struct draft **link = &drafts;
    while (*link != draft)
        link = &(*link)->next;
    *link = draft->next;
    draft->settled = true;
    replace_stand_in(draft);
    draft_count--;
}

/* The command's open file holds the exclusive lock, which the kernel drops only when the last descriptor and
 * mapping of it have gone. This thread alone frees the draft, since it may be waiting on it. */
static void *await_close(void *state)
{
    struct draft *draft = state;
    TEMP_FAILURE_RETRY(flock(draft->content, LOCK_SH));
    AUTO_CLAIM struct claim claim = {0};
    claim_names(&claim, draft->guard, NULL, NULL);
    if (!draft->settled)
        settle(draft);
    draft_free(draft);
    return NULL;
}

void git_settle_drafts(struct guard *guard)
{
    if (draft_count == 0)
        return;
    AUTO_CLAIM struct claim claim = {0};
    claim_names(&claim, guard, NULL, NULL);
    for (struct draft *draft = drafts, *next; draft; draft = next) {
        next = draft->next;
        if (flock(draft->content, LOCK_SH | LOCK_NB) == 0)
            settle(draft);
    }
}

/* Git would follow a link to put the configuration's lock beside the draft, and a hook has no reader that
 * cannot wait. So those get an empty file, or keep the old one. */
static long place_stand_in(struct draft *draft, mode_t mode)
{
    enum git_role role = draft->subject.file.role;
    long failure = 0;
    if (draft->place[0] && role != GIT_CONFIG && !git_role_is_frozen(role))
        failure = git_place_link(draft->directory, draft->name, draft->place);
    else if (draft->old < 0)
        failure = outcome_of(mknodat(draft->directory, draft->name, S_IFREG | (mode & DEFFILEMODE), 0));
    if (!failure)
        draft->stand_in = open_directly(draft->directory, draft->name, O_PATH | O_NOFOLLOW);
    return failure ? failure : draft->stand_in < 0 ? draft->stand_in : 0;
}

static int open_content(struct draft *draft, int access)
{
    if (draft->guard->setup.walls.has_view) {
        git_random_name(DRAFT_PREFIX, draft->place);
        return open_without_links(AT_FDCWD, draft->place, access | O_CREAT | O_EXCL, 0600);
    }
    AUTO_CLOSE int memory = memfd_create("draft", MFD_CLOEXEC);
    return memory < 0 ? -1 : open(DESCRIPTOR_PATH(memory), access | O_CLOEXEC);
}

static int create_content(struct draft *draft, int flags, mode_t mode)
{
    AUTO_CLOSE int file = open_content(draft, (flags & O_ACCMODE) == O_WRONLY ? O_WRONLY : O_RDWR);
    struct stat old = {.st_mode = mode};
    if (file < 0 || fchmod(file, 0600) < 0 || flock(file, LOCK_EX | LOCK_NB) < 0 ||
        (draft->content = open(DESCRIPTOR_PATH(file), O_RDONLY | O_CLOEXEC)) < 0 ||
        (draft->old >= 0 && fstat(draft->old, &old) < 0) ||
        (draft->old >= 0 && !(flags & O_TRUNC) && sendfile(file, draft->old, &(off_t){0}, INT_MAX) < 0) ||
        lseek(file, 0, SEEK_SET) < 0 || fcntl(file, F_SETFL, flags & O_APPEND) < 0 ||
        fchmod(file, old.st_mode & ACCESSPERMS) < 0)
        return -errno;
    return take_descriptor(&file);
}

/* Takes the live file out of git's sight in one step. Returns a descriptor for the command, or -1 with
 * nothing changed. */
static int take_as_draft(struct draft *draft, const struct git_subject *subject, int flags)
{
    struct stat status;
    if (!draft->guard->setup.walls.has_view || subject->file.role != GIT_TODO || (flags & O_TRUNC) ||
        draft->old < 0 || fstat(draft->old, &status) < 0 || status.st_nlink != 1)
        return -1;
    git_random_name(".draft-", draft->place);
    AUTO_TEXT struct text link = {0};
    text_format(&link, ROOT_FROM_INSIDE "%.*s%s", (int)(subject->name - subject->path), subject->path,
                draft->place);
    AUTO_CLOSE int copy = memfd_create("old", MFD_CLOEXEC);
    AUTO_CLOSE int file = open(DESCRIPTOR_PATH(draft->old), (flags & (O_ACCMODE | O_APPEND)) | O_CLOEXEC);
    if (link.failed || copy < 0 || file < 0 || sendfile(copy, draft->old, &(off_t){0}, INT_MAX) < 0 ||
        fchmod(copy, status.st_mode & ACCESSPERMS) < 0 || flock(file, LOCK_EX | LOCK_NB) < 0 ||
        symlinkat(link.data, draft->directory, draft->place) < 0)
        return -1;
    AUTO_CLOSE int stand_in = open_directly(draft->directory, draft->place, O_PATH | O_NOFOLLOW);
    if (stand_in < 0 ||
        renameat2(draft->directory, draft->place, draft->directory, draft->name, RENAME_EXCHANGE) < 0) {
        unlinkat(draft->directory, draft->place, 0);
        return -1;
    }
    draft->stand_in = take_descriptor(&stand_in);
    draft->content = draft->old;
    draft->old = take_descriptor(&copy);
    return take_descriptor(&file);
}

int git_open_draft(const struct call *call, int directory, const struct git_subject *subject, int flags,
                   mode_t mode)
{
    if (draft_count == MAX_DRAFTS || strlen(subject->name) > NAME_MAX)
        return draft_count == MAX_DRAFTS ? -ENFILE : -ENAMETOOLONG;
    CLEANUP(draft_free_pointer) struct draft *draft = malloc(sizeof *draft);
    if (!draft)
        return -ENOMEM;
    *draft = (struct draft){drafts,        call->guard,
                            *subject,      .below = strlen(subject->path) - subject->file.directory,
                            .content = -1, .stand_in = -1};
    stpcpy(draft->name, subject->name);
    draft->old = git_open_old(directory, subject->name);
    draft->directory = (int)outcome_of(fcntl(directory, F_DUPFD_CLOEXEC, 0));
    if (draft->directory < 0 || (draft->old < 0 && draft->old != -ENOENT))
        return draft->directory < 0 ? draft->directory : draft->old;
    AUTO_CLOSE int file = take_as_draft(draft, subject, flags);
    if (file < 0) {
        file = create_content(draft, flags, mode & ~call->memory->umask);
        long failure = file < 0 ? file : place_stand_in(draft, mode);
        if (failure)
            return (int)failure;
    }
    if (!thread_start(await_close, draft))
        guard_abort("cannot start a thread for one of git's files");
    drafts = TAKE(draft);
    draft_count++;
    return take_descriptor(&file);
}

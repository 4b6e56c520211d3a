/* Puts reviewed content in place. Runs in the guard. A reviewed file goes live as a new inode that the
 * launcher has filled, under a name that the command cannot open. So no descriptor, mapping or hard link of
 * the command's ever leads to it, and at no moment does the name hold anything unreviewed, even if the run is
 * killed. */
#include "guard/git/publish.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>

#include "guard/resolve.h"
#include "kernel/entries.h"
#include "kernel/open.h"

enum {
    MAX_OWN_LOCKS = 64,
    MAX_DEPTH = 64,
};

/* Holding each open keeps its inode number from passing to a lock of the user's. */
static struct {
    int files[MAX_OWN_LOCKS];
    size_t count;
} own_locks;

void git_random_name(const char *prefix, char name[RANDOM_NAME_SIZE])
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        guard_abort("cannot get a random name");
    snprintf(name, RANDOM_NAME_SIZE, "%s%016" PRIx64, prefix, number);
}

int git_open_old(int directory, const char *name)
{
    return open_directly(directory, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

static int create_unpublished(int directory, char name[RANDOM_NAME_SIZE])
{
    git_random_name(GIT_UNPUBLISHED_PREFIX, name);
    return (int)outcome_of(open_without_links(directory, name, O_WRONLY | O_CREAT | O_EXCL, 0600));
}

static long move_into_place(int directory, const char *temporary, const char *name, long failure)
{
    if (!failure)
        failure = outcome_of(renameat(directory, temporary, directory, name));
    if (failure)
        unlinkat(directory, temporary, 0);
    return failure;
}

/* Git compares the index's time with that of each file, to tell whether it can trust what it noted. */
static long copy_attributes(int from, int to)
{
    struct stat status;
    if (fstat(from, &status) < 0 || futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}) < 0)
        return -errno;
    /* Some file systems have no modes. */
    return fchmod(to, status.st_mode & ACCESSPERMS) == 0 || errno == EPERM ? 0 : -errno;
}

long git_publish(const struct call *call, int directory, const struct git_subject *subject, int content,
                 int old)
{
    char temporary[RANDOM_NAME_SIZE];
    AUTO_CLOSE int fresh = create_unpublished(directory, temporary);
    if (fresh < 0)
        return fresh;
    long failure = git_ask(call, REQUEST_REVIEW, subject, fresh, content, old);
    if (failure == -EACCES)
        git_record_refusal(call, subject);
    if (!failure)
        failure = copy_attributes(content, fresh);
    close_descriptor(&fresh);
    failure = move_into_place(directory, temporary, subject->name, failure);
    enum git_role role = subject->file.role;
    if (role == GIT_CONFIG || role == GIT_POINTER || role == GIT_CONFLICT_PATHS)
        git_forget_places(true);
    return failure;
}

long git_restore(int directory, const char *name, int old)
{
    char temporary[RANDOM_NAME_SIZE];
    AUTO_CLOSE int fresh = create_unpublished(directory, temporary);
    if (fresh < 0)
        return fresh;
    long copied = outcome_of(sendfile(fresh, old, &(off_t){0}, INT_MAX));
    return move_into_place(directory, temporary, name, copied < 0 ? copied : copy_attributes(old, fresh));
}

long git_place_link(int directory, const char *name, const char *text)
{
    char temporary[RANDOM_NAME_SIZE];
    git_random_name(GIT_UNPUBLISHED_PREFIX, temporary);
    return move_into_place(directory, temporary, name, outcome_of(symlinkat(text, directory, temporary)));
}

void git_adopt_lock(int directory, const char *name)
{
    struct stat status;
    for (size_t i = own_locks.count; i-- > 0;) {
        if (fstat(own_locks.files[i], &status) == 0 && status.st_nlink > 0 && own_locks.count < MAX_OWN_LOCKS)
            continue;
        close(own_locks.files[i]);
        own_locks.files[i] = own_locks.files[--own_locks.count];
    }
    int file = open_directly(directory, name, O_PATH);
    if (file >= 0)
        own_locks.files[own_locks.count++] = file;
}

bool git_owns_lock(const struct stat *status)
{
    struct stat own;
    for (size_t i = 0; i < own_locks.count; i++)
        if (fstat(own_locks.files[i], &own) == 0 && same_file(&own, status))
            return true;
    return false;
}

struct admission {
    const struct call *call;
    size_t length; /* of the git directory, at the start of `path` */
    char path[PATH_MAX];
};

static long admit_folder(struct admission *admission, int parent, const char *name, unsigned depth);

static long admit_entry(struct admission *admission, int folder, unsigned depth)
{
    const char *path = admission->path;
    struct git_subject subject = {path, strrchr(path, '/') + 1, .file.directory = admission->length};
    subject.rule = path_rule_covering(admission->call->guard->setup.paths, RULE_PROTECT_GIT, path);
    enum git_role role = subject.file.role = git_role_inside(path + admission->length + 1);
    struct stat status;
    if (fstatat(folder, subject.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (S_ISDIR(status.st_mode) && !git_role_is_reviewed(role))
        return role == GIT_UNRELATED ? 0 : admit_folder(admission, folder, subject.name, depth + 1);
    if (S_ISLNK(status.st_mode) || git_role_is_frozen(role) ||
        (git_role_is_reviewed(role) && !S_ISREG(status.st_mode)))
        return git_refuse(admission->call, &subject, REFUSAL_NEW_REPOSITORY);
    if (!git_role_is_reviewed(role))
        return 0;
    AUTO_CLOSE int content = git_open_old(folder, subject.name);
    return content < 0 ? content : git_publish(admission->call, folder, &subject, content, -1);
}

static long admit_folder(struct admission *admission, int parent, const char *name, unsigned depth)
{
    AUTO_CLOSE int folder = depth > MAX_DEPTH ? -ELOOP : open_directly(parent, name, O_RDONLY | O_DIRECTORY);
    /* The names are read first: publishing changes the folder, and a listing could then skip one. */
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};
    if (folder < 0 || !entries_list(folder, &arena, &names))
        return folder < 0 ? folder : -errno;
    long failure = 0;
    size_t length = strlen(admission->path);
    for (size_t i = 0; !failure && i < names.count; i++) {
        const char *entry = names.items[i];
        if (length + 1 + strlen(entry) >= sizeof admission->path)
            return -ENAMETOOLONG;
        stpcpy(stpcpy(admission->path + length, "/"), entry);
        failure = admit_entry(admission, folder, depth);
    }
    return failure;
}

long git_admit_directory(const struct call *call, const char *path, size_t length)
{
    struct admission admission = {call, .length = length};
    if (length == 0 || length >= sizeof admission.path)
        return -ENAMETOOLONG;
    memcpy(admission.path, path, length);
    struct git_subject subject = git_examine(call, admission.path);
    /* Half of a repository would be unprotected. */
    if (!subject.rule)
        return -EACCES;
    if (git_ask(call, REQUEST_NEW_REPOSITORY, &subject, -1, -1, -1) < 0)
        return git_record_refusal(call, &subject);
    return admit_folder(&admission, call->guard->root, admission.path + 1, 0);
}

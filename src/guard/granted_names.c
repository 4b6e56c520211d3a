/* Runs in the guard, on hostile paths. The guard holds the host's whole directory, and only this file keeps
 * the command to the granted names in it, by two invariants:
 *
 * - A held directory is used for one component at a time, and only for one that the policy lets be written.
 * - The command never gets a descriptor for a directory in there, from which `..` would lead to the rest.
 *
 * Without a view the command can name the rest anyway, and shared_host/places.c has it refused. */
#include "guard/granted_names.h"

#include <fcntl.h>
#include <string.h>

#include "base/path.h"
#include "guard/name_grants.h"
#include "guard/procfs.h"
#include "guard/shared_host/places.h"
#include "kernel/open.h"

static struct {
    pthread_mutex_t lock;
    atomic_bool exist;
} listings = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool may_reach_granted_name(const char *path)
{
    return (path[0] != '/' && listings.exist) || mentions_granted_name(path);
}

bool granted_names_concern(const struct call *call, int directory, const char *rest)
{
    char path[PATH_MAX];
    return name_grants_exist() && (mentions_granted_name(rest) ||
                                   (directory >= 0 && descriptor_locate(call->guard, directory, path) == 0 &&
                                    is_granted_name(path)));
}

static int open_directory(int start, const char *path, int flags)
{
    return (int)outcome_of(open_without_links(start, path, flags | O_DIRECTORY, 0));
}

/* `directory` is the grant's own, or one of its names. */
static int open_held(const struct name_grant *grant, const char *directory)
{
    const char *below = directory + strlen(grant->directory);
    AUTO_CLOSE int opened = open_directory(grant->held->real, *below ? below + 1 : ".", O_PATH);
    /* The host may have made a repository there since the launch. */
    if (opened >= 0 && *below && faccessat(opened, "HEAD", F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return -EACCES;
    return take_descriptor(&opened);
}

int granted_names_enter(const struct call *call, int *place, bool *is_held, char **rest)
{
    char directory[PATH_MAX];
    char path[PATH_MAX + NAME_MAX + 2];
    size_t length = strcspn(*rest, "/");
    int failure = length > NAME_MAX ? -ENAMETOOLONG : descriptor_locate(call->guard, *place, directory);
    if (failure || !directory[0])
        return failure ? failure : -ENOTDIR;
    if (private_root(directory) &&
        snprintf(directory, sizeof directory, "%s", POLICY_PATH(directory)) >= PATH_MAX)
        return -ENAMETOOLONG;
    *(char *)mempcpy(stpcpy(stpcpy(path, directory), "/"), *rest, length) = '\0';
    path_normalise(path);
    const struct name_grant *grant = name_grant_find(path);
    if (!grant && !*is_held && !is_granted_name(directory))
        return 0;
    if (length == 2 && strncmp(*rest, "..", 2) == 0) {
        stpcpy(directory, path);
        ++*rest;
    }
    int opened = grant ? open_held(grant, directory) : open_directory(AT_FDCWD, directory, O_PATH);
    if (opened < 0)
        return opened;
    close_descriptor(place);
    *place = opened;
    *is_held = grant != NULL;
    return true;
}

int granted_names_admit(const char *path, mode_t type)
{
    const struct name_grant *grant = name_grant_find(path);
    if (!grant)
        return -EPERM;
    bool is_inner = strchr(name_in_grant(grant, path), '/');
    /* The next launch would follow a link that matches the pattern, and grant what it leads to. */
    return type == S_IFLNK || (type == S_IFDIR && is_inner) ? -EPERM : 0;
}

/* Gives each entry of `from` that `other` lacks to `mend`. */
static int for_each_extra(int from, int other, int copy, int (*mend)(int copy, const struct dirent *entry))
{
    AUTO_CLOSE int opened = open_directory(from, ".", O_RDONLY);
    CLEANUP(closedir_pointer) DIR *entries = opened < 0 ? NULL : fdopendir(opened);
    if (!entries)
        return opened < 0 ? opened : -errno;
    take_descriptor(&opened);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (faccessat(other, entry->d_name, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && mend(copy, entry) < 0)
            return -errno;
    return 0;
}

static int add_entry(int copy, const struct dirent *entry)
{
    return mknodat(copy, entry->d_name, S_IFREG, 0);
}

static int remove_entry(int copy, const struct dirent *entry)
{
    return unlinkat(copy, entry->d_name, 0);
}

/* The copy has the directory's names and its path, so calls that start from it reach the real files. */
static int copy_listing(const struct held_directory *held, const char *name, int real)
{
    if ((mkdirat(held->listings, name, S_IRWXU) < 0 && errno != EEXIST) ||
        fchmodat(held->listings, name, S_IRWXU, 0) < 0)
        return -errno;
    AUTO_CLOSE int copy = open_directory(held->listings, name, O_PATH);
    int failure = copy < 0 ? copy : for_each_extra(copy, real, copy, remove_entry);
    if (!failure)
        failure = for_each_extra(real, copy, copy, add_entry);
    return failure ? failure : open_directory(held->shown_listings, name, O_RDONLY);
}

int granted_names_show(const char *path, int file)
{
    AUTO_CLOSE int opened = file;
    struct stat status;
    if (fstat(opened, &status) < 0)
        return -errno;
    if (!S_ISDIR(status.st_mode))
        return take_descriptor(&opened);
    const struct name_grant *grant = name_grant_find(path);
    if (grant && grant->held->listings < 0)
        return take_descriptor(&opened);
    const char *name = grant ? name_in_grant(grant, path) : NULL;
    if (!name || strchr(name, '/'))
        return -EACCES;
    listings.exist = true;
    pthread_mutex_lock(&listings.lock);
    int listing = copy_listing(grant->held, name, opened);
    pthread_mutex_unlock(&listings.lock);
    return listing;
}

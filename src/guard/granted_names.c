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
#include "guard/procfs.h"
#include "guard/shared_host/places.h"
#include "kernel/open.h"
#include "repository/roles.h"

struct name_grant {
    const char *directory;
    const struct component *glob;
    const struct held_directory *held;
};

static struct {
    const struct path_context *paths;
    struct strings mounted;
    struct arena arena;
    LIST_OF(struct name_grant);
    pthread_mutex_t listing_lock;
    atomic_bool has_listings;
} grants = {.listing_lock = PTHREAD_MUTEX_INITIALIZER};

enum status granted_names_start(const struct guard_setup *setup, struct error *error)
{
    const struct strings *directories = &setup->names.directories;
    if (directories->count > 0 && !setup->held)
        return error_set(error, STATUS_UNSUPPORTED, "this backend cannot grant names in %s by a pattern",
                         directories->items[0]);
    grants.paths = setup->paths;
    grants.mounted = setup->names.mounted;
    for (size_t i = 0; i < directories->count; i++) {
        FOR_EACH(path, path_context_paths(setup->paths)) {
            struct name_grant grant = {path->anchor, path->rest.components, &setup->held[i]};
            if (grants_names(path) && strcmp(path->anchor, directories->items[i]) == 0 &&
                !LIST_APPEND(&grants.arena, &grants, grant))
                return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

/* `protect_git` looks for repositories in the view, and so could not guard one here. */
static bool could_make_repository(const char *name)
{
    return git_marker_named(name) || strcasecmp(name, ".git") == 0;
}

static const struct name_grant *find_grant(const char *path)
{
    FOR_EACH(grant, &grants) {
        size_t start = strlen(grant->directory) + 1;
        if (!path_covers(grant->directory, path) || !path[start - 1])
            continue;
        size_t length = strcspn(path + start, "/");
        const char *inner = path[start + length] ? path + start + length + 1 : "";
        char entry[PATH_MAX];
        if (!component_matches(grant->glob, path + start, length) || strchr(inner, '/') ||
            start + length >= sizeof entry)
            continue;
        *(char *)mempcpy(entry, path, start + length) = '\0';
        /* Every ceiling has agreed then, and only a deny, which the handlers enforce, can differ below. */
        if (decide_path(grants.paths, QUERY_WRITE, entry).reason == REASON_GRANTED &&
            !strings_contain(&grants.mounted, entry) && !could_make_repository(entry + start) &&
            !could_make_repository(inner))
            return grant;
    }
    return NULL;
}

bool is_granted_name(const char *path)
{
    return find_grant(path) != NULL;
}

static bool mentions_granted_name(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        FOR_EACH(grant, &grants)
            if (length > 0 && component_matches(grant->glob, path, length))
                return true;
    }
    return false;
}

bool may_reach_granted_name(const char *path)
{
    return grants.count > 0 && ((path[0] != '/' && grants.has_listings) || mentions_granted_name(path));
}

bool granted_names_concern(const struct call *call, int directory, const char *rest)
{
    char path[PATH_MAX];
    return grants.count > 0 && (mentions_granted_name(rest) ||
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
    const struct name_grant *grant = find_grant(path);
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
    const struct name_grant *grant = find_grant(path);
    if (!grant)
        return -EPERM;
    bool is_inner = strchr(path + strlen(grant->directory) + 1, '/');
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
    const struct name_grant *grant = find_grant(path);
    if (grant && grant->held->listings < 0)
        return take_descriptor(&opened);
    const char *name = grant ? path + strlen(grant->directory) + 1 : NULL;
    if (!name || strchr(name, '/'))
        return -EACCES;
    grants.has_listings = true;
    pthread_mutex_lock(&grants.listing_lock);
    int listing = copy_listing(grant->held, name, opened);
    pthread_mutex_unlock(&grants.listing_lock);
    return listing;
}

/* Judges the symbolic links that the command makes, moves and removes. Inside, access is judged where a file
 * really is. But programs on the host follow links too, so a denied name must never lead them to something
 * that the sandbox wrote. */
#include "guard/links.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "guard/judge.h"
#include "guard/shared_host/places.h"

/* Stands for a target that could be anywhere. */
static const char unknown[] = "/";

bool links_matter(const struct call *call, const char *path)
{
    return decide_symlink(call->guard->setup.paths, POLICY_PATH(path), unknown).verdict == VERDICT_DENY;
}

/* Whether a `..` follows a name, which could be a link: the text then does not show where it leads. */
static bool climbs_back(const char *text)
{
    bool named = false;
    while (*text) {
        size_t length = strcspn(text, "/");
        bool is_dots = length <= 2 && strspn(text, ".") == length;
        if (named && is_dots && length == 2)
            return true;
        named |= !is_dots;
        text += length + (text[length] == '/');
    }
    return false;
}

/* Outside the writable trees lie links that the guard cannot vouch for. Only a file there is a sure end. */
static bool is_known(const struct call *call, const char *target)
{
    struct decision decision = judge(call, QUERY_WRITE, target).decision;
    struct stat status;
    struct statvfs mount;
    return decision.verdict != VERDICT_DENY || (stat(target, &status) == 0 && !S_ISDIR(status.st_mode) &&
                                                statvfs(target, &mount) == 0 && (mount.f_flag & ST_RDONLY));
}

static long admit_text_at(const struct call *call, const char *link, const char *text)
{
    if (!links_matter(call, link))
        return 0;
    char target[3 * PATH_MAX + sizeof "/../"];
    if (text[0] == '/')
        snprintf(target, sizeof target, "%s", text);
    else
        snprintf(target, sizeof target, "%s/../%s", link, text);
    path_normalise(target);
    bool known = !climbs_back(text) && is_known(call, target);
    return admit_decision(
        call, link,
        decide_symlink(call->guard->setup.paths, POLICY_PATH(link), known ? POLICY_PATH(target) : unknown));
}

/* A relative link's meaning depends on where its directory is now, which may not be where the walk found
 * it. */
long admit_link_text(const struct call *call, struct location *link, const char *text)
{
    int failure = location_refresh(call, link);
    return failure ? failure : admit_text_at(call, link->path, text);
}

static int read_link(int directory, const char *name, char text[PATH_MAX])
{
    ssize_t length = readlinkat(directory, name, text, PATH_MAX - 1);
    if (length < 0)
        return -errno;
    text[length] = '\0';
    return 0;
}

long admit_moved_link(const struct call *call, int file, struct location *to)
{
    char text[PATH_MAX];
    int failure = read_link(file, "", text);
    return failure ? failure : admit_link_text(call, to, text);
}

long admit_link_removal(const struct call *call, const struct location *location)
{
    /* A link may go only where it could be made, and so where none can arrive after this check. */
    struct stat status;
    if (fstatat(location->directory, location->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISLNK(status.st_mode))
        return 0;
    const char *named = POLICY_PATH(location->path);
    return admit_decision(call, location->path, decide_symlink(call->guard->setup.paths, named, named));
}

/* Whether a link's text, `depth` directories down, may lead out of the tree that moves. */
static bool may_leave(const char *text, size_t depth)
{
    size_t steps = 0;
    for (const char *dots = strstr(text, ".."); dots; dots = strstr(dots + 2, ".."))
        steps++;
    return text[0] != '/' && steps > depth;
}

static long admit_entry_link(const struct call *call, int directory, const char *name, const char *path,
                             size_t depth)
{
    char text[PATH_MAX];
    int failure = read_link(directory, name, text);
    /* No link, or no longer there. */
    if (failure == -EINVAL || failure == -ENOENT)
        return 0;
    return failure ? failure : may_leave(text, depth) ? admit_text_at(call, path, text) : 0;
}

/* `path` is the directory's future one, and has room for PATH_MAX bytes more. */
static long admit_tree(const struct call *call, int parent, const char *name, char *path, size_t depth)
{
    enum {
        MAX_DEPTH = 128
    };
    if (depth > MAX_DEPTH || strlen(path) >= PATH_MAX)
        return -ENAMETOOLONG;
    AUTO_CLOSE int directory = open_directly(parent, name, O_RDONLY | O_DIRECTORY);
    if (directory < 0)
        return directory == -ENOTDIR || directory == -ENOENT || directory == -ELOOP ? 0 : directory;
    CLEANUP(closedir_pointer) DIR *entries = fdopendir(directory);
    if (!entries)
        return -errno;
    int listed = take_descriptor(&directory);
    char *end = strchr(path, '\0');
    long failure = 0;
    for (const struct dirent *entry; !failure && (errno = 0, entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        stpcpy(stpcpy(end, "/"), entry->d_name);
        if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
            failure = admit_entry_link(call, listed, entry->d_name, path, depth);
        if (!failure && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
            failure = admit_tree(call, listed, entry->d_name, path, depth + 1);
    }
    *end = '\0';
    return failure ? failure : -errno;
}

long admit_links_below(const struct call *call, int directory, struct location *to)
{
    int failure = location_refresh(call, to);
    return failure ? failure : admit_tree(call, directory, ".", to->path, 0);
}

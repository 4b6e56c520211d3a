/* Finds a path's role. Nothing is remembered about which directories are repositories: a directory is one
 * while it has git's markers. So the answer is the same in the next run, and after a run that was killed. */
#include "repository/classify.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"

const struct rule *git_protection(const struct path_context *paths, const char *path)
{
    struct decision write = decide_path(paths, QUERY_WRITE, path);
    bool is_cache = write.reason == REASON_PRIVATE && write.rules[0]->source.kind == RULE_CACHE;
    return write.reason == REASON_GRANTED || is_cache ? path_rule_covering(paths, RULE_PROTECT_GIT, path)
                                                      : NULL;
}

int git_has_entry(const char *path, size_t length, const char *name)
{
    char entry[PATH_MAX];
    if (length + 1 + strlen(name) >= sizeof entry)
        return -ENAMETOOLONG;
    stpcpy(stpcpy(mempcpy(entry, path, length), "/"), name);
    struct stat status;
    if (lstat(entry, &status) == 0)
        return 1;
    /* The command can cause any other failure, with a mode for one, so none may pass for absence. */
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? 0 : -errno;
}

int git_is_directory(const char *path, size_t length, unsigned arriving)
{
    if (git_is_dot_git(path, length))
        return 1;
    unsigned present = arriving;
    unsigned unknown = ~arriving;
    for (unsigned i = 0; git_marker_names[i] && !git_markers_suffice(present); i++) {
        /* Once the markers that are left could not suffice, they need no lookup. */
        if (!git_markers_suffice(present | unknown))
            return 0;
        int found = git_has_entry(path, length, git_marker_names[i]);
        if (found < 0)
            return found;
        present |= (unsigned)found << i;
        unknown &= ~(1U << i);
    }
    return git_markers_suffice(present);
}

int git_is_repository(const char *path, size_t length)
{
    if (git_is_dot_git(path, length))
        return 0;
    int found = git_has_entry(path, length, ".git");
    if (found == 0 && (found = git_has_entry(path, length, "HEAD")) > 0)
        return git_is_directory(path, length, MARKER_HEAD);
    return found;
}

/* Git may lock the references of every worktree and shorten their logs, as `git gc` does. */
static bool is_upkeep(const char *relative)
{
    return path_covers("/logs", relative) ||
           (string_ends_with(relative, ".lock") && git_role_inside(relative + 1) != GIT_LOCK);
}

static enum git_role role_at_place(enum git_place_kind kind, const char *rest)
{
    if (kind == PLACE_HOOKS || kind == PLACE_GENERATED_HOOKS)
        return kind == PLACE_HOOKS ? GIT_NAMED_HOOK : GIT_GENERATED_HOOK;
    if (kind == PLACE_OTHER_WORKTREE && !(rest[0] && is_upkeep(rest)))
        return GIT_OTHER_WORKTREE;
    return kind == PLACE_SETTINGS ? GIT_NAMED_FILE : GIT_UNRELATED;
}

static void consider_place(const struct git_place *place, const char *path, size_t length,
                           struct git_file *file)
{
    size_t size = strlen(place->path);
    if (strncasecmp(place->path, path, size < length ? size : length) != 0)
        return;
    if (size == length || (size > length && place->path[length] == '/')) {
        file->leads_to_place = true;
        file->above_place |= size > length;
        file->unmovable |= !git_place_is_destination(place->kind);
        file->is_remote |= place->kind == PLACE_REMOTE && size == length;
        file->kept |= place->kept && size == length;
    }
    /* The user's git saves a configuration file under its lock's name first. */
    bool is_lock = size < length && strcasecmp(path + size, ".lock") == 0 &&
                   (place->kind == PLACE_SETTINGS || place->kind == PLACE_CREDENTIALS);
    if (size > length || (path[size] && path[size] != '/' && !is_lock))
        return;
    enum git_role role = role_at_place(place->kind, path + size);
    file->role = role > file->role ? role : file->role;
    file->kept |= place->kept && role != GIT_UNRELATED;
    file->has_credentials |= place->kind == PLACE_CREDENTIALS;
    if (place->kind == PLACE_REPOSITORY && size > file->own)
        file->own = size;
}

void git_consider_places(const struct git_places *places, const char *path, struct git_file *file)
{
    size_t length = strlen(path);
    FOR_EACH(place, places)
        consider_place(place, path, length, file);
}

/* Without one of these, the workspace's repository would be another, or would lose the user's settings. */
static bool is_essential(enum git_role role, const char *relative)
{
    unsigned marker = git_marker_named(relative);
    return git_role_is_frozen(role) || role == GIT_CONFIG || role == GIT_WORKTREE_PATH ||
           (marker && marker != MARKER_WORKTREES);
}

/* Any directory on the way may be a git directory, and they nest. The strictest role holds, so a repository
 * that is made inside another frees none of the outer one's files. */
void git_classify(const char *path, struct git_file *file)
{
    const char *name = strrchr(path, '/') + 1;
    if (strncasecmp(name, GIT_UNPUBLISHED_PREFIX, strlen(GIT_UNPUBLISHED_PREFIX)) == 0)
        file->role = GIT_UNPUBLISHED;
    else if (file->role == GIT_UNRELATED && strcasecmp(name, ".git") == 0)
        file->role = GIT_POINTER;
    if (file->own > 0 && path[file->own])
        file->kept |= is_essential(git_role_inside(path + file->own + 1), path + file->own + 1);

    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash - path);
        enum git_role role = git_role_inside(slash + 1);
        if (role <= file->role)
            continue;
        int found = length > 0 && length == file->own ? 1 : git_is_directory(path, length, 0);
        if (found < 0)
            file->failure = found;
        if (found > 0) {
            file->role = role;
            file->directory = length;
        }
    }
}

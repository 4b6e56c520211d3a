/* Follows .git files, worktrees and submodules to their git directories. Runs in the launcher, on files that
 * a stranger may have written. What it finds becomes $GIT_DIRS, which the default profile may write:
 * believing `gitdir: /home/user` would grant the home directory. */
#include "host/git_layout.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "host/files.h"
#include "host/git/settings.h"

/* An unusable file or path reads as NULL, which only narrows the result. Other failures stick. */
struct search {
    const char *root;
    struct arena *arena;
    struct git_layout *layout;
    enum status status;
    struct error *error;
};

static const char *checked(struct search *search, const char *allocated)
{
    if (!allocated)
        search->status = error_no_memory(search->error);
    return allocated;
}

static const char *join(struct search *search, const char *directory, const char *name)
{
    return directory && name ? checked(search, path_join(search->arena, directory, name)) : NULL;
}

static void add(struct search *search, struct strings *list, const char *path)
{
    if (path && search->status == STATUS_OK)
        search->status = strings_add(search->arena, list, path, search->error);
}

static mode_t type_of(const char *path)
{
    struct stat info;
    return path && lstat(path, &info) == 0 ? info.st_mode & S_IFMT : 0;
}

static const char *read_file(struct search *search, const char *directory, const char *name)
{
    struct git_settings settings = {.arena = search->arena};
    const char *text = git_settings_read(&settings, directory, name);
    return settings.out_of_memory ? checked(search, NULL) : text;
}

static const char *resolve(struct search *search, const char *directory, const char *path)
{
    char real[PATH_MAX];
    if (path && path[0] != '/')
        path = join(search, directory, path);
    if (path && realpath(path, real))
        return checked(search, arena_copy(search->arena, real));
    return path && errno == ENOMEM ? checked(search, NULL) : NULL;
}

static bool same(const char *left, const char *right)
{
    return left && right && strcmp(left, right) == 0;
}

/* The last component is not followed: a `.git` that is a link to another worktree's must not pass. */
static bool worktree_points_back(struct search *search, const char *directory)
{
    const char *pointer = read_file(search, directory, "gitdir");
    return pointer && string_ends_with(pointer, "/.git") &&
           same(resolve(search, directory, checked(search, path_parent(search->arena, pointer))),
                search->root);
}

static bool submodule_points_back(struct search *search, const char *directory)
{
    /* With a sparse checkout, git moves the setting to the second file. */
    static const char *const files[] = {"config", "config.worktree"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *settings = read_file(search, directory, files[i]);
        struct git_config config = {0};
        if (settings && !git_config_parse(settings, strlen(settings), search->arena, &config))
            checked(search, NULL);
        const struct git_item *tree = git_config_find(&config, "core.worktree", NULL);
        if (tree && same(resolve(search, directory, tree->value), search->root))
            return true;
    }
    return false;
}

static bool is_inside(const struct search *search, const char *path)
{
    return path_covers(search->root, path);
}

/* A common directory vouches for a worktree by holding it as worktrees/NAME. */
static bool holds_worktree(struct search *search, const char *common, const char *directory)
{
    return same(join(search, common, "worktrees"), checked(search, path_parent(search->arena, directory)));
}

static bool is_named(const char *path, const char *name)
{
    return path && strcmp(strrchr(path, '/') + 1, name) == 0;
}

/* An earlier run could write files that point back, in its workspace and in much of its git directory. What
 * it must not gain so is a directory above the hooks and configuration that it was denied. */
static bool may_be_git_directory(struct search *search, const char *directory)
{
    return type_of(join(search, directory, "HEAD")) != 0 && type_of(join(search, directory, ".git")) == 0 &&
           !is_named(directory, "worktrees") && !is_named(directory, "modules");
}

static bool points_back(struct search *search, const char *directory)
{
    if (is_named(checked(search, path_parent(search->arena, directory)), "worktrees") &&
        worktree_points_back(search, directory))
        return true;
    return strstr(directory, "/modules/") && submodule_points_back(search, directory);
}

/* A place in the project adds nothing to what the project grants. One outside must name this project itself,
 * in a file that only someone who can write there could have made. */
static bool add_repository(struct search *search, const char *directory)
{
    if (!directory)
        return false;
    if (!is_inside(search, directory) &&
        !(may_be_git_directory(search, directory) && points_back(search, directory)))
        return false;
    add(search, &search->layout->directories, directory);
    const char *common = resolve(search, directory, read_file(search, directory, "commondir"));
    /* A `commondir` inside the project is the stranger's word, and may not lead out of it. */
    if (common && (is_inside(search, common) ||
                   (!is_inside(search, directory) && holds_worktree(search, common, directory) &&
                    may_be_git_directory(search, common))))
        add(search, &search->layout->directories, common);
    return true;
}

enum status git_discover(const char *root, struct arena *arena, struct git_layout *layout,
                         struct error *error)
{
    struct search search = {root, arena, layout, .error = error};
    const char *marker = path_join(arena, root, ".git");
    struct stat info;
    TRY(host_inspect(marker, &info, error));
    if (info.st_mode == 0)
        return STATUS_OK;

    const char *directory = S_ISDIR(info.st_mode) ? marker : resolve(&search, root, marker);
    if (!S_ISDIR(info.st_mode) && type_of(directory) != S_IFDIR) {
        const char *line = read_file(&search, root, ".git");
        directory = line && string_starts_with(line, "gitdir: ")
                        ? resolve(&search, root, line + strlen("gitdir: "))
                        : NULL;
        add(&search, &layout->pointers, marker);
    } else if (S_ISLNK(info.st_mode) && is_inside(&search, directory)) {
        /* Denies then cover the link's name too, so that it cannot be pointed elsewhere. */
        add(&search, &layout->directories, marker);
    }
    if (!add_repository(&search, directory))
        add(&search, &layout->ignored, marker);
    return search.status;
}

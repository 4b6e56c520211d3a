/* Finds the home directory, the workspaces and Wardcell's own directories, from the caller's surroundings. */
#include "host/runtime.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "host/files.h"
#include "host/git/readable.h"
#include "host/history.h"
#include "host/system_paths.h"

enum {
    ACCOUNT_ENTRY_SIZE = 16384
};

/* The length of the part of `path` that ends with its last `..` component, or 0. */
static size_t through_last_dots(const char *path)
{
    size_t length = 0;
    for (const char *dots = path; (dots = strstr(dots, "/.."));) {
        dots += strlen("/..");
        if (*dots == '/' || *dots == '\0')
            length = (size_t)(dots - path);
    }
    return length;
}

/* After a link, `..` leads to the parent of its target. So the kernel resolves that part, and only the rest
 * is shortened as text. */
enum status path_from(const char *directory, const char *path, struct arena *arena, const char **result,
                      struct error *error)
{
    if (path[0] == '\0')
        return error_set(error, STATUS_INVALID, "the path is empty");
    char *whole = path[0] == '/' ? arena_copy(arena, path) : path_join(arena, directory, path);
    size_t head = whole ? through_last_dots(whole) : 0;
    if (head > 0) {
        const char *real;
        TRY(host_real_path(arena_copy_bytes(arena, whole, head), arena, &real, error));
        whole = arena_format(arena, "%s%s", real, whole + head);
    }
    if (!whole)
        return error_no_memory(error);
    path_normalise(whole);
    *result = whole;
    return STATUS_OK;
}

/* Leaves NULL for a value that is unset, empty or relative. */
static enum status absolute_or_null(const char *value, struct arena *arena, const char **path,
                                    struct error *error)
{
    *path = NULL;
    return value && value[0] == '/' ? path_from("/", value, arena, path, error) : STATUS_OK;
}

/* Nearly every account is in /etc/passwd, and reading that directly saves loading the name service. */
static enum status find_account_home(struct arena *arena, const char **home, struct error *error)
{
    char buffer[ACCOUNT_ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found = NULL;
    uid_t user = getuid();
    CLEANUP(fclose_pointer) FILE *accounts = fopen("/etc/passwd", "re");
    while (accounts && fgetpwent_r(accounts, &entry, buffer, sizeof buffer, &found) == 0)
        if (entry.pw_uid == user && !strchr("+-", entry.pw_name[0]))
            return absolute_or_null(entry.pw_dir, arena, home, error);

    errno = getpwuid_r(user, &entry, buffer, sizeof buffer, &found);
    if (errno != 0 && errno != ENOENT && errno != ESRCH)
        return error_system(error, "cannot look up the home directory of user %u", user);
    return absolute_or_null(found ? found->pw_dir : NULL, arena, home, error);
}

static enum status find_own_directory(const struct path_runtime *paths, const char *variable,
                                      const char *below_home, struct arena *arena, const char **directory,
                                      struct error *error)
{
    const char *parent;
    TRY(absolute_or_null(environment_value(paths->environment, variable), arena, &parent, error));
    const char *home = paths->home ? paths->home : paths->account_home;
    if (!parent && !home)
        return STATUS_OK;
    *directory = parent ? path_join(arena, parent, "wardcell") : path_join(arena, home, below_home);
    return *directory ? STATUS_OK : error_no_memory(error);
}

enum status runtime_discover_directories(const struct surroundings *surroundings, struct arena *arena,
                                         struct runtime *runtime, struct error *error)
{
    *runtime = (struct runtime){
        .paths.environment = surroundings->environment,
        .system_directory = surroundings->system_directory ? surroundings->system_directory : "/etc/wardcell",
    };
    struct path_runtime *paths = &runtime->paths;
    TRY(absolute_or_null(environment_value(paths->environment, "HOME"), arena, &paths->home, error));
    TRY(find_account_home(arena, &paths->account_home, error));
    TRY(find_own_directory(paths, "XDG_CONFIG_HOME", USER_DIRECTORY, arena, &runtime->user_directory, error));
    return find_own_directory(paths, "XDG_STATE_HOME", STATE_DIRECTORY, arena, &runtime->state_directory,
                              error);
}

/* In a directory such as /tmp, anyone could widen our workspace by leaving a marker. */
static enum status check_marker_owner(const char *directory, const char *name, const struct stat *marker,
                                      struct error *error)
{
    struct stat info;
    if (marker->st_uid == getuid())
        return STATUS_OK;
    TRY(host_inspect(directory, &info, error));
    if (!(info.st_mode & S_ISVTX) || !(info.st_mode & S_IWOTH))
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "another user left %s in the shared directory %s, which would make that the workspace: "
                     "choose the workspace with `-w DIR`",
                     name, directory);
}

/* Leaves `*name` NULL if the directory has none. */
static enum status find_marker(const char *directory, struct arena *arena, const char **name,
                               struct stat *info, struct error *error)
{
    static const char *const markers[] = {".git", WORKSPACE_FILE};
    *name = NULL;
    for (size_t i = 0; i < COUNT_OF(markers) && !*name; i++) {
        TRY(host_inspect(path_join(arena, directory, markers[i]), info, error));
        *name = info->st_mode != 0 ? markers[i] : NULL;
    }
    return STATUS_OK;
}

/* The nearest root at or above a directory. */
struct project {
    const char *root;   /* NULL if there is none */
    const char *marker; /* NULL for a root that is only remembered, since a run may have removed its marker */
    struct stat marker_info;
};

static enum status find_project(const struct runtime *runtime, const char *directory, struct arena *arena,
                                struct project *project, struct error *error)
{
    for (; directory; directory = path_parent(arena, directory)) {
        bool known = false;
        TRY(find_marker(directory, arena, &project->marker, &project->marker_info, error));
        if (!project->marker)
            TRY(history_has_root(runtime->state_directory, path_join(arena, directory, WORKSPACE_FILE),
                                 &known, error));
        project->root = project->marker || known ? directory : NULL;
        if (project->root || strcmp(directory, "/") == 0)
            return STATUS_OK;
    }
    return error_no_memory(error);
}

enum status runtime_is_nested_root(const struct runtime *runtime, const char *root, struct arena *arena,
                                   bool *is_nested, struct error *error)
{
    struct project own = {0};
    struct project outer = {0};
    TRY(find_marker(root, arena, &own.marker, &own.marker_info, error));
    if (own.marker && strcmp(root, "/") != 0)
        TRY(find_project(runtime, path_parent(arena, root), arena, &outer, error));
    *is_nested = outer.root != NULL;
    return STATUS_OK;
}

static enum status find_default_workspace(struct runtime *runtime, struct arena *arena,
                                          const char **workspace, struct error *error)
{
    struct project project = {0};
    TRY(find_project(runtime, runtime->paths.current, arena, &project, error));
    *workspace = project.root ? project.root : runtime->paths.current;
    runtime->root_is_unmarked = project.root && !project.marker;
    return project.marker ? check_marker_owner(project.root, project.marker, &project.marker_info, error)
                          : STATUS_OK;
}

static enum status resolve_workspace(const char *current, const char *given, struct arena *arena,
                                     const char **real, struct error *error)
{
    struct stat info;
    TRY(path_from(current, given, arena, real, error));
    TRY(host_real_path(*real, arena, real, error));
    TRY(host_inspect(*real, &info, error));
    return S_ISDIR(info.st_mode) ? STATUS_OK
                                 : error_set(error, STATUS_INVALID, "%s is not a directory", *real);
}

static enum status find_workspaces(const struct strings *given, struct arena *arena, struct runtime *runtime,
                                   struct error *error)
{
    struct path_runtime *paths = &runtime->paths;
    const char *root = NULL;
    runtime->workspace_is_default = given->count == 0;
    if (runtime->workspace_is_default) {
        TRY(find_default_workspace(runtime, arena, &root, error));
        return strings_add(arena, &paths->workspaces, root, error);
    }
    FOR_EACH(directory, given) {
        if (resolve_workspace(paths->current, *directory, arena, &root, error) != STATUS_OK)
            return error_wrap(error, "invalid workspace `%s`", *directory);
        TRY(strings_add(arena, &paths->workspaces, root, error));
    }
    return STATUS_OK;
}

static enum status find_temp(struct path_runtime *paths, struct arena *arena, struct error *error)
{
    const char *chosen;
    TRY(strings_add(arena, &paths->temp, "/tmp", error));
    TRY(strings_add(arena, &paths->temp, "/var/tmp", error));
    TRY(absolute_or_null(environment_value(paths->environment, "TMPDIR"), arena, &chosen, error));
    return chosen ? strings_add(arena, &paths->temp, chosen, error) : STATUS_OK;
}

enum status runtime_discover(const struct surroundings *surroundings, struct arena *arena,
                             struct runtime *runtime, struct error *error)
{
    if (!surroundings->directory || surroundings->directory[0] != '/')
        return error_set(error, STATUS_INVALID, "the working directory must be an absolute path");
    struct path_runtime *paths = &runtime->paths;
    TRY(runtime_discover_directories(surroundings, arena, runtime, error));
    TRY(host_real_path(surroundings->directory, arena, &paths->current, error));
    TRY(find_workspaces(&surroundings->workspaces, arena, runtime, error));
    FOR_EACH(root, &paths->workspaces)
        TRY(git_discover(*root, arena, &runtime->git, error));
    paths->git_dirs = runtime->git.directories;
    TRY(git_find_readable(paths, arena, &paths->git_settings, error));
    TRY(find_temp(paths, arena, error));
    return system_paths_find(arena, &paths->system, error);
}

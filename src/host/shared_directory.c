/* Recognises directories that serve many programs, such as the home directory and what holds it. */
#include "host/shared_directory.h"

#include <string.h>

#include "base/path.h"

/* A directory above one of these is shared too. */
static const char *const system_directories[] = {
    "/boot",      "/dev",           "/etc",           "/home",           "/media",
    "/mnt",       "/opt",           "/root",          "/run/user",       "/srv",
    "/sys",       "/tmp",           "/usr/bin",       "/usr/lib",        "/usr/sbin",
    "/usr/share", "/usr/local/bin", "/usr/local/lib", "/usr/local/sbin", "/usr/local/share",
    "/var/cache", "/var/lib",       "/var/log",       "/var/tmp",
};
static const char *const home_directories[] = {
    "bin", ".cache", ".config", ".local/bin", ".local/lib", ".local/share", ".local/state",
};
static const char *const directory_variables[] = {
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME",
};

/* As written or as it really is: either is enough to make the directory shared. */
static bool holds(const char *directory, const char *path)
{
    if (!path || path[0] != '/')
        return false;
    AUTO_FREE char *real = realpath(path, NULL);
    return path_covers(directory, path) || (real && path_covers(directory, real));
}

static bool holds_home(const char *directory, const char *home)
{
    if (!home)
        return false;
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(home_directories); i++) {
        const char *path = path_join(&arena, home, home_directories[i]);
        if (!path || holds(directory, path))
            return true;
    }
    return holds(directory, home);
}

bool directory_is_shared(const struct path_runtime *runtime, char *const *environment, const char *directory)
{
    for (size_t i = 0; i < COUNT_OF(system_directories); i++)
        if (path_covers(directory, system_directories[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(directory_variables); i++)
        if (holds(directory, environment_value(environment, directory_variables[i])))
            return true;
    FOR_EACH(root, &runtime->workspaces)
        if (path_covers(directory, *root) && strcmp(directory, *root) != 0)
            return true;
    bool is_a_home = string_starts_with(directory, "/home/") && !strchr(directory + strlen("/home/"), '/');
    return is_a_home || holds_home(directory, runtime->home) || holds_home(directory, runtime->account_home);
}

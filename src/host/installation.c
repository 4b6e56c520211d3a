/* Finds the files that an installed program needs. Runs in the launcher. What it finds becomes readable, so
 * it learns nothing from a file in the workspace but the name of an interpreter to look for on the PATH, and
 * never yields a whole prefix: ~/.local and a prefix's etc hold secrets. */
#include "host/installation.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "host/files.h"
#include "host/runtime.h"

#define MODULES "/node_modules"
#define BLANKS " \t\r\n"

enum {
    MAX_SCRIPT = 8192,
    MAX_DEPTH = 4, /* of scripts that start one another */
};

struct finder {
    const struct path_runtime *runtime;
    struct arena *arena;
    struct strings *paths;
    struct error *error;
};

static enum status add_file(const struct finder *finder, const char *path, unsigned depth);

static enum status add_prefix(const struct finder *finder, const char *path, const char *end,
                              const char *below)
{
    const char *joined = arena_format(finder->arena, "%.*s%s", (int)(end - path), path, below);
    return strings_add(finder->arena, finder->paths, joined, finder->error);
}

static bool is_program(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

static bool is_in_workspace(const struct finder *finder, const char *path)
{
    FOR_EACH(root, &finder->runtime->workspaces)
        if (path_covers(*root, path))
            return true;
    return false;
}

/* The workspace's paths are real ones, and a link in it may lead out of it. */
static bool passes_through_workspace(const struct finder *finder, const char *path)
{
    char prefix[PATH_MAX];
    char real[PATH_MAX];
    for (size_t length = 1; length <= strlen(path) && length < sizeof prefix; length++) {
        if (path[length] != '/' && path[length] != '\0')
            continue;
        *(char *)mempcpy(prefix, path, length) = '\0';
        if (realpath(prefix, real) && is_in_workspace(finder, real))
            return true;
    }
    return false;
}

/* npm keeps a global package's dependencies inside it. Other managers keep them beside it. */
static enum status add_package(const struct finder *finder, const char *path)
{
    const char *modules = strstr(path, MODULES "/");
    if (!modules)
        return STATUS_OK;
    const char *end = modules + strlen(MODULES);
    const char *global = strstr(path, "/lib" MODULES "/");
    if (global && global + strlen("/lib") == modules) {
        bool is_scoped = end[1] == '@';
        end = strchrnul(end + 1, '/');
        if (is_scoped && *end)
            end = strchrnul(end + 1, '/');
    }
    return add_prefix(finder, path, end, "");
}

/* The programs of Homebrew and conda load libraries from their prefix. */
static enum status add_libraries(const struct finder *finder, const char *real)
{
    static const char *const homebrew[] = {"/Cellar", "/opt", "/lib"};
    const char *cellar = strstr(real, "/Cellar/");
    for (size_t i = 0; cellar && i < COUNT_OF(homebrew); i++)
        TRY(add_prefix(finder, real, cellar, homebrew[i]));
    const char *bin = strstr(real, "/bin/");
    if (!bin)
        return STATUS_OK;
    const char *marker = arena_format(finder->arena, "%.*s/conda-meta", (int)(bin - real), real);
    if (!marker)
        return error_no_memory(finder->error);
    return access(marker, F_OK) == 0 ? add_prefix(finder, real, bin, "/lib") : STATUS_OK;
}

static enum status add_named(const struct finder *finder, const char *name, unsigned depth)
{
    const char *directories = environment_value(finder->runtime->environment, "PATH");
    char *rest = arena_copy(finder->arena, directories ? directories : "");
    if (!rest)
        return error_no_memory(finder->error);
    for (const char *directory; !strchr(name, '/') && (directory = strsep(&rest, ":"));) {
        const char *path = path_join(finder->arena, directory, name);
        if (!path)
            return error_no_memory(finder->error);
        /* A relative entry of PATH depends on where the run starts, and so on the project. */
        if (*directory != '/' || !is_program(path))
            continue;
        TRY(add_file(finder, path, depth));
        /* The project's own copy grants nothing, so the search goes on to the installed one. */
        if (!passes_through_workspace(finder, path))
            break;
    }
    return STATUS_OK;
}

static enum status add_interpreter(const struct finder *finder, char *line, bool is_trusted, unsigned depth)
{
    char *rest;
    const char *word = strtok_r(line, BLANKS, &rest);
    if (word && !string_ends_with(word, "/env"))
        return is_trusted && *word == '/' && is_program(word) ? add_file(finder, word, depth) : STATUS_OK;
    do
        word = strtok_r(NULL, BLANKS, &rest);
    while (word && (*word == '-' || strchr(word, '=')));
    return word ? add_named(finder, word, depth) : STATUS_OK;
}

/* pnpm installs a shell script that starts Node on a quoted path, from `$basedir`. */
static enum status add_wrapped(const struct finder *finder, const char *script, char *text, unsigned depth)
{
    static const char base[] = "$basedir/";
    for (const char *piece; (piece = strsep(&text, "\""));) {
        const char *path = piece;
        if (string_starts_with(piece, base))
            path = arena_format(finder->arena, "%.*s/%s", (int)(strrchr(script, '/') - script), script,
                                piece + strlen(base));
        if (!path)
            return error_no_memory(finder->error);
        bool is_wrapped = strstr(path, MODULES "/") || string_ends_with(path, "/node");
        if (*path == '/' && is_wrapped && is_program(path))
            TRY(add_file(finder, path, depth));
    }
    return STATUS_OK;
}

static enum status add_what_script_runs(const struct finder *finder, const char *real, bool is_trusted,
                                        unsigned depth)
{
    char text[MAX_SCRIPT + 1];
    AUTO_CLOSE int file = open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t length = file < 0 ? -1 : read(file, text, MAX_SCRIPT);
    if (length < 2 || memcmp(text, "#!", 2) != 0)
        return STATUS_OK;
    text[length] = '\0';
    char *body = text + 2;
    char *line = strsep(&body, "\n");
    if (is_trusted && body && string_ends_with(line, "sh"))
        TRY(add_wrapped(finder, real, body, depth));
    return add_interpreter(finder, line, is_trusted, depth);
}

static enum status add_file(const struct finder *finder, const char *path, unsigned depth)
{
    const char *real;
    bool is_trusted = !passes_through_workspace(finder, path);
    TRY(path_from("/", path, finder->arena, &path, finder->error));
    TRY(host_real_path(path, finder->arena, &real, finder->error));
    if (depth > MAX_DEPTH || strings_contain(finder->paths, path))
        return STATUS_OK;
    if (is_trusted) {
        TRY(strings_add(finder->arena, finder->paths, path, finder->error));
        TRY(add_package(finder, path));
        TRY(add_package(finder, real));
        TRY(add_libraries(finder, real));
    }
    return add_what_script_runs(finder, real, is_trusted, depth + 1);
}

enum status installation_find(const void *state, const char *name, struct arena *arena, struct strings *paths,
                              struct error *error)
{
    const struct installation_search *search = state;
    const struct finder finder = {search->runtime, arena, paths, error};
    const char *slash = search->command ? strrchr(search->command, '/') : NULL;
    if (slash && strcmp(slash + 1, name) == 0) {
        const char *path = *search->command == '/'
                               ? search->command
                               : path_join(arena, search->runtime->current, search->command);
        if (!path)
            return error_no_memory(error);
        if (is_program(path))
            TRY(add_file(&finder, path, 0));
    }
    return add_named(&finder, name, 0);
}

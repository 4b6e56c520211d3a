/* Finds what a program needs and the sandbox lacks. Runs in the launcher, on files that the command may have
 * written. What it finds is only ever printed. */
#include "host/lacks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/shared_directory.h"
#include "kernel/interpreter.h"
#include "kernel/walk.h"

enum {
    MAX_INTERPRETERS = 4,
    SCRIPT_LINE_SIZE = 256, /* as much as the kernel reads */
};

const char *lacks_find_command(const struct lack_search *search, const char *name)
{
    const char *current = path_context_runtime(search->located->context)->current;
    const char *list = strchr(name, '/') ? "" : environment_value(search->environment, "PATH");
    for (const char *entry = list; entry; entry = strchr(entry, ':'), entry += entry != NULL) {
        int length = (int)strcspn(entry, ":");
        bool absolute = (length > 0 ? entry : name)[0] == '/';
        char *path = arena_format(search->arena, "%s/%.*s/%s", absolute || !current ? "" : current, length,
                                  entry, name);
        struct stat info;
        if (path && stat(path, &info) == 0 && S_ISREG(info.st_mode)) {
            path_normalise(path);
            return path;
        }
    }
    return NULL;
}

/* Adds `grant` if the sandbox cannot read `path`. Without one it adds the path. */
static enum status add_if_hidden(struct lack_search *search, const char *path, const char *grant,
                                 struct error *error)
{
    struct located_answer answer;
    struct error unwalkable;
    if (access(path, F_OK) < 0 ||
        locate_decide(search->located, QUERY_READ, path, search->arena, &answer, &unwalkable) != STATUS_OK ||
        answer.decision.reason == REASON_GRANTED || answer.decision.reason == REASON_BUILT_IN)
        return STATUS_OK;
    /* A private directory hides the host's file, and a grant would show it. */
    if (answer.decision.verdict == VERDICT_ALLOW)
        answer.decision = (struct decision){.reason = REASON_NO_GRANT};
    struct lack lack = {grant ? grant : answer.real, answer.decision};
    FOR_EACH(known, &search->found)
        if (known->decision.reason == lack.decision.reason && path_covers(known->path, lack.path))
            return STATUS_OK;
    size_t kept = 0;
    FOR_EACH(known, &search->found)
        if (known->decision.reason != lack.decision.reason || !path_covers(lack.path, known->path))
            search->found.items[kept++] = *known;
    search->found.count = kept;
    return LIST_APPEND(search->arena, &search->found, lack) ? STATUS_OK : error_no_memory(error);
}

enum status lacks_add_file(struct lack_search *search, const char *path, struct error *error)
{
    return add_if_hidden(search, path, NULL, error);
}

/* The outermost package, since npm keeps a global package's dependencies inside it. */
static enum status add_node_package(struct lack_search *search, const char *path, struct error *error)
{
    const char *name = strstr(path, "/node_modules/");
    if (!name)
        return STATUS_OK;
    name += strlen("/node_modules/");
    const char *end = strchrnul(name, '/');
    if (name[0] == '@' && *end)
        end = strchrnul(end + 1, '/');
    const char *package = arena_copy_bytes(search->arena, path, (size_t)(end - path));
    return package ? lacks_add_file(search, package, error) : error_no_memory(error);
}

/* For PREFIX/bin/NAME: a Python environment, or an installation with libraries of its own. */
static enum status add_prefix(struct lack_search *search, const char *path, bool is_real, struct error *error)
{
    struct arena *arena = search->arena;
    const char *bin = path_parent(arena, path);
    const char *prefix = bin ? path_parent(arena, bin) : NULL;
    const char *libraries = prefix ? path_join(arena, prefix, "lib") : NULL;
    const char *python_marker = prefix ? path_join(arena, prefix, "pyvenv.cfg") : NULL;
    const char *node_marker = prefix ? path_join(arena, prefix, "include/node") : NULL;
    if (!libraries || !python_marker || !node_marker)
        return error_no_memory(error);
    if (!string_ends_with(bin, "/bin") ||
        directory_is_shared(path_context_runtime(search->located->context), search->environment, prefix))
        return STATUS_OK;
    TRY(add_if_hidden(search, python_marker, prefix, error));
    /* Node.js is one file, and its prefix may hold an npmrc with a token. */
    return is_real && access(node_marker, F_OK) < 0 ? add_if_hidden(search, libraries, prefix, error)
                                                    : STATUS_OK;
}

/* `pip install --user` puts a script into ~/.local/bin, and its modules into ~/.local/lib/pythonX.Y. */
static enum status add_user_modules(struct lack_search *search, const char *script, struct error *error)
{
    const char *bin = strstr(script, "/.local/bin/");
    if (!bin)
        return STATUS_OK;
    struct strings entries = {0};
    const char *libraries = arena_format(search->arena, "%.*s/.local/lib", (int)(bin - script), script);
    if (!libraries)
        return error_no_memory(error);
    TRY(walk_entries(libraries, search->arena, &entries, error));
    FOR_EACH(entry, &entries)
        if (string_starts_with(basename(*entry), "python"))
            TRY(lacks_add_file(search, *entry, error));
    return STATUS_OK;
}

/* The program that loads a file, seen through `#!/usr/bin/env`; or NULL. */
static const char *find_interpreter(const struct lack_search *search, const char *real)
{
    char path[PATH_MAX];
    char line[SCRIPT_LINE_SIZE + 1] = "";
    struct stat info;
    AUTO_CLOSE int file = stat(real, &info) == 0 && S_ISREG(info.st_mode)
                              ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                              : -1;
    if (file < 0 || !interpreter_find(file, path) || path[0] != '/')
        return NULL;
    if (!string_ends_with(path, "/env") || pread(file, line, SCRIPT_LINE_SIZE, 0) < 0)
        return arena_copy(search->arena, path);
    line[strcspn(line, "\n")] = '\0';
    char *rest = strstr(line, path);
    for (const char *word; strsep(&rest, " \t") && (word = rest);)
        if (!strchr("- \t", word[0]) && strcspn(word, "=") >= strcspn(word, " \t"))
            return lacks_find_command(search, strsep(&rest, " \t"));
    return NULL;
}

enum status lacks_add_program(struct lack_search *search, const char *path, struct error *error)
{
    for (int depth = 0; path && depth < MAX_INTERPRETERS; depth++) {
        char real[PATH_MAX];
        if (!realpath(path, real))
            break;
        TRY(lacks_add_file(search, path, error));
        TRY(add_prefix(search, path, false, error));
        TRY(add_prefix(search, real, true, error));
        TRY(add_node_package(search, real, error));
        path = find_interpreter(search, real);
        if (path && string_starts_with(basename(path), "python"))
            TRY(add_user_modules(search, real, error));
    }
    return STATUS_OK;
}

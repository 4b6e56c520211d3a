/* Finds the ungranted paths that a command line names. A file with no grant just looks absent, and no call
 * shows that. The command line often does. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "cli/summary/findings.h"
#include "host/lacks.h"
#include "host/shared_directory.h"
#include "launch/launch.h"

enum {
    MAX_WORDS = 1024, /* that are looked up */
    MAX_MENTIONS = 64,
};

struct mentions {
    struct lack_search search;
    const struct path_runtime *runtime;
    bool missed_a_command;
    size_t words;
};

static bool has_room(const struct mentions *mentions)
{
    return mentions->words < MAX_WORDS && mentions->search.found.count < MAX_MENTIONS;
}

static enum status try_path(struct mentions *mentions, const char *word, struct error *error)
{
    const struct path_runtime *runtime = mentions->runtime;
    bool in_home = string_starts_with(word, "~/") && runtime->home;
    const char *start = in_home ? runtime->home : word[0] == '/' || !runtime->current ? "" : runtime->current;
    const char *path = arena_format(mentions->search.arena, "%s/%s", start, word + in_home);
    if (!path)
        return error_no_memory(error);
    mentions->words++;
    char real[PATH_MAX];
    struct stat info;
    if (!word[0] || !realpath(path, real) || stat(real, &info) < 0 || S_ISSOCK(info.st_mode) ||
        (S_ISDIR(info.st_mode) && directory_is_shared(runtime, environ, real)))
        return STATUS_OK;
    bool is_program = S_ISREG(info.st_mode) && ((info.st_mode & S_IXUSR) || strstr(real, "/node_modules/"));
    return (is_program ? lacks_add_program : lacks_add_file)(&mentions->search, path, error);
}

static enum status try_command(struct mentions *mentions, const char *name, struct error *error)
{
    const char *path = lacks_find_command(&mentions->search, name);
    mentions->words++;
    return path ? lacks_add_program(&mentions->search, path, error) : STATUS_OK;
}

/* An argument may be a path, an option with one, or a script for a shell. */
static enum status try_argument(struct mentions *mentions, const char *argument, struct error *error)
{
    TRY(try_path(mentions, argument, error));
    if (strchr(argument, '='))
        TRY(try_path(mentions, strchr(argument, '=') + 1, error));
    char *rest = arena_copy(mentions->search.arena, argument);
    if (!rest)
        return error_no_memory(error);
    for (const char *word; has_room(mentions) && (word = strsep(&rest, " \t\n\"'`=:,;|&<>()@"));) {
        if (word[0] == '-' && word[1] && word[2] == '/')
            word += 2;
        if (strchr(word, '/'))
            TRY(try_path(mentions, word, error));
        else if (word[0] && mentions->missed_a_command)
            TRY(try_command(mentions, word, error));
    }
    return STATUS_OK;
}

enum status findings_add_arguments(struct findings *findings, const struct loaded *loaded,
                                   char *const *arguments, int exit_status, struct error *error)
{
    struct mentions mentions = {
        .search = {.located = &loaded->located, .environment = environ, .arena = &findings->arena},
        .runtime = path_context_runtime(loaded->located.context),
        .missed_a_command = exit_status == EXIT_NOT_FOUND,
    };
    TRY(try_command(&mentions, arguments[0], error));
    for (char *const *argument = arguments + 1; *argument && has_room(&mentions); argument++)
        TRY(try_argument(&mentions, *argument, error));
    FOR_EACH(lack, &mentions.search.found) {
        struct finding finding = {
            .record = {.kind = QUERY_READ, .target = lack->path, .decision = lack->decision},
            .from_argument = true};
        if (!LIST_APPEND(&findings->arena, findings, finding))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

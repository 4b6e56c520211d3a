/* Finds the files that `$GIT_SETTINGS` stands for. The user's own files are taken at their word. A
 * repository's configuration may have come in an archive, so what it names outside the project counts only if
 * it looks like the thing that it is named as. */
#include "host/git/readable.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/git/named.h"

struct search {
    struct git_settings settings;
    size_t user_files; /* they come first */
    struct arena *arena;
    struct strings *paths;
};

/* Each path becomes a grant. So no setting may name the root, the home directory or one above it. */
static void add(struct search *search, const char *path, mode_t type)
{
    struct stat status;
    char real[PATH_MAX];
    if (!path || stat(path, &status) < 0 || (type && (status.st_mode & S_IFMT) != type) ||
        !realpath(path, real))
        return;
    const char *home = search->settings.runtime->home;
    if (strcmp(real, "/") == 0 || (home && path_covers(real, home)))
        return;
    FOR_EACH(workspace, &search->settings.runtime->workspaces)
        if (path_covers(*workspace, real) && path_covers(*workspace, path))
            return;
    char *kept = arena_copy(search->arena, path_has_parent_step(path) ? real : path);
    if (kept)
        path_normalise(kept);
    if (!kept || (!strings_contain(search->paths, kept) && !LIST_APPEND(search->arena, search->paths, kept)))
        search->settings.out_of_memory = true;
}

/* By the real name, since a link in the project could give any file a fitting one. */
static bool is_named_like_git(const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return false;
    const char *name = strrchr(real, '/');
    return strstr(name, "ignore") || strstr(name, "gitconfig") || strstr(name, "attributes") ||
           strstr(name, "gitmessage") || strstr(name, "mailmap") || strstr(name, "allowed_signers");
}

static bool looks_like_settings(const struct git_settings_file *file)
{
    return !file->config.invalid &&
           (is_named_like_git(file->path) || git_config_find(&file->config, "user.email", NULL) ||
            git_config_find(&file->config, "user.name", NULL));
}

/* A repository could name any directory as its hooks. So of an untrusted one, only the executable files with
 * a hook's name are granted. */
static void add_hooks(struct search *search, const char *folder, bool trusted)
{
    if (trusted)
        add(search, folder, S_IFDIR);
    for (const char *const *name = git_hook_names; *name; name++) {
        const char *hook = git_settings_join(&search->settings, folder, *name);
        if (!hook || access(hook, X_OK) < 0)
            continue;
        add(search, hook, S_IFREG);
    }
}

static void add_named(struct search *search, const char *top)
{
    struct git_settings *settings = &search->settings;
    FOR_EACH(file, settings)
        if (file < settings->items + search->user_files || (file->included && looks_like_settings(file)))
            add(search, file->path, S_IFREG);
    struct git_named_paths paths = git_named_paths(settings, top);
    FOR_EACH(named, &paths) {
        bool trusted = named->file < settings->items + search->user_files;
        if (named->use == USE_HOOKS)
            add_hooks(search, named->path, trusted);
        if (named->use == USE_INPUT && (trusted || is_named_like_git(named->path)))
            add(search, named->path, S_IFREG);
    }
}

static void add_repository(struct search *search, const char *directory)
{
    struct git_settings *settings = &search->settings;
    const char *common = git_settings_add_repository(settings, directory);
    const char *hook = git_settings_read(settings, common, "hooks/pre-commit");
    struct strings cache = {0};
    if (hook && strstr(hook, "pre-commit.com"))
        git_pre_commit_cache(settings, &cache);
    FOR_EACH(entry, &cache)
        add(search, *entry, 0);
}

enum status git_find_readable(const struct path_runtime *runtime, struct arena *arena, struct strings *paths,
                              struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct search search = {{&scratch, .runtime = runtime}, .arena = arena, .paths = paths};
    struct git_settings *settings = &search.settings;
    git_settings_add_user(settings, false);
    search.user_files = settings->count;
    const char *folder =
        git_settings_path(settings, NULL, environment_value(runtime->environment, "XDG_CONFIG_HOME"));
    add(&search, git_settings_join(settings, folder, "git/ignore"), S_IFREG);
    add(&search, git_settings_join(settings, folder, "git/attributes"), S_IFREG);
    FOR_EACH(directory, &runtime->git_dirs)
        add_repository(&search, *directory);
    /* A relative path depends on where the run starts, and so is not the user's word alone. */
    add_named(&search, NULL);
    return settings->out_of_memory ? error_no_memory(error) : STATUS_OK;
}

/* Lists the places that git's settings make special. Runs in the launcher, on files that an archive may have
 * brought. Every place only restricts, so nothing here needs to be believed. But a file that could hide a
 * place by being unreadable is an error. */
#include "host/git/survey.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/git/credentials.h"
#include "host/git/named.h"
#include "kernel/walk.h"

enum {
    MAX_PLACES = 100000,
};

struct finder {
    struct git_survey *survey;
    struct git_settings settings;
    size_t user_files; /* they come first in the settings */
    struct walker walker;
    bool kept;
    enum status status; /* the first failure sticks */
    struct error *error;
};

/* An installed hook that holds the word runs whatever these files of the work tree say. */
static const struct {
    const char *word;
    const char *files[7];
} hook_managers[] = {
    {".pre-commit-config.yaml", {".pre-commit-config.yaml"}},
    {"lefthook",
     {"lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook.toml", "lefthook-local.yml", ".lefthook"}},
    {"overcommit", {".overcommit.yml", ".git-hooks"}},
};

static const char *join(struct finder *finder, const char *directory, const char *name)
{
    return git_settings_join(&finder->settings, directory, name);
}

static const char *parent_of(struct finder *finder, const char *path)
{
    const char *parent = path_parent(finder->survey->arena, path);
    finder->settings.out_of_memory |= !parent;
    return parent;
}

static bool is_protected(const struct finder *finder, const char *path)
{
    return git_protection(finder->survey->paths, path) != NULL;
}

static struct walk_result follow(struct finder *finder, const char *path)
{
    struct walk_result walked = {0};
    if (path && finder->status == STATUS_OK)
        finder->status = walk(&finder->walker, path, &walked, finder->error);
    return finder->status == STATUS_OK ? walked : (struct walk_result){0};
}

/* Only where the command can write, since only there could it have taken the permission away. */
static void note_unreadable(struct finder *finder, const char *path, int failure)
{
    const char *real = follow(finder, path).real;
    errno = failure;
    if (real && is_protected(finder, real))
        finder->status = error_system(finder->error, "cannot tell what git would take from %s", path);
}

static struct strings list(struct finder *finder, const char *folder)
{
    struct stat status;
    if (folder && access(folder, R_OK | X_OK) < 0 && errno == EACCES &&
        (stat(folder, &status) < 0 || S_ISDIR(status.st_mode)))
        note_unreadable(finder, folder, EACCES);
    return git_settings_list(&finder->settings, folder);
}

static void append(struct finder *finder, enum git_place_kind kind, const char *path, bool kept)
{
    struct git_places *places = &finder->survey->places;
    if (places->count == MAX_PLACES)
        finder->status =
            error_set(finder->error, STATUS_LIMIT, "git's settings name over %d places", MAX_PLACES);
    else if (!LIST_APPEND(finder->survey->arena, places, (struct git_place){kind, kept, path}))
        finder->settings.out_of_memory = true;
}

/* A place is kept under its real name, and no link on the way to it may change. */
static void add(struct finder *finder, enum git_place_kind kind, const char *path)
{
    struct walk_result walked = follow(finder, path);
    bool removable = git_place_is_destination(kind) || kind == PLACE_UNMOVABLE;
    FOR_EACH(link, &walked.links)
        if (is_protected(finder, link->path))
            append(finder, PLACE_SETTINGS, link->path, finder->kept);
    if (!walked.real)
        return;
    const struct path_context *paths = finder->survey->paths;
    bool is_exposed = kind == PLACE_CREDENTIALS && path_rule_covering(paths, RULE_PROTECT_GIT, walked.real) &&
                      decide_path(paths, QUERY_READ, walked.real).reason == REASON_GRANTED;
    if (is_exposed || is_protected(finder, walked.real))
        append(finder, kind, walked.real, finder->kept && !removable);
}

static void add_if_link(struct finder *finder, enum git_place_kind kind, const char *path)
{
    struct stat status;
    if (path && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        add(finder, kind, path);
}

static void add_manager_files(struct finder *finder, const char *top, const char *hook)
{
    for (size_t i = 0; hook && i < COUNT_OF(hook_managers); i++)
        for (size_t j = 0; hook_managers[i].files[j] && strstr(hook, hook_managers[i].word); j++)
            add(finder, PLACE_HOOKS, join(finder, top, hook_managers[i].files[j]));
    struct strings cache = {0};
    if (hook && strstr(hook, hook_managers[0].word))
        git_pre_commit_cache(&finder->settings, &cache);
    FOR_EACH(entry, &cache)
        if (!string_ends_with(*entry, "/db.db"))
            add(finder, PLACE_HOOKS, *entry);
}

/* What the hooks in a folder lead to. */
static void add_hook_targets(struct finder *finder, const char *top, const char *folder)
{
    struct strings hooks = list(finder, folder);
    FOR_EACH(hook, &hooks) {
        if (string_ends_with(*hook, ".sample"))
            continue;
        add_manager_files(finder, top, git_settings_read(&finder->settings, folder, strrchr(*hook, '/') + 1));
        add_if_link(finder, PLACE_HOOKS, *hook);
    }
}

static void add_hooks(struct finder *finder, const char *top, const char *folder)
{
    const char *real = follow(finder, folder).real;
    if (!real)
        return;
    /* Freezing that folder would freeze the whole project, so only the names of hooks in it are. */
    if (top && path_covers(real, top)) {
        for (const char *const *name = git_hook_names; *name; name++)
            add(finder, PLACE_HOOKS, join(finder, folder, *name));
        return;
    }
    /* Husky generates the folder `_`, whose hooks run the user's own in the folder above. */
    const char *above = string_ends_with(real, "/_") ? parent_of(finder, real) : NULL;
    add(finder, above ? PLACE_GENERATED_HOOKS : PLACE_HOOKS, folder);
    if (above && !(top && path_covers(above, top)))
        add(finder, PLACE_HOOKS, above);
    add_hook_targets(finder, top, folder);
}

/* Git tries the path with and without `.git`. */
static void add_destination(struct finder *finder, const char *path)
{
    const char *other = arena_format(finder->survey->arena, "%s.git", path);
    finder->settings.out_of_memory |= !other;
    add(finder, PLACE_REMOTE, path);
    add(finder, PLACE_REMOTE, other);
}

static void add_files(struct finder *finder, size_t first, bool freeze_all)
{
    for (size_t i = first; i < finder->settings.count; i++) {
        const struct git_settings_file *file = &finder->settings.items[i];
        if (file->included || freeze_all)
            add(finder, PLACE_SETTINGS, file->path);
        else
            add_if_link(finder, PLACE_SETTINGS, file->path);
        if (git_has_credentials(&file->config))
            add(finder, PLACE_CREDENTIALS, file->path);
        if (file->failure)
            note_unreadable(finder, file->path, file->failure);
    }
}

static void add_named(struct finder *finder, const char *top)
{
    struct git_named_paths paths = git_named_paths(&finder->settings, top);
    FOR_EACH(named, &paths) {
        if (named->use == USE_HOOKS)
            add_hooks(finder, top, named->path);
        else if (named->use == USE_DESTINATION)
            add_destination(finder, named->path);
        else if (named->use != USE_INPUT)
            add(finder, PLACE_SETTINGS, named->path);
    }
}

/* The work tree that a git directory's own settings give it, or NULL. */
static const char *find_work_tree(struct finder *finder, const char *directory)
{
    const char *tree = NULL;
    for (size_t i = finder->user_files; i < finder->settings.count; i++) {
        const struct git_item *item =
            git_config_find(&finder->settings.items[i].config, "core.worktree", NULL);
        if (item && item->value)
            tree = item->value[0] == '/' ? item->value : join(finder, directory, item->value);
    }
    return tree;
}

/* The files whose conflicts rerere waits to see resolved. */
static void add_conflicts(struct finder *finder, const char *top, const char *directory)
{
    AUTO_TEXT struct text content = {0};
    const char *list = top ? join(finder, directory, "MERGE_RR") : NULL;
    int failure = list ? git_settings_read_bytes(&finder->settings, list, &content) : 0;
    if (failure)
        note_unreadable(finder, list, failure);
    struct cursor records = cursor_over(text_string(&content), content.length + 1);
    while (records.left > 0) {
        const char *tab = strchr(cursor_string(&records), '\t');
        add(finder, PLACE_DESTINATION, join(finder, top, tab ? tab + 1 : NULL));
    }
}

static void add_modules(struct finder *finder, const char *folder);

/* `top` may be NULL for a submodule's git directory, which names its work tree itself. */
static void add_repository(struct finder *finder, const char *top, const char *directory)
{
    finder->settings.count = finder->user_files;
    const char *common = git_settings_add_repository(&finder->settings, directory);
    const char *tree = find_work_tree(finder, directory);
    size_t before = finder->survey->places.count;
    add(finder, PLACE_DESTINATION, tree);
    add_conflicts(finder, top, directory);
    add_files(finder, finder->user_files, false);
    add_named(finder, top ? top : follow(finder, tree).real);
    add_if_link(finder, PLACE_HOOKS, join(finder, common, "hooks"));
    add_if_link(finder, PLACE_SETTINGS, join(finder, common, "info"));
    add_if_link(finder, PLACE_SETTINGS, join(finder, common, "info/attributes"));
    add_hook_targets(finder, top, join(finder, common, "hooks"));

    bool depends_on_place = tree != NULL;
    for (size_t i = before; i < finder->survey->places.count; i++)
        depends_on_place |= !git_place_is_destination(finder->survey->places.items[i].kind);
    if (depends_on_place)
        add(finder, PLACE_UNMOVABLE, directory);
    /* The command may remove a submodule, as git does. */
    bool kept = finder->kept;
    finder->kept = false;
    add_modules(finder, join(finder, directory, "modules"));
    finder->kept = kept;
}

/* A submodule's name may have slashes in it. */
static void add_modules(struct finder *finder, const char *folder)
{
    struct strings entries = list(finder, folder);
    FOR_EACH(entry, &entries) {
        struct stat status;
        if (finder->status != STATUS_OK || lstat(*entry, &status) < 0 || !S_ISDIR(status.st_mode))
            continue;
        if (git_has_entry(*entry, strlen(*entry), "HEAD") != 0)
            add_repository(finder, NULL, *entry);
        else
            add_modules(finder, *entry);
    }
}

/* Git would take a worktree that is out of sight for deleted, and prune its index and its logs. */
static void add_other_worktrees(struct finder *finder, const char *directory)
{
    struct git_survey *survey = finder->survey;
    struct strings records = list(finder, join(finder, directory, "worktrees"));
    FOR_EACH(record, &records) {
        const char *named = git_settings_read(&finder->settings, *record, "gitdir");
        struct walk_result pointer = follow(finder, git_settings_path(&finder->settings, *record, named));
        if (pointer.type != S_IFREG || !string_ends_with(pointer.real, "/.git") ||
            strings_contain(&survey->runtime->git_dirs, *record))
            continue;
        if (decide_path(survey->paths, QUERY_WRITE, pointer.real).reason != REASON_GRANTED)
            add(finder, PLACE_OTHER_WORKTREE, *record);
        if (decide_path(survey->paths, QUERY_READ, pointer.real).reason != REASON_GRANTED &&
            decide_path(survey->paths, QUERY_READ, *record).reason == REASON_GRANTED &&
            !LIST_APPEND(survey->arena, &survey->unseen_worktrees,
                         (struct unseen_worktree){*record, pointer.real}))
            finder->settings.out_of_memory = true;
    }
}

static bool is_repository(const char *directory)
{
    return git_is_repository(directory, strlen(directory)) > 0;
}

static bool is_own_top(const struct git_survey *survey, const char *top)
{
    return strings_contain(&survey->runtime->workspaces, top) && is_repository(top);
}

static void add_workspace(struct finder *finder, const char *top)
{
    const char *marker = join(finder, top, ".git");
    const char *directory = git_settings_directory_of(&finder->settings, top);
    /* One that the run has made itself may go again. */
    finder->kept = directory == top;
    FOR_EACH(own, &finder->survey->runtime->git_dirs)
        finder->kept |= directory && strcmp(*own, directory) == 0;
    if (finder->kept)
        add(finder, PLACE_REPOSITORY, directory == top ? top : marker);
    add_repository(finder, top, directory);
    if (directory == top)
        add_other_worktrees(finder, top);
    finder->kept = true;
}

/* The view may not show them, so the guard would never ask. */
static void add_enclosing(struct finder *finder)
{
    struct strings seen = {0};
    FOR_EACH(bound, path_context_paths(finder->survey->paths)) {
        if (bound->rule->source.kind != RULE_ALLOW_WRITE || bound->rule->constraint != 0)
            continue;
        for (const char *top = bound->anchor; strcmp(top, "/") != 0;) {
            top = parent_of(finder, top);
            if (!top || strings_contain(&seen, top))
                break;
            finder->settings.out_of_memory |= !LIST_APPEND(finder->survey->arena, &seen, top);
            if (!strings_contain(&finder->survey->runtime->workspaces, top) && is_repository(top))
                add_repository(finder, top, git_settings_directory_of(&finder->settings, top));
        }
    }
}

static struct finder begin(struct git_survey *survey, struct error *error)
{
    struct finder finder = {
        survey, {survey->arena, .runtime = survey->runtime}, .walker.arena = survey->arena, .error = error};
    git_settings_add_user(&finder.settings, true);
    finder.user_files = finder.settings.count;
    return finder;
}

static enum status finish(const struct finder *finder)
{
    return finder->settings.out_of_memory ? error_no_memory(finder->error) : finder->status;
}

enum status git_survey_run(struct git_survey *survey, struct error *error)
{
    struct finder finder = begin(survey, error);
    finder.kept = true;
    add_files(&finder, 0, true);
    add_named(&finder, NULL);
    FOR_EACH(top, &survey->runtime->workspaces)
        if (is_repository(*top))
            add_workspace(&finder, *top);
    FOR_EACH(directory, &survey->runtime->git_dirs) {
        add(&finder, PLACE_REPOSITORY, *directory);
        add_other_worktrees(&finder, *directory);
    }
    add_enclosing(&finder);
    return finish(&finder);
}

enum status git_survey_repository(struct git_survey *survey, const char *top, const char *directory,
                                  struct error *error)
{
    struct finder finder = begin(survey, error);
    add_repository(&finder, top, directory ? directory : git_settings_directory_of(&finder.settings, top));
    return finish(&finder);
}

enum status git_survey_path(struct git_survey *survey, const char *path, struct git_file *file,
                            struct error *error)
{
    TRY(git_survey_run(survey, error));
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *top = arena_copy_bytes(survey->arena, path, (size_t)(slash - path));
        if (!top)
            return error_no_memory(error);
        if (is_repository(top) && !is_own_top(survey, top))
            TRY(git_survey_repository(survey, top, NULL, error));
    }
    *file = (struct git_file){0};
    git_consider_places(&survey->places, path, file);
    git_classify(path, file);
    return STATUS_OK;
}

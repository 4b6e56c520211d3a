/* The table of settings that hold a path or a command, after git-config(1).
 *
 * The file that a protected setting names is as dangerous as the setting: a filter's script in the work tree
 * would run at the user's next `git status`. */
#include "host/git/named.h"

#include <string.h>
#include <sys/stat.h>

// clang-format off
static const struct {
    const char *key;
    enum git_use use;
} rows[] = {
    {"core.hookspath", USE_HOOKS},
    {"init.templatedir", USE_TEMPLATE},

    {"core.fsmonitor", USE_PROGRAM}, {"core.sshcommand", USE_PROGRAM}, {"core.editor", USE_PROGRAM},
    {"core.pager", USE_PROGRAM}, {"core.askpass", USE_PROGRAM}, {"core.gitproxy", USE_PROGRAM},
    {"core.alternaterefscommand", USE_PROGRAM}, {"sequence.editor", USE_PROGRAM}, {"pager.*", USE_PROGRAM},
    {"credential.helper", USE_PROGRAM}, {"credential.*.helper", USE_PROGRAM}, {"gpg.program", USE_PROGRAM},
    {"gpg.*.program", USE_PROGRAM}, {"gpg.*.defaultkeycommand", USE_PROGRAM}, {"filter.*.clean", USE_PROGRAM},
    {"filter.*.smudge", USE_PROGRAM}, {"filter.*.process", USE_PROGRAM}, {"diff.external", USE_PROGRAM},
    {"diff.*.command", USE_PROGRAM}, {"diff.*.textconv", USE_PROGRAM}, {"merge.*.driver", USE_PROGRAM},
    {"interactive.difffilter", USE_PROGRAM}, {"hook.*.command", USE_PROGRAM}, {"trailer.*.cmd", USE_PROGRAM},
    {"trailer.*.command", USE_PROGRAM}, {"remote.*.uploadpack", USE_PROGRAM},
    {"remote.*.receivepack", USE_PROGRAM}, {"gc.recentobjectshook", USE_PROGRAM},

    {"core.excludesfile", USE_INPUT}, {"core.attributesfile", USE_INPUT}, {"commit.template", USE_INPUT},
    {"mailmap.file", USE_INPUT}, {"blame.ignorerevsfile", USE_INPUT}, {"diff.orderfile", USE_INPUT},
    {"gpg.*.allowedsignersfile", USE_INPUT}, {"gpg.*.revocationfile", USE_INPUT},

    {"remote.*.url", USE_DESTINATION}, {"remote.*.pushurl", USE_DESTINATION},
    {"submodule.*.url", USE_DESTINATION},
};

const char *const git_hook_names[] = {
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
    "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push",
    "pre-receive", "update", "proc-receive", "post-receive", "post-update", "reference-transaction",
    "push-to-checkout", "pre-auto-gc", "post-rewrite", "sendemail-validate", "post-index-change", NULL,
};
// clang-format on

/* As for git, a colon before the first slash makes it a URL or `host:path`. */
const char *git_local_path(const char *url)
{
    if (string_starts_with(url, "file:///"))
        return url + strlen("file://");
    return url[strcspn(url, ":/")] == ':' ? NULL : url;
}

static void add(struct git_settings *settings, struct git_named_paths *paths, struct git_named named)
{
    if (named.path && !LIST_APPEND(settings->arena, paths, named))
        settings->out_of_memory = true;
}

/* A word with a slash names a script even while that is absent. Any other does if there is such a file, as
 * in `python filter.py`. */
static void add_words(struct git_settings *settings, const char *top, const char *command,
                      struct git_named named, struct git_named_paths *paths)
{
    static const char separators[] = " \t\n!\"'`;&|()<>=";
    for (size_t length; *(command += strspn(command, separators)); command += length) {
        length = strcspn(command, separators);
        const char *word = arena_copy_bytes(settings->arena, command, length);
        settings->out_of_memory |= !word;
        named.path = git_settings_path(settings, top, word);
        struct stat status;
        if (word && named.path &&
            (stat(named.path, &status) == 0 ? S_ISREG(status.st_mode) : strchr(word, '/') != NULL))
            add(settings, paths, named);
    }
}

struct git_named_paths git_named_paths(struct git_settings *settings, const char *top)
{
    struct git_named_paths paths = {0};
    FOR_EACH(file, settings) {
        FOR_EACH(item, &file->config) {
            for (size_t i = 0; item->value && i < COUNT_OF(rows); i++) {
                if (!git_item_is(item, rows[i].key))
                    continue;
                struct git_named named = {.use = rows[i].use, .file = file};
                const char *value = named.use == USE_DESTINATION ? git_local_path(item->value) : item->value;
                if (named.use == USE_PROGRAM) {
                    add_words(settings, top, item->value, named, &paths);
                } else {
                    named.path = git_settings_path(settings, top, value);
                    add(settings, &paths, named);
                }
            }
        }
    }
    return paths;
}

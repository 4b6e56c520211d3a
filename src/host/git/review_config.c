/* Compares a repository's new configuration with its old one, setting by setting. Each that was added or
 * removed needs a row that permits it. A setting that only moved counts as both, since order decides. */
#include <string.h>

#include "host/git/credentials.h"
#include "host/git/review.h"

enum {
    MAX_COMPARISONS = 50000000
};

struct change {
    const struct git_review *review;
    const struct git_config *old;
    const struct git_config *new;
    const struct git_item *item;
    const char *value; /* never NULL */
    bool added;
};

/* Returns why the change is refused, or NULL. */
typedef const char *change_check(const struct change *change);

static const char not_known[] = "it is not known to be harmless to the git that you run outside";

static bool is_one_of(const char *value, const char *const *words)
{
    while (*words && strcasecmp(value, *words) != 0)
        words++;
    return *words != NULL;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *in_new_repository(const struct change *change)
{
    return change->review->is_new ? NULL : "it would change what your repository is";
}

/* Git passes the value on as a refspec, where a colon would name something to write, and a dash an option. */
static const char *check_reference(const struct change *change)
{
    return change->added && (change->value[0] == '-' || change->value[0] == '+' || strchr(change->value, ':'))
               ? "it is not the name of a branch"
               : NULL;
}

static const char *check_rebase(const struct change *change)
{
    return !change->added || is_one_of(change->value, WORDS("", "true", "false", "merges"))
               ? NULL
               : "it would make `git pull` start an editor";
}

static const char *check_update(const struct change *change)
{
    return !change->added || is_one_of(change->value, WORDS("checkout", "rebase", "merge", "none"))
               ? NULL
               : "it would make git run a command";
}

/* Git takes any other name for a URL or a path. */
static const char *check_remote_name(const struct change *change)
{
    return !change->added || strcmp(change->value, ".") == 0 ||
                   git_config_find(change->new, "remote.*.url", change->value)
               ? NULL
               : "it must name a remote that the repository has, and not a URL";
}

static const char *check_partial_clone(const struct change *change)
{
    return change->review->is_new ? check_remote_name(change) : in_new_repository(change);
}

static bool is_for_one_worktree(const struct change *change)
{
    return strcasecmp(strrchr(change->review->path, '/'), "/config") != 0;
}

/* Git adds a URL to those that the remote has from any other file, and pushes to all. */
static bool remote_exists(const struct change *change, const char *name)
{
    struct git_settings settings = {change->review->arena, .runtime = change->review->runtime};
    git_settings_add_user(&settings, true);
    git_settings_add_repository(&settings, change->review->directory);
    FOR_EACH(file, &settings)
        if (git_config_find(&file->config, "remote.*.url", name))
            return true;
    /* In doubt it exists, which refuses the change. */
    return settings.out_of_memory || git_config_find(change->old, "remote.*.url", name);
}

static const char *check_remote_url(const struct change *change)
{
    const char *name = change->item->subsection;
    bool is_new = change->review->is_new;
    if (is_for_one_worktree(change) || (!is_new && remote_exists(change, name)))
        return "it would send your later fetches and pushes elsewhere; use `git remote` outside";
    if (!change->added)
        return NULL;
    /* A remote that is named like a URL would catch what the user sends there. */
    if (strchr("./-~", name[0]) || strchr(name, ':'))
        return "the remote's name looks like a URL or a path";
    return review_remote(change->review, change->new, change->value, !is_new);
}

static const char *check_submodule_url(const struct change *change)
{
    return change->added ? review_remote(change->review, change->new, change->value, false) : NULL;
}

/* A bare clone copies every reference, and nobody works in it. */
static const char *in_new_bare_repository(const struct change *change)
{
    return change->review->is_new && git_item_is_true(git_config_find(change->new, "core.bare", NULL))
               ? NULL
               : "it could make your later fetches or pushes destroy branches";
}

/* A fetch may write only the remote's own tracking branches, or the one tag of a new shallow clone. While a
 * new clone's remote is being renamed, the branches still have the old name. */
static const char *check_fetch(const struct change *change)
{
    AUTO_TEXT struct text tracking = {0};
    text_append(&tracking, "refs/remotes/");
    if (!change->review->is_new)
        text_format(&tracking, "%s/", change->item->subsection);
    const char *colon = strchr(change->value, ':');
    bool stays =
        colon && !tracking.failed && !strchr(colon + 1, ':') &&
        (string_starts_with(colon + 1, tracking.data) ||
         (change->review->is_new && string_starts_with(colon + 1, "refs/tags/") && !strchr(colon, '*')));
    return stays ? NULL : in_new_bare_repository(change);
}

static const char *check_work_tree(const struct change *change)
{
    if (!strstr(change->review->directory, "/modules/"))
        return "it would make git write its files elsewhere";
    return change->added ? review_work_tree(change->review, change->value) : NULL;
}

/* Git sets it before a sparse checkout. Without it, the settings of each worktree would stop counting. */
static const char *check_worktree_config(const struct change *change)
{
    return change->added == git_item_is_true(change->item) || change->review->is_new ? NULL : not_known;
}

/* Having set that, git moves a bare repository's `core.bare` to the other file: it adds it there, then
 * removes it here. If that stopped halfway, every worktree would count as bare. */
static const char *check_bare(const struct change *change)
{
    const struct git_review *review = change->review;
    struct git_settings settings = {review->arena, .runtime = review->runtime};
    const char *other = change->added ? "config" : "config.worktree";
    git_settings_add(&settings, git_settings_join(&settings, review->directory, other));
    bool moves =
        change->added == is_for_one_worktree(change) && git_item_is_true(change->item) &&
        git_has_entry(review->directory, strlen(review->directory), "commondir") == 0 && settings.count > 0 &&
        git_item_is_true(git_config_find(&settings.items[0].config, "core.bare", NULL)) &&
        (change->added || git_item_is_true(git_config_find(change->new, "extensions.worktreeconfig", NULL)));
    return moves ? NULL : in_new_repository(change);
}

// clang-format off
static const struct {
    const char *key;
    change_check *check; /* NULL if any value is harmless */
} rows[] = {
#define HARMLESS(key) {key, NULL}
    HARMLESS("user.name"), HARMLESS("user.email"), HARMLESS("author.name"), HARMLESS("author.email"),
    HARMLESS("committer.name"), HARMLESS("committer.email"),
    HARMLESS("core.repositoryformatversion"), HARMLESS("core.filemode"), HARMLESS("core.symlinks"),
    HARMLESS("core.ignorecase"), HARMLESS("core.precomposeunicode"), HARMLESS("core.logallrefupdates"),
    HARMLESS("core.sparsecheckout"), HARMLESS("core.sparsecheckoutcone"), HARMLESS("index.sparse"),
    HARMLESS("core.autocrlf"), HARMLESS("core.eol"), HARMLESS("core.safecrlf"), HARMLESS("core.quotepath"),
    HARMLESS("core.longpaths"), HARMLESS("core.untrackedcache"), HARMLESS("core.abbrev"),
    HARMLESS("advice.*"), HARMLESS("color.*"), HARMLESS("color.*.*"), HARMLESS("init.defaultbranch"),
    HARMLESS("pull.ff"), HARMLESS("push.autosetupremote"), HARMLESS("merge.conflictstyle"), HARMLESS("gc.auto"),
    HARMLESS("maintenance.auto"), HARMLESS("lfs.repositoryformatversion"), HARMLESS("log.excludedecoration"),
    HARMLESS("branch.*.description"), HARMLESS("branch.*.vscode-merge-base"), HARMLESS("branch.*.gh-merge-base"),
    HARMLESS("branch.*.github-pr-base-branch"), HARMLESS("branch.*.github-pr-owner-number"),
    HARMLESS("remote.*.tagopt"), HARMLESS("remote.*.followremotehead"), HARMLESS("remote.*.gh-resolved"),
    HARMLESS("submodule.active"), HARMLESS("submodule.*.active"), HARMLESS("extensions.relativeworktrees"),

    {"branch.*.merge", check_reference},
    {"branch.*.rebase", check_rebase},
    {"pull.rebase", check_rebase},
    {"branch.*.remote", check_remote_name},
    {"branch.*.pushremote", check_remote_name},
    {"remote.pushdefault", check_remote_name},
    {"remote.*.url", check_remote_url},
    {"remote.*.fetch", check_fetch},
    {"remote.*.mirror", in_new_bare_repository},
    {"remote.*.promisor", in_new_repository},
    {"remote.*.partialclonefilter", in_new_repository},
    {"submodule.*.url", check_submodule_url},
    {"submodule.*.update", check_update},
    {"core.worktree", check_work_tree},
    {"core.bare", check_bare},
    {"extensions.worktreeconfig", check_worktree_config},
    {"extensions.objectformat", in_new_repository},
    {"extensions.partialclone", check_partial_clone},
};
// clang-format on

static const char *judge_change(const struct change *change)
{
    const struct git_item *item = change->item;
    if (!change->added && git_item_has_credentials(change->old, item) && !change->review->is_new &&
        !git_item_is(item, "branch.*.*"))
        return "it holds a credential, which would be lost";
    /* Any setting makes a remote, whose name git then takes for its URL, or even for an option. */
    if (change->added && git_item_is(item, "remote.*.*") &&
        !git_config_find(change->new, "remote.*.url", item->subsection))
        return "the repository has no such remote";
    /* Its value may name a folder, in newer versions of git. */
    if (git_item_is(item, "extensions.refstorage") && is_one_of(change->value, WORDS("files", "reftable")))
        return in_new_repository(change);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (git_item_is(item, rows[i].key))
            return rows[i].check ? rows[i].check(change) : NULL;
    if (git_item_is(item, "core.hookspath"))
        return "it would install hooks, which your own git would run; run the hook installer outside";
    return not_known;
}

static enum status admit(struct change change, const struct git_item *item, bool added, struct error *error)
{
    change.item = item;
    change.value = item->value ? item->value : "";
    change.added = added;
    const char *reason = item->kind == ITEM_SETTING ? judge_change(&change) : NULL;
    if (!reason)
        return STATUS_OK;
    /* The key is shown as it was spelt, and without a credential that its subsection may hold. */
    AUTO_TEXT struct text key = {0};
    struct git_item shown = *item;
    if (item->subsection && strchr(item->subsection, '@'))
        shown.subsection = "*";
    shown.name = "";
    git_item_append_key(&key, &shown);
    text_append_bytes(&key, (added ? change.new : change.old)->text + item->start, strlen(item->name));
    return error_set(error, STATUS_INVALID,
                     "`%.200s` is refused: %s. If you want it, repeat the command, or run "
                     "`git config %.200s VALUE`, outside the sandbox",
                     text_string(&key), reason, text_string(&key));
}

static bool same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static bool same_setting(const struct git_item *left, const struct git_item *right)
{
    return same_text(left->name, right->name) && same_text(left->subsection, right->subsection) &&
           same_text(left->value, right->value) && same_text(left->section, right->section);
}

/* Additions are judged first, since they say best what the command was after. Each old setting is matched
 * with the next equal one in the new text. What is skipped over was added, and what finds no match was
 * removed. */
static enum status compare(const struct change *change, struct error *error)
{
    const struct git_config *new = change->new;
    bool *stays = arena_allocate(change->review->arena, change->old->count + 1, sizeof *stays);
    if (!stays)
        return error_no_memory(error);
    size_t next = 0;
    size_t work = 0;
    FOR_EACH(item, change->old) {
        size_t match = next;
        while (item->kind == ITEM_SETTING && match < new->count && !same_setting(item, &new->items[match]))
            match++;
        work += match - next;
        if (work > MAX_COMPARISONS)
            return error_set(error, STATUS_INVALID, "too many of git's settings changed at once");
        if (item->kind != ITEM_SETTING || match == new->count)
            continue;
        stays[item - change->old->items] = true;
        for (; next < match; next++)
            TRY(admit(*change, &new->items[next], true, error));
        next++;
    }
    for (; next < new->count; next++)
        TRY(admit(*change, &new->items[next], true, error));
    FOR_EACH(item, change->old)
        if (!stays[item - change->old->items])
            TRY(admit(*change, item, false, error));
    return STATUS_OK;
}

static bool parse(const struct git_review *review, const struct text *text, struct git_config *config)
{
    return !text->failed && git_config_parse(text_string(text), text->length, review->arena, config);
}

enum status review_config(const struct git_review *review, struct text *result, struct error *error)
{
    enum {
        MAX_SETTINGS = 20000 /* some checks search the whole file */
    };
    struct git_config old;
    struct git_config edited;
    struct git_config new;
    if (!parse(review, review->old, &old) || !parse(review, review->proposed, &edited))
        return error_no_memory(error);
    if (edited.count > MAX_SETTINGS && edited.count > old.count + MAX_SETTINGS / 100)
        return error_set(error, STATUS_INVALID, "it has more than %d lines", MAX_SETTINGS);
    /* What is judged is the very text that goes live, with the credentials back in it. */
    git_restore_credentials(&old, &edited, result);
    if (!parse(review, result, &new))
        return error_no_memory(error);
    if (old.invalid || new.invalid)
        return error_set(error, STATUS_INVALID, "it is not a valid configuration for git");
    return compare(&(struct change){review, &old, .new = &new}, error);
}

/* Text that leads git to another place: a `.git` file, a worktree's record, a work tree, a remote.
 *
 * Runs in the launcher. Paths are looked up from the root of the guard's view and through no link, since git
 * will follow links that the command could later point elsewhere. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "host/git/named.h"
#include "host/git/review.h"
#include "kernel/file.h"
#include "kernel/open.h"
#include "policy/ascii.h"
#include "policy/network.h"

#define POINTER_PREFIX "gitdir: "

/* 0 if the path exists in the view, and else the errno. A link anywhere in it gives ELOOP. */
static int look_at(const struct git_review *review, const char *path)
{
    AUTO_CLOSE int file = open_without_links(review->root, path[1] ? path + 1 : ".", O_PATH, 0);
    return file < 0 ? errno : 0;
}

/* 0 if there is nothing, or a link is in the way. */
static mode_t type_at(const struct git_review *review, const char *path)
{
    struct stat status;
    AUTO_CLOSE int file = open_without_links(review->root, path[1] ? path + 1 : ".", O_PATH, 0);
    return file >= 0 && fstat(file, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

const char *review_resolve(const struct git_review *review, const char *directory, const char *value)
{
    const char *named = value;
    while (string_starts_with(named, "../") || string_starts_with(named, "./"))
        named = strchr(named, '/') + 1;
    char *path =
        value[0] == '/' ? arena_copy(review->arena, value) : path_join(review->arena, directory, value);
    /* `..` is safe only at the start, where it climbs real directories. After a name it depends on whether
     * that becomes a link. */
    if (!path || !value[0] || (path_has_parent_step(named) && strcmp(named, "..") != 0))
        return NULL;
    path_normalise(path);
    int failure = look_at(review, path);
    return failure == 0 || failure == ENOENT ? path : NULL;
}

/* The content's one line, or NULL if it has more, or a character that git might cut it at. */
static const char *only_line(const struct git_review *review)
{
    const char *text = text_string(review->proposed);
    size_t length = review->proposed->length;
    length -= length > 0 && text[length - 1] == '\n';
    for (size_t i = 0; i < length; i++)
        if (ascii_is_control(text[i]))
            return NULL;
    return length > 0 && text[length - 1] == ' ' ? NULL : arena_copy_bytes(review->arena, text, length);
}

static bool is_granted(const struct git_review *review, enum query_kind kind, const char *path)
{
    return decide_path(review->paths, kind, path).verdict == VERDICT_ALLOW;
}

/* The length of the outermost git directory above `path` that is named `.git` or is a workspace's own, or 0.
 * No link can be made below one. If `fixed`, none can take the place of it or of an ancestor either. */
static size_t find_anchor(const struct git_review *review, const char *path, bool *fixed)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        size_t length = (size_t)(slash - path);
        char *above = arena_copy_bytes(review->arena, path, length);
        if (!above)
            return 0;
        *fixed =
            strings_contain(&review->runtime->git_dirs, above) ||
            (strings_contain(&review->runtime->workspaces, above) && git_is_directory(above, length, 0) > 0);
        if (!*fixed && !git_is_dot_git(path, length))
            continue;
        *strrchr(above, '/') = '\0';
        *fixed |= strings_contain(&review->runtime->workspaces, above);
        return length;
    }
    return 0;
}

enum status review_new_repository(const struct git_review *review, const char *top, const char *directory,
                                  struct error *error)
{
    struct git_survey survey = {review->arena, review->paths, .runtime = review->runtime};
    TRY(git_survey_repository(&survey, top, directory, error));
    FOR_EACH(place, &survey.places) {
        bool is_inside = path_covers(top, place->path) && strcmp(top, place->path) != 0;
        if (!is_inside || place->kind == PLACE_UNMOVABLE)
            continue;
        int failure = look_at(review, place->path);
        bool may_exist = place->kind == PLACE_DESTINATION ||
                         (place->kind == PLACE_REMOTE && type_at(review, place->path) == S_IFDIR);
        if (failure != ENOENT && (failure != 0 || !may_exist))
            return error_set(error, STATUS_INVALID,
                             "%s did not become a repository: your settings would make git use %s, which is "
                             "there already. Look at that, then repeat the command outside the sandbox",
                             top, place->path);
    }
    return STATUS_OK;
}

/* Any directory on the way to the target could later be replaced with a link to a repository outside. So the
 * way must be fixed, or else lead straight up to the `.git` of an enclosing repository. */
enum status review_pointer(const struct git_review *review, struct text *result, struct error *error)
{
    if (review->proposed->length == 0)
        return STATUS_OK;
    const char *line = only_line(review);
    const char *top = path_parent(review->arena, review->path);
    const char *value =
        line && string_starts_with(line, POINTER_PREFIX) ? line + strlen(POINTER_PREFIX) : NULL;
    const char *target = value && top ? review_resolve(review, top, value) : NULL;
    bool fixed = false;
    size_t anchor = target && git_protection(review->paths, target) ? find_anchor(review, target, &fixed) : 0;
    char *owner = anchor ? arena_copy_bytes(review->arena, target, anchor) : NULL;
    if (owner && !fixed)
        *strrchr(owner, '/') = '\0';
    if (!owner || !(fixed || (owner[0] && path_covers(owner, top))) ||
        !(string_starts_with(target + anchor, "/modules/") ||
          string_starts_with(target + anchor, "/worktrees/")))
        return error_set(
            error, STATUS_INVALID,
            "a `.git` file may only lead to a submodule or a worktree of the workspace's repository, "
            "or of one that encloses it. If you want another, make it outside the sandbox");
    /* A way that is not fixed is written anew as a relative one, which holds only steps up before the
     * `.git`. */
    if (fixed) {
        text_format(result, "%s\n", line);
    } else {
        text_append(result, POINTER_PREFIX);
        for (const char *slash = top + strlen(owner); (slash = strchr(slash, '/')); slash++)
            text_append(result, "../");
        text_format(result, "%s\n", target + strlen(owner) + 1);
    }
    TRY(text_status(result, error));
    const char *old = text_string(review->old);
    const char *earlier = string_starts_with(old, POINTER_PREFIX)
                              ? arena_format(review->arena, "%.*s", (int)strcspn(old, "\n"), old)
                              : NULL;
    earlier = earlier ? review_resolve(review, top, earlier + strlen(POINTER_PREFIX)) : NULL;
    if (earlier && strcmp(earlier, target) == 0)
        return STATUS_OK;
    /* Git writes a new worktree's pointer before the file that names its common directory. */
    const char *folder = path_parent(review->arena, target);
    if (folder && string_ends_with(folder, "/worktrees") && !(target = path_parent(review->arena, folder)))
        return error_no_memory(error);
    return review_new_repository(review, top, target, error);
}

/* The directory two levels up then has the marker `worktrees`, so it is protected whenever git can use it. */
enum status review_common_path(const struct git_review *review, struct text *result, struct error *error)
{
    const char *line = only_line(review);
    const char *folder = path_parent(review->arena, review->directory);
    if (!line || strcmp(line, "../..") != 0 || !folder || !string_ends_with(folder, "/worktrees"))
        return error_set(error, STATUS_INVALID,
                         "it would give git the hooks and settings of another directory");
    return review_accept(review, result, error);
}

/* `git worktree repair` and `remove` write where it leads. */
enum status review_worktree_path(const struct git_review *review, struct text *result, struct error *error)
{
    const char *line = only_line(review);
    const char *pointer = line ? review_resolve(review, review->directory, line) : NULL;
    if (!pointer || !string_ends_with(pointer, "/.git") || !is_granted(review, QUERY_WRITE, pointer))
        return error_set(error, STATUS_INVALID, "it names a worktree that the command cannot write");
    return review_accept(review, result, error);
}

/* The guard keeps links away from a work tree only where it would learn of the setting. Scratch space is
 * writable too, but outside its path means the host's directory. */
const char *review_work_tree(const struct git_review *review, const char *value)
{
    const char *tree = review_resolve(review, review->directory, value);
    bool fixed = false;
    size_t anchor = find_anchor(review, review->directory, &fixed);
    char *owner = anchor ? arena_copy_bytes(review->arena, review->directory, anchor) : NULL;
    if (owner)
        *strrchr(owner, '/') = '\0';
    bool is_near = tree && owner && (fixed || (path_covers(owner, tree) && strcmp(owner, tree) != 0));
    return is_near && git_protection(review->paths, tree) && !strcasestr(tree, "/.git/") &&
                   !git_is_dot_git(tree, strlen(tree))
               ? NULL
               : "it would make git write its files outside the project";
}

/* What git makes of a URL under `url.BASE.insteadOf`, where the longest match counts. */
static const char *rewrite(const struct git_review *review, const struct git_config *own, const char *url)
{
    struct git_settings settings = {review->arena, .runtime = review->runtime};
    git_settings_add_user(&settings, false);
    const struct git_item *best = NULL;
    for (size_t i = 0; i <= settings.count; i++)
        FOR_EACH(item, i < settings.count ? &settings.items[i].config : own)
            if (git_item_is(item, "url.*.insteadof") && item->value && string_starts_with(url, item->value) &&
                (!best || strlen(item->value) > strlen(best->value)))
                best = item;
    return best ? arena_format(review->arena, "%s%s", best->subsection, url + strlen(best->value)) : url;
}

static bool is_host_granted(const struct git_review *review, const char *url)
{
    static const struct {
        const char *prefix;
        uint16_t port;
        bool is_http;
    } schemes[] = {{"https://", 443, true},
                   {"http://", 80, true},
                   {"ssh://", 22, false},
                   {"git://", 9418, false},
                   {"", 22, false}};
    size_t scheme = 0;
    while (!string_starts_with(url, schemes[scheme].prefix))
        scheme++;
    const char *authority = url + strlen(schemes[scheme].prefix);
    const char *path = authority + strcspn(authority, authority == url ? ":" : "/");
    /* Only what every version of git, ssh and curl reads alike. `a::b` and `a://b` would start a helper. */
    if (authority + strspn(authority, ASCII_WORD "-.:@[]") < path || authority[0] == '-' ||
        strpbrk(url, "?#") ||
        (authority == url && (string_starts_with(path, "::") || string_starts_with(path, "://"))))
        return false;
    const char *at = memchr(authority, '@', (size_t)(path - authority));
    authority = at ? at + 1 : authority;
    const char *host = arena_copy_bytes(review->arena, authority, (size_t)(path - authority));
    const char *target =
        arena_format(review->arena, "%.*s/info/refs", (int)strlen(path) - string_ends_with(path, "/"), path);
    struct destination destination;
    struct error ignored;
    if (!host || !target ||
        destination_parse(host, schemes[scheme].port, &destination, &ignored) != STATUS_OK)
        return false;
    const struct sandbox *sandbox = review->network_rules;
    struct resolved resolved = {&destination, &destination.address, destination.name[0] ? 0 : 1};
    struct decision decision =
        schemes[scheme].is_http
            ? decide_request(sandbox, &resolved, &(struct request){"GET", .target = target})
            : decide_tunnel(sandbox, &resolved);
    return decision.verdict == VERDICT_ALLOW;
}

/* Git tries a remote's path with `.git` too, and reads a file there as it would a `.git` file. Only a clone
 * has use for a file, which is then a bundle. */
static bool may_lead_elsewhere(const struct git_review *review, const char *path, bool for_pushing)
{
    const char *other = arena_format(review->arena, "%s.git", path);
    if (!other || (for_pushing && type_at(review, path) == S_IFREG))
        return true;
    return git_protection(review->paths, other) && look_at(review, other) != ENOENT &&
           type_at(review, other) != S_IFDIR;
}

const char *review_remote(const struct git_review *review, const struct git_config *config, const char *url,
                          bool for_pushing)
{
    url = rewrite(review, config, url);
    for (const char *next = url; next && *next; next++)
        if (ascii_is_control(*next))
            return "its URL has a control character";
    const char *local = url ? git_local_path(url) : NULL;
    if (!local)
        return url && is_host_granted(review, url) ? NULL : "this run's policy does not grant that host";
    const char *top = review->directory;
    if (git_is_dot_git(top, strlen(top)))
        top = path_parent(review->arena, top);
    /* Git expands `~`, and in a URL percent signs. */
    bool is_plain = top && local[0] != '~' && local[0] != '-' && (local == url || !strchr(local, '%'));
    const char *path = is_plain ? review_resolve(review, top, local) : NULL;
    /* `git clone ../name` records its current directory, then the path as it was typed. */
    if (!path && is_plain && review->is_new && local[0] == '/' && look_at(review, local) == 0) {
        char *clean = arena_copy(review->arena, local);
        if (clean)
            path_normalise(clean);
        path = clean;
    }
    if (!path || may_lead_elsewhere(review, path, for_pushing))
        return "its path goes through a link or a file, or is not plain; give the real path";
    struct decision decision = decide_path(review->paths, for_pushing ? QUERY_WRITE : QUERY_READ, path);
    return decision.reason == REASON_GRANTED || (decision.reason == REASON_PRIVATE && !for_pushing)
               ? NULL
               : "this run's policy does not grant that path";
}

const char *review_find_in_main_tree(const struct git_review *review)
{
    struct git_settings settings = {review->arena, .runtime = review->runtime};
    for (const char *top = review->path; (top = path_parent(review->arena, top)) && top[1];) {
        if (git_has_entry(top, strlen(top), ".git") <= 0)
            continue;
        const char *directory = git_settings_directory_of(&settings, top);
        const char *common = git_settings_add_repository(&settings, directory);
        if (common == directory || !git_is_dot_git(common, strlen(common)))
            return NULL;
        return git_settings_join(&settings, path_parent(review->arena, common),
                                 review->path + strlen(top) + 1);
    }
    return NULL;
}

enum status review_copy(const struct git_review *review, struct text *result, struct error *error)
{
    /* While a new file is being written, an empty one holds its name. */
    struct stat status;
    bool exists =
        fstatat(review->root, review->path + 1, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size > 0;
    const char *path = exists ? review->path : review_find_in_main_tree(review);
    AUTO_CLOSE int file = path ? open_without_links(review->root, path + 1, O_RDONLY | O_NONBLOCK, 0) : -1;
    bool is_same = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    if (is_same && review->proposed)
        is_same = file_read_all(file, GIT_CONFIG_LIMIT, result, error) == STATUS_OK &&
                  result->length == review->proposed->length &&
                  memcmp(text_string(result), text_string(review->proposed), result->length) == 0;
    return is_same
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "your own git would run or read it, and it is not what you have now. If you want "
                           "it, repeat the command outside the sandbox");
}

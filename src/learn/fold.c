/* Replaces many grants of files by one of their directory. A wider grant must show the command nothing new,
 * so the directory is read first: every file in it was used already, or anyone may read it. */
#include "learn/fold.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/shared_directory.h"

enum {
    FOLD_LEAST_ALL_USED = 3,
    FOLD_LEAST_INSTALLED = 8,
    FOLD_MOST_ENTRIES = 20000,
};

bool is_too_wide_to_learn(const struct learning *learning, const char *directory)
{
    return directory_is_shared(path_context_runtime(learning->narrow->context), learning->environment,
                               directory);
}

struct folding {
    struct learning *learning;
    struct arena arena;
    struct table paths[QUERY_KIND_COUNT];
};

static bool index_grant(struct folding *folding, const struct grant *grant)
{
    void **place =
        table_place(&folding->paths[grant->kind], &folding->arena, grant->path, strlen(grant->path));
    if (place)
        *place = folding;
    return place;
}

/* Whether a grant of exactly the first `length` bytes of `path` permits `kind`. */
static bool granted(const struct folding *folding, enum query_kind kind, const char *path, size_t length)
{
    return table_find(&folding->paths[kind], path, length) ||
           (kind == QUERY_READ && table_find(&folding->paths[QUERY_WRITE], path, length));
}

/* A link below another grant is in view anyway, and the next round grants what it leads to. */
static bool is_redundant(const struct folding *folding, const struct grant *grant)
{
    size_t length = strlen(grant->path);
    if (grant->kind == QUERY_READ && granted(folding, QUERY_WRITE, grant->path, length))
        return true;
    while (length-- > 1)
        if (grant->path[length] == '/' && granted(folding, grant->kind, grant->path, length))
            return true;
    return false;
}

/* The user's own files never count, whatever their mode: most people leave private ones readable by all. */
static bool is_public(const FTSENT *entry)
{
    bool is_ordinary = entry->fts_info == FTS_F || entry->fts_info == FTS_D || entry->fts_info == FTS_SL;
    return is_ordinary && (entry->fts_level == FTS_ROOTLEVEL || entry->fts_name[0] != '.') &&
           entry->fts_statp->st_uid != getuid() && (entry->fts_statp->st_mode & S_IROTH);
}

DEFINE_CLEANUP(FTS *, fts_close)

/* Whether each file below a directory is granted already, or else, with `public_too`, is another account's
 * and open to all. A tree that is too large, or that cannot be read to its end, counts as exposing
 * something. */
static bool exposes_nothing(const struct folding *folding, const struct grant *directory, bool public_too)
{
    char *roots[] = {(char *)directory->path, NULL};
    CLEANUP(fts_close_pointer) FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (size_t seen = 0; tree && seen < FOLD_MOST_ENTRIES; seen++) {
        errno = 0;
        FTSENT *entry = fts_read(tree);
        if (!entry)
            return errno == 0;
        if (entry->fts_info == FTS_DP)
            continue;
        if (granted(folding, directory->kind, entry->fts_path, entry->fts_pathlen))
            fts_set(tree, entry, FTS_SKIP);
        else if (public_too ? !is_public(entry) : entry->fts_info != FTS_D)
            return false;
    }
    return false;
}

/* Adds a grant of `path`, above `used` others, if that is safe. */
static enum status try_folding(struct folding *folding, struct grants *grants, struct grant directory,
                               size_t used, struct error *error)
{
    AUTO_FREE char *real = used >= FOLD_LEAST_ALL_USED ? realpath(directory.path, NULL) : NULL;
    if (!real || is_redundant(folding, &directory) || is_too_wide_to_learn(folding->learning, real))
        return STATUS_OK;
    if (exposes_nothing(folding, &directory, false))
        directory.note = "every file in it was used";
    else if (directory.kind == QUERY_READ && used >= FOLD_LEAST_INSTALLED &&
             exposes_nothing(folding, &directory, true))
        directory.note = "many files in it were used, and anyone may read the rest";
    else
        return STATUS_OK;

    struct arena *arena = &folding->learning->arena;
    if (!(directory.path = arena_copy(arena, directory.path)) ||
        !(directory.real = arena_copy(arena, real)) || !index_grant(folding, &directory) ||
        !LIST_APPEND(arena, grants, directory))
        return error_no_memory(error);
    return STATUS_OK;
}

/* How many of the first `count` sorted grants, from `first` on, are of its kind and below a directory. */
static size_t count_below(const struct grants *grants, size_t first, size_t count, const char *directory)
{
    size_t end = first;
    while (end < count && grants->items[end].kind == grants->items[first].kind &&
           path_covers(directory, grants->items[end].path))
        end++;
    return end - first;
}

/* Tries, from the top down, each directory in which the grant at `first` is the first and where grants
 * branch. One that only leads to another would make the rule no shorter. */
static enum status fold_above(struct folding *folding, struct grants *grants, size_t first, size_t count,
                              struct error *error)
{
    const struct grant grant = grants->items[first];
    char *path = arena_copy(&folding->arena, grant.path);
    if (!path)
        return error_no_memory(error);
    for (char *slash = strchr(path + 1, '/'), *next; slash; slash = next) {
        next = strchr(slash + 1, '/');
        if (next)
            *next = '\0';
        size_t in_child = count_below(grants, first, count, path);
        if (next)
            *next = '/';
        *slash = '\0';
        bool tried = first > 0 && grants->items[first - 1].kind == grant.kind &&
                     path_covers(path, grants->items[first - 1].path);
        size_t used = tried ? 0 : count_below(grants, first, count, path);
        if (used > in_child)
            TRY(try_folding(folding, grants, (struct grant){.kind = grant.kind, .path = path}, used, error));
        *slash = '/';
    }
    return STATUS_OK;
}

static int compare_grants(const void *left_pointer, const void *right_pointer)
{
    const struct grant *left = left_pointer;
    const struct grant *right = right_pointer;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    int order = path_compare(left->path, right->path);
    return order != 0 ? order : !left->note - !right->note;
}

static void drop_redundant(const struct folding *folding, struct grants *grants)
{
    qsort(grants->items, grants->count, sizeof *grants->items, compare_grants);
    size_t kept = 0;
    FOR_EACH(grant, grants) {
        struct grant *last = kept > 0 ? &grants->items[kept - 1] : NULL;
        if (last && last->kind == grant->kind && strcmp(last->path, grant->path) == 0)
            last->creates |= grant->creates;
        else if (!is_redundant(folding, grant))
            grants->items[kept++] = *grant;
    }
    grants->count = kept;
}

static enum status fold_all(struct folding *folding, struct grants *grants, struct error *error)
{
    FOR_EACH(grant, grants)
        if (!index_grant(folding, grant))
            return error_no_memory(error);
    drop_redundant(folding, grants);
    for (size_t i = 0, count = grants->count; i < count; i++)
        if (grants->items[i].kind != QUERY_UNIX)
            TRY(fold_above(folding, grants, i, count, error));
    drop_redundant(folding, grants);
    return STATUS_OK;
}

enum status grants_fold(struct learning *learning, struct grants *grants, struct error *error)
{
    struct folding folding = {.learning = learning};
    enum status status = grants->count > 0 ? fold_all(&folding, grants, error) : STATUS_OK;
    arena_release(&folding.arena);
    return status;
}

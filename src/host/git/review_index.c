/* Lists of paths that git takes on trust. It checks a path when it adds one to the index, and never when it
 * reads the index back, so `git restore .` would write a forged `../name` or `.git/hooks/name`. The layout is
 * that of gitformat-index(5). */
#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "host/git/review.h"

enum {
    STAT_SIZE = 40,
    SHA1_SIZE = 20,
    SHA256_SIZE = 32,
    FLAG_EXTENDED = 0x4000,
    NAME_LENGTH_MASK = 0xfff,
    END_EXTENSION_SIZE = 12, /* without its hash */
    MAX_VARIANT_LENGTH = 6,  /* a longer number could wrap */
};

struct index {
    struct cursor bytes;
    const uint8_t *start;
    size_t hash_size;
    uint32_t version;
    uint32_t count;
    size_t length; /* of the last name */
    char name[PATH_MAX];
    /* Git may read the entries in blocks, from a table of offsets. These must be the same entries. */
    struct cursor blocks;
    uint32_t left_in_block;
};

static bool stays_in_work_tree(const char *path)
{
    if (path[0] == '/')
        return false;
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL) {
        size_t length = name[0] == '.' ? strcspn(name, "/") : 0;
        if ((length == 2 && name[1] == '.') || (length == 4 && strncasecmp(name, ".git", 4) == 0))
            return false;
    }
    return true;
}

/* Version 4 gives a name as a number of bytes to drop from the last one, and what follows. */
static size_t read_kept_length(struct index *index)
{
    uint32_t byte = cursor_integer(&index->bytes, 1);
    size_t dropped = byte & 0x7f;
    while ((byte & 0x80) && dropped <= index->length) {
        byte = cursor_integer(&index->bytes, 1);
        dropped = ((dropped + 1) << 7) | (byte & 0x7f);
    }
    index->bytes.failed |= dropped > index->length;
    return dropped > index->length ? 0 : index->length - dropped;
}

static bool read_entry(struct index *index, bool starts_block)
{
    struct cursor *bytes = &index->bytes;
    size_t before = bytes->left;
    cursor_bytes(bytes, STAT_SIZE + index->hash_size);
    uint32_t flags = cursor_integer(bytes, 2);
    cursor_bytes(bytes, flags & FLAG_EXTENDED ? 2 : 0);
    size_t kept = index->version == 4 ? read_kept_length(index) : 0;
    const char *rest = cursor_string(bytes);
    index->length = kept + strlen(rest);
    if (index->version != 4)
        cursor_bytes(bytes, (8 - (before - bytes->left) % 8) % 8);
    /* Git goes by the length in the flags, and this by the NUL. They must agree, or git would read another
     * name than was checked. For the same reason, a block may not lean on the name before it. */
    if (bytes->failed || index->length >= sizeof index->name || (starts_block && kept > 0) ||
        (flags & NAME_LENGTH_MASK) != index->length)
        return false;
    stpcpy(index->name + kept, rest);
    return stays_in_work_tree(index->name);
}

/* Finds the table as git does, from the extension that ends the file. */
static void find_blocks(struct index *index, size_t size)
{
    size_t tail = END_EXTENSION_SIZE + 2 * index->hash_size;
    if (size < tail || memcmp(index->start + size - tail, "EOIE", 4) != 0)
        return;
    struct cursor end = cursor_over(index->start + size - tail + 8, 4);
    struct cursor extensions = cursor_over(index->start, size - index->hash_size);
    cursor_bytes(&extensions, cursor_integer(&end, 4));
    for (const uint8_t *name; !index->blocks.next && (name = cursor_bytes(&extensions, 4));) {
        struct cursor content = cursor_block(&extensions, 4);
        if (memcmp(name, "IEOT", 4) == 0) {
            cursor_integer(&content, 4);
            index->blocks = content;
            index->bytes.failed |= content.failed;
        }
    }
}

static bool read_entries(struct index *index)
{
    for (uint32_t i = 0; i < index->count; i++, index->left_in_block--) {
        bool starts_block = index->blocks.next && index->left_in_block == 0;
        if (starts_block) {
            uint32_t offset = cursor_integer(&index->blocks, 4);
            index->left_in_block = cursor_integer(&index->blocks, 4);
            if (offset != (size_t)(index->bytes.next - index->start) || index->left_in_block == 0)
                return false;
        }
        if (!read_entry(index, starts_block))
            return false;
    }
    return !index->bytes.failed &&
           (!index->blocks.next || (index->left_in_block == 0 && index->blocks.left == 0));
}

/* The size of a hash decides where each name starts. */
static size_t find_hash_size(const struct git_review *review)
{
    struct git_settings settings = {review->arena, .runtime = review->runtime};
    git_settings_add_repository(&settings, review->directory);
    const struct git_item *format =
        settings.count > 0 ? git_config_find(&settings.items[0].config, "extensions.objectformat", NULL)
                           : NULL;
    return format && format->value && strcmp(format->value, "sha256") == 0 ? SHA256_SIZE : SHA1_SIZE;
}

static enum status conclude(const struct git_review *review, bool is_harmless, struct text *result,
                            struct error *error)
{
    if (!is_harmless)
        return error_set(error, STATUS_INVALID, "it is damaged, or lists a path outside the work tree");
    return review_accept(review, result, error);
}

enum status review_index(const struct git_review *review, struct text *result, struct error *error)
{
    size_t size = review->proposed->length;
    struct index index = {.start = (const uint8_t *)text_string(review->proposed),
                          .hash_size = find_hash_size(review)};
    index.bytes = cursor_over(index.start, size);
    const uint8_t *signature = cursor_bytes(&index.bytes, 4);
    index.version = cursor_integer(&index.bytes, 4);
    index.count = cursor_integer(&index.bytes, 4);
    find_blocks(&index, size);
    bool is_known =
        signature && memcmp(signature, "DIRC", 4) == 0 && index.version >= 2 && index.version <= 4;
    return conclude(review, size == 0 || (is_known && read_entries(&index)), result, error);
}

/* NULL where the command could give the git directory another work tree. */
static const char *find_fixed_work_tree(const struct git_review *review)
{
    if (git_is_dot_git(review->directory, strlen(review->directory)))
        return path_parent(review->arena, review->directory);
    struct git_settings settings = {review->arena, .runtime = review->runtime};
    FOR_EACH(top, &review->runtime->workspaces) {
        const char *directory = git_settings_directory_of(&settings, *top);
        if (directory && strcmp(directory, review->directory) == 0)
            return *top;
    }
    return NULL;
}

/* Each record is the name of a conflict, a tab, and a path. `git commit` copies that file into the
 * repository, through any link, and rewrites it if the name's variant is negative. The guard keeps links away
 * from the paths afterwards. Where it could not, the records go, and git remembers no resolution. */
enum status review_conflict_paths(const struct git_review *review, struct text *result, struct error *error)
{
    struct cursor records = cursor_over(text_string(review->proposed), review->proposed->length);
    const char *top = find_fixed_work_tree(review);
    if (!top)
        return STATUS_OK;
    bool is_harmless = true;
    while (is_harmless && records.left > 0) {
        const char *record = cursor_string(&records);
        size_t name = strspn(record, "0123456789abcdef");
        size_t variant = record[name] == '.' ? 1 + strspn(record + name + 1, "0123456789") : 0;
        const char *tab = record + name + variant;
        const char *path = variant <= MAX_VARIANT_LENGTH && tab[0] == '\t' && stays_in_work_tree(tab + 1)
                               ? review_resolve(review, top, tab + 1)
                               : NULL;
        is_harmless = path && decide_path(review->paths, QUERY_READ, path).verdict == VERDICT_ALLOW;
    }
    return conclude(review, is_harmless, result, error);
}

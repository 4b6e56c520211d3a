/* Keeps copies in step with the host's files. Runs in the launcher, while commands may be changing the cache:
 * so nothing in it is reached through a link, and only a regular file of bounded size is read from it.
 *
 * Beside each cache, out of the command's reach, a directory holds every file as it was last copied. That
 * tells whose change a difference is, also after a launcher was killed. Its lock orders concurrent runs. */
#include "launch/copies/copies.h"

#include <fcntl.h>
#include <sha2.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "host/cite.h"
#include "host/copies.h"
#include "kernel/file.h"
#include "kernel/open.h"
#include "launch/copies/merge.h"

#define BASES_SUFFIX ".copied"

enum {
    MAX_FILE_SIZE = 64 << 20,
    MAX_LOGIN_SIZE = 1 << 20,
    EXCHANGE_MILLISECONDS = 1000,
};

struct version {
    bool exists;
    mode_t mode;
    struct text text;
    json_t *json; /* NULL unless it is an object */
};

/* One file, under the lock. */
struct exchange {
    const struct copy *copy;
    struct arena arena;
    const char *base_path;
    const char *draft_path;
    int bases;
    int cache;
    struct version base, host, own;
};

static void exchange_release(struct exchange *exchange)
{
    struct version *versions[] = {&exchange->base, &exchange->host, &exchange->own};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        text_release(&versions[i]->text);
        json_decref(versions[i]->json);
    }
    close_descriptor(&exchange->bases);
    close_descriptor(&exchange->cache);
    arena_release(&exchange->arena);
}

static bool is_login(const struct copy *copy)
{
    return copy->source->rule->source.kind == RULE_LOGIN;
}

/* What is not a regular file counts as missing. */
static enum status read_version(const struct copy *copy, int directory, const char *path,
                                struct version *version, struct error *error)
{
    struct stat info;
    AUTO_CLOSE int file = open_without_links(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (file < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENXIO))
        return STATUS_OK;
    if (file < 0 || fstat(file, &info) < 0)
        return error_system(error, "cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return STATUS_OK;
    if (file_read_all(file, is_login(copy) ? MAX_LOGIN_SIZE : MAX_FILE_SIZE, &version->text, error) !=
        STATUS_OK)
        return error_wrap(error, "%s", path);
    version->exists = true;
    version->mode = info.st_mode & 0777;
    version->json = merge_parse(text_string(&version->text), version->text.length);
    return STATUS_OK;
}

static enum status exchange_open(struct exchange *exchange, struct error *error)
{
    const struct copy *copy = exchange->copy;
    char digest[SHA256_DIGEST_STRING_LENGTH];
    SHA256Data((const uint8_t *)copy->name, strlen(copy->name), digest);
    const char *bases = arena_format(&exchange->arena, "%s" BASES_SUFFIX, copy->cache);
    if (!bases || !(exchange->base_path = path_join(&exchange->arena, bases, digest)) ||
        !(exchange->draft_path = path_join(&exchange->arena, bases, "draft")))
        return error_no_memory(error);
    TRY(file_make_directories(bases, 0700, error));
    exchange->bases = open_without_links(AT_FDCWD, bases, O_RDONLY | O_DIRECTORY, 0);
    if (exchange->bases < 0 || TEMP_FAILURE_RETRY(flock(exchange->bases, LOCK_EX)) < 0 ||
        (exchange->cache = open_without_links(AT_FDCWD, copy->cache, O_PATH | O_DIRECTORY, 0)) < 0)
        return error_system(error, "cannot open the cache %s", copy->cache);
    TRY(read_version(copy, AT_FDCWD, exchange->base_path, &exchange->base, error));
    TRY(read_version(copy, exchange->cache, copy->name, &exchange->own, error));
    return copy->is_made ? read_version(copy, AT_FDCWD, copy->source->real, &exchange->host, error)
                         : STATUS_OK;
}

/* Opens the directory that holds the copy, making what is missing, and finds the copy's name in it. */
static enum status open_parent(struct exchange *exchange, int *parent, const char **name, struct error *error)
{
    char *rest = arena_copy(&exchange->arena, exchange->copy->name);
    if (!rest)
        return error_no_memory(error);
    *parent = fcntl(exchange->cache, F_DUPFD_CLOEXEC, 0);
    for (*name = strsep(&rest, "/"); rest && *parent >= 0; *name = strsep(&rest, "/")) {
        AUTO_CLOSE int above = take_descriptor(parent);
        if (mkdirat(above, *name, 0700) == 0 || errno == EEXIST)
            *parent = open_without_links(above, *name, O_PATH | O_DIRECTORY, 0);
    }
    return *parent >= 0 ? STATUS_OK
                        : error_system(error, "cannot reach the copy in %s", exchange->copy->cache);
}

/* With NULL, it removes the copy. The new text is written outside the cache and renamed in, so nothing that
 * the command put under that name, a link least of all, is opened for writing. */
static enum status write_copy(struct exchange *exchange, const struct text *text, struct error *error)
{
    AUTO_CLOSE int parent = -1;
    const char *name;
    TRY(open_parent(exchange, &parent, &name, error));
    if (text)
        TRY(file_replace(exchange->draft_path, text_string(text), text->length, exchange->host.mode | 0600,
                         error));
    if (text ? renameat(AT_FDCWD, exchange->draft_path, parent, name) < 0 : unlinkat(parent, name, 0) < 0)
        return error_system(error, "cannot replace the copy in %s", exchange->copy->cache);
    return STATUS_OK;
}

/* Brings the text up to date if the JSON is no longer as `before`, which it releases. */
static enum status rewrite(struct version *version, json_t *before, bool *changed, struct error *error)
{
    *changed = !json_equal(before, version->json);
    json_decref(before);
    if (!*changed)
        return STATUS_OK;
    AUTO_FREE char *dump = json_dumps(version->json, JSON_INDENT(2));
    if (!dump)
        return error_no_memory(error);
    text_truncate(&version->text, 0);
    text_format(&version->text, "%s\n", dump);
    return text_status(&version->text, error);
}

static bool same_text(const struct version *left, const struct version *right)
{
    return left->exists == right->exists && left->text.length == right->text.length &&
           memcmp(text_string(&left->text), text_string(&right->text), left->text.length) == 0;
}

static bool can_merge(const struct exchange *exchange)
{
    return exchange->base.json && exchange->host.json && exchange->own.json;
}

/* The only step here in which anything that the command wrote reaches a file of the host's. merge.c says how
 * little. */
static enum status carry_out(struct exchange *exchange, struct error *error)
{
    struct version *host = &exchange->host;
    bool changed;
    json_t *before = json_deep_copy(host->json);
    bool merged = merge_refreshed_values(exchange->base.json, exchange->own.json, host->json);
    TRY(rewrite(host, before, &changed, error));
    if (!merged)
        return error_no_memory(error);
    return changed ? file_replace(exchange->copy->source->real, host->text.data, host->text.length,
                                  host->mode, error)
                   : STATUS_OK;
}

static enum status carry_in(struct exchange *exchange, struct error *error)
{
    struct version *own = &exchange->own;
    const struct version *host = &exchange->host;
    bool is_damaged = !own->exists || (host->json && !own->json);
    if (same_text(host, &exchange->base) && !is_damaged)
        return STATUS_OK;
    bool changed = true;
    const struct text *text = &host->text;
    if (can_merge(exchange) && !same_text(own, &exchange->base)) {
        json_t *before = json_deep_copy(own->json);
        bool merged = merge_into_copy(exchange->base.json, host->json, own->json);
        TRY(rewrite(own, before, &changed, error));
        if (!merged)
            return error_no_memory(error);
        text = &own->text;
    }
    if (changed)
        TRY(write_copy(exchange, text, error));
    /* The base comes last. After a kill before this, the host's change is only carried in once more. */
    return file_replace(exchange->base_path, text_string(&host->text), host->text.length, 0600, error);
}

/* What was never copied is the command's own, such as a login that was made inside, and stays. */
static enum status withdraw(struct exchange *exchange, struct error *error)
{
    if (!exchange->base.exists)
        return STATUS_OK;
    if (exchange->own.exists)
        TRY(write_copy(exchange, NULL, error));
    return unlink(exchange->base_path) == 0 ? STATUS_OK
                                            : error_system(error, "cannot remove %s", exchange->base_path);
}

static enum status update(const struct copies *copies, const struct copy *copy, bool at_launch,
                          struct error *error)
{
    CLEANUP(exchange_release) struct exchange exchange = {copy, .bases = -1, .cache = -1};
    TRY(exchange_open(&exchange, error));
    /* During a run, either side may be in the middle of a write. */
    if (!at_launch && !can_merge(&exchange))
        return STATUS_OK;
    if (!exchange.host.exists)
        return withdraw(&exchange, error);
    if (is_login(copy) && can_merge(&exchange)) {
        TRY(carry_out(&exchange, error));
    } else if (!is_login(copy) && exchange.host.json) {
        json_t *before = json_deep_copy(exchange.host.json);
        merge_drop_other_projects(exchange.host.json, copies->workspaces);
        TRY(rewrite(&exchange.host, before, &(bool){false}, error));
    } else if (!is_login(copy) && merge_seems_to_name_projects(text_string(&exchange.host.text))) {
        return error_set(error, STATUS_INVALID,
                         "%s is not valid JSON, so other projects cannot be left out of its copy: mend it",
                         copy->source->written);
    }
    return carry_in(&exchange, error);
}

enum status copies_plan(const struct located *located, const struct view *view, struct arena *arena,
                        struct copies *copies, struct error *error)
{
    copies->workspaces = &path_context_runtime(located->context)->workspaces;
    FOR_EACH(place, &located->places) {
        struct copy_site site;
        if (!rule_makes_copy(place->rule))
            continue;
        TRY(copy_site_find(located, place, arena, &site, error));
        FOR_EACH(step, view) {
            if (step->kind != STEP_CACHE || strcmp(step->path, site.cache->real) != 0)
                continue;
            struct copy copy = {place, step->source, site.name, .is_made = site.is_made};
            if (!LIST_APPEND(arena, copies, copy))
                return error_no_memory(error);
            copies->has_login |= is_login(&copy) && copy.is_made;
        }
    }
    return STATUS_OK;
}

enum status copies_make(const struct copies *copies, struct error *error)
{
    FOR_EACH(copy, copies)
        if (update(copies, copy, true, error) != STATUS_OK)
            return cite_rule(copy->source->rule, error);
    return STATUS_OK;
}

int copies_milliseconds_left(const struct copies *copies)
{
    return copies->has_login ? EXCHANGE_MILLISECONDS : -1;
}

enum status copies_exchange(struct copies *copies, bool at_end, struct error *error)
{
    if (!copies->has_login || (!at_end && time(NULL) == copies->last_exchange))
        return STATUS_OK;
    copies->last_exchange = time(NULL);
    enum status status = STATUS_OK;
    FOR_EACH(copy, copies) {
        struct error failure;
        if (!is_login(copy) || !copy->is_made || update(copies, copy, false, &failure) == STATUS_OK ||
            (copy->has_failed && !at_end))
            continue;
        copy->has_failed = true;
        *error = failure;
        status = error_wrap(error, "cannot keep the login %s up to date", copy->source->written);
    }
    return status;
}

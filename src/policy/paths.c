/* Decides on files, Unix sockets and devices. The guard runs this on paths that the command chose.
 *
 * Each constraint has a trie of its rules, and one walk finds every rule that covers a path. A deny at any
 * depth, in any constraint, wins. Otherwise each constraint must have a grant. Depth matters only between a
 * grant and a scratch or cache directory: the deeper is what the command sees, as it is with mounts. */
#include "policy/paths.h"

#include <string.h>

#include "base/characters.h"
#include "base/path.h"
#include "policy/cite.h"
#include "policy/path_layout.h"

/* The directory of the anchor that was indexed last, which its neighbours mostly share. */
struct last_indexed {
    const struct bound_path *path;
    size_t length;
    struct trie_node *node;
};

static bool index_path(struct path_context *context, struct arena *arena, const struct bound_path *path,
                       struct last_indexed *last)
{
    bool shared = last->path && last->path->rule->constraint == path->rule->constraint &&
                  strncmp(last->path->anchor, path->anchor, last->length + 1) == 0;
    struct trie_node *node = shared ? last->node : context->roots[path->rule->constraint];
    for (const char *place = path->anchor + (shared ? last->length : 0); place[0] && place[1];) {
        const char *next = strchrnul(place + 1, '/');
        *last = (struct last_indexed){path, (size_t)(place - path->anchor), node};
        node = trie_add(arena, node, TAG_LITERAL, place + 1, (size_t)(next - place - 1));
        place = next;
    }
    node = trie_add_pattern(arena, node, &path->rest);
    return trie_attach(arena, node, path->rule) && trie_mark_ancestors(arena, node, path->rule);
}

bool path_context_index(struct path_context *context, struct arena *arena)
{
    size_t count = context->constraint_count;
    if (!(context->roots = arena_allocate(arena, count, sizeof *context->roots)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!(context->roots[i] = trie_new_root(arena)))
            return false;
    struct last_indexed last = {0};
    FOR_EACH(path, &context->paths)
        if (!index_path(context, arena, path, &last))
            return false;
    return true;
}

const struct path_runtime *path_context_runtime(const struct path_context *context)
{
    return &context->runtime;
}

const struct bound_paths *path_context_paths(const struct path_context *context)
{
    return &context->paths;
}

/* `/` has no component, so the trie sees it as empty. */
static size_t walk_length(const char *path)
{
    return path[1] ? strlen(path) : 0;
}

/* The deepest rule of some sort that covers a path. */
struct cover {
    const struct rule *rule;
    size_t left; /* of the path, below the rule */
};

/* One kind of access to a path, while the constraints are asked in turn. */
struct question {
    enum query_kind kind;
    uint32_t denying_kinds;
    uint32_t granting_kinds;
    struct cover grant; /* of the latest constraint */
    bool settled;       /* only a deny can still change the decision */
    struct decision *decision;
};

struct matches {
    struct question *questions;
    size_t count;
    /* These matter only in the request: */
    struct cover host;    /* a grant that shows the host's files, if only for reading */
    struct cover scratch; /* or cache */
};

/* Of a scratch and a cache on one directory, the cache counts, whichever rule comes first. */
static void deepen(struct cover *cover, const struct rule *rule, size_t left)
{
    if (!cover->rule || left < cover->left || (left == cover->left && rule->source.kind == RULE_CACHE))
        *cover = (struct cover){rule, left};
}

static void deny(struct question *question, const struct rule *rule)
{
    if (question->decision->reason != REASON_DENY_RULE)
        *question->decision = (struct decision){.reason = REASON_DENY_RULE, .constraint = rule->constraint};
    decision_cite(question->decision, rule);
    question->settled = true;
}

static void match_node(void *state, const struct trie_node *node, size_t left)
{
    struct matches *matches = state;
    for (const struct trie_entry *entry = node->entries; entry; entry = entry->next) {
        enum rule_kind kind = entry->kind;
        for (struct question *question = matches->questions; question < matches->questions + matches->count;
             question++) {
            if (question->denying_kinds & KIND_BIT(kind))
                deny(question, entry->rule);
            if (question->granting_kinds & KIND_BIT(kind))
                deepen(&question->grant, entry->rule, left);
        }
        if (kind == RULE_ALLOW_READ || kind == RULE_ALLOW_WRITE)
            deepen(&matches->host, entry->rule, left);
        if (kind == RULE_SCRATCH || kind == RULE_CACHE)
            deepen(&matches->scratch, entry->rule, left);
    }
}

/* The parts of the file system that every sandbox has of its own. */
enum region {
    REGION_HOST,
    REGION_READABLE, /* whatever the grants */
    REGION_WRITABLE,
    REGION_DEVICES, /* only allow_devices counts */
    REGION_SHARED_MEMORY,
};

static const char shared_memory[] = "/dev/shm";

static enum region region_in_proc(const char *path)
{
    const char *name = path + strlen("/proc");
    size_t digits = *name ? strspn(name + 1, ASCII_DIGITS) : 0;
    bool is_process = (digits > 0 && name[1 + digits] == '/') || string_starts_with(name, "/self/") ||
                      string_starts_with(name, "/thread-self/");
    return is_process ? REGION_WRITABLE : REGION_READABLE;
}

const char *const built_in_devices[] = {
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",    "/dev/console",
    "/dev/ptmx", "/dev/pts",  "/dev/fd",   "/dev/stdin",  "/dev/stdout",  "/dev/stderr", NULL,
};

static enum region region_of(const char *path)
{
    if (path[1] == 'p' && path_covers("/proc", path))
        return region_in_proc(path);
    if (path[1] != 'd' || !path_covers("/dev", path))
        return REGION_HOST;
    for (const char *const *device = built_in_devices; *device; device++)
        if (path_covers(*device, path))
            return REGION_WRITABLE;
    if (path_covers(shared_memory, path))
        return REGION_SHARED_MEMORY;
    return strcmp(path, "/dev") == 0 || path_covers("/dev/wardcell", path) ? REGION_READABLE : REGION_DEVICES;
}

static const struct {
    uint32_t denying;
    uint32_t granting;
} kinds_for[QUERY_KIND_COUNT] = {
    [QUERY_READ] = {DENIES_READING, KIND_BIT(RULE_ALLOW_READ) | KIND_BIT(RULE_ALLOW_WRITE)},
    [QUERY_WRITE] = {DENIES_READING | KIND_BIT(RULE_DENY_WRITE), KIND_BIT(RULE_ALLOW_WRITE)},
    [QUERY_UNIX] = {DENIES_READING | KIND_BIT(RULE_DENY_UNIX), KIND_BIT(RULE_ALLOW_UNIX)},
    [QUERY_DEVICE] = {DENIES_READING | KIND_BIT(RULE_DENY_WRITE), KIND_BIT(RULE_ALLOW_DEVICE)},
};

/* Settles a file that is the sandbox's own, from the request's matches, and returns whether it did. Otherwise
 * it forgets a grant that a private directory hides. */
static bool settle_own_file(const struct matches *matches, enum region region, size_t length,
                            struct question *question)
{
    struct decision *decision = question->decision;
    if (region == REGION_READABLE || region == REGION_WRITABLE) {
        bool allowed = region == REGION_WRITABLE || question->kind == QUERY_READ;
        decision->verdict = allowed ? VERDICT_ALLOW : VERDICT_DENY;
        decision->reason = allowed ? REASON_BUILT_IN : REASON_NEVER;
        return true;
    }
    struct cover scratch = matches->scratch;
    if (region == REGION_SHARED_MEMORY && (!scratch.rule || scratch.left > length - strlen(shared_memory)))
        scratch = (struct cover){.left = length - strlen(shared_memory)};
    else if (!scratch.rule || region == REGION_DEVICES || question->kind == QUERY_UNIX)
        return false;
    if (matches->host.rule && matches->host.left <= scratch.left) {
        if (question->grant.left > scratch.left)
            question->grant.rule = NULL;
        return false;
    }
    decision->reason = scratch.rule ? REASON_PRIVATE : REASON_BUILT_IN;
    if (scratch.rule)
        decision_cite(decision, scratch.rule);
    return true;
}

static void take_grant(struct question *question, size_t constraint)
{
    question->settled = !question->grant.rule;
    if (question->settled)
        *question->decision = decision_ungranted(constraint);
    else
        decision_cite(question->decision, TAKE(question->grant.rule));
}

static void open_question(const struct path_context *context, enum region region, struct question *question)
{
    enum query_kind kind = question->kind;
    question->denying_kinds = kinds_for[kind].denying;
    question->granting_kinds = kinds_for[region == REGION_DEVICES ? QUERY_DEVICE : kind].granting;
    question->settled =
        kind != QUERY_DEVICE && (kind == QUERY_UNIX ? context->external_network : context->external_files);
    *question->decision = (struct decision){.verdict = question->settled ? VERDICT_EXTERNAL : VERDICT_ALLOW,
                                            .reason = question->settled ? REASON_NO_GRANT : REASON_GRANTED};
}

/* A path with `..` or a doubled slash could name a denied file without matching its rule, so it keeps the
 * denial that the caller began with. Every constraint is walked even once a question is settled, since a
 * later one may hold a deny. */
static void answer(const struct path_context *context, const char *path, struct question *questions,
                   size_t count)
{
    if (!path_is_clean(path))
        return;
    size_t length = walk_length(path);
    enum region region = questions->kind == QUERY_UNIX ? REGION_HOST : region_of(path);
    if (questions->kind == QUERY_DEVICE && region != REGION_WRITABLE)
        region = REGION_DEVICES;
    for (size_t i = 0; i < count; i++)
        open_question(context, region, &questions[i]);

    struct matches matches = {.questions = questions, .count = count};
    for (size_t constraint = 0; constraint < context->constraint_count; constraint++) {
        trie_walk(context->roots[constraint], path, length, match_node, &matches);
        for (struct question *question = questions; question < questions + count; question++) {
            if (constraint == 0 && !question->settled)
                question->settled = settle_own_file(&matches, region, length, question);
            if (!question->settled)
                take_grant(question, constraint);
        }
    }
}

struct decision decide_path(const struct path_context *context, enum query_kind kind, const char *path)
{
    struct decision decision = {.reason = REASON_NEVER};
    if (kinds_for[kind].granting)
        answer(context, path, &(struct question){.kind = kind, .decision = &decision}, 1);
    return decision;
}

void decide_file(const struct path_context *context, const char *path, struct decision *read,
                 struct decision *write)
{
    struct question questions[] = {{.kind = QUERY_READ, .decision = read},
                                   {.kind = QUERY_WRITE, .decision = write}};
    *read = *write = (struct decision){.reason = REASON_NEVER};
    answer(context, path, questions, COUNT_OF(questions));
}

struct search_below {
    enum rule_kind kind;
    const struct rule *found;
};

static void look_below(void *state, const struct trie_node *node, size_t left)
{
    struct search_below *search = state;
    if (left == 0 && !search->found)
        search->found = trie_entry_of(node->below, search->kind);
}

const struct rule *path_rule_below(const struct path_context *context, enum rule_kind kind,
                                   const char *directory)
{
    struct search_below search = {.kind = kind};
    for (size_t i = 0; i < context->constraint_count && !search.found; i++)
        if (trie_entry_of(context->roots[i]->below, kind))
            trie_walk(context->roots[i], directory, walk_length(directory), look_below, &search);
    return search.found;
}

static void look_at_cover(void *state, const struct trie_node *node, size_t left)
{
    (void)left;
    struct search_below *search = state;
    if (!search->found)
        search->found = trie_entry_of(node->entries, search->kind);
}

const struct rule *path_rule_covering(const struct path_context *context, enum rule_kind kind,
                                      const char *path)
{
    struct search_below search = {.kind = kind};
    for (size_t i = 0; i < context->constraint_count && !search.found; i++)
        trie_walk(context->roots[i], path, walk_length(path), look_at_cover, &search);
    return search.found;
}

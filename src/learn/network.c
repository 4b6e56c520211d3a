/* Finds the network grants that were lacking: tunnels, then requests, then the addresses that names need. */
#include <string.h>

#include "base/escape.h"
#include "learn/stages.h"
#include "policy/pattern_text.h"
#include "policy/readings.h"
#include "policy/typos.h"
#include "protocol/answers.h"

enum {
    FOLD_LEAST_REQUESTS = 12
};

struct visit {
    struct destination destination;
    const char *host;   /* with the port */
    const char *method; /* NULL for a tunnel */
    const char *path;
};

struct visits {
    LIST_OF(struct visit);
};

/* A request's target is `METHOD URL`. */
static enum status parse_visit(struct arena *arena, const struct use *use, struct visit *visit,
                               struct error *error)
{
    const char *authority = use->target;
    uint16_t default_port = 0;
    if (use->kind == QUERY_HTTP) {
        const char *scheme_end = strstr(use->target, "://");
        const char *path = scheme_end ? strchr(scheme_end + 3, '/') : NULL;
        if (!path)
            return error_set(error, STATUS_INVALID, "it has no path");
        default_port = string_starts_with(use->target + strcspn(use->target, " "), " https:") ? 443 : 80;
        authority = arena_copy_bytes(arena, scheme_end + 3, (size_t)(path - scheme_end - 3));
        visit->method = arena_copy_bytes(arena, use->target, strcspn(use->target, " "));
        visit->path = path;
        if (!authority || !visit->method)
            return error_no_memory(error);
    }
    char host[DESTINATION_TEXT_SIZE];
    TRY(destination_parse(authority, default_port, &visit->destination, error));
    destination_format(&visit->destination, host);
    AUTO_TEXT struct text spelt = {0};
    host_append_literal(&spelt, host);
    visit->host = spelt.failed ? NULL : arena_copy(arena, spelt.data);
    return visit->host ? STATUS_OK : error_no_memory(error);
}

static int compare_visits(const void *left_pointer, const void *right_pointer)
{
    const struct visit *left = left_pointer;
    const struct visit *right = right_pointer;
    int order = strcmp(left->host, right->host);
    if (order != 0 || !left->method || !right->method)
        return order != 0 ? order : !right->method - !left->method;
    order = strcmp(left->method, right->method);
    return order != 0 ? order : strcmp(left->path, right->path);
}

static enum status gather_visits(struct learning *learning, struct visits *visits, struct error *error)
{
    FOR_EACH(use, &learning->uses) {
        struct visit visit = {0};
        if ((*use)->kind != QUERY_TCP && (*use)->kind != QUERY_HTTP)
            continue;
        enum status status = parse_visit(&learning->arena, *use, &visit, error);
        if (status == STATUS_INVALID)
            status =
                learning_omit(learning, error, "no rule can name %s: %s", (*use)->target, error->message);
        else if (status == STATUS_OK && !LIST_APPEND(&learning->arena, visits, visit))
            status = error_no_memory(error);
        TRY(status);
    }
    if (visits->count > 0)
        qsort(visits->items, visits->count, sizeof *visits->items, compare_visits);
    return STATUS_OK;
}

static bool is_allowed(const struct sandbox *sandbox, const struct visit *visit)
{
    struct resolved resolved = {.destination = &visit->destination};
    struct request request = {.method = visit->method, .target = visit->path};
    struct decision decision =
        visit->method ? decide_request(sandbox, &resolved, &request) : decide_tunnel(sandbox, &resolved);
    return decision.verdict == VERDICT_ALLOW;
}

static enum status learn_tunnels(struct learning *learning, const struct sandbox *trial,
                                 const struct visits *visits, struct error *error)
{
    FOR_EACH(visit, visits)
        if (!visit->method && !is_allowed(trial, visit))
            TRY(learning_propose(learning,
                                 (struct proposal){.source = {RULE_ALLOW_TCP, .value = visit->host}}, error));
    return STATUS_OK;
}

/* Appends a pattern for one reading of a path. A rule cannot spell a dot segment or every character, so those
 * take the narrowest wildcard that matches them, and the result is then false. */
static bool append_request_pattern(struct text *text, const char *path, size_t length)
{
    /* Plain characters are quoted in runs, since one that looks like a typo does so by its neighbours. */
    AUTO_TEXT struct text run = {0};
    bool exact = true;
    for (size_t at = 0, size; at < length; at += size) {
        uint32_t character;
        size = utf8_decode(path + at, length - at, &character);
        const char *spelling = NULL;
        if (character == ' ') {
            spelling = "%20";
        } else if (character == '?' || character == '#' || !text_is_printable(character)) {
            spelling = "[!0-9A-Za-z]";
            exact = false;
        } else if (character == '.' && path[at - 1] == '/' &&
                   (at + 1 == length || path[at + 1] == '.' || path[at + 1] == '/')) {
            spelling = "[.]";
        } else {
            text_append_bytes(&run, path + at, size);
            continue;
        }
        pattern_append_literal(text, text_string(&run));
        text_truncate(&run, 0);
        text_append(text, spelling);
    }
    pattern_append_literal(text, text_string(&run));
    text->failed |= run.failed;
    return exact;
}

struct request_grant {
    struct learning *learning;
    const struct visit *visit;
    const char *tail; /* of the pattern */
    const char *note;
    enum status status;
    struct error *error;
};

static bool propose_reading(void *state, const char *path, size_t length)
{
    struct request_grant *grant = state;
    AUTO_TEXT struct text value = {0};
    method_append_literal(&value, grant->visit->method, strlen(grant->visit->method));
    text_append(&value, " ");
    bool exact = append_request_pattern(&value, path, length);
    text_append(&value, grant->tail);
    struct proposal proposal = {
        .source = {RULE_ALLOW_REQUEST, grant->visit->host,
                   .value = value.failed ? NULL : arena_copy(&grant->learning->arena, value.data)},
        .note = exact ? grant->note : "each [!0-9A-Za-z] stands for a character that a rule cannot hold",
    };
    grant->status = proposal.source.value ? learning_propose(grant->learning, proposal, grant->error)
                                          : error_no_memory(grant->error);
    return grant->status == STATUS_OK;
}

/* Counts the sorted visits from `first` on with its host and method, and its first `length` bytes of path. */
static size_t count_alike(const struct visits *visits, const struct visit *first, size_t length)
{
    const struct visit *end = first;
    while (end < visits->items + visits->count && strcmp(end->host, first->host) == 0 &&
           strcmp(end->method, first->method) == 0 && strncmp(end->path, first->path, length) == 0)
        end++;
    return (size_t)(end - first);
}

/* How many different segments follow the first `length` bytes, among visits that share them. */
static size_t count_branches(const struct visit *first, size_t count, size_t length)
{
    size_t branches = 1;
    for (size_t i = 1; i < count; i++) {
        size_t end = length + strcspn(first[i].path + length, "/");
        branches += strncmp(first[i].path, first[i - 1].path, end + 1) != 0;
    }
    return branches;
}

/* The length of the shortest prefix, up to a slash, below which many things were fetched; or 0. Requests that
 * may change something are never folded. */
static size_t folded_prefix(const struct visits *visits, const struct visit *first)
{
    if (strcmp(first->method, "GET") != 0 && strcmp(first->method, "HEAD") != 0)
        return 0;
    for (const char *slash = first->path; slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash + 1 - first->path);
        if (count_branches(first, count_alike(visits, first, length), length) >= FOLD_LEAST_REQUESTS)
            return length;
    }
    return 0;
}

static struct visits lacking_requests(struct learning *learning, const struct sandbox *trial,
                                      const struct visits *visits)
{
    struct visits lacking = {.items = arena_allocate(&learning->arena, visits->count, sizeof *visits->items)};
    FOR_EACH(visit, visits)
        if (lacking.items && visit->method && !is_allowed(trial, visit))
            lacking.items[lacking.count++] = *visit;
    return lacking;
}

static enum status learn_folded_requests(struct learning *learning, const struct sandbox *trial,
                                         const struct visits *visits, struct error *error)
{
    const struct visits lacking = lacking_requests(learning, trial, visits);
    if (!lacking.items)
        return error_no_memory(error);
    for (size_t i = 0; i < lacking.count;) {
        const struct visit *visit = &lacking.items[i];
        size_t length = folded_prefix(&lacking, visit);
        struct request_grant grant = {learning,  visit, "**", "many paths below it were fetched",
                                      STATUS_OK, error};
        if (length > 0 && !propose_reading(&grant, visit->path, length))
            return grant.status;
        i += length > 0 ? count_alike(&lacking, visit, length) : 1;
    }
    return STATUS_OK;
}

/* A request passes only if each of its readings does. */
static enum status learn_requests(struct learning *learning, const struct sandbox *trial,
                                  const struct visits *visits, struct error *error)
{
    FOR_EACH(visit, visits) {
        struct request_grant grant = {learning, visit, "", NULL, STATUS_OK, error};
        if (visit->method && !is_allowed(trial, visit) &&
            !readings_visit(visit->path, propose_reading, &grant))
            TRY(grant.status);
    }
    return STATUS_OK;
}

static enum status learn_addresses(struct learning *learning, const struct sandbox *trial,
                                   const struct visits *visits, struct error *error)
{
    FOR_EACH(visit, visits) {
        const char *name = visit->destination.name;
        if (!name[0] || strcmp(name, "localhost") == 0 ||
            (visit > visits->items && strcmp(visit[-1].host, visit->host) == 0))
            continue;
        /* The records do not say which addresses the gateway got, so the name is resolved again. */
        struct answers answers;
        if (!answers_find_fixed(learning->answers, name, &answers))
            answers_ask_host(name, &answers);
        FOR_EACH(address, &answers) {
            if (decide_tunnel(trial, &(struct resolved){&visit->destination, address, 1}).reason !=
                REASON_NOT_LOCAL)
                continue;
            char text[ADDRESS_TEXT_SIZE];
            address_format(address, text);
            struct proposal proposal = {{RULE_ALLOW_LOCAL, .value = arena_copy(&learning->arena, text)},
                                        arena_format(&learning->arena, "the address of %s", name)};
            TRY(proposal.source.value ? learning_propose(learning, proposal, error) : error_no_memory(error));
        }
    }
    return STATUS_OK;
}

static enum status note_what_is_left(struct learning *learning, const struct sandbox *trial,
                                     const struct visits *visits, struct error *error)
{
    FOR_EACH(visit, visits)
        if (!is_allowed(trial, visit))
            TRY(learning_omit(learning, error, "no rule was found for %s %s%s",
                              visit->method ? visit->method : "tcp", visit->host,
                              visit->method ? visit->path : ""));
    return STATUS_OK;
}

enum status learn_network(struct learning *learning, struct error *error)
{
    static enum status (*const stages[])(struct learning *, const struct sandbox *, const struct visits *,
                                         struct error *) = {
        learn_tunnels, learn_folded_requests, learn_requests, learn_addresses, note_what_is_left};
    struct visits visits = {0};
    TRY(gather_visits(learning, &visits, error));
    for (size_t i = 0; i < COUNT_OF(stages) && visits.count > 0; i++) {
        CLEANUP(sandbox_free_pointer) struct sandbox *trial = NULL;
        TRY(learning_trial(learning, &trial, error));
        TRY(stages[i](learning, trial, &visits, error));
    }
    return STATUS_OK;
}

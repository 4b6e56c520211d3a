/* Decisions on HTTP requests. Runs in the gateway, on the command's methods and targets.
 *
 * The gateway cannot know how a server will read a path. So a request passes only if every reading of it,
 * under every method that it claims, is granted by each constraint and denied by none. Grants match exactly,
 * while denies ignore case and a final slash: both err towards refusing.
 *
 * In the index, under an endpoint's node comes a node for each method, and then the paths. */
#include "policy/ascii.h"
#include "policy/internal.h"
#include "policy/network.h"
#include "policy/readings.h"

bool request_index(struct arena *arena, struct trie_node *node, const struct rule *rule)
{
    const char *method = rule->network.method ? rule->network.method : "";
    struct trie_node *root = trie_add(arena, node, TAG_LITERAL, method, strlen(method));
    FOR_EACH(pattern, &rule->network.paths)
        if (!trie_attach(arena, trie_add_pattern(arena, root, pattern), rule))
            return false;
    return true;
}

/* One request under judgement. */
struct judgement {
    const struct sandbox *sandbox;
    const struct resolved *resolved;
    const struct request *request;
    const struct trie_node *block; /* for block_allows() */
    char method[REQUEST_MAX_METHOD + 1];
    const char *path;
    size_t length;
    const struct rule *grant; /* what the latest search found */
    struct decision denied;
    struct decision granted;
};

static void walk_paths(struct judgement *judgement, const struct trie_node *node, const char *method,
                       trie_visitor *visit)
{
    trie_walk(trie_find(node, TAG_LITERAL, method, strlen(method)), judgement->path, judgement->length, visit,
              judgement);
}

/* Unlike a file's path, a request's must match to its end: `/a` grants nothing below itself. */
static void note_grant(void *state, const struct trie_node *node, size_t left)
{
    struct judgement *judgement = state;
    if (left == 0 && node->entries && !judgement->grant)
        judgement->grant = node->entries->rule;
}

static void search_grants(void *state, const struct trie_node *endpoint)
{
    struct judgement *judgement = state;
    if (!judgement->grant)
        walk_paths(judgement, endpoint, judgement->method, note_grant);
    if (!judgement->grant)
        walk_paths(judgement, endpoint, "", note_grant);
}

static void note_tunnel(void *state, const struct trie_node *endpoint)
{
    ((struct judgement *)state)->grant = endpoint->entries->rule;
}

/* One byte left over is a trailing slash. */
static void note_deny(void *state, const struct trie_node *node, size_t left)
{
    if (left <= 1)
        decision_cite_denies(&((struct judgement *)state)->denied, node);
}

static void search_denies(void *state, const struct trie_node *endpoint)
{
    struct judgement *judgement = state;
    char method[sizeof judgement->method];
    for (size_t i = 0; i == 0 || method[i - 1]; i++)
        method[i] = ascii_upper(judgement->method[i]);
    walk_paths(judgement, endpoint, method, note_deny);
    walk_paths(judgement, endpoint, "", note_deny);
    /* The server sees an upgrade as a GET, and may answer it as one. */
    if (strcmp(method, "WS") == 0)
        walk_paths(judgement, endpoint, "GET", note_deny);
}

static struct endpoint_search search_for(struct judgement *judgement, size_t constraint, enum rule_kind kind,
                                         void (*visit)(void *, const struct trie_node *))
{
    const struct sandbox *sandbox = judgement->sandbox;
    return (struct endpoint_search){&sandbox->constraints[constraint].endpoints[kind],
                                    judgement->resolved->destination->port, visit, judgement};
}

/* A constraint that would tunnel the connection allows any request on it. The connection may still be
 * inspected for the sake of another constraint. */
static void judge_grants(struct judgement *judgement)
{
    bool is_first_reading = judgement->granted.rule_count == 0;
    for (size_t i = 0; i < judgement->sandbox->constraint_count && judgement->granted.verdict; i++) {
        judgement->grant = NULL;
        struct endpoint_search requests = search_for(judgement, i, RULE_ALLOW_REQUEST, search_grants);
        struct endpoint_search tunnels = search_for(judgement, i, RULE_ALLOW_TCP, note_tunnel);
        endpoints_find_grants(&requests, judgement->resolved->destination);
        if (!judgement->grant)
            endpoints_find_grants(&tunnels, judgement->resolved->destination);
        if (!judgement->grant)
            judgement->granted = decision_ungranted(i);
        else if (is_first_reading)
            decision_cite(&judgement->granted, judgement->grant);
    }
}

/* Goes on after a missing grant, because a deny under a later reading is the better explanation. */
static bool judge_reading(void *state, const char *path, size_t length)
{
    struct judgement *judgement = state;
    judgement->path = path;
    judgement->length = length;
    judge_grants(judgement);

    char lower[REQUEST_MAX_TARGET];
    for (size_t i = 0; i < judgement->sandbox->constraint_count; i++) {
        struct endpoint_search denies = search_for(judgement, i, RULE_DENY_REQUEST, search_denies);
        if (denies.endpoints->root && judgement->path != lower) {
            ascii_copy_lower(lower, path, length);
            judgement->path = lower;
        }
        endpoints_find_denies(&denies, judgement->resolved);
    }
    judgement->path = NULL;
    return judgement->denied.rule_count == 0;
}

/* Servers put the value of an override header in upper case. */
static bool take_method(struct judgement *judgement, const char *method, bool is_override)
{
    size_t length = 0;
    for (; method[length]; length++) {
        if (length == REQUEST_MAX_METHOD || !ascii_is_token(method[length]))
            return false;
        judgement->method[length] = is_override ? ascii_upper(method[length]) : method[length];
    }
    judgement->method[length] = '\0';
    return length > 0 && !ascii_equal_blind(method, "CONNECT");
}

static bool visit_all_readings(struct judgement *judgement, reading_visitor *visit)
{
    const struct request *request = judgement->request;
    for (size_t i = 0; i <= request->override_count; i++)
        if (!take_method(judgement, i == 0 ? request->method : request->overrides[i - 1], i > 0) ||
            !readings_visit(request->target, visit, judgement))
            return false;
    return true;
}

struct decision decide_request(const struct sandbox *sandbox, const struct resolved *resolved,
                               const struct request *request)
{
    /* The grant for a request is one for its connection too, so only answers need the whole decision. */
    struct decision connection = resolved->answer_count > 0 ? decide_connection(sandbox, resolved, NULL)
                                                            : screen_connection(sandbox, resolved);
    if (connection.verdict == VERDICT_EXTERNAL || connection.reason == REASON_DENY_RULE ||
        connection.reason == REASON_NEVER)
        return connection;
    struct judgement judgement = {
        .sandbox = sandbox,
        .resolved = resolved,
        .request = request,
        .granted = {.verdict = VERDICT_ALLOW, .reason = REASON_GRANTED},
    };
    if (!visit_all_readings(&judgement, judge_reading))
        return judgement.denied.rule_count > 0 ? judgement.denied : (struct decision){.reason = REASON_NEVER};
    return connection.verdict == VERDICT_ALLOW ? judgement.granted : connection;
}

static bool block_allows_reading(void *state, const char *path, size_t length)
{
    struct judgement *judgement = state;
    judgement->path = path;
    judgement->length = length;
    judgement->grant = NULL;
    search_grants(judgement, judgement->block);
    /* The answer to TRACE repeats the request, and would hand the secret to the sandbox. */
    return judgement->grant && !ascii_equal_blind(judgement->method, "TRACE") &&
           !ascii_equal_blind(judgement->method, "TRACK");
}

bool block_allows(const struct sandbox *sandbox, const struct rule *injection, const struct request *request)
{
    struct judgement judgement = {
        .sandbox = sandbox,
        .request = request,
        .block = injecting_block(&sandbox->constraints[injection->constraint], &injection->source),
    };
    return visit_all_readings(&judgement, block_allows_reading);
}

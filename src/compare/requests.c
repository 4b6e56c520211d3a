/* Compares rules on HTTP requests. A request is searched for as the string METHOD/path, under one reading.
 * That is enough to prove a policy no wider: if only `after` allows every reading of a request, then only
 * `after` allows some one reading. The converse holds for a path that has just one reading, so those are
 * tried first as witnesses. */
#include "compare/requests.h"

#include <stdio.h>
#include <string.h>

#include "compare/gain_query.h"
#include "policy/ascii.h"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

static const char *const usual_methods[] = {"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS"};

struct resolved endpoint_resolved(const struct endpoint *endpoint)
{
    return (struct resolved){&endpoint->destination, endpoint->answer, endpoint->answer ? 1 : 0};
}

void endpoint_report(struct comparison *comparison, const struct endpoint *endpoint, enum query_kind kind,
                     struct change change)
{
    char resolve[HOST_NAME_SIZE + ADDRESS_TEXT_SIZE];
    if (endpoint->answer) {
        char address[ADDRESS_TEXT_SIZE];
        address_format(endpoint->answer, address);
        snprintf(resolve, sizeof resolve, "%s=%s", endpoint->destination.name, address);
        change.resolve = resolve;
    }
    change.is_witness &= !endpoint->answer;
    report(comparison, kind, change);
}

static void add_paths(struct gain_query *query, struct shapes *shapes, const struct rule *rule,
                      const char *method, const struct rule *cited)
{
    struct component *head = method ? ARENA_NEW(&query->arena, struct component) : NULL;
    if (!work_allocated(&query->comparison->work, head || !method))
        return;
    if (head)
        *head = (struct component){.kind = COMPONENT_LITERAL, .text = method, .length = strlen(method)};
    bool denies = rule->source.kind == RULE_DENY_REQUEST;
    FOR_EACH(path, &rule->network.paths)
        gain_query_add(query, shapes,
                       (struct shape){cited, head ? head : &component_any_name, .rest = *path,
                                      .ignores_case = denies, .optional_slash = denies});
}

/* Adds a side's constraints to its permissions, after any that are there, and the side's denies. */
static void add_requests(struct gain_query *query, const struct endpoint *endpoint, bool is_after)
{
    struct permissions *permissions = is_after ? &query->after : &query->before;
    const struct side *side = is_after ? &query->comparison->after : &query->comparison->before;
    size_t first = permissions->grants.count;
    gain_query_constraints(query, permissions, sandbox_constraint_count(side->sandbox));
    FOR_EACH(entry, &endpoint->entries) {
        const struct rule *rule = (*entry)->rule;
        const char *method = rule->network.method;
        if ((*entry)->is_after != is_after || first + rule->constraint >= permissions->grants.count)
            continue;
        struct shapes *grants = &permissions->grants.items[first + rule->constraint];
        const struct rule *cited = endpoint->opened_by ? endpoint->opened_by : rule;
        if (rule->source.kind == RULE_ALLOW_TCP)
            gain_query_add(query, grants, (struct shape){cited, &component_any_name, .covers = true});
        else if (rule->source.kind == RULE_ALLOW_REQUEST)
            add_paths(query, grants, rule, method, cited);
        else if (rule->source.kind == RULE_DENY_REQUEST)
            add_paths(query, &permissions->denies, rule, method, rule);
        if (rule->source.kind == RULE_DENY_REQUEST && method && strcmp(method, "GET") == 0)
            add_paths(query, &permissions->denies, rule, "WS", rule);
    }
}

/* No rule names a method in small letters, and one that does not name it treats it like any other. */
static void run_on_requests(struct gain_query *query)
{
    gain_query_add_text(query, &query->excluded, NULL, "*");
    gain_query_add_text(query, &query->excluded, NULL, "{,CONNECT,*[!A-Z0-9_-]*}/**");
    gain_query_add_text(query, &query->awkward, NULL, "*/**/{.,..,*[!!-~]*,*[#%;?\\]*}/**");
    gain_query_add_text(query, &query->awkward, NULL, "*/**//*/**");
    gain_query_run(query);
}

struct question {
    const struct endpoint *endpoint;
    const struct rule *injection; /* NULL to ask whether the request is allowed */
};

static bool same_injection(const struct rule *left, const struct rule *right)
{
    return left->source.kind == RULE_INJECT_HEADER &&
           ascii_equal_blind(left->source.name, right->source.name) &&
           strcmp(left->source.value, right->source.value) == 0;
}

static bool injects(const struct side *side, const struct question *question, const struct request *request)
{
    const struct rule *rules[REQUEST_MAX_INJECTIONS];
    for (size_t i = request_injections(side->sandbox, &question->endpoint->destination, request, rules);
         i-- > 0;)
        if (same_injection(rules[i], question->injection))
            return true;
    return false;
}

static bool is_gained(const struct comparison *comparison, const struct question *question,
                      const struct request *request)
{
    struct resolved resolved = endpoint_resolved(question->endpoint);
    if (decide_request(comparison->after.sandbox, &resolved, request).verdict != VERDICT_ALLOW)
        return false;
    if (question->injection)
        return injects(&comparison->after, question, request) &&
               !injects(&comparison->before, question, request);
    return decide_request(comparison->before.sandbox, &resolved, request).verdict != VERDICT_ALLOW;
}

static bool try_request(const struct gain_query *query, const struct rule *rule, const char *method,
                        const char *target)
{
    const struct question *question = query->state;
    const struct endpoint *endpoint = question->endpoint;
    if (!is_gained(query->comparison, question, &(struct request){.method = method, .target = target}))
        return false;

    char authority[DESTINATION_TEXT_SIZE];
    uint16_t port = endpoint->destination.port;
    bool is_plain = port == HTTP_PORT && !question->injection;
    destination_format(&endpoint->destination, authority);
    if (is_plain || port == HTTPS_PORT)
        *strrchr(authority, ':') = '\0';
    AUTO_TEXT struct text url = {0};
    text_format(&url, "%s://%s%s", is_plain ? "http" : "https", authority, target);
    work_allocated(&query->comparison->work, !url.failed);
    endpoint_report(query->comparison, endpoint, QUERY_HTTP,
                    (struct change){rule, .example = {method, text_string(&url)},
                                    .is_witness = !question->injection,
                                    .note = question->injection ? "the header is injected" : NULL});
    return true;
}

static bool confirm_request(const struct gain_query *query, const struct rule *rule, const char *string)
{
    const char *path = strchrnul(string, '/');
    AUTO_TEXT struct text method = {0};
    AUTO_TEXT struct text target = {0};
    text_append_bytes(&method, string, (size_t)(path - string));
    for (const char *byte = path; *byte; byte++)
        text_format(&target, ascii_is_control(*byte) || strchr(" #?", *byte) ? "%%%02X" : "%c", *byte);
    if (!work_allocated(&query->comparison->work, !method.failed && !target.failed))
        return false;
    /* A method of one letter is one that the search made up. */
    for (size_t i = 0; i < COUNT_OF(usual_methods) && method.length == 1; i++)
        if (try_request(query, rule, usual_methods[i], text_string(&target)))
            return true;
    return try_request(query, rule, text_string(&method), text_string(&target));
}

void compare_requests(struct comparison *comparison, const struct endpoint *endpoint)
{
    struct question question = {.endpoint = endpoint};
    AUTO_GAIN_QUERY struct gain_query query = {comparison, QUERY_HTTP, .confirm = confirm_request,
                                               .state = &question};
    query.has_no_witness = endpoint->answer;
    add_requests(&query, endpoint, true);
    if (endpoint->was_closed)
        gain_query_constraints(&query, &query.before, 1);
    else
        add_requests(&query, endpoint, false);
    run_on_requests(&query);
}

/* Each constraint of a side admits an injection for the requests of its blocks that have the same one. */
static void add_injected(struct gain_query *query, const struct question *question, bool is_after)
{
    struct permissions *permissions = is_after ? &query->after : &query->before;
    const struct side *side = is_after ? &query->comparison->after : &query->comparison->before;
    const struct entries *entries = &question->endpoint->entries;
    gain_query_constraints(query, permissions, sandbox_constraint_count(side->sandbox));
    FOR_EACH(twin, entries) {
        const struct rule *injection = (*twin)->rule;
        bool is_other_of_request = is_after && injection->constraint == 0 && injection != question->injection;
        if ((*twin)->is_after != is_after || !same_injection(injection, question->injection) ||
            is_other_of_request || !work_spend(&query->comparison->work, entries->count))
            continue;
        FOR_EACH(entry, entries) {
            const struct rule *rule = (*entry)->rule;
            if ((*entry)->is_after == is_after && rule->source.kind == RULE_ALLOW_REQUEST &&
                rule->constraint == injection->constraint && rule->source.block == injection->source.block)
                add_paths(query, &permissions->grants.items[rule->constraint], rule, rule->network.method,
                          question->injection);
        }
    }
}

void compare_injections(struct comparison *comparison, const struct endpoint *endpoint)
{
    FOR_EACH(entry, &endpoint->entries) {
        const struct rule *rule = (*entry)->rule;
        if (!(*entry)->is_after || rule->source.kind != RULE_INJECT_HEADER || rule->constraint != 0 ||
            reported(comparison, QUERY_HTTP, rule))
            continue;
        struct question question = {endpoint, rule};
        AUTO_GAIN_QUERY struct gain_query query = {comparison, QUERY_HTTP, .confirm = confirm_request,
                                                   .state = &question};
        query.has_no_witness = true;
        add_injected(&query, &question, false);
        add_injected(&query, &question, true);
        add_requests(&query, endpoint, true);
        gain_query_add_text(&query, &query.excluded, NULL, "{TRACE,TRACK}/**");
        run_on_requests(&query);
    }
}

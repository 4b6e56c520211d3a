/* Reads the tests' notation for rules, and composes a sandbox from it. */
#include "composed.h"

#include <string.h>

#include "policy/environment.h"
#include "policy/explanation.h"
#include "policy/path_context.h"
#include "unit.h"

enum {
    MAX_POLICIES = 8,
    MAX_ANSWERS = 4,
};

static const char *workspaces[] = {"/work"};
static const char *temp[] = {"/tmp"};
static const char *system_paths[] = {"/usr", "/etc/ssl"};
static char *const variables[] = {
    "DATA=/data//set/", "STAR=/odd/a*", "EMPTY=", "RELATIVE=a/b", "DOTS=/a/../b", NULL};

const struct path_runtime composed_runtime = {
    .home = "/home/user",
    .account_home = "/home/account",
    .workspaces = {.items = workspaces, .count = COUNT_OF(workspaces)},
    .system = {.items = system_paths, .count = COUNT_OF(system_paths)},
    .temp = {.items = temp, .count = COUNT_OF(temp)},
    .environment = variables,
};

static enum status add_line(struct policy *policy, char *line, struct rule_source source, struct error *error)
{
    const char *field = strsep(&line, " ");
    while (source.kind < RULE_KIND_COUNT && strcmp(rule_field(source.kind)->name, field) != 0)
        source.kind++;
    if (source.kind == RULE_KIND_COUNT)
        return error_set(error, STATUS_INVALID, "no field `%s`", field);
    source.host = rule_field(source.kind)->host_block ? strsep(&line, " ") : NULL;
    source.name = rule_field(source.kind)->named ? strsep(&line, " ") : NULL;
    source.value = line;
    return policy_add(policy, &source, error);
}

static enum status add_lines(char *rest, struct policy **policies, size_t *count, struct error *error)
{
    TRY(policy_new_request(&policies[(*count)++], error));
    struct rule_source source = {.origin = {.file = "test.sbx", .fragment = "test", .layer = LAYER_FRAGMENT}};
    for (char *line; (line = strsep(&rest, "\n"));) {
        source.origin.line++;
        if (strcmp(line, "block") == 0)
            source.block++;
        else if (strcmp(line, "ceiling") == 0 && *count < MAX_POLICIES)
            TRY(policy_new_ceiling(&source.origin, &policies[(*count)++], error));
        else if (*line)
            TRY(add_line(policies[*count - 1], line, source, error));
    }
    return STATUS_OK;
}

enum status composed_try(const char *rules, struct composed *composed, struct error *error)
{
    AUTO_FREE char *copy = strdup(rules);
    struct policy *policies[MAX_POLICIES] = {0};
    size_t count = 0;
    enum status status = add_lines(copy, policies, &count, error);
    struct composition composition = {
        .request = policies[0],
        .ceilings = (const struct policy *const *)policies + 1,
        .ceiling_count = count - 1,
        .runtime = &composed_runtime,
    };
    if (status == STATUS_OK)
        status = sandbox_compose(&composition, &composed->sandbox, error);
    for (size_t i = 0; i < count; i++)
        policy_free(policies[i]);
    TRY(status);
    return path_context_new(composed->sandbox, &composed_runtime, NULL, &composed->paths, error);
}

struct composed composed_from(const char *rules)
{
    struct composed composed = {0};
    struct error error;
    assert_ok(composed_try(rules, &composed, &error), &error);
    return composed;
}

void composed_release(struct composed *composed)
{
    path_context_free(composed->paths);
    sandbox_free(composed->sandbox);
}

void composed_assert_refused(const char *rules, const char *words)
{
    AUTO_COMPOSED struct composed composed = {0};
    struct error error;
    if (composed_try(rules, &composed, &error) == STATUS_OK)
        fail_msg("accepted: %.200s", rules);
    else if (!strstr(error.message, words))
        fail_msg("%.200s: \"%s\" lacks \"%s\"", rules, error.message, words);
}

static struct decision ask_network(const struct sandbox *sandbox, bool is_request, char *rest)
{
    struct error error;
    struct destination destination;
    struct address answers[MAX_ANSWERS];
    struct resolved resolved = {.destination = &destination, .answers = answers};
    assert_ok(destination_parse(strsep(&rest, " "), 443, &destination, &error), &error);
    if (!is_request) {
        while (rest)
            assert_true(address_parse(strsep(&rest, " "), &answers[resolved.answer_count++]));
        return decide_tunnel(sandbox, &resolved);
    }
    struct request request = {.method = strsep(&rest, " ")};
    request.target = strsep(&rest, " ");
    const char *override = rest;
    request.overrides = &override;
    request.override_count = override ? 1 : 0;
    return decide_request(sandbox, &resolved, &request);
}

struct decision composed_ask(const struct composed *composed, const char *query)
{
    AUTO_FREE char *word = strdup(query);
    char *target = word;
    strsep(&target, " ");
    enum query_kind kind = 0;
    while (strcmp(query_kind_name(kind), word) != 0)
        kind++;
    switch (kind) {
    case QUERY_TCP:
    case QUERY_HTTP:
        return ask_network(composed->sandbox, kind == QUERY_HTTP, target);
    case QUERY_DNS:
        return decide_lookup(composed->sandbox, target);
    case QUERY_INBOUND:
        return decide_inbound(composed->sandbox, (uint16_t)strtoul(target, NULL, 10));
    case QUERY_ENV:
        return decide_variable(composed->sandbox, target);
    default:
        return decide_path(composed->paths, kind, target);
    }
}

void composed_expect(const char *rules, const struct expectation *expectations)
{
    AUTO_COMPOSED struct composed composed = composed_from(rules);
    for (const struct expectation *expected = expectations; expected->query; expected++) {
        struct decision decision = composed_ask(&composed, expected->query);
        enum verdict verdict = expected->reason >= REASON_GRANTED ? VERDICT_ALLOW : VERDICT_DENY;
        if (decision.reason != expected->reason || decision.verdict != verdict)
            fail_msg("%.200s: verdict %d for reason %d, but expected reason %d", expected->query,
                     decision.verdict, decision.reason, expected->reason);
    }
}

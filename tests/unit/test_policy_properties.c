/* Seeded properties of random policies. The alphabets are small, so that rules overlap often. */
#include <fnmatch.h>
#include <string.h>

#include "policy/endpoints.h"
#include "support/composed.h"
#include "support/unit.h"

enum {
    ROUNDS = SHARE_OF(400),
    RULE_COUNT = 24,
    QUERY_COUNT = 150,
};

static const char *const names[] = {"a", "b", "ab", "aba"};
static const char *const globs[] = {"a", "b", "ab", "*", "a*", "*a", "*b*", "a*a", "[ab]", "[!a]*", "{a,b}"};
static const char *const hosts[] = {"*",         "a.test",     "*.test", "x.a.test",
                                    "localhost", "10.0.0.0/8", "[::/0]", "127.0.0.1"};
static const char *const dialled[] = {"a.test",   "x.a.test", "b.example", "localhost",
                                      "10.0.0.1", "[::1]",    "127.0.0.1", "0.0.0.0"};
static const char *const ports[] = {"80", "443", "80-443", "*"};

static const char *random_path(uint64_t *seed, struct arena *arena, size_t most)
{
    const char *path = "";
    for (size_t count = 1 + random_below(seed, most); count > 0; count--)
        path = arena_format(arena, "%s/%s", path, RANDOM_ITEM(seed, names));
    return path;
}

static const char *random_pattern(uint64_t *seed, struct arena *arena, size_t most, bool spans)
{
    const char *pattern = "";
    for (size_t count = 1 + random_below(seed, most); count > 0; count--)
        pattern = arena_format(arena, "%s/%s", pattern,
                               spans && random_below(seed, 3) == 0 ? "**" : RANDOM_ITEM(seed, globs));
    return pattern;
}

static const char *random_rule(uint64_t *seed, struct arena *arena, bool deny)
{
    static const char *const path_fields[][3] = {{"allow_read", "allow_write", "allow_unix"},
                                                 {"deny_read", "deny_write", "deny_unix"}};
    static const char *const methods[] = {"GET", "PUT", "*"};
    static const char *const variables[] = {"PATH", "A*", "?B", "*"};
    static const char *const extras[] = {"inherit core", "inherit all", "allow_local 10.0.0.0/8",
                                         "allow_inbound 80"};
    const char *verb = deny ? "deny" : "allow";
    const char *host = RANDOM_ITEM(seed, hosts);
    const char *port = RANDOM_ITEM(seed, ports);
    const char *method = RANDOM_ITEM(seed, methods);
    switch (random_below(seed, deny ? 6 : 7)) {
    case 0:
        return arena_format(arena, "%s_tcp %s:%s", verb, host, port);
    case 1:
        return arena_format(arena, "%s_requests %s:%s %s %s", verb, host, port, method,
                            random_pattern(seed, arena, 2, true));
    case 2:
        return arena_format(arena, "%s %s", verb, RANDOM_ITEM(seed, variables));
    case 6:
        return RANDOM_ITEM(seed, extras);
    default: {
        const char *field = RANDOM_ITEM(seed, path_fields[deny]);
        return arena_format(arena, "%s %s", field, random_pattern(seed, arena, deny ? 4 : 2, deny));
    }
    }
}

static const char *random_query(uint64_t *seed, struct arena *arena)
{
    static const char *const words[] = {"read", "write", "unix"};
    static const char *const answers[] = {"", " 8.1.1.1", " 10.0.0.1", " 127.0.0.1"};
    static const char *const endings[] = {"", "", "/", "/../a", "%2fb", " PUT"};
    static const char *const others[] = {"env PATH",   "env AB",     "env C",
                                         "inbound 80", "dns a.test", "dns b.example"};
    const char *host = RANDOM_ITEM(seed, dialled);
    unsigned port = random_below(seed, 2) ? 80 : 443;
    const char *path = random_path(seed, arena, 3);
    switch (random_below(seed, 5)) {
    case 0:
        return arena_format(arena, "tcp %s:%u%s", host, port, RANDOM_ITEM(seed, answers));
    case 1:
        return arena_format(arena, "http %s:%u GET %s%s", host, port, path, RANDOM_ITEM(seed, endings));
    case 2:
        return RANDOM_ITEM(seed, others);
    default:
        return arena_format(arena, "%s %s", RANDOM_ITEM(seed, words), path);
    }
}

struct draft {
    const char *rules[RULE_COUNT];
};

static struct draft random_draft(uint64_t *seed, struct arena *arena, bool with_scratch)
{
    struct draft draft;
    for (size_t i = 0; i < RULE_COUNT; i++)
        draft.rules[i] = random_rule(seed, arena, random_below(seed, 6) == 0);
    for (size_t i = 0; with_scratch && i < 2; i++)
        draft.rules[i] = arena_format(arena, "%s %s", i ? "scratch" : "cache", random_path(seed, arena, 2));
    return draft;
}

static const char *text_of(struct arena *arena, const struct draft *draft)
{
    const char *text = "";
    for (size_t i = 0; i < RULE_COUNT; i++)
        text = arena_format(arena, "%s%s\n", text, draft->rules[i]);
    return text;
}

/* A private directory reaches nothing of the host's. */
static bool reaches_host(const struct composed *composed, const char *query)
{
    struct decision decision = composed_ask(composed, query);
    return decision.verdict == VERDICT_ALLOW && decision.reason != REASON_PRIVATE;
}

typedef const char *change(uint64_t *seed, struct arena *arena, struct draft draft);

/* Fails if a change ever widens. Returns how often it narrowed. */
static size_t count_narrowings(change *apply)
{
    uint64_t seed = 1;
    size_t narrowings = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        struct draft draft = random_draft(&seed, &arena, true);
        const char *changed = apply(&seed, &arena, draft);
        AUTO_COMPOSED struct composed before = composed_from(text_of(&arena, &draft));
        AUTO_COMPOSED struct composed after = composed_from(changed);
        for (size_t i = 0; i < QUERY_COUNT; i++) {
            const char *query = random_query(&seed, &arena);
            if (reaches_host(&after, query) && !reaches_host(&before, query))
                fail_msg("%s was widened from\n%s\nto\n%s", query, text_of(&arena, &draft), changed);
            narrowings += reaches_host(&before, query) && !reaches_host(&after, query);
        }
    }
    return narrowings;
}

static const char *shuffle(uint64_t *seed, struct arena *arena, struct draft draft)
{
    for (size_t i = RULE_COUNT - 1; i > 0; i--) {
        size_t other = random_below(seed, i + 1);
        const char *rule = draft.rules[i];
        draft.rules[i] = draft.rules[other];
        draft.rules[other] = rule;
    }
    return text_of(arena, &draft);
}

static const char *delete_allow(uint64_t *seed, struct arena *arena, struct draft draft)
{
    const char **rule = &RANDOM_ITEM(seed, draft.rules);
    if (string_starts_with(*rule, "allow") || string_starts_with(*rule, "inherit"))
        *rule = "";
    return text_of(arena, &draft);
}

static const char *add_deny(uint64_t *seed, struct arena *arena, struct draft draft)
{
    return arena_format(arena, "%s%s", text_of(arena, &draft), random_rule(seed, arena, true));
}

static const char *add_ceiling(uint64_t *seed, struct arena *arena, struct draft draft)
{
    struct draft ceiling = random_draft(seed, arena, false);
    return arena_format(arena, "%sceiling\n%s", text_of(arena, &draft), text_of(arena, &ceiling));
}

static void order_never_matters(void **state)
{
    (void)state;
    assert_int_equal(count_narrowings(shuffle), 0);
}

static void deleting_an_allow_never_widens(void **state)
{
    (void)state;
    assert_true(count_narrowings(delete_allow) > ROUNDS / 4);
}

static void adding_a_deny_never_widens(void **state)
{
    (void)state;
    assert_true(count_narrowings(add_deny) > ROUNDS / 4);
}

static void adding_a_ceiling_never_widens(void **state)
{
    (void)state;
    assert_true(count_narrowings(add_ceiling) > ROUNDS / 4);
}

static void the_effective_decision_is_the_stricter_one(void **state)
{
    (void)state;
    uint64_t seed = 2;
    static const char *const kinds[] = {"read", "write", "unix", "tcp", "http", "env"};
    size_t allowed[COUNT_OF(kinds)] = {0};
    size_t cut[COUNT_OF(kinds)] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        const char *texts[3];
        struct composed alone[COUNT_OF(texts)];
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            struct draft draft = random_draft(&seed, &arena, false);
            alone[i] = composed_from(texts[i] = text_of(&arena, &draft));
        }
        const char *all = arena_format(&arena, "%sceiling\n%sceiling\n%s", texts[0], texts[1], texts[2]);
        AUTO_COMPOSED struct composed effective = composed_from(all);
        for (size_t i = 0; i < QUERY_COUNT; i++) {
            const char *query = random_query(&seed, &arena);
            bool each = reaches_host(&alone[0], query) && reaches_host(&alone[1], query) &&
                        reaches_host(&alone[2], query);
            /* Each may open the name on a port of its own, and then no port is open in all. */
            if (reaches_host(&effective, query) != each && !(each && string_starts_with(query, "dns")))
                fail_msg("%s under\n%s", query, all);
            for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
                if (string_starts_with(query, kinds[kind]))
                    (each ? allowed : cut)[kind] += reaches_host(&alone[0], query);
        }
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            composed_release(&alone[i]);
    }
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (allowed[kind] < ROUNDS / 8 || cut[kind] < ROUNDS / 8)
            fail_msg("%s: only %zu allowed, and %zu cut", kinds[kind], allowed[kind], cut[kind]);
}

/* The plain, exponential meaning of a pattern, with the C library's matcher for each name. */
static bool covers(const struct component *components, size_t count, const char *path)
{
    if (count == 0)
        return true;
    bool spans = components->kind == COMPONENT_ANY_DEPTH;
    if (spans && covers(components + 1, count - 1, path))
        return true;
    if (!*path)
        return false;
    const char *next = strchrnul(path + 1, '/');
    AUTO_FREE char *name = strndup(path + 1, (size_t)(next - path - 1));
    return spans ? covers(components, count, next)
                 : fnmatch(components->text, name, 0) == 0 && covers(components + 1, count - 1, next);
}

static void the_index_agrees_with_a_plain_matcher(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (size_t round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        const char *rules = "";
        for (size_t i = 0; i < DECISION_MAX_RULES; i++)
            rules = arena_format(&arena, "%sdeny_read %s\n", rules, random_pattern(&seed, &arena, 7, true));
        AUTO_COMPOSED struct composed composed = composed_from(rules);
        for (size_t i = 0; i < QUERY_COUNT; i++) {
            const char *path = random_path(&seed, &arena, 8);
            size_t matching = 0;
            FOR_EACH(rule, &sandbox_constraint(composed.sandbox, 0)->rules) {
                bool matches = false;
                FOR_EACH(pattern, &(*rule)->path.alternatives)
                    matches |= covers(pattern->components, pattern->count, path);
                matching += matches;
            }
            if (decide_path(composed.paths, QUERY_READ, path).rule_count != matching)
                fail_msg("%s under\n%s", path, rules);
        }
    }
}

static void the_index_agrees_with_single_host_patterns(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(hosts); i++) {
        AUTO_ARENA struct arena arena = {0};
        bool deny = i % 2;
        AUTO_COMPOSED struct composed composed =
            composed_from(arena_format(&arena, "%s_tcp %s:80", deny ? "deny" : "allow", hosts[i / 2]));
        for (size_t j = 0; j < 2 * COUNT_OF(dialled); j++) {
            struct destination destination;
            struct error error;
            enum passage passage;
            assert_ok(destination_parse(dialled[j / 2], 80 + j % 2, &destination, &error), &error);
            assert_int_equal(
                decide_endpoint(composed.sandbox, &destination, &passage).rule_count,
                host_pattern_matches(&sandbox_rule(composed.sandbox, 0)->network.host, deny, &destination));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_never_matters),
        cmocka_unit_test(deleting_an_allow_never_widens),
        cmocka_unit_test(adding_a_deny_never_widens),
        cmocka_unit_test(adding_a_ceiling_never_widens),
        cmocka_unit_test(the_effective_decision_is_the_stricter_one),
        cmocka_unit_test(the_index_agrees_with_a_plain_matcher),
        cmocka_unit_test(the_index_agrees_with_single_host_patterns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

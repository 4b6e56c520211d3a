/* The comparison against brute force: seeded pairs of policies, and every query over a small alphabet. */
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "compare/compare.h"
#include "support/composed.h"
#include "support/unit.h"

enum {
    MOST_LINES = 16,
    MOST_CHOICES = 32,
};

/* Each @ in a template takes one of the pieces, and each # one of the hosts. Lists end with NULL. */
struct domain {
    const char *templates[MOST_CHOICES];
    const char *pieces[MOST_CHOICES];
    const char *hosts[MOST_CHOICES];
    /* The same for queries, which are enumerated. */
    const char *queries[MOST_CHOICES];
    const char *words[MOST_CHOICES];
    const char *destinations[MOST_CHOICES];
    int pairs;
    bool may_be_unproved;
};

static const char *pick(uint64_t *seed, const char *const *choices)
{
    size_t count = 0;
    while (choices[count])
        count++;
    return choices[random_below(seed, count)];
}

static const char *random_line(const struct domain *domain, uint64_t *seed, struct arena *arena)
{
    AUTO_TEXT struct text line = {0};
    for (const char *next = pick(seed, domain->templates); *next; next++)
        if (*next == '@' || *next == '#')
            text_append(&line, pick(seed, *next == '@' ? domain->pieces : domain->hosts));
        else
            text_append_bytes(&line, next, 1);
    return arena_copy(arena, text_string(&line));
}

static void enumerate(const struct domain *domain, const char *query, struct arena *arena,
                      struct strings *all)
{
    int length = (int)strcspn(query, "@#");
    if (!query[length]) {
        assert_true(LIST_APPEND(arena, all, query));
        return;
    }
    for (const char *const *word = query[length] == '@' ? domain->words : domain->destinations; *word; word++)
        enumerate(domain, arena_format(arena, "%.*s%s%s", length, query, *word, query + length + 1), arena,
                  all);
}

struct pair {
    struct text rules[2];
    struct composed sides[2];
};

static void pair_release(struct pair *pair)
{
    for (size_t i = 0; i < 2; i++) {
        text_release(&pair->rules[i]);
        composed_release(&pair->sides[i]);
    }
}

/* The second policy is the first with a line or two replaced. Returns false if either is not valid. */
static bool random_pair(const struct domain *domain, uint64_t *seed, struct pair *pair)
{
    AUTO_ARENA struct arena arena = {0};
    const char *lines[MOST_LINES];
    size_t count = 1 + random_below(seed, MOST_LINES / 2);
    size_t ceiling = random_below(seed, 3) == 0 ? count : 0;
    count += ceiling;
    for (size_t i = 0; i < count; i++)
        lines[i] = i > 0 && i == ceiling ? "ceiling" : random_line(domain, seed, &arena);
    for (size_t side = 0; side < 2; side++) {
        struct error error;
        for (size_t i = 0; i < count; i++)
            text_format(&pair->rules[side], "%s\n", lines[i]);
        if (composed_try(text_string(&pair->rules[side]), &pair->sides[side], &error) != STATUS_OK)
            return false;
        for (size_t edits = 1 + random_below(seed, 2); edits > 0; edits--)
            lines[random_below(seed, count)] = random_below(seed, 4) ? random_line(domain, seed, &arena) : "";
    }
    return true;
}

/* Spells a change's example for composed_ask(). */
static void spell_example(const struct change *change, struct text *query)
{
    if (strcmp(change->example[0], "http") != 0) {
        text_format(query, "%s %s", change->example[0], change->example[1]);
        if (change->resolve)
            text_format(query, " %s", strchr(change->resolve, '=') + 1);
        return;
    }
    const char *host = strstr(change->example[2], "://") + 3;
    const char *path = strchr(host, '/');
    text_format(query, "http %.*s%s %s %s", (int)(path - host), host,
                string_starts_with(change->example[2], "http:") ? ":80" : "", change->example[1], path);
}

/* A request to a name with a given answer. The notation of composed_ask() has no room for one. */
static struct decision ask_resolved(const struct composed *side, const char *query, const char *answer)
{
    char host[DESTINATION_TEXT_SIZE];
    char method[16];
    char target[64];
    struct error error;
    struct destination destination;
    struct address address;
    assert_int_equal(sscanf(query, "http %200s %15s %63s", host, method, target), 3);
    assert_ok(destination_parse(host, 443, &destination, &error), &error);
    assert_true(address_parse(answer, &address));
    return decide_request(side->sandbox, &(struct resolved){&destination, &address, 1},
                          &(struct request){.method = method, .target = target});
}

/* What a query gives: 0 nothing, 1 something private, 2 something of the host's. A request may end in
 * `=ANSWER`. */
static int reach(const struct composed *side, const char *query)
{
    const char *answer = string_starts_with(query, "http ") ? strstr(query, " =") : NULL;
    struct decision decision = answer ? ask_resolved(side, query, answer + 2) : composed_ask(side, query);
    return decision.verdict != VERDICT_ALLOW ? 0 : decision.reason == REASON_GRANTED ? 2 : 1;
}

static bool injects(const struct composed *side, const char *query)
{
    char host[DESTINATION_TEXT_SIZE];
    char method[16];
    char target[64];
    struct error error;
    struct destination destination;
    const struct rule *rules[REQUEST_MAX_INJECTIONS];
    if (sscanf(query, "http %200s %15s %63s", host, method, target) != 3)
        return false;
    assert_ok(destination_parse(host, 443, &destination, &error), &error);
    struct request request = {.method = method, .target = target};
    return request_injections(side->sandbox, &destination, &request, rules) > 0;
}

static bool is_in_private_directory(const struct composed *side, const char *path)
{
    FOR_EACH(bound, path_context_paths(side->paths))
        if ((bound->rule->source.kind == RULE_SCRATCH || bound->rule->source.kind == RULE_CACHE) &&
            path_covers(bound->anchor, path))
            return true;
    return false;
}

static bool is_gain(const struct composed *before, const struct composed *after, const char *query)
{
    int now = reach(after, query);
    if (now == 0)
        return false;
    int earlier = reach(before, query);
    /* A private place that a grant of the host's files hid is no gain. */
    bool was_hidden = now == 1 && composed_ask(before, query).reason != REASON_DENY_RULE &&
                      is_in_private_directory(before, strchr(query, ' ') + 1);
    return (now > earlier && !was_hidden) || (injects(after, query) && !injects(before, query));
}

static const char *fault_in_change(const struct domain *domain, const struct composed *before,
                                   const struct composed *after, const struct change *change)
{
    if (!change->example[0])
        return domain->may_be_unproved && strstr(change->note, "no example") ? NULL : change->note;
    if (!change->rule)
        return "a change cites no rule";
    AUTO_TEXT struct text query = {0};
    spell_example(change, &query);
    if (change->resolve && strcmp(change->example[0], "http") == 0)
        text_format(&query, " %s", strchr(change->resolve, '='));
    bool shows = reach(before, query.data) == 0 && reach(after, query.data) > 0;
    if (change->is_witness || change->resolve)
        return shows ? NULL : "a witness does not check out";
    bool is_about_value =
        change->rule->source.kind == RULE_ENV_SET || change->rule->source.kind == RULE_CACHE;
    return is_about_value || is_gain(before, after, query.data) ? NULL : "an example is no gain";
}

/* A tunnel stands for the requests that it lets through, and a write for the use of a built-in device. */
static bool has_kind(const struct changes *changes, const char *query)
{
    FOR_EACH(change, changes) {
        const char *word = (*change)->example[0];
        if (!word || string_starts_with(query, word) ||
            (strcmp(word, "tcp") == 0 && string_starts_with(query, "http")) ||
            (strcmp(word, "write") == 0 && string_starts_with(query, "device /dev/null")))
            return true;
    }
    return false;
}

static const char *find_fault(const struct domain *domain, const struct strings *queries,
                              const struct composed *before, const struct composed *after,
                              const struct changes *changes)
{
    FOR_EACH(change, changes) {
        const char *fault = fault_in_change(domain, before, after, *change);
        if (fault)
            return fault;
    }
    FOR_EACH(query, queries)
        if (!has_kind(changes, *query) && is_gain(before, after, *query))
            return *query;
    return NULL;
}

static void agrees_with_brute_force(void **state)
{
    const struct domain *domain = *state;
    AUTO_ARENA struct arena arena = {0};
    struct strings queries = {0};
    for (const char *const *query = domain->queries; *query; query++)
        enumerate(domain, *query, &arena, &queries);

    const char *factor = getenv("WARDCELL_TEST_EFFORT");
    long pairs = SHARE_OF(domain->pairs) * (factor ? strtol(factor, NULL, 10) : 1);
    long wider = 0;
    uint64_t seed = 1;
    for (long done = 0; done < pairs;) {
        struct error error;
        CLEANUP(pair_release) struct pair pair = {0};
        AUTO_DIFFERENCE struct difference difference = {0};
        if (!random_pair(domain, &seed, &pair))
            continue;
        const struct composed *old = &pair.sides[0];
        const struct composed *new = &pair.sides[1];
        assert_ok(compare_sides(&(struct sides){old->paths, new->paths}, &difference, &error), &error);
        const char *wide = find_fault(domain, &queries, old, new, &difference.widens);
        const char *narrow = find_fault(domain, &queries, new, old, &difference.narrows);
        if (wide || narrow)
            fail_msg("%s: %s\nOLD\n%sNEW\n%s", wide ? "widens" : "narrows", wide ? wide : narrow,
                     pair.rules[0].data, pair.rules[1].data);
        wider += difference.widens.count > 0;
        done++;
    }
    assert_in_range(wider, pairs / 8, pairs - pairs / 8);
}

static struct domain files = {
    .templates = {"allow_read /", "allow_write /@", "allow_read /@", "allow_read /@/@", "allow_write /@/@",
                  "deny_read /@", "deny_read /@/@", "deny_write **/@", "deny_read **/@/@",
                  "deny_write /@/**/@", "allow_unix /@", "deny_unix **/@"},
    .pieces = {"a", "b", "ab", "*", "?", "??", "a*", "*b", "*a*", "?*", "[ab]", "[!a]*", "{a,b?}", ".*",
               "[é-ü]"},
    .queries = {"read /", "read /@", "read /@/@", "read /@/@/@", "write /@", "write /@/@", "write /@/@/@",
                "unix /@", "unix /@/@"},
    .words = {"a", "b", "ab", "ba", "x", "xyb", ".b", "ñ"},
    .pairs = 600,
};

static struct domain private_files = {
    .templates = {"scratch /tmp\nallow_write /", "scratch /tmp\nallow_read /tmp/@",
                  "scratch /tmp\nscratch /tmp/a", "scratch /tmp\ncache /tmp/a",
                  "scratch /tmp\nallow_write /tmp/@/@", "scratch /a", "cache /a/b", "allow_write /@",
                  "allow_read /@/@", "deny_read **/@", "deny_write /@/@", "deny_read /proc/@",
                  "deny_write /dev/@", "allow_devices /dev/a", "allow_devices /dev/b/a",
                  "allow_read /dev/shm"},
    .pieces = {"a", "b", "*", "null", "1*", "tmp"},
    .queries = {"read /@", "read /@/@", "read /@/@/@", "write /@", "write /@/@", "write /@/@/@",
                "device /dev/@", "device /dev/@/@"},
    .words = {"a", "b", "tmp", "dev", "proc", "null", "1"},
    .pairs = 300,
};

static struct domain variables = {
    .templates = {"allow @", "allow @@", "allow @@@", "deny @@", "deny @@@", "inherit core", "inherit all",
                  "set AB 1", "set AB 2", "set TZ 1"},
    .pieces = {"A", "a", "B", "*", "?", "LC_", "T", "PWD"},
    .queries = {"env @", "env @@", "env @@@"},
    .words = {"A", "a", "B", "b", "X", "LC_", "T", "Z", "PWD"},
    .pairs = 600,
};

static struct domain connections = {
    .templates = {"allow_tcp #:@", "allow_tcp #:@", "allow_tcp #:*", "deny_tcp #:@", "deny_tcp #",
                  "allow_requests #:@ GET /**", "deny_requests #:@ * /a", "allow_local 10.0.0.0/8",
                  "allow_local 10.0.0.0/9", "allow_local 127.0.0.0/8", "allow_local ::/0", "allow_inbound 1",
                  "allow_inbound 2"},
    .pieces = {"1", "2", "1-2", "2-3", "*"},
    .hosts = {"a.test", "b.a.test", "x.a.test", "*.a.test", "*.test", "*", "localhost", "10.0.0.0/8",
              "10.0.0.0/9", "0.0.0.0/0", "127.0.0.1", "8.8.8.8", "[::/0]", "[64:ff9b::/96]"},
    .queries = {"tcp #:@", "http #:@ GET /a", "http #:@ GET /b", "tcp a.test:@ 10.0.0.1",
                "tcp a.test:@ 10.200.0.1", "tcp a.test:@ 8.8.8.8", "tcp q.a.test:@ 10.0.0.1",
                "tcp q.a.test:@ 64:ff9b::a00:1", "tcp q.test:@ 127.0.0.1 8.8.4.4", "tcp q:@ fd00::1",
                "tcp localhost:@ ::1", "http a.test:@ GET /a =10.0.0.1", "http q.a.test:@ GET /a =8.8.8.8",
                "inbound @"},
    .words = {"1", "2", "3", "4"},
    .destinations = {"a.test",
                     "b.a.test",
                     "x.a.test",
                     "q.a.test",
                     "q.b.a.test",
                     "q.test",
                     "test",
                     "q",
                     "localhost",
                     "10.0.0.1",
                     "10.200.0.1",
                     "8.8.8.8",
                     "8.8.4.4",
                     "127.0.0.1",
                     "127.0.0.2",
                     "0.0.0.0",
                     "[::1]",
                     "[::]",
                     "[fd00::1]",
                     "[64:ff9b::a00:1]",
                     "[64:ff9b::808:404]",
                     "[2002:a00:1::]"},
    .pairs = 1000,
};

#define REQUEST_QUERIES                                                                                      \
    .queries = {"http a.test:443 # /@", "http a.test:443 # /@/@", "http a.test:443 # /@/@/@",                \
                "http b.test:443 # /@/@", "tcp a.test:443"},                                                 \
    .words = {"a", "A", "b", "x", "", "..", "%61", "a;b"}, .destinations = {"GET", "get", "POST", "WS"}

static struct domain requests = {
    .templates = {"allow_requests a.test # /@", "allow_requests a.test # /@/@", "allow_requests * # /@/@",
                  "allow_requests a.test * /**", "deny_requests a.test # /@", "deny_requests * # /@/@",
                  "allow_tcp a.test:443"},
    .pieces = {"a", "A", "b", "*", "**", "a*", ""},
    .hosts = {"GET", "POST", "WS", "*"},
    REQUEST_QUERIES,
    .pairs = 200,
    .may_be_unproved = true,
};

static struct domain plain_requests = {
    .templates = {"allow_requests a.test # /@", "allow_requests a.test # /@/@", "allow_requests a.test * /**",
                  "deny_requests a.test # /@", "deny_requests * # /@/@",
                  "block\nallow_requests a.test # /@/@\ninject_headers a.test Key secret\nblock"},
    .pieces = {"a", "A", "b", "*", "**", "a*"},
    .hosts = {"GET", "POST", "*"},
    REQUEST_QUERIES,
    .pairs = 200,
};

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"files", agrees_with_brute_force, .initial_state = &files},
        {"private files", agrees_with_brute_force, .initial_state = &private_files},
        {"variables", agrees_with_brute_force, .initial_state = &variables},
        {"connections", agrees_with_brute_force, .initial_state = &connections},
        {"requests", agrees_with_brute_force, .initial_state = &requests},
        {"plain requests and injections", agrees_with_brute_force, .initial_state = &plain_requests},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

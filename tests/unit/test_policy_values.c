/* Validation of rules, the environment, the words for a decision, and the messages between processes. */
#include <string.h>

#include "policy/environment.h"
#include "policy/explanation.h"
#include "policy/path_context.h"
#include "policy/record.h"
#include "policy/record_decode.h"
#include "support/composed.h"
#include "support/unit.h"

static void near_misses_name_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"allow_read  /a", "starts with a space"},
        {"deny_read /a ", "ends with a space"},
        {"deny_read /a\xc2\xa0", "ends with a space"},
        {"deny_read ", "empty"},
        {"deny_read .env", "relative path"},
        {"deny_read /a/../b", "`..`"},
        {"deny_read /a/{..,b}", "`..`"},
        {"deny_read /a/[.].", "`..`"},
        {"allow_read $WORKSAPCE/a", "did you mean `$WORKSPACE`"},
        {"allow_read $HOME/a", "did you mean `~`"},
        {"allow_read $TMPDIR/a", "did you mean `$TMP`"},
        {"allow_read $WORKSPACE_2/a", "unknown root `$WORKSPACE_2`"},
        {"allow_read ${CARGO_HOME}/a", "`${env.CARGO_HOME}`"},
        {"allow_read ~other/a", "followed by `/`"},
        {"deny_read /home/$USER", "`$USER` is not expanded"},
        {"deny_read ${env.A", "${env.NAME}"},
        {"deny_read ${env.A:-b}", "relative path"},
        {"deny_read ${env.A:-/b/*}", "not a pattern"},
        {"allow_read /a/**/b", "may only end"},
        {"allow_read **/", "may only end"},
        {"deny_read /a/**.pem", "stand alone"},
        {"deny_read /a/[b", "never closed"},
        {"deny_read /a/[z-a]", "backwards"},
        {"deny_read /a/[[:digit:]]", "named classes"},
        {"deny_read /a/{b,c", "never closed"},
        {"deny_read /a/{b/c,d}", "within one component"},
        {"scratch /a/*", "wildcards"},
        {"ceiling\nscratch /a", "no place in a ceiling"},
        {"ceiling\ncache /a", "no place in a ceiling"},
        {"workspace_roots /a", "belongs in a ceiling"},
        {"ceiling\nworkspace_roots $WORKSPACE", "cannot limit"},
        {"allow_tcp db.internal", "write `db.internal:5432`, or `db.internal:*`"},
        {"allow_tcp a.test:1 ", "ends with a space"},
        {"allow_tcp https://a.test/x", "URL, but a host belongs here: write `a.test`"},
        {"deny_requests a.test/v1 GET /", "URL"},
        {"allow_tcp a.test:0", "not a port"},
        {"allow_tcp a.test:65536", "not a port"},
        {"allow_tcp a.test:", "not a port"},
        {"allow_tcp a.test:9-1", "backwards"},
        {"deny_tcp fd00::1", "brackets"},
        {"deny_tcp a*.test", "wildcard"},
        {"deny_tcp .a.test", "`*.`"},
        {"deny_tcp bücher.test", "xn--"},
        {"deny_tcp 127.1", "not an address"},
        {"deny_tcp 0x7f000001", "not an address"},
        {"deny_tcp 10.0.0.1/8", "`10.0.0.0/8`"},
        {"allow_local 10.0.0.0/33", "prefix length"},
        {"allow_local a.test", "not an address"},
        {"allow_inbound 70000", "not a port"},
        {"allow_requests a.test /v1", "needs a method"},
        {"allow_requests a.test GET", "a space and a path"},
        {"allow_requests a.test get /", "write `GET`"},
        {"allow_requests a.test GET v1", "start with `/`"},
        {"allow_requests a.test GET https://a.test/", "URL"},
        {"allow_requests a.test GET /a?b=1", "query string"},
        {"allow_requests a.test CONNECT /", "always refused"},
        {"deny_requests a.test GET /users/{id}", "write `*`"},
        {"deny_requests a.test GET /a/../b", "`..`"},
        {"inject_headers *.a.test K v", "exact host"},
        {"inject_headers a.test host v", "cannot be injected"},
        {"inject_headers a.test K $TOKEN", "${env.NAME}"},
        {"inherit cor", "did you mean `core`"},
        {"allow A=1", "`set"},
        {"set A ${env.B}", "literal"},
        {"set A 1\nset A 2",
         "(test.sbx:2) conflicts with the different value in `set { A \"1\" }` (test.sbx:1)"},
        {"ceiling\nset A 1\nceiling\nset A 2", "(test.sbx:2)"},
        {"allow_syscalls mount", "undo other rules"},
        {"deny_syscalls ptrase", "did you mean `ptrace`"},
        {"allow_devices /dev/sda1", "block device"},
        {"allow_devices /dev", "below `/dev`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        composed_assert_refused(cases[i][0], cases[i][1]);
}

static void assert_limit(const char *start, const char *piece, size_t most, const char *words)
{
    AUTO_TEXT struct text rules = {0};
    text_append(&rules, start);
    for (size_t i = 0; i < most; i++)
        text_append(&rules, piece);
    AUTO_COMPOSED struct composed composed = composed_from(rules.data);
    assert_non_null(sandbox_rule(composed.sandbox, 0));
    text_append(&rules, piece);
    composed_assert_refused(rules.data, words);
}

static void limits_are_exact(void **state)
{
    (void)state;
    assert_limit("deny_read /", "a", PATTERN_MAX_BYTES - 1, "4,096 bytes");
    assert_limit("deny_read /", "{a,b}", 8, "256 alternatives");
    assert_limit("", "allow_inbound 1\n", POLICY_MAX_RULES, "200,000 rules");
    assert_limit("", "inject_headers a.test K v\n", POLICY_MAX_INJECTIONS, "1,024");

    AUTO_TEXT struct text wide = {0};
    text_format(&wide, "deny_read /%04000d/{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}\n", 0);
    assert_limit("", wide.data, 16, "16 MiB");
}

static void assert_environment(const char *rules, const char *expected)
{
    static char *const launching[] = {"PATH=/bin", "LC_ALL=C",   "NODE_A=1",    "node_b=2", "NODE_A=again",
                                      "odd",       "PWD=/wrong", "TOKEN=dummy", NULL};
    AUTO_COMPOSED struct composed composed = composed_from(rules);
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text actual = {0};
    struct strings own = {.items = (const char *[]){"PWD=/work"}, .count = 1};
    struct strings variables = {0};
    struct error error;
    if (environment_build(composed.sandbox, launching, &own, &arena, &variables, &error) != STATUS_OK) {
        assert_non_null(strstr(error.message, expected));
        return;
    }
    FOR_EACH(variable, &variables)
        text_format(&actual, "%s%s", actual.length ? " " : "", *variable);
    assert_string_equal(text_string(&actual), expected);
}

static void the_environment_is_filtered(void **state)
{
    (void)state;
    assert_environment("", "PWD=/work");
    assert_environment("deny pwd", "");
    assert_environment("inherit none\ninherit core\nallow NODE_?", "PWD=/work PATH=/bin LC_ALL=C NODE_A=1");
    assert_environment("inherit all\ndeny node_*\ndeny T**N\nset NODE_C 1\nset PATH $$a",
                       "PWD=/work PATH=$a LC_ALL=C");
    assert_environment("inherit all\nset LD_PRELOAD x\nceiling\ninherit core\nset NODE_A 2\nset NEW 3",
                       "PWD=/work PATH=/bin LC_ALL=C NODE_A=2");
    assert_environment("set A 1\nceiling\nset A 2\nceiling\nallow A", "PWD=/work A=2");
}

static void an_injected_secret_never_passes(void **state)
{
    (void)state;
    assert_environment("inject_headers a.test K ${env.TOKEN}", "PWD=/work TOKEN=wardcell-placeholder");
    assert_environment("inject_headers a.test K ${env.TOKEN}\nallow TOKEN\ndeny token", "PWD=/work");
    assert_environment("inject_headers a.test K ${env.TOKEN}\nallow TO*", "would pass its real value");
    assert_environment("inject_headers a.test K ${env.TOKEN}\ninherit all", "would pass its real value");
    assert_environment("inject_headers a.test K ${env.OTHER}", "`OTHER`, which is unset");
}

static void assert_words(const char *query, enum query_kind kind, const char *target, const char *expected)
{
    AUTO_COMPOSED struct composed composed = composed_from("deny_read /s\nallow_read /c\nceiling");
    struct decision decision = composed_ask(&composed, query);
    AUTO_TEXT struct text words = {0};
    decision_append_reason(&words, composed.sandbox, &decision);
    text_append(&words, "; ");
    decision_append_hint(&words, composed.sandbox, kind, target, &decision);
    assert_string_equal(words.data, expected);
}

static void a_denial_explains_itself(void **state)
{
    (void)state;
    assert_words("write /a", QUERY_WRITE, "/a\"*$", "no grant; add `fs { allow_write \"/a\\\"[*]$$\" }`");
    assert_words("read /s", QUERY_READ, "/s",
                 "denied by `deny_read \"/s\"` (test.sbx:1); no grant overrides a deny: do this outside the "
                 "sandbox, or change the rule in test.sbx:1");
    assert_words("read /c", QUERY_READ, "/c",
                 "no grant in ceiling 'test' (test.sbx:3); only the owner of ceiling 'test' (test.sbx:3) can "
                 "allow this");
    assert_words("http a.test GET /", QUERY_HTTP, "GET https://a.test:8443/p/a%2fb",
                 "no grant; add `net { allow_http \"a.test:8443\" { allow_requests \"GET /p/**\" } }`");
}

static void a_sandbox_and_a_record_survive_the_trip(void **state)
{
    (void)state;
    AUTO_COMPOSED struct composed sent = composed_from(
        "allow_write $WORKSPACE\nset A $$\nceiling\nworkspace_roots ~\nallow_write /\ndeny_tcp a.test");
    AUTO_COMPOSED struct composed received = {0};
    AUTO_TEXT struct text bytes = {0};
    struct error error;
    sandbox_encode(sent.sandbox, &bytes);
    for (size_t length = 0; length < bytes.length; length++) {
        struct cursor cut = cursor_over(bytes.data, length);
        assert_int_equal(sandbox_decode(&cut, &received.sandbox, &error), STATUS_INVALID);
    }
    struct cursor whole = cursor_over(bytes.data, bytes.length);
    assert_ok(sandbox_decode(&whole, &received.sandbox, &error), &error);
    assert_true(cursor_finished(&whole));
    assert_string_equal(sandbox_constraint(received.sandbox, 1)->root_limits.items[0], "/home/user");
    assert_ok(path_context_new(received.sandbox, &composed_runtime, NULL, &received.paths, &error), &error);
    assert_int_equal(composed_ask(&received, "write /work").reason, REASON_NO_GRANT);

    uint8_t message[RECORD_MAX_SIZE];
    struct record record = {
        .kind = QUERY_TCP, .target = "a.test:1", .decision = composed_ask(&sent, "tcp a.test:1")};
    size_t length = record_encode(&record, message);
    assert_int_equal(record_decode(received.sandbox, message, length - 1, &record, &error), STATUS_INVALID);
    assert_ok(record_decode(received.sandbox, message, length, &record, &error), &error);
    assert_string_equal(record.target, "a.test:1");
    assert_ptr_equal(record.decision.rules[0], composed_ask(&received, "tcp a.test:1").rules[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(near_misses_name_their_cause),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(the_environment_is_filtered),
        cmocka_unit_test(an_injected_secret_never_passes),
        cmocka_unit_test(a_denial_explains_itself),
        cmocka_unit_test(a_sandbox_and_a_record_survive_the_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

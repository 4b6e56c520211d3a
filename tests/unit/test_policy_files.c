/* Decisions on files, sockets and devices. */
#include <string.h>

#include "policy/requirements.h"
#include "support/composed.h"
#include "support/unit.h"

static void nothing_is_allowed_without_a_rule(void **state)
{
    (void)state;
    assert_decisions("", {"read /", REASON_NO_GRANT}, {"read /etc/passwd", REASON_NO_GRANT},
                     {"write /work/a", REASON_NO_GRANT}, {"unix /run/a.sock", REASON_NO_GRANT},
                     {"device /dev/kvm", REASON_NO_GRANT}, {"tcp example.com:443", REASON_NO_GRANT},
                     {"http example.com GET /", REASON_NO_GRANT}, {"dns example.com", REASON_NO_GRANT},
                     {"inbound 80", REASON_NO_GRANT}, {"env PATH", REASON_NO_GRANT});
}

static void a_rule_covers_whole_components(void **state)
{
    (void)state;
    assert_decisions(
        "allow_read /a/b\nallow_write /c//./d/**", {"read /a/b", REASON_GRANTED},
        {"read /a/b/c/d", REASON_GRANTED}, {"read /a/bc", REASON_NO_GRANT}, {"read /a", REASON_NO_GRANT},
        {"write /a/b", REASON_NO_GRANT}, {"write /c/d", REASON_GRANTED}, {"read /c/d/e", REASON_GRANTED},
        {"read /a/b/../../x", REASON_NEVER}, {"read a/b", REASON_NEVER}, {"read /a/b/", REASON_NEVER});
}

static void a_deny_beats_a_more_specific_allow(void **state)
{
    (void)state;
    assert_decisions("allow_write /a/b/c\ndeny_write /a\nallow_write /s/t\ndeny_read /s\nallow_write /",
                     {"write /a/b/c", REASON_DENY_RULE}, {"read /a/b/c", REASON_GRANTED},
                     {"read /s/t", REASON_DENY_RULE}, {"write /s/t", REASON_DENY_RULE},
                     {"write /", REASON_GRANTED});
}

static void grants_add_up(void **state)
{
    (void)state;
    assert_decisions("allow_write /a\nallow_read /a/b\nallow_read /c\nallow_write /c/d",
                     {"write /a/b/x", REASON_GRANTED}, {"write /c/d", REASON_GRANTED},
                     {"write /c/e", REASON_NO_GRANT});
}

static void patterns_match_within_components(void **state)
{
    (void)state;
    assert_decisions(
        "allow_read /\ndeny_read **/.env\ndeny_read /a/*.{pem,k{e,i}y}\ndeny_read /b/?[0-9][!x]\n"
        "deny_read /c/**/d/**/e\ndeny_read /f/[*]$$[[]\ndeny_read /g/*secret*",
        {"read /.env", REASON_DENY_RULE}, {"read /x/y/.env/z", REASON_DENY_RULE},
        {"read /x/.envy", REASON_GRANTED}, {"read /a/.pem", REASON_DENY_RULE},
        {"read /a/x.kiy", REASON_DENY_RULE}, {"read /a/x/y.pem", REASON_GRANTED},
        {"read /b/é1y", REASON_DENY_RULE},
        {"read /b/\xff"
         "1y",
         REASON_DENY_RULE},
        {"read /b/a1x", REASON_GRANTED}, {"read /c/d/e", REASON_DENY_RULE},
        {"read /c/1/d/2/d/3/e", REASON_DENY_RULE}, {"read /c/e/d", REASON_GRANTED},
        {"read /f/*$[", REASON_DENY_RULE}, {"read /f/a$[", REASON_GRANTED},
        {"read /g/a-secret-secret", REASON_DENY_RULE}, {"read /g/secre", REASON_GRANTED});
}

static void roots_are_literal_text(void **state)
{
    (void)state;
    assert_decisions("allow_read ~\nallow_read $SYSTEM\nallow_read ${env.DATA}/x\nallow_read ${env.STAR}\n"
                     "allow_read ${env.UNSET}\nallow_read ${env.EMPTY}/e\nallow_read ${env.RELATIVE}\n"
                     "allow_read ${env.DOTS}\nallow_read $GIT_DIRS\ndeny_read ~/.ssh\n"
                     "allow_write ${env.UNSET:-${env.EMPTY:-$WORKSPACE/out}}/x",
                     {"read /home/user/a", REASON_GRANTED}, {"read /home/account/a", REASON_NO_GRANT},
                     {"read /home/account/.ssh", REASON_DENY_RULE}, {"read /etc/ssl/a", REASON_GRANTED},
                     {"read /data/set/x", REASON_GRANTED}, {"read /odd/a*", REASON_GRANTED},
                     {"read /odd/ab", REASON_NO_GRANT}, {"read /e", REASON_NO_GRANT},
                     {"read /b", REASON_NO_GRANT}, {"write /work/out/x", REASON_GRANTED},
                     {"write /work/out", REASON_NO_GRANT});
    composed_assert_refused("deny_read ${env.UNSET}/a", "`UNSET` is unset");
    composed_assert_refused("deny_write ${env.EMPTY}", "is empty");
    composed_assert_refused("deny_read ${env.UNSET:-${env.RELATIVE}}", "`RELATIVE` is relative");
    composed_assert_refused("deny_read ${env.DOTS:-/b}", "`..`");
}

static void a_ceiling_narrows_and_never_grants(void **state)
{
    (void)state;
    assert_decisions(
        "allow_write /a\nallow_read /b\nceiling\nallow_read /a\nallow_write /a/w\nallow_write /b\n"
        "allow_write /c\nceiling\nallow_write /\ndeny_write /a/w/x",
        {"read /a", REASON_GRANTED}, {"write /a", REASON_CEILING}, {"write /a/w", REASON_GRANTED},
        {"write /a/w/x", REASON_DENY_RULE}, {"write /b", REASON_NO_GRANT}, {"read /c", REASON_NO_GRANT});
}

static void scratch_hides_grants_above_it(void **state)
{
    (void)state;
    assert_decisions("allow_write /\nscratch $TMP\nallow_read /tmp/in\nallow_write /tmp/in/out\n"
                     "scratch /tmp/in/own\ndeny_read **/.env\ncache /c\nallow_read /c",
                     {"write /tmp/a", REASON_PRIVATE}, {"read /tmp/in/a", REASON_GRANTED},
                     {"write /tmp/in/a", REASON_NO_GRANT}, {"write /tmp/in/out/a", REASON_GRANTED},
                     {"write /tmp/in/own/a", REASON_PRIVATE}, {"write /tmp/.env", REASON_DENY_RULE},
                     {"read /c/a", REASON_GRANTED}, {"write /c/a", REASON_NO_GRANT});
    assert_decisions("scratch /tmp\nallow_write /tmp/in\nceiling", {"write /tmp/a", REASON_PRIVATE},
                     {"write /tmp/in/a", REASON_CEILING});
}

static void a_cache_wins_over_scratch_in_either_order(void **state)
{
    (void)state;
    const char *orders[] = {"scratch /a\ncache /a", "cache /a\nscratch /a"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        AUTO_COMPOSED struct composed composed = composed_from(orders[i]);
        assert_int_equal(composed_ask(&composed, "write /a/b").rules[0]->source.kind, RULE_CACHE);
    }
}

static void proc_and_dev_are_the_sandboxes_own(void **state)
{
    (void)state;
    assert_decisions("ceiling", {"write /dev/null", REASON_BUILT_IN}, {"write /dev/pts/0", REASON_BUILT_IN},
                     {"write /dev/shm/a", REASON_BUILT_IN}, {"read /proc/cpuinfo", REASON_BUILT_IN},
                     {"write /proc/7/comm", REASON_BUILT_IN}, {"read /dev", REASON_BUILT_IN},
                     {"read /process", REASON_NO_GRANT});
    assert_decisions(
        "allow_write /\nallow_read /dev/shm/in\nallow_devices /dev/dri\ndeny_read /proc/kallsyms",
        {"read /dev/sda", REASON_NO_GRANT}, {"write /proc/sys/vm/a", REASON_NEVER},
        {"write /dev/shm/a", REASON_BUILT_IN}, {"read /dev/shm/in/a", REASON_GRANTED},
        {"write /dev/shm/in/a", REASON_NO_GRANT}, {"write /dev/dri/card0", REASON_GRANTED},
        {"device /dev/dri/card0", REASON_GRANTED}, {"device /dev/kvm", REASON_NO_GRANT},
        {"read /proc/kallsyms", REASON_DENY_RULE});
}

static void a_socket_needs_its_own_grant(void **state)
{
    (void)state;
    assert_decisions("allow_write /run\nallow_unix /run/db\nallow_unix /s/*.sock\ndeny_unix /s/b.*\n"
                     "deny_read /s/c.sock\ndeny_write /s",
                     {"unix /run/bus", REASON_NO_GRANT}, {"unix /run/db/1", REASON_GRANTED},
                     {"unix /s/a.sock", REASON_GRANTED}, {"unix /s/b.sock", REASON_DENY_RULE},
                     {"unix /s/c.sock", REASON_DENY_RULE}, {"read /s/a.sock", REASON_NO_GRANT});
}

static void rules_below_a_directory_are_found(void **state)
{
    (void)state;
    AUTO_COMPOSED struct composed composed = composed_from("deny_write /a/*/c\nceiling\ndeny_read /x/**/y");
    assert_non_null(path_rule_below(composed.paths, RULE_DENY_WRITE, "/"));
    assert_non_null(path_rule_below(composed.paths, RULE_DENY_WRITE, "/a/b"));
    assert_null(path_rule_below(composed.paths, RULE_DENY_WRITE, "/a/b/c"));
    assert_null(path_rule_below(composed.paths, RULE_DENY_WRITE, "/a/b/d"));
    assert_non_null(path_rule_below(composed.paths, RULE_DENY_READ, "/x/1/2/3"));
    assert_null(path_rule_below(composed.paths, RULE_DENY_READ, "/a"));
}

static void requirements_follow_the_rules(void **state)
{
    (void)state;
    static const struct {
        const char *rules;
        uint32_t needed;
    } cases[] = {
        {"allow_read /a\ndeny_write /a/b\ndeny_read /c", 0},
        {"allow_read /a/b\ndeny_read /a\ndeny_read /a/b/c", 0},
        {"allow_read /a/b\ndeny_read /a/*.pem", CAPABILITY_DENY_PATTERNS},
        {"allow_write /a\nceiling\ndeny_write /a/b", CAPABILITY_DENY_WRITE_IN_GRANT},
        {"allow_read /a/*\ndeny_read /a/b/c", CAPABILITY_ALLOW_PATTERNS | CAPABILITY_DENY_READ_IN_GRANT},
        {"scratch /tmp\ndeny_read /tmp/a", CAPABILITY_SCRATCH | CAPABILITY_DENY_READ_IN_GRANT},
        {"deny_read /proc", CAPABILITY_DENY_READ_IN_GRANT},
        {"allow_tcp a.test:1\nceiling\nallow_requests a.test GET /", CAPABILITY_TCP | CAPABILITY_REQUESTS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_COMPOSED struct composed composed = composed_from(cases[i].rules);
        struct error error;
        assert_int_equal(requirements_of(composed.paths), cases[i].needed);
        assert_ok(requirements_check(composed.paths, cases[i].needed, &error), &error);
        if (cases[i].needed) {
            assert_int_equal(requirements_check(composed.paths, 0, &error), STATUS_UNSUPPORTED);
            assert_string_equal(error.file, "test.sbx");
            assert_true(error.line > 0);
        }
    }
}

/* Backtracking would not finish these in a lifetime. */
static void hostile_patterns_are_matched_quickly(void **state)
{
    (void)state;
    const char *pieces[][3] = {{"/**/a", "/b", "/a"}, {"/**/*a*", "/b", "/aa"}, {"*a", "b", "a"}};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        AUTO_TEXT struct text rules = {0};
        AUTO_TEXT struct text query = {0};
        text_append(&rules, "deny_read /x");
        text_append(&query, "read /x");
        for (size_t n = 0; n < 300; n++)
            text_append(&rules, pieces[i][0]);
        for (size_t n = 0; n < 1000; n++)
            text_append(&query, pieces[i][2]);
        text_append(&rules, pieces[i][1]);
        assert_decisions(rules.data, {query.data, REASON_NO_GRANT});
        text_append(&query, pieces[i][1]);
        assert_decisions(rules.data, {query.data, REASON_DENY_RULE});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_allowed_without_a_rule),
        cmocka_unit_test(a_rule_covers_whole_components),
        cmocka_unit_test(a_deny_beats_a_more_specific_allow),
        cmocka_unit_test(grants_add_up),
        cmocka_unit_test(patterns_match_within_components),
        cmocka_unit_test(roots_are_literal_text),
        cmocka_unit_test(a_ceiling_narrows_and_never_grants),
        cmocka_unit_test(scratch_hides_grants_above_it),
        cmocka_unit_test(a_cache_wins_over_scratch_in_either_order),
        cmocka_unit_test(proc_and_dev_are_the_sandboxes_own),
        cmocka_unit_test(a_socket_needs_its_own_grant),
        cmocka_unit_test(rules_below_a_directory_are_found),
        cmocka_unit_test(requirements_follow_the_rules),
        cmocka_unit_test(hostile_patterns_are_matched_quickly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Decisions on lookups, connections and requests. Addresses here are only data: nothing is dialled. */
#include <string.h>

#include "support/composed.h"
#include "support/unit.h"

static void hosts_and_ports_match(void **state)
{
    (void)state;
    assert_decisions("allow_tcp DB.Example.com.:5432\nallow_tcp *.a.test:8000-8009\nallow_tcp 10.0.0.0/8:22\n"
                     "allow_tcp [fd00::/8]:*\nallow_tcp db.example.com:1\nallow_inbound 3000",
                     {"tcp db.EXAMPLE.com.:5432", REASON_GRANTED},
                     {"tcp db.example.com:5433", REASON_NO_GRANT}, {"tcp x.y.a.test:8009", REASON_GRANTED},
                     {"tcp x.a.test:8010", REASON_NO_GRANT}, {"tcp a.test:8000", REASON_NO_GRANT},
                     {"tcp xa.test:8000", REASON_NO_GRANT}, {"tcp 10.255.0.1:22", REASON_GRANTED},
                     {"tcp [::ffff:10.0.0.1]:22", REASON_GRANTED}, {"tcp 11.0.0.1:22", REASON_NO_GRANT},
                     {"tcp [fd12::1]:9", REASON_GRANTED}, {"tcp other.test:22 10.0.0.1", REASON_NO_GRANT},
                     {"inbound 3000", REASON_GRANTED}, {"inbound 3001", REASON_NO_GRANT});
    assert_decisions("allow_tcp [::/0]:*", {"tcp [2606::1]:1", REASON_GRANTED},
                     {"tcp 1.2.3.4:1", REASON_NO_GRANT});
}

static void a_star_grants_names_and_denies_everything(void **state)
{
    (void)state;
    assert_decisions("allow_tcp *:*\nallow_tcp 1.2.3.4:*\ndeny_tcp *:25", {"tcp a.test:1", REASON_GRANTED},
                     {"tcp localhost:1", REASON_NO_GRANT}, {"tcp 1.2.3.5:1", REASON_NO_GRANT},
                     {"tcp 1.2.3.4:25", REASON_DENY_RULE}, {"tcp localhost:25", REASON_DENY_RULE});
}

static void localhost_is_the_loopback(void **state)
{
    (void)state;
    assert_decisions("allow_tcp localhost:6379", {"tcp localhost:6379 127.0.0.1 ::1", REASON_GRANTED},
                     {"tcp 127.0.0.1:6379", REASON_GRANTED}, {"tcp [::1]:6379", REASON_GRANTED},
                     {"tcp 127.0.0.53:6379", REASON_NO_GRANT},
                     {"tcp localhost:6379 10.0.0.1", REASON_NOT_LOCAL});
    assert_decisions("allow_tcp 0.0.0.0/0:*\nallow_tcp a.test:*\nallow_local 0.0.0.0/0\ndeny_tcp localhost",
                     {"tcp 127.0.0.2:1", REASON_DENY_RULE}, {"tcp 0.0.0.0:1", REASON_DENY_RULE},
                     {"tcp a.test:1 127.0.0.1", REASON_DENY_RULE}, {"tcp a.test:1 10.0.0.1", REASON_GRANTED});
}

static void answers_must_be_public_or_allowed(void **state)
{
    (void)state;
    assert_decisions(
        "allow_tcp *.a.test:1\nallow_tcp db.test:1\nallow_local 192.168.7.0/24\ndeny_tcp 9.9.0.0/16",
        {"tcp x.a.test:1 8.1.1.1", REASON_GRANTED}, {"tcp x.a.test:1 10.0.0.1", REASON_NOT_LOCAL},
        {"tcp x.a.test:1 8.1.1.1 ::ffff:127.0.0.1", REASON_NOT_LOCAL},
        {"tcp x.a.test:1 192.168.7.1", REASON_GRANTED}, {"tcp db.test:1 10.0.0.1", REASON_GRANTED},
        {"tcp db.test:1 127.0.0.1", REASON_NOT_LOCAL}, {"tcp db.test:1 169.254.0.9", REASON_NOT_LOCAL},
        {"tcp db.test:1 8.1.1.1 9.9.0.1", REASON_DENY_RULE},
        {"tcp db.test:1 64:ff9b::9.9.0.1", REASON_DENY_RULE});
    assert_decisions("allow_tcp db.test:1\nceiling\nallow_tcp *:1",
                     {"tcp db.test:1 10.0.0.1", REASON_NOT_LOCAL}, {"tcp db.test:1 8.1.1.1", REASON_GRANTED});
}

static void addresses_are_classified(void **state)
{
    (void)state;
    static const char *const classes[][24] = {
        {"0.1.2.3",      "10.0.0.1",      "100.127.255.255", "127.9.9.9",
         "169.254.0.9",  "172.31.0.1",    "192.0.0.8",       "192.0.2.1",
         "198.19.0.1",   "203.0.113.1",   "224.0.0.1",       "255.255.255.255",
         "::",           "::1",           "::8.1.1.1",       "64:ff9b::10.0.0.1",
         "64:ff9b:1::1", "2002:7f00:1::", "2001::1",         "2001:db8::1",
         "fe80::1",      "ff0e::1"},
        {"8.1.1.1", "100.128.0.0", "172.32.0.1", "192.0.0.9", "198.20.0.1", "223.255.255.255",
         "::ffff:8.1.1.1", "64:ff9b::8.1.1.1", "2002:801:101::", "2001:3::1", "2001:200::1", "2606::1"},
    };
    for (size_t is_public = 0; is_public < 2; is_public++) {
        for (const char *const *text = classes[is_public]; *text; text++) {
            struct address address;
            assert_true(address_parse(*text, &address));
            if (address_is_public(&address) != is_public)
                fail_msg("%s is in the wrong class", *text);
        }
    }
}

static void a_name_resolves_only_if_some_port_is_open(void **state)
{
    (void)state;
    assert_decisions(
        "allow_tcp *.test:10-20\nallow_tcp 8.0.0.0/8:*\ndeny_tcp gone.test\ndeny_tcp half.test:10-19\n"
        "allow_requests web.example GET /\nceiling\nallow_tcp *.test:20-30\nallow_tcp web.example:8080",
        {"dns a.test", REASON_GRANTED}, {"dns half.test", REASON_GRANTED},
        {"dns gone.test", REASON_DENY_RULE}, {"dns web.example", REASON_CEILING},
        {"dns other.example", REASON_NO_GRANT}, {"dns a\r.test", REASON_NEVER}, {"dns 8.1", REASON_NEVER});
}

static void bytes_pass_only_where_nothing_inspects(void **state)
{
    (void)state;
    assert_decisions(
        "allow_tcp *.test:443\ndeny_requests d.test * /admin\nallow_requests i.test GET /\n"
        "inject_headers i.test Key v\nallow_requests both.test GET /\nallow_requests w.example GET /",
        {"tcp both.test:443", REASON_GRANTED}, {"tcp d.test:443", REASON_INSPECTED},
        {"tcp i.test:443", REASON_INSPECTED}, {"tcp w.example:80", REASON_INSPECTED},
        {"tcp w.example:81", REASON_NO_GRANT}, {"http d.test PUT /x", REASON_GRANTED},
        {"http d.test PUT /admin", REASON_DENY_RULE});
    assert_decisions("allow_tcp a.test:443\nceiling\nallow_requests a.test GET /**",
                     {"tcp a.test:443", REASON_INSPECTED}, {"http a.test GET /x", REASON_GRANTED},
                     {"http a.test POST /x", REASON_CEILING});
    assert_decisions("allow_requests a.test * /**\ndeny_tcp a.test:80",
                     {"http a.test:80 GET /", REASON_DENY_RULE}, {"http a.test:443 GET /", REASON_GRANTED});
}

static void methods_and_paths_match(void **state)
{
    (void)state;
    assert_decisions(
        "allow_requests a.test GET /v1/**\nallow_requests a.test POST /i/*/c\n"
        "allow_requests a.test WS /ws/*\nallow_requests a.test * /any\nallow_requests a.test GET /\n"
        "deny_requests a.test GET /ws/admin",
        {"http a.test GET /v1", REASON_GRANTED}, {"http a.test GET /v1/a/b?x=/../..", REASON_GRANTED},
        {"http a.test GET /v10", REASON_NO_GRANT}, {"http a.test HEAD /v1", REASON_NO_GRANT},
        {"http a.test get /v1", REASON_NO_GRANT}, {"http a.test WS /v1", REASON_NO_GRANT},
        {"http a.test POST /i/7/c", REASON_GRANTED}, {"http a.test POST /i/7/8/c", REASON_NO_GRANT},
        {"http a.test POST /i/7/c/", REASON_NO_GRANT}, {"http a.test WS /ws/a", REASON_GRANTED},
        {"http a.test WS /ws/admin", REASON_DENY_RULE}, {"http a.test WS /any", REASON_GRANTED},
        {"http a.test CONNECT /any", REASON_NEVER}, {"http a.test GET /?q", REASON_GRANTED},
        {"http a.test GET *", REASON_NEVER});
}

static void every_reading_must_be_allowed(void **state)
{
    (void)state;
    static const char *const escapes[] = {
        "/public/../admin",         "/public/%2e%2e/admin",        "/public/..;/admin",  "/public/..%2fadmin",
        "/public/..\\admin",        "/public/%2e%2e%3b/admin",     "/public//../admin",  "/public/..%5cadmin",
        "/public/%252e%252e/admin", "/public/a%2fb/%2e./../admin", "/admin/../public/a", "/%70ublic/a",
    };
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        AUTO_TEXT struct text query = {0};
        text_format(&query, "http a.test GET %s", escapes[i]);
        assert_decisions("allow_requests a.test GET /public/**", {query.data, REASON_NO_GRANT});
        assert_decisions("allow_requests a.test GET /**", {query.data, REASON_GRANTED});
    }
    assert_decisions(
        "allow_requests a.test GET /p/**\nallow_requests a.test GET /one/*\n"
        "allow_requests a.test GET /a%20b\nallow_requests a.test GET /café",
        {"http a.test GET /p/@scope%2fname", REASON_GRANTED},
        {"http a.test GET /p/a/../b;v=1", REASON_GRANTED}, {"http a.test GET /one/a%2fb", REASON_NO_GRANT},
        {"http a.test GET /a%20b", REASON_GRANTED}, {"http a.test GET /caf%C3%A9", REASON_GRANTED},
        {"http a.test GET /p/a%00", REASON_NEVER}, {"http a.test GET /p/a#b", REASON_NEVER},
        {"http a.test GET /p/a get", REASON_GRANTED}, {"http a.test GET /p/a DELETE", REASON_NO_GRANT},
        {"http a.test GET /p/a GET,DELETE", REASON_NEVER});
}

static void no_reading_may_be_denied(void **state)
{
    (void)state;
    assert_decisions("allow_requests a.test:* * /**\ndeny_requests a.test DELETE /Admin/users/\n"
                     "deny_requests a.test * /x%2Fy\ndeny_requests a.test PUT /",
                     {"http a.test:9 DELETE /admin/users", REASON_DENY_RULE},
                     {"http a.test delete /ADMIN/USERS/", REASON_DENY_RULE},
                     {"http a.test DELETE //admin;v/./%55sers//", REASON_DENY_RULE},
                     {"http a.test POST /admin/users delete", REASON_DENY_RULE},
                     {"http a.test POST /admin/users", REASON_GRANTED},
                     {"http a.test DELETE /admin/users/7", REASON_GRANTED},
                     {"http a.test GET /x/y", REASON_DENY_RULE}, {"http a.test PUT /", REASON_DENY_RULE},
                     {"http a.test PUT /a", REASON_GRANTED});
}

static void a_deny_covers_every_escaped_byte_decoded(void **state)
{
    (void)state;
    for (int byte = '!'; byte <= '~'; byte++) {
        if (byte == '#' || byte == '?')
            continue;
        AUTO_ARENA struct arena arena = {0};
        assert_decisions(arena_format(&arena, "allow_tcp *:*\ndeny_requests * * /a%%%02Xz/{c,d}", byte),
                         {arena_format(&arena, "http a.test GET /a%cz/c", byte), REASON_DENY_RULE},
                         {"http a.test GET /az/c", REASON_GRANTED});
    }
}

static size_t count_injections(const char *rules, const char *method, const char *target)
{
    AUTO_COMPOSED struct composed composed = composed_from(rules);
    const struct rule *found[REQUEST_MAX_INJECTIONS];
    return request_injections(composed.sandbox, &(struct destination){.name = "a.test", .port = 443},
                              &(struct request){.method = method, .target = target}, found);
}

#define INJECTING "allow_requests a.test * /v1/**\ninject_headers a.test Key ${env.TOKEN}\n"

static void an_injection_follows_its_block_and_every_ceiling(void **state)
{
    (void)state;
    const char *two_blocks = INJECTING "block\nallow_requests a.test GET /**";
    assert_int_equal(count_injections(two_blocks, "GET", "/v1/a"), 1);
    assert_int_equal(count_injections(two_blocks, "GET", "/v2"), 0);
    assert_int_equal(count_injections(two_blocks, "GET", "/v1/../v2"), 0);
    assert_int_equal(count_injections(two_blocks, "TRACE", "/v1"), 0);
    assert_int_equal(count_injections(INJECTING "block\n" INJECTING, "GET", "/v1"), 1);
    assert_int_equal(count_injections(INJECTING "ceiling\n" INJECTING, "GET", "/v1"), 1);
    assert_int_equal(count_injections(INJECTING "ceiling\nallow_tcp *:*", "GET", "/v1"), 0);
    assert_int_equal(count_injections(INJECTING
                                      "ceiling\nallow_requests a.test * /**\ninject_headers a.test Key x",
                                      "GET", "/v1"),
                     0);
    composed_assert_refused(INJECTING "block\ninject_headers A.test:443 key other",
                            "(test.sbx:4) conflicts with the injection");
}

static void an_injected_value_is_expanded_as_text(void **state)
{
    (void)state;
    AUTO_COMPOSED struct composed composed = composed_from("inject_headers a.test K $${env.A} ${env.A}:$1");
    const struct rule *rule = sandbox_rule(composed.sandbox, 0);
    AUTO_TEXT struct text value = {0};
    struct error error;
    assert_ok(injection_expand(rule, (char *[]){"A=${env.A}$$", NULL}, &value, &error), &error);
    assert_string_equal(value.data, "${env.A} ${env.A}$$:$1");
    assert_int_equal(injection_expand(rule, (char *[]){"A=dummy\r\nX: y", NULL}, &value, &error),
                     STATUS_INVALID);
    assert_null(strstr(error.message, "dummy"));
    assert_int_equal(injection_expand(rule, NULL, &value, &error), STATUS_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_and_ports_match),
        cmocka_unit_test(a_star_grants_names_and_denies_everything),
        cmocka_unit_test(localhost_is_the_loopback),
        cmocka_unit_test(answers_must_be_public_or_allowed),
        cmocka_unit_test(addresses_are_classified),
        cmocka_unit_test(a_name_resolves_only_if_some_port_is_open),
        cmocka_unit_test(bytes_pass_only_where_nothing_inspects),
        cmocka_unit_test(methods_and_paths_match),
        cmocka_unit_test(every_reading_must_be_allowed),
        cmocka_unit_test(no_reading_may_be_denied),
        cmocka_unit_test(a_deny_covers_every_escaped_byte_decoded),
        cmocka_unit_test(an_injection_follows_its_block_and_every_ceiling),
        cmocka_unit_test(an_injected_value_is_expanded_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

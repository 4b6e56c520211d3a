/* Rules that a typo would make dead: each is refused, and both spellings that the refusal offers work. */
#include <string.h>

#include "base/path.h"
#include "policy/pattern_text.h"
#include "policy/typos.h"
#include "support/composed.h"
#include "support/unit.h"

/* A spelling that the message offers, and a query that the rule then decides. */
struct offer {
    const char *value;
    const char *query;
};

static const struct {
    const char *field;
    const char *typed;
    struct offer offers[2];
} typos[] = {
// clang-format off
#define PATH "deny_read"
    {PATH, "**/{.key, .env}", {{"**/{.key,.env}", "read /a/.env"}, {"**/{.key,[ ].env}", "read /a/ .env"}}},
    {PATH, "/a/{b  ,  c, d}", {{"/a/{b,c,d}", "read /a/d"}, {"/a/{b[ ][ ],[ ] c,[ ]d}", "read /a/  c"}}},
    {PATH, "/a/{'b','c'}", {{"/a/{b,c}", "read /a/c"}, {"/a/{[']b['],[']c[']}", "read /a/'c'"}}},
    {PATH, "**/*.{.pem,.key}", {{"**/*.{pem,key}", "read /a.key"}, {"**/*.{[.]pem,[.]key}", "read /a..key"}}},
    {PATH, "/a/{b,c,}", {{"/a/{b,c}", "read /a/c"}, {"/a/{b,c,.}", "read /a/d"}}},
    {PATH, "~/.ssh, ~/.aws", {{"~/.ssh[,][ ]~/.aws", "read /home/user/.ssh, ~/.aws"}}},
    {PATH, "/a/bin:/c", {{"/a/bin[:]/c", "read /a/bin:/c"}}},
    {PATH, "**/*.pem,*.key", {{"**/*.pem[,]*.key", "read /a.pem,b.key"}}},
    {PATH, "**/.env .key", {{"**/.env[ ].key", "read /.env .key"}}},
    {PATH, "/a /b", {{"/a/b", "read /a/b"}, {"/a[ ]/b", "read /a /b"}}},
    {PATH, "/a/'b c'", {{"/a/[']b c'", "read /a/'b c'"}}},
    {PATH, "/a # why", {{"/a [#] why", "read /a # why"}}},
    {PATH, "**/~/.ssh", {{"**/[~]/.ssh", "read /a/~/.ssh"}}},
    {PATH, "/a/b\\ c", {{"/a/b[\\\\] c", "read /a/b\\ c"}}},
    {PATH, "/a/(b|c)", {{"/a/(b[|]c)", "read /a/(b|c)"}}},
    {PATH, "/a/!(b)", {{"/a/![(]b)", "read /a/!(b)"}}},
    {PATH, "/a/[0-9]+", {{"/a/[0-9]*", "read /a/12"}, {"/a/[0-9][+]", "read /a/1+"}}},
    {PATH, "**/.env$", {{"**/.env", "read /.env"}, {"**/.env$$", "read /.env$"}}},
    {PATH, "/home/$(whoami)", {{"/home/$$(whoami)", "read /home/$(whoami)"}}},
    {PATH, "/a/...", {{"/a/**", "read /a/b"}, {"/a/[.]..", "read /a/..."}}},
    {PATH, "/home/<user>/a", {{"/home/*/a", "read /home/b/a"}, {"/home/[<]user>/a", "read /home/<user>/a"}}},
    {PATH, "/home/%USER%", {{"/home/*", "read /home/b"}, {"/home/[%]USER%", "read /home/%USER%"}}},
    {PATH, "/app/[id]/a", {{"/app/*/a", "read /app/[id]/a"}, {"/app/[[]id]/a", "read /app/[id]/a"}}},
    {PATH, "/app/[...all].js", {{"/app/[[]...all].js", "read /app/[...all].js"}}},
    {PATH, "/a/\u200b.env", {{"/a/.env", "read /a/.env"}, {"/a/?.env", "read /a/\u200b.env"}}},
    {PATH, "/a/b\u00a0c", {{"/a/b[\u00a0]c", "read /a/b\u00a0c"}}},
    {"deny_unix", "/run/{a, b}", {{"/run/{a,b}", "unix /run/b"}}},
#define REQUEST "deny_requests a.test"
#define HTTP "http a.test:443 "
    {REQUEST, "DELETE /v1/:id", {{"DELETE /v1/*", HTTP "DELETE /v1/7"}, {"DELETE /v1/[:]id", HTTP "DELETE /v1/:id"}}},
    {REQUEST, "GET /:a/b/:c_d.json", {{"GET /*/b/*.json", HTTP "GET /1/b/2.json"}}},
    {REQUEST, "GET /<int:id>", {{"GET /*", HTTP "GET /7"}, {"GET /[<]int:id>", HTTP "GET /<int:id>"}}},
    {REQUEST, "GET /a/*path", {{"GET /a/**", HTTP "GET /a/b/c"}, {"GET /a/{,*}path", HTTP "GET /a/xpath"}}},
    {REQUEST, "GET /a/.*", {{"GET /a/**", HTTP "GET /a/b"}, {"GET /a/[.]*", HTTP "GET /a/.git"}}},
    {REQUEST, "GET /a/(.+)", {{"GET /a/**", HTTP "GET /a/b"}}},
    {REQUEST, "GET /a,/b", {{"GET /a[,]/b", HTTP "GET /a,/b"}}},
    {REQUEST, "GET /a//b", {{"GET /a/b", HTTP "GET /a/b"}, {"GET /a/{,}/b", HTTP "GET /a//b"}}},
    {"deny", "AWS_.*", {{"AWS_*", "env AWS_KEY"}, {"AWS_[.]*", "env AWS_.a"}}},
    {"deny", "^AWS_*", {{"AWS_*", "env AWS_KEY"}, {"?AWS_*", "env ^AWS_KEY"}}},
    {"deny", "A|B", {{"A[|]B", "env A|B"}}},
    {"deny", "A:B", {{"A[:]B", "env A:B"}}},
    {"deny", "%A%", {{"[%]A%", "env %A%"}}},
    {"deny", "!A", {{"?A", "env !A"}}},
    {"deny", "'A'", {{"A", "env A"}, {"[']A[']", "env 'A'"}}},
    {"deny", "env.A", {{"A", "env A"}, {"env[.]A", "env env.A"}}},
    {"deny", "A\u200bB", {{"AB", "env AB"}, {"A?B", "env A\u200bB"}}},
    {"deny_tcp", "locahost:22", {{"localhost:22", "tcp localhost:22"}, {"locahost.:22", "tcp locahost:22"}}},
    {"deny_tcp", "*.example.con", {{"*.example.com", "tcp a.example.com:1"}, {"*.example.con.", "tcp a.example.con:1"}}},
    {"deny_tcp", "tcp:22", {{"*:22", "tcp a.test:22"}, {"tcp.:22", "tcp tcp:22"}}},
    {"deny_tcp", "192.168.1.x", {{"192.168.1.0/24", "tcp 192.168.1.7:1"}, {"192.168.1.x.", "tcp 192.168.1.x:1"}}},
    {"deny_tcp", "10.0.0.1-9", {{"10.0.0.0/24", "tcp 10.0.0.7:1"}}},
    {"deny_tcp", "10.0.0.0", {{"10.0.0.0/8", "tcp 10.1.2.3:1"}, {"10.0.0.0/32", "tcp 10.0.0.0:1"}}},
    {"deny_tcp", "0.0.0.0:22", {{"0.0.0.0/0:22", "tcp 10.1.2.3:22"}, {"0.0.0.0/32:22", "tcp 0.0.0.0:22"}}},
    {"deny_tcp", "[fd00::]", {{"[fd00::/8]", "tcp [fd12::1]:1"}, {"[fd00::/128]", "tcp [fd00::]:1"}}},
    // clang-format on
};

static void assert_offer_works(const char *field, const char *rule, const struct offer *offer)
{
    AUTO_TEXT struct text quoted = {0};
    AUTO_TEXT struct text rules = {0};
    text_format(&quoted, "`%s`", offer->value);
    composed_assert_refused(rule, quoted.data);
    text_format(&rules, "%s %s", field, offer->value);
    assert_decisions(rules.data, {offer->query, REASON_DENY_RULE});
}

static void each_offer_denies_what_it_should(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(typos); i++) {
        AUTO_TEXT struct text rule = {0};
        text_format(&rule, "%s %s", typos[i].field, typos[i].typed);
        for (size_t k = 0; k < COUNT_OF(typos[i].offers) && typos[i].offers[k].value; k++)
            assert_offer_works(typos[i].field, rule.data, &typos[i].offers[k]);
    }
}

static void other_typos_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {REQUEST " DELTE /a", "write `DELETE`, or `[D]ELTE`"},
        {REQUEST " delte /a", "write `DELETE`"},
        {REQUEST " GTE /a", "write `GET`"},
        {REQUEST " PSOT /a", "write `POST`"},
        {REQUEST " OPTION /a", "write `OPTIONS`"},
        {REQUEST " PROFIND /a", "write `PROPFIND`"},
        {REQUEST " WSS /a", "write `WS`"},
        {REQUEST " ANY /a", "write `*`"},
        {REQUEST " GET POST /a", "write `* /a`"},
        {REQUEST " GET a.test/v1", "write `/v1`"},
        {"allow_requests a.test [C]ONNECT /", "always refused"},
        {"allow_requests example.cmo GET /", "write `example.com`"},
        {"allow_local 192.169.0.0/16", "is public"},
        {"inject_headers a.test Authorisation x", "write `Authorization`"},
        {"inject_headers a.test Authorization authorization: x", "sent twice"},
        {"inject_headers a.test K Bearer {env.A}", "${env.NAME}"},
        {"inject_headers a.test K $(cat token)", "${env.NAME}"},
        {"set PATH /opt/bin:$PATH", "`$PATH` is not expanded"},
        {"set CACHE ${HOME}/cache", "`$HOME` is not expanded"},
        {"deny [A]B", "wildcards"},
        {"allow_syscalls unshare", "changes nothing"},
        {"deny_syscalls __NR_ptrace", "did you mean `ptrace`"},
        {"deny_syscalls io_uring_*", "its own entry"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        composed_assert_refused(cases[i][0], cases[i][1]);
}

static void ordinary_names_stay_valid(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {PATH " /a/{My Files,b}", "read /a/My Files"},
        {PATH " /a/b{,.bak}", "read /a/b.bak"},
        {PATH " /a/Smith, J. (1).txt", "read /a/Smith, J. (1).txt"},
        {PATH " /a/Screenshot *.png", "read /a/Screenshot 1.png"},
        {PATH " /a/.*", "read /a/.b"},
        {PATH " /a/[abc]/*.[ch]", "read /a/b/x.h"},
        {PATH " /app/(auth)/b~", "read /app/(auth)/b~"},
        {PATH " /wine/c:/a", "read /wine/c:/a"},
        {PATH " /a/b\\x2dc.mount", "read /a/b\\x2dc.mount"},
        {PATH " /sys/0000:00:1f.2", "read /sys/0000:00:1f.2"},
        {REQUEST " PROPFIND /v1/a:b", HTTP "PROPFIND /v1/a:b"},
        {REQUEST " POST /v1/*:cancel", HTTP "POST /v1/a:cancel"},
        {REQUEST " PURGE /~a/%41%42", HTTP "PURGE /~a/AB"},
        {REQUEST " FROBNICATE /a", HTTP "FROBNICATE /a"},
        {REQUEST " GET /to/https://b.test", HTTP "GET /to/https://b.test"},
        {REQUEST " [D]ELTE /a", HTTP "DELTE /a"},
        {"deny spring.*", "env spring.profile"},
        {"deny Logging:LogLevel", "env Logging:LogLevel"},
        {"deny BASH_FUNC_a%%", "env BASH_FUNC_a%%"},
        {"deny_tcp 203.0.113.0", "tcp 203.0.113.0:1"},
        {"deny_tcp example.co", "tcp example.co:1"},
        {"deny_tcp 1.2.3.example.com", "tcp 1.2.3.example.com:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_decisions(cases[i][0], {cases[i][1], REASON_DENY_RULE});
    assert_decisions("allow_local 0.0.0.0/0\nallow_local 192.0.0.0/8\nallow_local 100.64.0.0/10\n"
                     "inject_headers a.test AUTHORISATION $${env.A}$$(b)\n"
                     "set A $ORIGIN/$$HOME/$HOMEWARD\nallow_tcp 0.0.0.0:80",
                     {"env A", REASON_GRANTED});
}

static void assert_quoted_form_denies(const char *rule, const char *query, const char *path)
{
    AUTO_TEXT struct text rules = {0};
    AUTO_TEXT struct text question = {0};
    text_append(&rules, rule);
    pattern_append_literal(&rules, path);
    text_format(&question, "%s%s", query, path);
    assert_decisions(rules.data, {question.data, REASON_DENY_RULE});
}

/* Hints and `learn` write rules for names that a program chose. */
static void every_real_name_can_be_written(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", "id", ".", "...", ",", ":", "~",  "*",   "[",      "]",
                                         "{", "$",  "(", ")",   "!", "|", "+",  "0-9", "<",      ">",
                                         "'", "/b", "/", " ",   "#", ";", "\\", "%",   "\u00a0", "\u200b"};
    const size_t fit_for_requests = 23;
    uint64_t random = 1;
    for (size_t round = 0; round < 20000; round++) {
        AUTO_TEXT struct text path = {0};
        bool is_request = round % 2;
        text_append(&path, "/");
        for (size_t count = round % 5 + 1; count > 0; count--) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            text_append(&path, pieces[(random >> 33) % (is_request ? fit_for_requests : COUNT_OF(pieces))]);
        }
        if (path_is_clean(path.data))
            assert_quoted_form_denies(is_request ? REQUEST " GET " : PATH " ",
                                      is_request ? HTTP "GET " : "read ", path.data);
    }
    AUTO_TEXT struct text rule = {0};
    text_append(&rule, "allow_requests ");
    host_append_literal(&rule, "http:8080");
    text_append(&rule, " ");
    method_append_literal(&rule, "SET /a", strlen("SET"));
    text_append(&rule, " /a");
    assert_decisions(rule.data, {"http http:8080 SET /a", REASON_GRANTED});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_offer_denies_what_it_should),
        cmocka_unit_test(other_typos_are_refused),
        cmocka_unit_test(ordinary_names_stay_valid),
        cmocka_unit_test(every_real_name_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

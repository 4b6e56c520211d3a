/* Which directories may be renamed, and which links made. */
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

#include "support/composed.h"

struct example {
    const char *rules;
    const char *from;
    const char *to;
    bool allowed;
};

typedef struct decision decider(const struct path_context *context, const char *from, const char *to);

static void check(decider *decide, const struct example *example)
{
    AUTO_TEXT struct text rules = {0};
    text_format(&rules, "allow_write /work\nallow_write /other\nallow_read /usr\n%s", example->rules);
    AUTO_COMPOSED struct composed composed = composed_from(text_string(&rules));
    struct decision decision = decide(composed.paths, example->from, example->to);
    if ((decision.verdict == VERDICT_ALLOW) != example->allowed)
        fail_msg("%s: %s, %s", example->rules, example->from, example->to);
    assert_int_equal(decision.rule_count, example->allowed ? 0 : 1);
}

static void moves(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"deny_read **/.env", "/work/a", "/other/b/c", true},
        {"deny_read /work/**/.env", "/work/a", "/work/b/c", true},
        {"deny_read /work/**/.env", "/work/a", "/other/a", false},
        {"deny_read /work/**/.env\ndeny_read /other/**/.env", "/work/a", "/other/a", true},
        {"deny_read /work/**/.env\ndeny_write /other/**/.env", "/work/a", "/other/a", false},
        {"deny_write /work/a/b/c", "/work/a", "/work/x", false},
        {"deny_write /work/a/b/c", "/work/x", "/work/a/b", false},
        {"deny_write /work/a/b/c", "/work/x", "/work/a/bb", true},
        {"deny_write /work/*/key", "/work/a", "/work/b", true},
        {"deny_write /work/*/key", "/work/a", "/work/b/a", false},
        {"deny_write **/.git/config", "/work/a", "/work/b", true},
        {"deny_write **/.git/config", "/work/a", "/work/b/.git", false},
        {"deny_write **/.git/config", "/work/a/.git", "/work/b/.git", true},
        {"deny_read /work/a/key\ndeny_read /work/*/k*", "/work/a", "/work/b", true},
        {"deny_unix /work/run/socket", "/work/run", "/work/x", false},
        {"allow_unix /work/run/*", "/work/x", "/work/run", false},
        {"allow_unix /work/run/*", "/work/run", "/work/x", true},
        {"scratch /tmp\nallow_read /tmp/a/shown", "/tmp/a", "/tmp/b", false},
        {"scratch /tmp\nallow_read /tmp/a/shown", "/tmp/c", "/tmp/b", true},
        {"ceiling\nallow_write /\ndeny_read /work/a/key", "/work/a", "/work/b", false},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(decide_move, &examples[i]);
}

static void links(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"deny_read **/.env", "/work/link", "/other", true},
        {"deny_read **/.env", "/work/link", "/", true},
        {"deny_read /work/**/.env", "/work/link", "/work/a/b", true},
        {"deny_read /work/**/.env", "/work/link", "/usr/bin/python3", true},
        {"deny_read /work/**/.env", "/work/link", "/other/a", false},
        {"deny_read /work/**/.env", "/work/link", "/proc/self/cwd", false},
        {"deny_read /work/**/.env\nallow_write /srv/data", "/work/link", "/srv", false},
        {"deny_write /work/a/b", "/work/a", "/work/x", false},
        {"deny_write /work/a/b", "/work/a", "/usr", false},
        {"deny_write /work/a/b", "/work/x", "/work/a", true},
        {"deny_write **/.git/config", "/work/a/.git", "/work/x", false},
        {"deny_write **/.git/config", "/work/a/.git", "/work/b/.git", false},
        {"deny_read /work/**/.env", "/work/link", "/work/.env", true},
        {"deny_read /work/**/.env", "/work/link", "/dev/null", true},
        {"deny_read /work/**/.env", "/work/link", "/unseen", false},
        {"deny_read /work/**/.env\ndeny_read /state", "/work/link", "/state/caches", false},
        {"deny_write /work/a/b\ndeny_read /state", "/work/a", "/state/caches", false},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(decide_symlink, &examples[i]);
}

static void append_names(struct text *text, uint64_t *seed, size_t choices)
{
    static const char *const names[] = {"a", "b", "c", "*", "**", "[ab]"};
    for (size_t count = 1 + random_below(seed, 3); count > 0; count--)
        text_format(text, "/%s", names[random_below(seed, choices)]);
}

/* Asks about every path of up to three names below both directories. */
static void compare_below(const struct path_context *paths, const char *from, const char *to, bool is_link)
{
    for (unsigned code = 0; code < 4 * 4 * 4; code++) {
        char suffix[8] = "";
        for (unsigned rest = code, length = 0; rest % 4; rest /= 4, length += 2)
            snprintf(suffix + length, sizeof suffix - length, "/%c", "?abc"[rest % 4]);
        char before[32];
        char after[32];
        snprintf(before, sizeof before, "%s%s", from, suffix);
        snprintf(after, sizeof after, "%s%s", to, suffix);
        for (enum query_kind kind = is_link ? QUERY_WRITE : QUERY_READ; kind <= QUERY_WRITE; kind++) {
            bool was_denied = decide_path(paths, kind, before).reason == REASON_DENY_RULE;
            bool is_denied = decide_path(paths, kind, after).reason == REASON_DENY_RULE;
            if (was_denied != is_denied && (was_denied || !is_link))
                fail_msg("%s and %s differ", before, after);
        }
    }
}

static void what_is_allowed_changes_no_deny(void **state)
{
    (void)state;
    uint64_t seed = 3;
    size_t allowed = 0;
    const size_t rounds = 3000;
    for (size_t round = 0; round < rounds; round++) {
        AUTO_TEXT struct text rules = {0};
        AUTO_TEXT struct text from = {0};
        AUTO_TEXT struct text to = {0};
        text_append(&rules, "allow_write /");
        for (size_t count = 1 + random_below(&seed, 3); count > 0; count--) {
            text_append(&rules, random_below(&seed, 2) ? "\ndeny_read " : "\ndeny_write ");
            append_names(&rules, &seed, 6);
        }
        append_names(&from, &seed, 3);
        append_names(&to, &seed, 3);
        AUTO_COMPOSED struct composed composed = composed_from(text_string(&rules));
        if (decide_move(composed.paths, from.data, to.data).verdict == VERDICT_ALLOW) {
            compare_below(composed.paths, from.data, to.data, false);
            allowed++;
        }
        if (decide_symlink(composed.paths, from.data, to.data).verdict == VERDICT_ALLOW)
            compare_below(composed.paths, from.data, to.data, true);
    }
    assert_in_range(allowed, rounds / 5, rounds * 4 / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moves),
        cmocka_unit_test(links),
        cmocka_unit_test(what_is_allowed_changes_no_deny),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

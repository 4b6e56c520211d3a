/* The helpers in src/base. */
#include "base/escape.h"
#include "base/suggestion.h"
#include "support/unit.h"

#include <string.h>

#include "base/cursor.h"
#include "base/path.h"

static void paths_are_normalised(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/", "/"},      {"//a//b/", "/a/b"},      {"/a/./b/../c", "/a/c"},
        {"/../..", "/"}, {"/a/.../b", "/a/.../b"}, {"/a/..b", "/a/..b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        char *path = arena_copy(&arena, cases[i][0]);
        assert_int_equal(path_is_clean(path), strcmp(cases[i][0], cases[i][1]) == 0);
        path_normalise(path);
        assert_string_equal(path, cases[i][1]);
    }
}

static void paths_compare_by_whole_components(void **state)
{
    (void)state;
    assert_true(path_covers("/", "/a"));
    assert_true(path_covers("/a", "/a"));
    assert_true(path_covers("/a", "/a/b"));
    assert_false(path_covers("/a", "/ab"));
    assert_true(path_compare("/a/b", "/a-b") < 0);
}

static void escaping_leaves_one_plain_line(void **state)
{
    (void)state;
    AUTO_TEXT struct text text = {0};
    text_append_escaped(&text, "caf\xc3\xa9\n\x1b[2J\xff\xc2\x9b\xc0\xaf");
    assert_string_equal(text.data, "caf\xc3\xa9\\x0a\\x1b[2J\\xff\\xc2\\x9b\\xc0\\xaf");
}

static void only_near_names_are_suggested(void **state)
{
    (void)state;
    struct suggestion suggestion = {.typed = "alow_read"};
    suggestion_offer(&suggestion, "scratch");
    assert_null(suggestion.best);
    suggestion_offer(&suggestion, "allow_read");
    suggestion_offer(&suggestion, "deny_read");
    assert_string_equal(suggestion.best, "allow_read");
}

static void a_cursor_stops_at_the_end(void **state)
{
    (void)state;
    struct cursor cursor = cursor_over("\1\2ok\0no", 7);
    assert_int_equal(cursor_integer(&cursor, 2), 0x102);
    assert_string_equal(cursor_string(&cursor), "ok");
    assert_false(cursor.failed);
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_normalised),           cmocka_unit_test(paths_compare_by_whole_components),
        cmocka_unit_test(escaping_leaves_one_plain_line), cmocka_unit_test(only_near_names_are_suggested),
        cmocka_unit_test(a_cursor_stops_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

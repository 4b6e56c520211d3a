/* The lexer, the parser and the form of error messages. */
#include <string.h>

#include "lang/compile.h"
#include "lang/syntax.h"
#include "support/unit.h"

static void append_tree(struct text *text, const struct node *parent)
{
    FOR_EACH_CHILD(node, parent) {
        text_format(text, "%s%s@%u:%u", node->blank_before ? "^" : "", node->text, node->span.line,
                    node->span.column);
        if (node->label)
            text_format(text, "<%s>", node->label->text);
        text_append(text, node->kind == NODE_BLOCK ? "{" : node->kind == NODE_FIELD ? "[" : "");
        append_tree(text, node);
        text_append(text, node->kind == NODE_BLOCK ? "} " : node->kind == NODE_FIELD ? "] " : " ");
    }
}

static void assert_tree(const char *policy, enum syntax_comments comments, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    AUTO_TEXT struct text tree = {0};
    const struct node *root;
    assert_int_equal(syntax_parse(&(struct source){"a.sbx", policy, strlen(policy)}, comments, &arena, &root,
                                  &diagnostics),
                     STATUS_OK);
    append_tree(&tree, root);
    assert_string_equal(text_string(&tree), expected);
}

static void the_tree_keeps_comments_blank_lines_and_places(void **state)
{
    (void)state;
    const char *policy = "#top \n"
                         "a \"\u00e9\" { b 1 #one\n"
                         "\n"
                         "  c #two\n"
                         "  [\"x\\\"\\\\#\", #three\n"
                         "  ] }#end";
    assert_tree(policy, SYNTAX_KEEP_COMMENTS,
                "#top@1:1 a@2:1<\u00e9>{b@2:9[1@2:11 ] #one@2:13 ^c@4:3[#two@4:5 x\"\\#@5:4 #three@5:14 ] } "
                "#end@6:6 ");
    assert_tree(policy, SYNTAX_DROP_COMMENTS, "a@2:1<\u00e9>{b@2:9[1@2:11 ] ^c@4:3[x\"\\#@5:4 ] } ");
}

static void line_ends_and_a_byte_order_mark_change_nothing(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "a { #c\n b 1\n}\n",
        "a { #c\r\n b 1\r\n}\r\n",
        "a { #c\r b 1\r}\r",
        "\ufeffa\t{\t#c\t\n\tb\t1\n}",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_tree(spellings[i], SYNTAX_KEEP_COMMENTS, "a@1:1{#c@1:5 b@2:2[1@2:4 ] } ");
    assert_tree("", SYNTAX_KEEP_COMMENTS, "");
}

static void append_errors(struct text *messages, const char *policy, size_t length)
{
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    struct policy *request = NULL;
    assert_int_not_equal(
        request_from_text(&(struct source){"tool.sbx", policy, length}, NULL, &request, &diagnostics),
        STATUS_OK);
    assert_null(request);
    diagnostics_append(messages, &diagnostics, false);
}

static void an_error_has_a_header_a_place_and_an_excerpt(void **state)
{
    (void)state;
    const char *policy = "\ufefffragment \"t\x1b\" { use \"\u00e9\x07\" 1 }\n";
    AUTO_TEXT struct text messages = {0};
    append_errors(&messages, policy, strlen(policy));
    assert_string_equal(
        messages.data,
        "fragment 't\\x1b' line 1: expected a name:\n"
        "a name takes no quotes, and several values need brackets and commas: `[\"a\", \"b\"]`\n"
        "  --> tool.sbx:1:26\n"
        "   | fragment \"t\\x1b\" { use \"\u00e9\\x07\" 1 }\n"
        "   |                                ^\n");
}

static void a_flood_of_errors_on_a_huge_line_stays_short(void **state)
{
    (void)state;
    AUTO_TEXT struct text policy = {0};
    AUTO_TEXT struct text messages = {0};
    text_append(&policy, "fragment \"a\" { fs { allow_read [");
    for (int i = 0; i < 10000; i++)
        text_append(&policy, "\"relative\", ");
    text_append(&policy, "] } }");
    append_errors(&messages, policy.data, policy.length);
    assert_in_range(messages.length, 1, DIAGNOSTICS_MAX_ERRORS * 1000);
    assert_non_null(strstr(messages.data, "stopped after these 20"));
}

static void a_file_that_is_cut_short_is_never_valid(void **state)
{
    (void)state;
    const char *policy = "fragment \"a\" { fs { allow_read [\"/a\", \"/b\"] deny_read \"/a/\\\"\u00e9\" } }";
    for (size_t length = 1; length < strlen(policy); length++) {
        /* An exact copy lets the sanitizer see a read past the end. */
        AUTO_FREE char *copy = malloc(length);
        AUTO_TEXT struct text messages = {0};
        assert_non_null(copy);
        append_errors(&messages, memcpy(copy, policy, length), length);
        assert_non_null(strstr(messages.data, "--> tool.sbx:1:"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_keeps_comments_blank_lines_and_places),
        cmocka_unit_test(line_ends_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(an_error_has_a_header_a_place_and_an_excerpt),
        cmocka_unit_test(a_flood_of_errors_on_a_huge_line_stays_short),
        cmocka_unit_test(a_file_that_is_cut_short_is_never_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What an inspected connection does when time runs out, and how a client's opening is read. */
#include <string.h>

#include "gateway/http/bounds.h"
#include "gateway/http/opening.h"
#include "support/composed.h"
#include "support/stand_in.h"
#include "support/unit.h"

static const char request[] = "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n";

static void say(int socket, const void *bytes, size_t length)
{
    assert_int_equal(send(socket, bytes, length, MSG_NOSIGNAL), length);
    stand_in_run();
}

static void assert_hears(int socket, const char *words)
{
    char bytes[4096];
    ssize_t length = recv(socket, bytes, sizeof bytes, 0);
    assert_true(length > 0);
    assert_non_null(memmem(bytes, (size_t)length, words, strlen(words)));
}

static void an_unfinished_opening_is_dropped_and_recorded(void **state)
{
    (void)state;
    AUTO_COMPOSED struct composed composed = composed_from("allow_requests a.test GET /");
    static const char *const openings[] = {"", "GET /", "\x16\x03\x01\x02"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        stand_in_open(composed.sandbox);
        say(stand_in.client, openings[i], strlen(openings[i]));
        assert_false(stand_in.freed);
        assert_true(stand_in_time_out());
        assert_true(stand_in.freed);
        assert_int_equal(stand_in.denials, 1);
        stand_in_close();
    }
}

static void a_slow_response_and_an_idle_connection_have_no_limit(void **state)
{
    (void)state;
    static const char response[] = "HTTP/1.1 204 Done\r\n\r\n";
    AUTO_COMPOSED struct composed composed = composed_from("allow_requests a.test GET /");
    stand_in_open(composed.sandbox);
    say(stand_in.client, request, strlen(request));
    int server = stand_in_answer_dial(true);
    assert_hears(server, request);
    assert_false(stand_in_time_out());
    say(server, response, strlen(response));
    assert_hears(stand_in.client, response);
    assert_false(stand_in_time_out());
    close(server);
    stand_in_close();
}

static void a_server_that_never_sends_its_settings_gets_no_request(void **state)
{
    (void)state;
    static const char frames[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
                                 "\0\0\0\4\0\0\0\0\0"
                                 "\0\0\13\1\5\0\0\0\1\x82\x86\x84\1\6a.test";
    AUTO_COMPOSED struct composed composed = composed_from("allow_requests a.test GET /");
    stand_in_open(composed.sandbox);
    say(stand_in.client, frames, sizeof frames - 1);
    int server = stand_in_answer_dial(true);
    assert_true(stand_in_time_out());
    assert_hears(stand_in.client, "did not finish its handshake in time");

    char heard[4096];
    struct cursor input = cursor_over(heard, (size_t)recv(server, heard, sizeof heard, 0));
    cursor_bytes(&input, strlen(frames));
    while (input.left > 0) {
        size_t length = cursor_integer(&input, 3);
        assert_int_not_equal(cursor_integer(&input, 1), 1); /* HEADERS */
        cursor_bytes(&input, 5 + length);
    }
    assert_true(cursor_finished(&input));
    close(server);
    stand_in_close();
}

static void a_refused_client_that_stays_is_dropped(void **state)
{
    (void)state;
    AUTO_COMPOSED struct composed composed = composed_from("allow_requests a.test GET /");
    stand_in_open(composed.sandbox);
    say(stand_in.client, "GET / HTTP/1.1\n", strlen("GET / HTTP/1.1\n"));
    assert_hears(stand_in.client, "400 Bad Request");
    assert_false(stand_in.freed);
    assert_true(stand_in_time_out());
    assert_true(stand_in.freed);
    stand_in_close();
}

/* A hello with `copies` server-name extensions, in records of at most `record_size` bytes. */
static struct opening read_hello(const char *name, size_t length, size_t copies, size_t record_size)
{
    static const char fixed[2 + 32 + 1 + 2 + 1] = {3, 3};
    uint32_t extensions = (uint32_t)(copies * (length + 9));
    AUTO_TEXT struct text hello = {0};
    text_put_integer(&hello, 1 << 24 | (sizeof fixed + 2 + extensions), 4);
    text_append_bytes(&hello, fixed, sizeof fixed);
    text_put_integer(&hello, extensions, 2);
    for (size_t i = 0; i < copies; i++) {
        text_put_integer(&hello, length + 5, 4);
        text_put_integer(&hello, length + 3, 2);
        text_put_integer(&hello, length, 3);
        text_append_bytes(&hello, name, length);
    }
    AUTO_TEXT struct text records = {0};
    for (struct cursor rest = cursor_over(hello.data, hello.length); rest.left > 0;) {
        size_t size = rest.left < record_size ? rest.left : record_size;
        text_put_integer(&records, 0x160301, 3);
        text_put_integer(&records, size, 2);
        text_append_bytes(&records, cursor_bytes(&rest, size), size);
    }
    struct opening opening;
    opening_read((const uint8_t *)records.data, records.length - 1, &opening);
    assert_int_equal(opening.kind, records.length > MAX_OPENING ? OPENING_OTHER : OPENING_INCOMPLETE);
    opening_read((const uint8_t *)records.data, records.length, &opening);
    return opening;
}

static void a_hello_has_one_plain_server_name(void **state)
{
    (void)state;
    static char long_name[MAX_OPENING];
    memset(long_name, 'a', sizeof long_name);
    for (size_t record_size = 1; record_size < 100; record_size++) {
        struct opening opening = read_hello("a.test", 6, 1, record_size);
        assert_int_equal(opening.kind, OPENING_TLS);
        assert_string_equal(opening.server_name, "a.test");
    }
    assert_int_equal(read_hello("", 0, 0, 99).kind, OPENING_TLS);
    assert_int_equal(read_hello("", 0, 1, 99).kind, OPENING_OTHER);
    assert_int_equal(read_hello("a.test", 6, 2, 99).kind, OPENING_OTHER);
    assert_int_equal(read_hello("a.test\0.b", 9, 1, 99).kind, OPENING_OTHER);
    assert_int_equal(read_hello(long_name, 255, 1, 99).kind, OPENING_OTHER);
    assert_int_equal(read_hello(long_name, sizeof long_name, 1, 99).kind, OPENING_OTHER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unfinished_opening_is_dropped_and_recorded),
        cmocka_unit_test(a_slow_response_and_an_idle_connection_have_no_limit),
        cmocka_unit_test(a_server_that_never_sends_its_settings_gets_no_request),
        cmocka_unit_test(a_refused_client_that_stays_is_dropped),
        cmocka_unit_test(a_hello_has_one_plain_server_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The gateway's byte queues, whose large buffers are used again. */
#include <string.h>

#include "gateway/http/bounds.h"
#include "gateway/http/buffer.h"
#include "support/unit.h"

static uint8_t bytes[LARGE_READ];

static void fill(struct buffer *buffer, int value, size_t length)
{
    memset(bytes, value, length);
    assert_true(buffer_append(buffer, bytes, length));
}

static void a_large_buffer_serves_one_queue_after_another(void **state)
{
    (void)state;
    struct buffer first = {0};
    struct buffer second = {0};
    struct buffer small = {0};
    fill(&first, 'a', LARGE_READ);
    buffer_consume(&first, LARGE_READ - 1);
    buffer_release(&first);
    assert_int_equal(buffers_total(), 0);

    fill(&small, 'b', SMALL_READ);
    assert_int_equal(small.capacity, SMALL_READ);
    fill(&second, 'c', LARGE_READ / 2);
    assert_int_equal(second.capacity, LARGE_READ);
    fill(&first, 'd', LARGE_READ / 2);
    assert_int_equal(buffers_total(), SMALL_READ + LARGE_READ + LARGE_READ / 2);

    memset(bytes, 'c', LARGE_READ / 2);
    assert_int_equal(second.length, LARGE_READ / 2);
    assert_memory_equal(buffer_bytes(&second), bytes, second.length);
    buffer_release(&first);
    buffer_release(&second);
    buffer_release(&small);
    assert_int_equal(buffers_total(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_buffer_serves_one_queue_after_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the library and its helper send each other: an order, or a report. */
#include "fuzz.h"
#include "library/order.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text versioned = {0};
    AUTO_TEXT struct text again = {0};
    struct order order;
    struct error error;
    text_put_string(&versioned, WARDCELL_VERSION);
    text_append_bytes(&versioned, data, size);
    if (order_decode(cursor_over(versioned.data, versioned.length), &arena, &order, &error) == STATUS_OK) {
        order_encode(&order, &again);
        sandbox_free(order.sandbox);
        if (order_decode(cursor_over(again.data, again.length), &arena, &order, &error) != STATUS_OK)
            abort();
    }
    sandbox_free(order.sandbox);

    struct ending ending;
    uint8_t report[REPORT_MAX_SIZE];
    if (ending_decode(cursor_over(data, size), &ending) &&
        !ending_decode(cursor_over(report + 1, ending_encode(REPORT_ENDED, &ending, report) - 1), &ending))
        abort();
    return 0;
}

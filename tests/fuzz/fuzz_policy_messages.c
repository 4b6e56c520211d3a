/* What one Wardcell process sends another about policy: a whole sandbox, or the record of a decision. */
#include <string.h>

#include "fuzz.h"
#include "policy/explanation.h"
#include "policy/path_context.h"
#include "policy/record.h"
#include "policy/record_decode.h"
#include "support/composed.h"

static void try_sandbox(const uint8_t *data, size_t size)
{
    struct error error;
    AUTO_COMPOSED struct composed first = {0};
    struct cursor bytes = cursor_over(data, size);
    if (sandbox_decode(&bytes, &first.sandbox, &error) != STATUS_OK)
        return;
    if (path_context_new(first.sandbox, &composed_runtime, NULL, &first.paths, &error) == STATUS_OK)
        decide_path(first.paths, QUERY_WRITE, "/work/a");

    AUTO_COMPOSED struct composed second = {0};
    AUTO_TEXT struct text once = {0};
    AUTO_TEXT struct text twice = {0};
    sandbox_encode(first.sandbox, &once);
    bytes = cursor_over(once.data, once.length);
    if (sandbox_decode(&bytes, &second.sandbox, &error) != STATUS_OK)
        abort();
    sandbox_encode(second.sandbox, &twice);
    if (once.length != twice.length || memcmp(once.data, twice.data, once.length) != 0)
        abort();
}

static void try_record(const uint8_t *data, size_t size)
{
    AUTO_COMPOSED struct composed composed =
        composed_from("allow_requests a.test GET /\nceiling\ndeny_read /a");
    struct error error;
    struct record record;
    if (record_decode(composed.sandbox, data, size, &record, &error) != STATUS_OK)
        return;
    AUTO_TEXT struct text words = {0};
    decision_append_reason(&words, composed.sandbox, &record.decision);
    decision_append_hint(&words, composed.sandbox, record.kind, record.target, &record.decision);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_sandbox(data, size);
    try_record(data, size);
    return 0;
}

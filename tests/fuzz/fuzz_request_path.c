/* A request's target. Its readings must be closed: a reading of a reading is one of them too. */
#include <string.h>

#include "fuzz.h"
#include "policy/readings.h"
#include "support/composed.h"

struct collection {
    struct arena arena;
    struct strings paths;
};

static bool collect(void *state, const char *path, size_t length)
{
    struct collection *collection = state;
    const char *copy = arena_copy_bytes(&collection->arena, path, length);
    if (!copy || *copy != '/' || strlen(copy) != length || strings_contain(&collection->paths, copy))
        abort();
    return LIST_APPEND(&collection->arena, &collection->paths, copy);
}

static bool expect_known(void *state, const char *path, size_t length)
{
    AUTO_FREE char *copy = strndup(path, length);
    if (!strings_contain(state, copy))
        abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *target = strndup((const char *)data, size);
    AUTO_COMPOSED struct composed composed =
        composed_from("allow_requests a.test GET /p/**\ndeny_requests a.test * /**/x/*.y");
    struct destination destination = {.name = "a.test", .port = 443};
    struct decision decision =
        decide_request(composed.sandbox, &(struct resolved){.destination = &destination},
                       &(struct request){.method = "GET", .target = target});
    struct collection found = {0};
    if (!readings_visit(target, collect, &found) && decision.verdict == VERDICT_ALLOW)
        abort();
    FOR_EACH(path, &found.paths) {
        if (decision.verdict != VERDICT_ALLOW)
            break;
        if (strcmp(*path, "/p") != 0 && !string_starts_with(*path, "/p/"))
            abort();
        if (!strchr(*path, '?'))
            readings_visit(*path, expect_known, &found.paths);
    }
    arena_release(&found.arena);
    return 0;
}

/* Encodes and decodes the launch that the library asks of wardcell-spawn, and the reports that come back.
 * Both ends must be of one version, so the format is free to change. */
#include "library/order.h"

#include <string.h>

static void put_list(struct text *bytes, const char *const *items, size_t count)
{
    text_put_integer(bytes, (uint32_t)count, 4);
    for (size_t i = 0; i < count; i++)
        text_put_string(bytes, items[i]);
}

static void put_vector(struct text *bytes, char *const *items)
{
    size_t count = 0;
    while (items && items[count])
        count++;
    put_list(bytes, (const char *const *)items, count);
}

void order_encode(const struct order *order, struct text *bytes)
{
    const struct path_runtime *runtime = &order->runtime;
    const char *directories[] = {runtime->home, runtime->account_home, runtime->current,
                                 order->state_directory};
    const struct strings *lists[] = {&runtime->workspaces, &runtime->git_dirs, &runtime->system,
                                     &runtime->temp, &runtime->git_settings};
    text_put_string(bytes, WARDCELL_VERSION);
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        text_put_string(bytes, directories[i] ? directories[i] : "");
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        put_list(bytes, lists[i]->items, lists[i]->count);
    put_vector(bytes, runtime->environment);
    put_vector(bytes, order->arguments);
    text_put_integer(bytes, order->timeout_seconds, 4);
    text_put_integer(bytes, order->timeout_microseconds, 4);
    text_put_integer(bytes, order->wants_denials, 1);
    text_put_integer(bytes, order->report_ungranted, 1);
    text_put_integer(bytes, order->stage, 1);
    sandbox_encode(order->sandbox, bytes);
}

/* The items end with NULL. */
static enum status take_list(struct cursor *bytes, struct arena *arena, struct strings *list,
                             struct error *error)
{
    size_t count = cursor_integer(bytes, 4);
    /* Each item takes at least its NUL, which bounds the allocation by the size of the order. */
    bytes->failed |= count > bytes->left;
    list->count = bytes->failed ? 0 : count;
    if (!(list->items = arena_allocate(arena, list->count + 1, sizeof *list->items)))
        return error_no_memory(error);
    FOR_EACH(item, list)
        *item = cursor_string(bytes);
    return STATUS_OK;
}

/* The strings of the order point into `bytes`, which must outlive it. */
enum status order_decode(struct cursor bytes, struct arena *arena, struct order *order, struct error *error)
{
    *order = (struct order){0};
    const char *version = cursor_string(&bytes);
    if (strcmp(version, WARDCELL_VERSION) != 0)
        return error_set(error, STATUS_UNSUPPORTED,
                         "libwardcell is version %.20s, but its helper is version " WARDCELL_VERSION,
                         version);
    struct path_runtime *runtime = &order->runtime;
    struct strings environment = {0};
    struct strings arguments = {0};
    const char **directories[] = {&runtime->home, &runtime->account_home, &runtime->current,
                                  &order->state_directory};
    struct strings *lists[] = {&runtime->workspaces,   &runtime->git_dirs, &runtime->system, &runtime->temp,
                               &runtime->git_settings, &environment,       &arguments};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        const char *directory = cursor_string(&bytes);
        *directories[i] = *directory ? directory : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TRY(take_list(&bytes, arena, lists[i], error));
    runtime->environment = (char *const *)environment.items;
    order->arguments = (char *const *)arguments.items;
    order->timeout_seconds = cursor_integer(&bytes, 4);
    order->timeout_microseconds = cursor_integer(&bytes, 4);
    order->wants_denials = cursor_integer(&bytes, 1);
    order->report_ungranted = cursor_integer(&bytes, 1);
    order->stage = cursor_integer(&bytes, 1);
    TRY(sandbox_decode(&bytes, &order->sandbox, error));
    if (!cursor_finished(&bytes) || arguments.count == 0)
        return error_set(error, STATUS_INVALID, "the order to the helper is malformed");
    return STATUS_OK;
}

size_t ending_encode(enum report_kind kind, const struct ending *ending, uint8_t report[REPORT_MAX_SIZE])
{
    const struct error *error = &ending->error;
    const uint32_t numbers[] = {(uint32_t)ending->exit_status,
                                ending->timed_out,
                                ending->missed_denials,
                                error->status,
                                error->line,
                                error->column};
    char *next = (char *)report;
    *next++ = (char)kind;
    for (size_t i = 0; i < sizeof numbers; i++)
        *next++ = (char)(numbers[i / 4] >> (24 - i % 4 * 8));
    next = stpcpy(next, error->file) + 1;
    next = stpcpy(next, error->message) + 1;
    return (size_t)(next - (char *)report);
}

bool ending_decode(struct cursor bytes, struct ending *ending)
{
    ending->exit_status = (int)cursor_integer(&bytes, 4);
    ending->timed_out = cursor_integer(&bytes, 4) != 0;
    ending->missed_denials = cursor_integer(&bytes, 4);
    uint32_t status = cursor_integer(&bytes, 4);
    unsigned line = cursor_integer(&bytes, 4);
    unsigned column = cursor_integer(&bytes, 4);
    const char *file = cursor_string(&bytes);
    error_format(&ending->error, (enum status)status, "%s", cursor_string(&bytes));
    error_locate(&ending->error, file, line, column);
    return cursor_finished(&bytes) && status <= STATUS_OWNER_MISMATCH;
}

/* Writes and reads the fields of a transfer. The launcher writes, and init reads before the command exists.
 * Nothing hostile reaches either. */
#include "protocol/transfer.h"

#include <fcntl.h>
#include <string.h>

void transfer_bytes(struct transfer *transfer, void *bytes, size_t length)
{
    if (length == 0)
        return;
    if (!transfer_is_reading(transfer)) {
        text_append_bytes(transfer->output, bytes, length);
        return;
    }
    const uint8_t *source = cursor_bytes(&transfer->input, length);
    if (source)
        memcpy(bytes, source, length);
}

void transfer_string(struct transfer *transfer, const char **string)
{
    uint8_t present = *string != NULL;
    TRANSFER_VALUE(transfer, present);
    if (transfer_is_reading(transfer))
        *string = present ? cursor_string(&transfer->input) : NULL;
    else if (*string)
        text_put_string(transfer->output, *string);
}

void transfer_strings(struct transfer *transfer, struct strings *strings)
{
    TRANSFER_LIST(transfer, strings);
    FOR_EACH(string, strings)
        transfer_string(transfer, string);
}

void transfer_block(struct transfer *transfer, const char **bytes, size_t *length)
{
    TRANSFER_VALUE(transfer, *length);
    if (transfer_is_reading(transfer))
        *bytes = (const char *)cursor_bytes(&transfer->input, *length);
    else
        transfer_bytes(transfer, (void *)*bytes, *length);
}

void transfer_descriptor(struct transfer *transfer, int *descriptor)
{
    TRANSFER_VALUE(transfer, *descriptor);
    if (*descriptor < 0)
        return;
    if (transfer_is_reading(transfer))
        transfer->failed |= fcntl(*descriptor, F_SETFD, FD_CLOEXEC) < 0;
    else
        transfer->failed |= !LIST_APPEND(transfer->arena, &transfer->descriptors, *descriptor);
}

void *transfer_array(struct transfer *transfer, const void *items, size_t *count, size_t size)
{
    TRANSFER_VALUE(transfer, *count);
    if (!transfer_is_reading(transfer))
        return (void *)items;
    /* Each item takes at least a byte. */
    void *made = *count <= transfer->input.left ? arena_allocate(transfer->arena, *count, size) : NULL;
    if (!made) {
        transfer->failed = true;
        *count = 0;
    }
    return made;
}

bool transfer_succeeded(const struct transfer *transfer)
{
    return !transfer->failed &&
           (transfer_is_reading(transfer) ? cursor_finished(&transfer->input) : !transfer->output->failed);
}

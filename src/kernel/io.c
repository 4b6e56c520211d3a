/* Reads and writes descriptors to the end. A read has a limit, since whoever fills the file may be
 * hostile. */
#include "kernel/io.h"

#include <errno.h>
#include <unistd.h>

enum status file_read_all(int descriptor, size_t limit, struct text *content, struct error *error)
{
    char buffer[16384];
    for (size_t total = 0;;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(descriptor, buffer, sizeof buffer));
        if (length < 0)
            return error_system(error, "reading failed");
        total += (size_t)length;
        if (total > limit)
            return error_set(error, STATUS_LIMIT, "it is larger than the limit of %zu bytes", limit);
        text_append_bytes(content, buffer, (size_t)length);
        if (length == 0 || content->failed)
            return text_status(content, error);
    }
}

bool file_write_all(int descriptor, const void *bytes, size_t length)
{
    for (const char *next = bytes; length > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, next, length));
        if (written < 0)
            return false;
        next += written;
        length -= (size_t)written;
    }
    return true;
}

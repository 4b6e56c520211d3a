/* Copies a regular file for the launcher, without filling its holes. */
#include <errno.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/content.h"

bool content_copy(int from, int to)
{
    struct stat status;
    if (fstat(from, &status) < 0 || ftruncate(to, status.st_size) < 0)
        return false;
    for (off_t offset = 0; (offset = content_next_data(from, offset, status.st_size)) < status.st_size;) {
        off_t end = lseek(from, offset, SEEK_HOLE);
        if (end < 0 || lseek(to, offset, SEEK_SET) < 0)
            return false;
        ssize_t length = sendfile(to, from, &offset, (size_t)(end - offset));
        if (length <= 0)
            return length == 0;
    }
    return true;
}

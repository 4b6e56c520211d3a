/* Compares the bytes of regular files, whose names the command may have chosen. */
#include "kernel/content.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "kernel/open.h"

/* The name may become a FIFO or a terminal after the first look, and the flags keep that harmless. */
static int open_regular(int directory, const char *path, struct stat *status)
{
    if (fstatat(directory, path, status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status->st_mode))
        return -1;
    return open_without_links(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
}

off_t content_next_data(int file, off_t offset, off_t size)
{
    off_t found = lseek(file, offset, SEEK_DATA);
    return found >= 0 ? found : errno == ENXIO ? size : offset;
}

bool content_is_same(int left_directory, const char *left, int right_directory, const char *right)
{
    struct stat status[2];
    AUTO_CLOSE int first = open_regular(left_directory, left, &status[0]);
    AUTO_CLOSE int second = open_regular(right_directory, right, &status[1]);
    if (first < 0 || second < 0 || status[0].st_size != status[1].st_size)
        return false;
    for (off_t offset = 0, size = status[0].st_size;;) {
        off_t data[] = {content_next_data(first, offset, size), content_next_data(second, offset, size)};
        offset = data[0] < data[1] ? data[0] : data[1];
        if (offset >= size)
            return true;
        char bytes[2][16384];
        ssize_t length = pread(first, bytes[0], sizeof bytes[0], offset);
        if (length <= 0 || pread(second, bytes[1], sizeof bytes[1], offset) != length ||
            memcmp(bytes[0], bytes[1], (size_t)length) != 0)
            return false;
        offset += length;
    }
}

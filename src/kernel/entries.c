/* Lists directories and carries extended attributes, through descriptors alone. */
#include "kernel/entries.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/cursor.h"

bool entries_list(int directory, struct arena *arena, struct strings *names)
{
    AUTO_CLOSE int opened = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(closedir_pointer) DIR *entries = opened < 0 ? NULL : fdopendir(opened);
    if (!entries)
        return false;
    take_descriptor(&opened);
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *name = arena_copy(arena, entry->d_name);
        if (!name || !LIST_APPEND(arena, names, name))
            return false;
    }
    return errno == 0;
}

static bool is_carried(const char *name)
{
    return string_starts_with(name, "system.posix_acl_") ||
           (string_starts_with(name, "user.") && !string_starts_with(name, "user.overlay."));
}

bool attributes_read(int file, struct text *attributes)
{
    ssize_t length = flistxattr(file, NULL, 0);
    if (length <= 0)
        return length == 0 || errno == EOPNOTSUPP;
    AUTO_FREE char *names = malloc(XATTR_LIST_MAX);
    AUTO_FREE char *value = malloc(XATTR_SIZE_MAX);
    if (!names || !value || (length = flistxattr(file, names, XATTR_LIST_MAX)) < 0)
        return false;
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        if (!is_carried(name))
            continue;
        ssize_t size = fgetxattr(file, name, value, XATTR_SIZE_MAX);
        if (size < 0)
            return false;
        text_put_string(attributes, name);
        text_put_integer(attributes, (uint32_t)size, 4);
        text_append_bytes(attributes, value, (size_t)size);
    }
    errno = ENOMEM;
    return !attributes->failed;
}

bool attributes_write(int file, const struct text *attributes)
{
    for (struct cursor next = cursor_over(attributes->data, attributes->length); next.left > 0;) {
        const char *name = cursor_string(&next);
        struct cursor value = cursor_block(&next, 4);
        if (fsetxattr(file, name, value.next, value.left, 0) < 0)
            return false;
    }
    return true;
}

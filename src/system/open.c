#include "system/open.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "system/bare_call.h"

int bare_open_without_links(int directory, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = (unsigned)flags | O_CLOEXEC, .mode = mode, .resolve = RESOLVE_NO_SYMLINKS};
    return BARE_CALL(SYS_openat2, directory, path, &how, sizeof how);
}

int open_without_links(int directory, const char *path, int flags, mode_t mode)
{
    return with_errno(bare_open_without_links(directory, path, flags, mode));
}

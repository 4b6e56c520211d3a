/* Paths as text. These agree with the kernel only where no component is a link, so a caller that enforces a
 * rule follows the links first. */
#include "base/path.h"

#include <string.h>

/* Whether a component is empty, `.` or `..`. */
static bool is_dots(const char *component, size_t length)
{
    return length == 0 || (length <= 2 && component[0] == '.' && component[length - 1] == '.');
}

bool path_is_clean(const char *path)
{
    if (path[0] != '/')
        return false;
    if (path[1] == '\0')
        return true;
    while (*path) {
        const char *name = ++path;
        while (*path && *path != '/')
            path++;
        if (is_dots(name, (size_t)(path - name)))
            return false;
    }
    return true;
}

bool path_has_parent_step(const char *path)
{
    for (const char *dots = strstr(path, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == path || dots[-1] == '/') && (dots[2] == '\0' || dots[2] == '/'))
            return true;
    return false;
}

void path_normalise(char *path)
{
    char *end = path;
    for (const char *next = path; *next;) {
        size_t length = strcspn(++next, "/");
        if (!is_dots(next, length)) {
            *end++ = '/';
            memmove(end, next, length);
            end += length;
        } else if (length == 2) {
            while (end > path && *--end != '/')
                continue;
        }
        next += length;
    }
    if (end == path)
        *end++ = '/';
    *end = '\0';
}

bool path_covers(const char *ancestor, const char *path)
{
    if (ancestor[1] != '\0')
        for (; *ancestor; ancestor++, path++)
            if (*ancestor != *path)
                return false;
    return *path == '\0' || *path == '/';
}

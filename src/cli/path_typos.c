/* Refuses a slip in the path of `--read` or `--write`. These options take a path as it is, so what the shell
 * left unexpanded would grant nothing. Any character may be in a real name, and the file's being there is
 * what tells the two apart. */
#include "cli/path_typos.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum status refuse_path_option_typo(const char *typed, const char *path, struct error *error)
{
    static const char *const pattern =
        "the path is never a pattern: leave out the quotes and give the option "
        "for each match, or write the pattern in a policy file";
    static const char *const variable = "a variable or `~user` is not expanded: leave that to the shell";
    static const char *const list = "it takes one path: give the option once for each";
    const char *advice = strchr(typed, '$') || (typed[0] == '~' && !strchr("/", typed[1])) ? variable
                         : strpbrk(typed, "*?[{")                                          ? pattern
                         : strchr(typed, ',') || strstr(typed, ":/") || strstr(typed, ":~") ||
                                 strstr(typed, " /") || strstr(typed, " ~/")
                             ? list
                             : NULL;
    struct stat status;
    if (!advice || lstat(path, &status) == 0 || errno != ENOENT)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "there is no such file, and %s; if you mean this name, create it first", advice);
}

/* Judges a program and its interpreters before an exec. Nobody can execute a file for another process, so
 * this is the one call that is judged and then left to the kernel. A caller that changes the path in between
 * can execute a denied file. */
#include <fcntl.h>

#include "guard/handlers.h"
#include "guard/judge.h"
#include "guard/proc_owner.h"
#include "guard/resolve.h"
#include "guard/shared_host/places.h"
#include "kernel/interpreter.h"

enum {
    MAX_INTERPRETERS = 7 /* the kernel's longest chain of scripts, and the loader of the last program */
};

/* Returns whether there is one, or a negated errno. */
static int find_interpreter(const struct call *call, int program, char path[PATH_MAX])
{
    struct stat status;
    if (fstat(program, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || is_on_procfs(program))
        return false;
    AUTO_CLOSE int file =
        openat(call->guard->own_descriptors, DESCRIPTOR_NAME(program), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0)
        return interpreter_find(file, path);
    /* The kernel reads a file that is only executable. One of the user's own could hide its interpreter so.
     */
    return errno == EACCES && status.st_uid != geteuid() ? false : -errno;
}

long handle_execute(struct call *call)
{
    LOCATION(location);
    int failure = resolve_subject(call, call->flags, QUERY_READ, &location);
    for (int depth = 0; !failure; depth++) {
        struct record record = judge(call, QUERY_READ, location.path);
        if (is_forbidden(&record))
            return refuse(call, &record);
        /* The kernel would execute the host's file of that name. */
        if (location.is_redirected)
            return -ENOENT;
        bool is_absent = place_is_absent(call->guard, &record);
        location_conclude(call, &location, &record, is_absent ? -EACCES : 0);
        if (is_absent)
            return -ENOENT;

        char interpreter[PATH_MAX];
        int found = find_interpreter(call, location.file, interpreter);
        if (found <= 0)
            return found < 0 ? found : OUTCOME_CONTINUE;
        if (depth == MAX_INTERPRETERS)
            return -ELOOP;
        failure = resolve_string(call, AT_FDCWD, interpreter, REACH_FILE, QUERY_READ, &location);
        if (!failure)
            failure = location_require(call, QUERY_READ, &location);
    }
    return failure;
}

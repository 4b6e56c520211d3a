/* Finds out in the launcher how much of Landlock the kernel has. Init takes the answer from the plan. */
#include <linux/landlock.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "kernel/landlock.h"

enum status landlock_find_abi(char *const *environment, int *abi, struct error *error)
{
    long found = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (found < 0 && errno == EOPNOTSUPP)
        return error_set(error, STATUS_UNSUPPORTED,
                         "Landlock is switched off: add `landlock` to the kernel's `lsm=` boot parameter");
    if (found < 0)
        return error_set(error, STATUS_UNSUPPORTED,
                         "Landlock is not available: use Linux 6.1 or later with CONFIG_SECURITY_LANDLOCK, "
                         "and in a container, let its seccomp profile allow the landlock calls");

    /* For testing what older kernels get. It can only lower the ABI, and the guard then takes over what it
     * must. */
    const char *cap = environment_value(environment, "WARDCELL_LANDLOCK_ABI");
    if (cap) {
        char *end;
        long wanted = strtol(cap, &end, 10);
        if (end == cap || *end)
            return error_set(error, STATUS_INVALID, "WARDCELL_LANDLOCK_ABI is `%s`, not a number", cap);
        found = wanted < found ? wanted : found;
    }
    if (found < LANDLOCK_OLDEST_ABI)
        return error_set(error, STATUS_UNSUPPORTED, "Landlock ABI %ld is too old: use Linux 6.1 or later",
                         found);
    *abi = (int)found;
    return STATUS_OK;
}

/* Sets capabilities. The C library has no functions for capabilities. */
#include "kernel/capabilities.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

bool capabilities_set(uint32_t permitted, uint32_t effective)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = effective, .permitted = permitted}};
    return syscall(SYS_capset, &header, sets) == 0;
}

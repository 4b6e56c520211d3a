/* Ancillary data from the command: whatever is accepted must pass no descriptor that was not translated. */
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "fuzz.h"
#include "guard/control.h"

enum {
    TRANSLATED = -7
};

static int translate(void *state, int *number)
{
    (void)state;
    *number = TRANSLATED;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE void *control = malloc(size + !size);
    if (!control)
        return 0;
    memcpy(control, data, size);
    if (control_translate(control, size, &(struct control_visitor){NULL, translate, translate}) < 0)
        return 0;
    struct msghdr message = {.msg_control = control, .msg_controllen = size};
    for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header; header = CMSG_NXTHDR(&message, header)) {
        if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
            continue;
        const int *numbers = (const int *)(header + 1);
        for (size_t i = 0; CMSG_LEN((i + 1) * sizeof *numbers) <= header->cmsg_len; i++)
            if (numbers[i] != TRANSLATED)
                abort();
    }
    return 0;
}

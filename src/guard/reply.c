/* Answering a call, and handing over a descriptor. */
#include "guard/reply.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* From Linux 6.6. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define NOTIFY_SYNC_WAKE_UP 1UL

void reply_prefer_same_processor(const struct guard *guard)
{
    ioctl(guard->listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
}

bool call_is_pending(const struct guard *guard, uint64_t id)
{
    return TEMP_FAILURE_RETRY(ioctl(guard->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &id)) == 0;
}

void reply(const struct call *call, long outcome)
{
    if (outcome == OUTCOME_ANSWERED)
        return;
    struct seccomp_notif_resp response = {.id = call->id};
    if (outcome == OUTCOME_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (outcome < 0)
        response.error = (int)outcome;
    else
        response.val = outcome;
    if (TEMP_FAILURE_RETRY(ioctl(call->guard->listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0 &&
        errno != ENOENT)
        guard_abort("cannot answer a call");
}

long reply_with_file(const struct call *call, int file, int flags)
{
    /* A writer's close must be the last one, or executing the file could fail with ETXTBSY. So the guard
     * closes its copy before it lets such a caller go. */
    bool at_once = (flags & O_ACCMODE) == O_RDONLY;
    struct seccomp_notif_addfd request = {
        .id = call->id,
        .flags = at_once ? SECCOMP_ADDFD_FLAG_SEND : 0,
        .srcfd = (uint32_t)file,
        .newfd_flags = flags & O_CLOEXEC,
    };
    long number = outcome_of(ioctl(call->guard->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
    close(file);
    return number >= 0 && at_once ? OUTCOME_ANSWERED : number;
}

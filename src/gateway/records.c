/* What the gateway reports to the launcher. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "gateway/service.h"
#include "protocol/gateway_startup.h"

void gateway_record(const struct gateway *gateway, enum query_kind kind, const char *target,
                    const struct decision *decision)
{
    if (decision->verdict == VERDICT_ALLOW && gateway->level < RECORD_LOG)
        return;
    uint8_t message[RECORD_MAX_SIZE];
    size_t length =
        record_encode(&(struct record){.kind = kind, .target = target, .decision = *decision}, message);
    /* Nothing may pass unrecorded, and a launcher that waits for the gateway to end reads no records. */
    struct pollfd waits[] = {{.fd = gateway->records, .events = POLLOUT},
                             {.fd = DESCRIPTOR_CONTROL, .events = POLLIN}};
    while (send(gateway->records, message, length, MSG_DONTWAIT) < 0)
        if (errno != EAGAIN || poll(waits, COUNT_OF(waits), -1) < 0 || !waits[0].revents)
            _exit(EXIT_FAILURE);
}

/* Only the record is left out. The access is refused each time. */
bool denial_is_new(struct recent_denial *recent, const char *target, bool ipv6, bool by_family)
{
    time_t now = time(NULL);
    if (strcmp(recent->target, target) == 0 && now - recent->second <= 1 &&
        !(by_family && recent->ipv6 == ipv6))
        return false;
    snprintf(recent->target, sizeof recent->target, "%s", target);
    recent->ipv6 = ipv6;
    recent->second = now;
    return true;
}

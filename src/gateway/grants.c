/* Widens the gateway's policy. Only the launcher holds the other end of the channel. A message may bring a
 * descriptor, which is closed once the grant is in force: `wardcell grant` waits for that.
 *
 * Earlier sandboxes are never freed, since the decisions of open connections point into them. */
#include "gateway/grants.h"

#include <sys/socket.h>

#include "gateway/loop.h"
#include "kernel/channel.h"
#include "protocol/grants.h"

/* All of this lasts as long as the process. */
static struct grants grants;
static struct event *readable;

static enum status apply_waiting(struct gateway *gateway, int channel, struct error *error)
{
    for (;;) {
        uint8_t message[GRANT_MAX_SIZE];
        AUTO_CLOSE int waiter = -1;
        ssize_t length = channel_receive(channel, message, sizeof message, &waiter, MSG_DONTWAIT);
        if (length < 0)
            return errno == EAGAIN ? STATUS_OK : error_system(error, "cannot receive a grant");
        if (length == 0) {
            unwatch(&readable);
            return STATUS_OK;
        }
        TRY(grants_apply(&grants, cursor_over(message, (size_t)length), error));
        gateway->sandbox = grants.sandbox;
    }
}

/* After a lost grant, the launcher would read the ids of later rules wrongly, so no more are taken. */
static void on_grant(int channel, short what, void *state)
{
    (void)what;
    struct error error;
    if (apply_waiting(state, channel, &error) == STATUS_OK)
        return;
    notify_once(&(bool){false}, "a grant is not in force, and no later one will be: %s", error.message);
    unwatch(&readable);
    close(channel);
}

enum status grants_serve(struct gateway *gateway, int channel, struct error *error)
{
    grants.sandbox = gateway->sandbox;
    if (!(readable = watch(gateway->events, channel, EV_READ | EV_PERSIST, NULL, on_grant, gateway)))
        return error_system(error, "cannot watch for grants");
    return apply_waiting(gateway, channel, error);
}

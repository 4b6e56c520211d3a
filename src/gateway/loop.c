/* The gateway's event loop. It admits only as many connections as it has descriptors for, so a flood gets
 * clean refusals. At the end of a run it delivers what the command has sent, for as long as that makes
 * progress. */
#include "gateway/loop.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "protocol/gateway_startup.h"

enum {
    SPARE_DESCRIPTORS = 128, /* for pipes, listeners and the host's resolver */
    DESCRIPTORS_EACH = 3,    /* the client, the server, and a reply channel or a second attempt */
};

static const struct timeval stall_limit = {.tv_sec = 2};

struct event *watch(struct event_base *events, int descriptor, short what, const struct timeval *timeout,
                    event_callback_fn callback, void *state)
{
    struct event *event = event_new(events, descriptor, what, callback, state);
    if (event && event_add(event, timeout) < 0)
        unwatch(&event);
    return event;
}

void unwatch(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}

/* The command can cause most notices at will. So each is told once, and none waits for the launcher. */
void notify_once(bool *told, const char *format, ...)
{
    if (*told)
        return;
    *told = true;
    char message[ERROR_MESSAGE_SIZE] = NOTICE_MARK;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + 1, sizeof message - 1, format, arguments);
    va_end(arguments);
    send(DESCRIPTOR_CONTROL, message, strlen(message), MSG_DONTWAIT);
}

static void on_stall_check(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    struct loop *loop = state;
    if (!loop->progressed)
        event_base_loopbreak(loop->events);
    loop->progressed = false;
}

/* The launcher asks for the end by shutting the channel down, which its death does too. */
static void on_control(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    struct loop *loop = state;
    loop->ending = true;
    loop->progressed = false;
    unwatch(&loop->control);
    loop->control = watch(loop->events, -1, EV_PERSIST, &stall_limit, on_stall_check, loop);
    if (loop->holds == 0 || !loop->control)
        event_base_loopbreak(loop->events);
}

/* libevent's default clock ticks every few milliseconds, which is longer than a tunnel waits for a batch. */
static struct event_base *new_precise_events(void)
{
    struct event_config *config = event_config_new();
    if (!config)
        return NULL;
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *events = event_base_new_with_config(config);
    event_config_free(config);
    return events;
}

enum status loop_open(struct loop *loop, struct error *error)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
        return error_system(error, "cannot raise the gateway's limit on open files");
    rlim_t spare = files.rlim_max / 2 < SPARE_DESCRIPTORS ? files.rlim_max / 2 : SPARE_DESCRIPTORS;
    rlim_t room = (files.rlim_max - spare) / DESCRIPTORS_EACH;
    *loop = (struct loop){.events = new_precise_events(),
                          .connection_limit = room < MAX_CONNECTIONS ? room : MAX_CONNECTIONS};
    if (!loop->events ||
        !(loop->control = watch(loop->events, DESCRIPTOR_CONTROL, EV_READ, NULL, on_control, loop)))
        return error_system(error, "cannot create the gateway's event loop");
    return STATUS_OK;
}

enum status loop_run(struct loop *loop, struct error *error)
{
    return event_base_dispatch(loop->events) < 0 ? error_system(error, "the gateway's event loop failed")
                                                 : STATUS_OK;
}

bool loop_admit(struct loop *loop)
{
    if (loop->connections < loop->connection_limit) {
        loop->connections++;
        return true;
    }
    notify_once(&loop->limit_reported, "a connection was refused: the limit is %zu at once%s",
                loop->connection_limit,
                loop->connection_limit < MAX_CONNECTIONS ? ", since `ulimit -Hn` is low" : "");
    return false;
}

void loop_leave(struct loop *loop)
{
    loop->connections--;
}

void loop_hold(struct loop *loop)
{
    loop->holds++;
}

void loop_release(struct loop *loop)
{
    if (--loop->holds == 0 && loop->ending)
        event_base_loopbreak(loop->events);
}

/* Relays bytes between two sockets. A tunnel has no buffer of its own. Bytes are spliced through a borrowed
 * pipe, which a flow keeps only while its reader is slow. Pipes count against a quota that all the user's
 * programs share, so there are few; a flow that finds none peeks at its source, and consumes only what the
 * other side took. */
#include "gateway/tunnel.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "protocol/sockets.h"
#include "protocol/tcp_client.h"

enum {
    PIPE_SIZE = 1024 * 1024,
    BULK_BYTES = 2 * 1024 * 1024,
    BACKLOG_BYTES = 128 * 1024,
    ROOMY_BYTES = 1024 * 1024, /* a smaller receive buffer could fill between two batches */
};

static const struct timeval flush_limit = {.tv_sec = 5};

static const struct timeval batch_interval = {.tv_usec = 600};

struct flow {
    struct tunnel *tunnel;
    struct flow *reverse;
    int source;
    struct event *readable; /* of the source; NULL once the flow has ended */
    struct event *writable; /* of the other socket */
    int pipe[2];            /* -1 while it has none */
    size_t in_pipe;
    size_t streak; /* bytes spliced since the other side last spoke, or this one paused */
    bool batching;
};

struct tunnel {
    struct tunnels *shared;
    struct flow outward;
    struct flow inward;
    int survivor; /* once one socket has failed, the other; else -1 */
};

enum step {
    STEP_WAIT_TO_READ,
    STEP_WAIT_TO_WRITE,
    STEP_END,
    STEP_READ_FAILED,
    STEP_WRITE_FAILED,
};

static bool borrow_pipe(struct tunnels *shared, int pipe[2])
{
    if (shared->idle_count > 0) {
        memcpy(pipe, shared->idle_pipes[--shared->idle_count], sizeof(int[2]));
        return true;
    }
    if (shared->pipe_count == TUNNEL_PIPES || pipe2(pipe, O_NONBLOCK | O_CLOEXEC) < 0)
        return false;
    fcntl(pipe[0], F_SETPIPE_SZ, PIPE_SIZE); /* a smaller one is only slower */
    shared->pipe_count++;
    return true;
}

/* A pipe that still holds bytes is closed. Its next borrower would deliver them to another connection. */
static void return_pipe(struct flow *flow)
{
    struct tunnels *shared = flow->tunnel->shared;
    if (flow->pipe[0] < 0)
        return;
    if (flow->in_pipe == 0) {
        memcpy(shared->idle_pipes[shared->idle_count++], flow->pipe, sizeof flow->pipe);
    } else {
        close(flow->pipe[0]);
        close(flow->pipe[1]);
        shared->pipe_count--;
    }
    flow->pipe[0] = -1;
}

static enum step after_empty_read(ssize_t length)
{
    return length == 0 ? STEP_END : errno == EAGAIN ? STEP_WAIT_TO_READ : STEP_READ_FAILED;
}

static enum step copy_some(struct flow *flow)
{
    struct tunnels *shared = flow->tunnel->shared;
    ssize_t length = recv(flow->source, shared->buffer, sizeof shared->buffer, MSG_PEEK);
    if (length <= 0)
        return after_empty_read(length);
    ssize_t sent = send(flow->reverse->source, shared->buffer, length, 0);
    if (sent < 0)
        return errno == EAGAIN ? STEP_WAIT_TO_WRITE : STEP_WRITE_FAILED;
    if (recv(flow->source, shared->buffer, sent, MSG_TRUNC) != sent)
        return STEP_READ_FAILED;
    return sent < length ? STEP_WAIT_TO_WRITE : STEP_WAIT_TO_READ;
}

static enum step splice_some(struct flow *flow)
{
    if (flow->in_pipe == 0) {
        ssize_t length = splice(flow->source, NULL, flow->pipe[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);
        /* Splicing stops at urgent data, as if nothing more had come. Reading steps over it. */
        if (length == 0 || (length < 0 && errno == EAGAIN))
            return copy_some(flow);
        if (length < 0)
            return STEP_READ_FAILED;
        flow->in_pipe = length;
        flow->streak += length;
    }
    ssize_t sent = splice(flow->pipe[0], NULL, flow->reverse->source, NULL, flow->in_pipe, SPLICE_F_NONBLOCK);
    if (sent < 0)
        return errno == EAGAIN ? STEP_WAIT_TO_WRITE : STEP_WRITE_FAILED;
    flow->in_pipe -= sent;
    return flow->in_pipe > 0 ? STEP_WAIT_TO_WRITE : STEP_WAIT_TO_READ;
}

/* Only the outward flow holds the loop: at the end of a run, nobody is left to read the other. */
static void end_flow(struct flow *flow)
{
    if (flow->readable && flow == &flow->tunnel->outward)
        loop_release(flow->tunnel->shared->loop);
    unwatch(&flow->readable);
    unwatch(&flow->writable);
    return_pipe(flow);
}

/* A failure on one side becomes a reset on the other. A plain close would pass a cut stream off as a whole
 * one. */
static void close_tunnel(int descriptor, short what, void *state)
{
    (void)descriptor, (void)what;
    struct tunnel *tunnel = state;
    void (*close_socket)(int *) = tunnel->survivor < 0 ? close_descriptor : tcp_reset;
    close_socket(&tunnel->outward.source);
    close_socket(&tunnel->inward.source);
    loop_leave(tunnel->shared->loop);
    free(tunnel);
}

/* A reset discards what is still unsent, so it waits until the survivor has none, for a while. */
static void finish(struct tunnel *tunnel)
{
    struct event_base *events = tunnel->shared->loop->events;
    if (tunnel->survivor < 0 ||
        setsockopt(tunnel->survivor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){1}, sizeof(int)) < 0 ||
        event_base_once(events, tunnel->survivor, EV_WRITE, close_tunnel, tunnel, &flush_limit) < 0)
        close_tunnel(-1, 0, tunnel);
}

static bool wait_for(struct event *wanted, struct event *other, const struct timeval *timeout)
{
    return event_pending(wanted, EV_READ | EV_WRITE | EV_TIMEOUT, NULL) ||
           (event_del(other) == 0 && event_add(wanted, timeout) == 0);
}

static void on_ready(int descriptor, short what, void *state);

static bool can_wait_for_batch(const struct flow *flow)
{
    int room;
    int unread;
    return getsockopt(flow->source, SOL_SOCKET, SO_RCVBUF, &room, &(socklen_t){sizeof room}) == 0 &&
           room >= ROOMY_BYTES && ioctl(flow->source, FIONREAD, &unread) == 0 && unread < BACKLOG_BYTES;
}

/* Waking for each segment of a fast download costs more than moving it, so a long streak is read by the clock
 * while that keeps up. SO_RCVLOWAT would do the same, but makes the kernel acknowledge at once. */
static bool wait_to_read(struct flow *flow)
{
    bool batching = flow->streak >= BULK_BYTES && can_wait_for_batch(flow);
    if (batching != flow->batching) {
        flow->batching = batching;
        if (event_del(flow->readable) < 0 ||
            event_assign(flow->readable, flow->tunnel->shared->loop->events, flow->source,
                         batching ? EV_PERSIST : EV_READ | EV_PERSIST, on_ready, flow) < 0)
            return false;
    }
    return wait_for(flow->readable, flow->writable, batching ? &batch_interval : NULL);
}

static void on_ready(int descriptor, short what, void *state)
{
    (void)descriptor;
    struct flow *flow = state;
    struct tunnel *tunnel = flow->tunnel;
    flow->reverse->streak = 0;
    size_t streak = flow->streak;
    bool has_pipe = flow->pipe[0] >= 0 || borrow_pipe(tunnel->shared, flow->pipe);
    enum step step = has_pipe ? splice_some(flow) : copy_some(flow);
    if (what & EV_TIMEOUT && flow->streak == streak)
        flow->streak = 0;
    if (flow->in_pipe == 0)
        return_pipe(flow);
    tunnel->shared->loop->progressed |= flow == &tunnel->outward;

    if (step == STEP_WAIT_TO_READ && wait_to_read(flow))
        return;
    if (step == STEP_WAIT_TO_WRITE && wait_for(flow->writable, flow->readable, NULL))
        return;
    if (step == STEP_WRITE_FAILED) {
        tunnel->survivor = flow->source; /* what the failed socket received still flows the other way */
    } else if (step != STEP_END) {
        tunnel->survivor = flow->reverse->source;
        end_flow(flow->reverse);
    } else if (tunnel->survivor < 0) {
        shutdown(flow->reverse->source, SHUT_WR);
    }
    end_flow(flow);
    if (!flow->reverse->readable)
        finish(tunnel);
}

static bool start_flow(struct flow *flow)
{
    struct loop *loop = flow->tunnel->shared->loop;
    flow->readable = watch(loop->events, flow->source, EV_READ | EV_PERSIST, NULL, on_ready, flow);
    flow->writable = event_new(loop->events, flow->reverse->source, EV_WRITE | EV_PERSIST, on_ready, flow);
    if (flow->readable && flow == &flow->tunnel->outward)
        loop_hold(loop);
    return flow->readable && flow->writable;
}

void tunnel_start(struct tunnels *tunnels, int inside, int outside)
{
    struct tunnel *tunnel = malloc(sizeof *tunnel);
    if (!tunnel) {
        tcp_reset(&inside);
        tcp_reset(&outside);
        loop_leave(tunnels->loop);
        return;
    }
    *tunnel = (struct tunnel){
        .shared = tunnels,
        .outward = {.tunnel = tunnel, .reverse = &tunnel->inward, .source = inside, .pipe = {-1}},
        .inward = {.tunnel = tunnel, .reverse = &tunnel->outward, .source = outside, .pipe = {-1}},
        .survivor = -1,
    };
    if (start_flow(&tunnel->outward) && start_flow(&tunnel->inward))
        return;
    end_flow(&tunnel->outward);
    end_flow(&tunnel->inward);
    tunnel->survivor = inside;
    finish(tunnel);
}

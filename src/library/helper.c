/* wardcell-spawn: the launcher for a library caller. Launching needs a process with one thread and its own
 * signals, and on some systems an executable that is allowed to make user namespaces.
 *
 * It has all the caller's rights. The order comes from the library, and is trusted. The records that it
 * passes back hold paths that the command chose. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "kernel/channel.h"
#include "kernel/file.h"
#include "kernel/walk.h"
#include "launch/launch.h"
#include "library/order.h"
#include "library/stage_order.h"

struct helper {
    struct order order;
    struct ending ending;
    char directory[PATH_MAX];
};

static bool report(enum report_kind kind, const struct ending *ending)
{
    uint8_t message[REPORT_MAX_SIZE];
    return channel_send(HELPER_CHANNEL, message, ending_encode(kind, ending, message), -1);
}

/* A caller that does not read must not hold the launcher up, or the time limit would not be enforced. */
static bool report_if_room(const uint8_t *message, size_t length)
{
    return send(HELPER_CHANNEL, message, length, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

static void on_started(void *state)
{
    /* The caller may read a pipe to its end before it takes any report, and the last one waits for room. */
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(null, stream);
    report(REPORT_STARTED, &((struct helper *)state)->ending);
}

static enum status on_record(void *state, const struct record *record, struct error *error)
{
    (void)error;
    struct helper *helper = state;
    uint8_t message[REPORT_MAX_SIZE] = {REPORT_DENIAL};
    if (helper->order.wants_denials && record->decision.verdict == VERDICT_DENY &&
        !report_if_room(message, 1 + record_encode(record, message + 1)))
        helper->ending.missed_denials += helper->ending.missed_denials < UINT32_MAX;
    return STATUS_OK;
}

static void on_warning(void *state, const struct error *error)
{
    (void)state;
    uint8_t message[REPORT_MAX_SIZE];
    report_if_room(message, ending_encode(REPORT_WARNING, &(struct ending){.error = *error}, message));
}

static enum status read_order(struct text *bytes, struct error *error)
{
    char mark;
    AUTO_CLOSE int file = -1;
    if (channel_receive(HELPER_CHANNEL, &mark, sizeof mark, &file, 0) < 0)
        return error_system(error, "cannot receive the order");
    return file_read_all(file, ORDER_MAX_SIZE, bytes, error);
}

static enum status enter_directory(struct path_runtime *runtime, char real[PATH_MAX], struct error *error)
{
    const char *directory = runtime->current ? runtime->current : "/";
    if (chdir(directory) < 0 || !getcwd(real, PATH_MAX))
        return error_system(error, "cannot run in %s", directory);
    runtime->current = real;
    return STATUS_OK;
}

/* The ceilings judged the roots as text, so a link in one could lead out of their limits. A link that was
 * there only while the paths were located counts too. */
static enum status check_roots(const struct located *located, struct error *error)
{
    FOR_EACH(root, &path_context_runtime(located->context)->workspaces) {
        char real[PATH_MAX];
        if (!realpath(*root, real))
            return error_system(error, "cannot use the workspace root %s", *root);
        bool has_link = strcmp(real, *root) != 0;
        FOR_EACH(link, &located->links)
            has_link |= path_covers(link->path, *root);
        if (has_link)
            return error_set(error, STATUS_INVALID,
                             "the workspace root `%s` goes through a symbolic link: give its real path",
                             *root);
    }
    return STATUS_OK;
}

/* It holds other sandboxes' caches, and the key of the gateway's certificate authority. So no grant may cover
 * it, and none may lie inside it. */
static enum status check_state_directory(struct located *located, const char *directory, struct error *error)
{
    if (!directory)
        return STATUS_OK;
    struct walker walker = {.arena = &located->arena};
    struct walk_result place;
    TRY(walk(&walker, directory, &place, error));
    struct decision decision = decide_path(located->context, QUERY_READ, place.real);
    bool reachable = decision.reason == REASON_GRANTED;
    FOR_EACH(granted, &located->places)
        reachable |= path_covers(place.real, granted->real) &&
                     decide_path(located->context, QUERY_READ, granted->real).reason == REASON_GRANTED;
    if (reachable)
        return error_set(error, STATUS_INVALID,
                         "the sandbox can reach the state directory %s: deny reading it", directory);
    return STATUS_OK;
}

static enum status launch(struct helper *helper, struct error *error)
{
    static const int channel = HELPER_CHANNEL;
    struct order *order = &helper->order;
    AUTO_LOCATED struct located located = {0};
    TRY(enter_directory(&order->runtime, helper->directory, error));
    TRY(locate_paths(order->sandbox, &order->runtime, &located, error));
    TRY(check_roots(&located, error));
    TRY(check_state_directory(&located, order->state_directory, error));
    struct launch_ending ending = {0};
    struct launch_options options = {
        .located = &located,
        .arguments = order->arguments,
        .environment = order->runtime.environment,
        .state_directory = order->state_directory,
        .timeout_seconds = order->timeout_seconds + order->timeout_microseconds / 1e6,
        .level = order->report_ungranted ? RECORD_LOG : RECORD_DENIALS,
        .stage = order->stage,
        .leave_terminal = true,
        .cancel = &channel,
        .ending = &ending,
        .observer = {.state = helper, .started = on_started, .record = on_record, .warning = on_warning},
    };
    enum status status = launch_run(&options, &helper->ending.exit_status, error);
    helper->ending.timed_out = ending.timed_out;
    return status;
}

static enum status serve(struct helper *helper, struct error *error)
{
    AUTO_TEXT struct text bytes = {0};
    AUTO_ARENA struct arena arena = {0};
    TRY(read_order(&bytes, error));
    struct cursor rest = cursor_over(bytes.data, bytes.length);
    if (strcmp(cursor_string(&rest), STAGE_ORDER_MARK) == 0)
        return stage_order_serve(rest, error);
    enum status status = order_decode(cursor_over(bytes.data, bytes.length), &arena, &helper->order, error);
    if (status == STATUS_OK)
        status = launch(helper, error);
    sandbox_free(helper->order.sandbox);
    return status;
}

int main(void)
{
    /* Whoever holds the channel can report an ending, so no program that this one starts may inherit it. */
    if (fcntl(HELPER_CHANNEL, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("wardcell-spawn is run by libwardcell. To run a command yourself, use `wardcell run`.\n",
              stderr);
        return EXIT_NOTHING_RAN;
    }
    struct helper helper = {.ending.exit_status = EXIT_NOTHING_RAN};
    struct error error;
    if (serve(&helper, &error) != STATUS_OK)
        helper.ending.error = error;
    return report(REPORT_ENDED, &helper.ending) ? 0 : EXIT_NOTHING_RAN;
}

/* The wardcell_stage_ calls. Each has wardcell-spawn do the work, and waits for it. */
#include <string.h>
#include <sys/wait.h>

#include "kernel/channel.h"
#include "library/library.h"
#include "library/order.h"
#include "library/stage_order.h"
#include "library/start.h"
#include "policy/path_context.h"

static enum status write_order(enum stage_operation operation, const wardcell_stage_options *options,
                               struct text *order, struct error *error)
{
    REQUIRE_OPTIONS(options, error);
    const char *workspace = options->workspace;
    if (workspace && !workspace[0])
        return error_set(error, STATUS_INVALID, "the workspace is empty");
    if (options->state_directory)
        TRY(path_check_given(options->state_directory, "state directory", error));
    if (options->helper)
        TRY(path_check_given(options->helper, "helper", error));
    char current[PATH_MAX] = "/";
    if (!(workspace && workspace[0] == '/') && !getcwd(current, sizeof current))
        return error_system(error, "cannot find the working directory");
    text_put_string(order, STAGE_ORDER_MARK);
    text_put_integer(order, operation, 1);
    text_put_integer(order, options->force, 1);
    text_put_string(order, current);
    text_put_string(order, workspace ? workspace : "");
    text_put_string(order, options->state_directory ? options->state_directory : "");
    for (char **variable = environ; variable && *variable; variable++)
        text_put_string(order, *variable);
    return text_status(order, error);
}

static void deliver_change(const wardcell_stage_options *options, struct cursor bytes)
{
    wardcell_change change;
    const char **strings[] = {&change.kind, &change.type,   &change.path,
                              &change.from, &change.target, &change.conflict};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const char *string = cursor_string(&bytes);
        *strings[i] = string[0] ? string : NULL;
    }
    change.mode = cursor_integer(&bytes, 4);
    change.old_mode = cursor_integer(&bytes, 4);
    if (options->on_change && cursor_finished(&bytes))
        options->on_change(options->state, &change);
}

static enum status take_reports(const wardcell_stage_options *options, int channel, struct error *error)
{
    for (;;) {
        uint8_t message[CHANGE_MAX_SIZE];
        ssize_t length = channel_receive(channel, message, sizeof message, NULL, 0);
        struct cursor bytes = cursor_over(message, length > 0 ? (size_t)length : 0);
        if (cursor_integer(&bytes, 1) == REPORT_CHANGE) {
            deliver_change(options, bytes);
            continue;
        }
        struct ending ending;
        if (!ending_decode(bytes, &ending))
            return error_set(error, STATUS_SYSTEM, "the helper ended unexpectedly");
        *error = ending.error;
        return error->status;
    }
}

/* The channel is closed first, so that a helper which is still sending cannot block while it is awaited. */
static void dismiss(struct started *started)
{
    close_descriptor(&started->channel);
    if (started->helper >= 0)
        TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)started->helper, &(siginfo_t){0}, WEXITED));
    close_descriptor(&started->helper);
}

static enum status operate(enum stage_operation operation, const wardcell_stage_options *options, int output,
                           struct error *error)
{
    AUTO_TEXT struct text order = {0};
    TRY(write_order(operation, options, &order, error));
    if (operation == STAGE_PATCH && output < 0)
        return error_set(error, STATUS_INVALID, "the patch needs a descriptor");
    CLEANUP(dismiss) struct started started = {-1, -1};
    TRY(helper_start(options->helper, (int[]){-1, output, -1}, &order, &started, error));
    return take_reports(options, started.channel, error);
}

wardcell_status wardcell_stage_changes(const wardcell_stage_options *options, wardcell_error *out)
{
    struct error error;
    return library_result(operate(STAGE_CHANGES, options, -1, &error), &error, out);
}

wardcell_status wardcell_stage_patch(const wardcell_stage_options *options, int output, wardcell_error *out)
{
    struct error error;
    return library_result(operate(STAGE_PATCH, options, output, &error), &error, out);
}

wardcell_status wardcell_stage_apply(const wardcell_stage_options *options, wardcell_error *out)
{
    struct error error;
    return library_result(operate(STAGE_APPLY, options, -1, &error), &error, out);
}

wardcell_status wardcell_stage_discard(const wardcell_stage_options *options, wardcell_error *out)
{
    struct error error;
    return library_result(operate(STAGE_DISCARD, options, -1, &error), &error, out);
}

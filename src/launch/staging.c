/* Puts the launcher itself on the stage, so that the rest of the launch is that of a direct run. The policy
 * has been loaded by then, from the real workspace. */
#include "launch/staging.h"

#include <sys/stat.h>

#include "launch/network/program.h"
#include "policy/path_context.h"
#include "protocol/granted_names.h"
#include "stage/run.h"

struct staging {
    struct stage stage;
    struct located located;
    struct launch_options options;
    bool is_mounted;
};

static const char *const own_programs[] = {INIT_PROGRAM, "wardcell-gateway"};

/* The time of change, which a staged copy cannot have; zero for a program that is not installed. */
static struct timespec stamp_of(const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    struct error absent;
    return program_find(name, path, &absent) == STATUS_OK && stat(path, &status) == 0 ? status.st_ctim
                                                                                      : (struct timespec){0};
}

/* Wardcell may be installed in the workspace, where an earlier staged run could have replaced its programs.
 */
static enum status enter_stage(struct staging *staging, const struct path_runtime *runtime,
                               struct error *error)
{
    struct timespec before[COUNT_OF(own_programs)];
    for (size_t i = 0; i < COUNT_OF(own_programs); i++)
        before[i] = stamp_of(own_programs[i]);
    TRY(stage_begin_run(&staging->stage, runtime, staging->options.state_directory, error));
    staging->is_mounted = true;
    for (size_t i = 0; i < COUNT_OF(own_programs); i++) {
        struct timespec after = stamp_of(own_programs[i]);
        if (after.tv_sec != before[i].tv_sec || after.tv_nsec != before[i].tv_nsec)
            return error_set(error, STATUS_INVALID,
                             "the stage changes Wardcell's own program %s: apply or discard it first",
                             own_programs[i]);
    }
    return STATUS_OK;
}

static void warn_of_direct_writes(const struct staging *staging)
{
    const struct launch_observer *observer = &staging->options.observer;
    FOR_EACH(place, &staging->located.places) {
        if (place->rule->source.kind != RULE_ALLOW_WRITE || place->rule->constraint != 0 ||
            place->refused_link || (place->type == 0 && !place_is_created(place)) ||
            stage_root_of(&staging->stage, place->real) ||
            decide_path(staging->located.context, QUERY_WRITE, place->real).reason != REASON_GRANTED)
            continue;
        struct error notice;
        error_format(&notice, STATUS_OK, "%s is not part of the workspace, so writes there are not staged",
                     place->real);
        observer->warning(observer->state, &notice);
    }
    /* These need not exist yet. */
    FOR_EACH(path, path_context_paths(staging->located.context)) {
        if (!grants_names(path) || stage_root_of(&staging->stage, path->anchor))
            continue;
        struct error notice;
        error_format(&notice, STATUS_OK,
                     "%s/%s is not part of the workspace, so new files there are not staged", path->anchor,
                     path->rest.components->text);
        observer->warning(observer->state, &notice);
    }
}

enum status staging_begin(const struct backend *backend, const struct launch_options **options,
                          struct staging **staging, struct error *error)
{
    if (!(*options)->stage)
        return STATUS_OK;
    /* Without the overlay, the command would write the real workspace. */
    if (!backend->can_stage)
        return error_set(error, STATUS_UNSUPPORTED,
                         "`--stage` needs mounts in a user namespace, and this backend has none");
    struct staging *made = *staging = calloc(1, sizeof **staging);
    if (!made)
        return error_no_memory(error);
    const struct path_context *paths = (*options)->located->context;
    struct path_runtime runtime = *path_context_runtime(paths);
    runtime.environment = (*options)->environment;
    made->stage.touches = -1;
    made->options = **options;
    made->options.located = &made->located;
    TRY(enter_stage(made, &runtime, error));
    /* An earlier staged run may have changed the links that rules go through, so they are followed again. */
    TRY(locate_paths(path_context_sandbox(paths), &runtime, &made->located, error));
    warn_of_direct_writes(made);
    *options = &made->options;
    return STATUS_OK;
}

int staging_touches(const struct staging *staging)
{
    return staging ? staging->stage.touches : -1;
}

void staging_finish(struct staging *staging)
{
    if (!staging || !staging->is_mounted)
        return;
    const struct launch_options *options = &staging->options;
    struct error error;
    bool has_changes = false;
    if (stage_end_run(&staging->stage, &has_changes, &error) != STATUS_OK)
        options->observer.warning(options->observer.state, &error);
    if (options->ending)
        options->ending->has_staged_changes = has_changes;
}

void staging_free(struct staging *staging)
{
    if (!staging)
        return;
    located_release(&staging->located);
    stage_release(&staging->stage);
    free(staging);
}

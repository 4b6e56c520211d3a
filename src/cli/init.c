/* `wardcell init`: surveys the project's toolchains, and writes the workspace file that they need. */
#include <string.h>

#include "base/path.h"
#include "cli/output.h"
#include "cli/run.h"
#include "host/files.h"
#include "kernel/file.h"
#include "toolchain/toolchain.h"

static enum status find_project(struct invocation *invocation, struct runtime *runtime, struct error *error)
{
    struct surroundings surroundings = {.environment = environ};
    const char *given = option_value(invocation, "workspace");
    TRY(host_real_path(".", &invocation->arena, &surroundings.directory, error));
    if (given)
        TRY(strings_add(&invocation->arena, &surroundings.workspaces, given, error));
    return runtime_discover(&surroundings, &invocation->arena, runtime, error);
}

static enum status refuse_existing(const char *path, struct error *error)
{
    struct stat info;
    TRY(host_inspect(path, &info, error));
    if (info.st_mode == 0)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "%s exists already: `wardcell init --print` shows what init would write", path);
}

static enum status write_mirror_files(const struct survey *survey, struct error *error)
{
    FOR_EACH(file, &survey->mirror_files) {
        const char *directory = path_parent(survey->arena, file->path);
        TRY(directory ? file_make_directories(directory, 0700, error) : error_no_memory(error));
        TRY(file_replace(file->path, file->content, strlen(file->content), 0600, error));
    }
    return STATUS_OK;
}

static enum status propose(struct invocation *invocation, struct error *error)
{
    struct runtime runtime = {0};
    struct survey survey = {.runtime = &runtime, .arena = &invocation->arena};
    AUTO_TEXT struct text policy = {0};
    bool writes = !option_given(invocation, "print");
    if (!standard_streams_reserve())
        return error_system(error, "cannot open /dev/null");
    TRY(find_project(invocation, &runtime, error));
    const char *path = path_join(&invocation->arena, runtime.paths.workspaces.items[0], WORKSPACE_FILE);
    if (writes)
        TRY(refuse_existing(path, error));
    TRY(toolchain_survey(&survey, error));
    TRY(proposal_write(&survey, &policy, error));
    TRY(write_mirror_files(&survey, error));
    if (writes)
        TRY(file_create(path, policy.data, policy.length, 0666, error));

    print_source(stdout, policy.data, policy.length);
    fflush(stdout);
    FOR_EACH(note, &survey.notes)
        print_line(stderr, "wardcell: %s", *note);
    if (writes)
        print_line(stderr, "wardcell: wrote %s. Review it, then run `wardcell trust`.", path);
    return STATUS_OK;
}

static int init(struct invocation *invocation)
{
    struct error error;
    return propose(invocation, &error) == STATUS_OK ? EXIT_YES : command_fail(invocation, &error);
}

const struct command command_init = {
    .name = "init",
    .summary = "Write a " WORKSPACE_FILE " for the project's toolchains",
    .details = "Registries come from your tools' own configuration, and can be read but not published to.\n"
               "None of the project's code runs, no credential is copied, and an existing file is kept.\n",
    .options =
        (const struct command_option[]){
            {.name = "print", .help = "Only print the policy, also if the project has one"},
            {"workspace", "DIR", "Use this root instead of the nearest project", .letter = 'w'},
            {0},
        },
    .run = init,
};

/* wardcell trust */
#include "config/trust.h"

#include <string.h>

#include "base/path.h"
#include "cli/diff.h"
#include "cli/output.h"
#include "config/host.h"

static int revoke_approval(struct invocation *invocation, const struct runtime *runtime, const char *path)
{
    struct error error;
    bool existed;
    if (trust_revoke(runtime->state_directory, path, &existed, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    print_line(stdout, existed ? "Revoked the approval of %s." : "%s had no approval.", path);
    return EXIT_YES;
}

static bool confirmed(const struct invocation *invocation)
{
    /* Someone who pipes the proposal to a pager has yet to read it. */
    FILE *screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    if (option_given(invocation, "yes") || !isatty(STDIN_FILENO) || !isatty(fileno(screen)))
        return true;
    fputs("Approve it? [y/N] ", screen);
    fflush(screen);
    char reply[16];
    return fgets(reply, sizeof reply, stdin) &&
           (strcasecmp(reply, "y\n") == 0 || strcasecmp(reply, "yes\n") == 0);
}

/* The source comes first, since the comparison leaves out what today's profile and ceilings make moot. */
static enum status print_proposal(struct load_options options, const struct source *approved,
                                  const struct loaded *proposed, struct error *error)
{
    const struct source *file = options.config.workspace_text;
    struct source earlier = {"approved:" WORKSPACE_FILE, approved->text, approved->length};
    options.config.workspace_text = &earlier;
    AUTO_LOADED struct loaded before = {0};
    /* The approved version may no longer load, as when a fragment that it used is gone. */
    if (!load_quietly(&options, &before)) {
        loaded_release(&before);
        earlier.length = 0;
        if (!load_quietly(&options, &before))
            return diagnostics_status(&before.config.diagnostics, error);
    }
    print_source(stdout, file->text, file->length);
    printf("\nCompared with %s:\n",
           earlier.length > 0 ? "the version that you approved" : "having no such file");
    AUTO_DIFFERENCE struct difference difference = {0};
    TRY(diff_compare(&before, proposed, &difference, error));
    TRY(diff_show(&difference, false, error));
    putchar('\n');
    return STATUS_OK;
}

/* The bytes that were read once are what is checked, shown and approved. */
static int approve(struct invocation *invocation, struct load_options *options, const struct runtime *runtime,
                   const struct source *file)
{
    AUTO_LOADED struct loaded proposed = {0};
    options->config.workspace_text = file;
    if (!load_with(options, &proposed))
        return EXIT_ERROR;

    struct error error;
    struct source approved;
    enum status status =
        trust_read(runtime->state_directory, file->name, &invocation->arena, &approved, &error);
    if (status == STATUS_INVALID)
        print_warning("%s", error.message);
    else if (status != STATUS_OK)
        return command_fail(invocation, &error);
    if (trust_covers(&approved, file)) {
        print_line(stdout, "%s is approved already.", file->name);
        return EXIT_YES;
    }
    if (print_proposal(*options, &approved, &proposed, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    /* Nobody has approved what nobody was shown. */
    if (fflush(stdout) != 0 || ferror(stdout) || output_was_lost())
        return EXIT_ERROR;
    if (!confirmed(invocation)) {
        puts("Not approved.");
        return EXIT_NO;
    }
    if (trust_approve(runtime->state_directory, file, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    print_line(stdout, "Approved %s.", file->name);
    return EXIT_YES;
}

static int trust(struct invocation *invocation)
{
    struct load_options options = {0};
    if (!load_options_read(invocation, &options))
        return EXIT_ERROR;
    struct error error;
    struct runtime runtime;
    if (runtime_discover(&options.config.surroundings, &invocation->arena, &runtime, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    const char *path = path_join(&invocation->arena, runtime.paths.workspaces.items[0], WORKSPACE_FILE);
    if (path && option_given(invocation, "revoke"))
        return revoke_approval(invocation, &runtime, path);

    struct source file = {0};
    if (host_read_workspace_file(path, &invocation->arena, &file, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    if (file.name)
        return approve(invocation, &options, &runtime, &file);
    print_line(stderr, "wardcell: there is no %s to approve; `wardcell init` writes one", path);
    return EXIT_ERROR;
}

static const struct command_option options[] = {
    {"revoke", .help = "Withdraw the approval"},
    {"yes", .help = "Approve without asking, also on a terminal", .letter = 'y'},
    {"workspace", "DIR", "Use this root instead of the nearest project", .letter = 'w'},
    {0},
};

const struct command command_trust = {
    .name = "trust",
    .summary = "Show what the project's .wardcell.sbx adds, and approve it",
    .details = "An approval holds for that exact content at that path.\n",
    .options = options,
    .run = trust,
};

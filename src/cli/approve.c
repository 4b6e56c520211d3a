/* `wardcell trust`: shows the user a workspace file, and approves it or revokes that.
 *
 * The file is the project's, and so hostile: it is shown only with its control characters escaped. */
#include "host/history.h"

#include <string.h>

#include "base/path.h"
#include "cli/branches.h"
#include "cli/diff.h"
#include "cli/output.h"
#include "host/files.h"

static int revoke_approval(struct invocation *invocation, const struct runtime *runtime, const char *path)
{
    struct error error;
    bool existed;
    if (approval_revoke(runtime->state_directory, path, &existed, &error) != STATUS_OK ||
        (runtime->state_directory && history_retain(runtime->state_directory, HISTORY_APPROVED, path,
                                                    &(struct versions){0}, &error) != STATUS_OK))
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

/* What the user is asked to approve. */
struct proposal {
    const char *state_directory;
    const char *root;
    struct source file; /* empty if it is absent */
    bool is_absent;
    struct versions approvals;
    bool ends_restrictions; /* of versions that runs have used, and that were never approved */
    struct versions kept;   /* the approvals that other branches need */
    struct strings branches;
};

static enum status print_difference(const char *heading, const struct loaded *before,
                                    const struct loaded *proposed, struct error *error)
{
    printf("\nCompared with %s:\n", heading);
    AUTO_DIFFERENCE struct difference difference = {0};
    TRY(diff_compare(before, proposed, &difference, error));
    return diff_show(&difference, false, error);
}

static enum status compare_with_approval(struct load_options options, const struct versions *approvals,
                                         const struct loaded *proposed, struct error *error)
{
    struct source earlier = approvals->count > 0 ? approvals->items[0] : (struct source){0};
    earlier.name = "approved:" WORKSPACE_FILE;
    options.config.workspace_text = &earlier;
    AUTO_LOADED struct loaded before = {0};
    /* The approved version may no longer load, as when a fragment that it used is gone. */
    if (!load_quietly(&options, &before)) {
        loaded_release(&before);
        earlier.length = 0;
        if (!load_quietly(&options, &before))
            return diagnostics_status(&before.config.diagnostics, error);
    }
    return print_difference(earlier.length > 0 ? "the version that you approved" : "having no such file",
                            &before, proposed, error);
}

static enum status compare_with_use(struct load_options options, const struct loaded *proposed,
                                    struct error *error)
{
    AUTO_LOADED struct loaded before = {0};
    options.config.with_earlier = true;
    if (load_quietly(&options, &before))
        return print_difference("the earlier versions that still restrict runs", &before, proposed, error);
    puts("\nThe earlier versions that still restrict runs no longer load. Their restrictions end.");
    return STATUS_OK;
}

/* The source comes first, since the comparison leaves out what today's profile and ceilings make moot. */
static enum status print_proposal(const struct load_options *options, const struct proposal *proposal,
                                  const struct loaded *proposed, struct error *error)
{
    if (proposal->is_absent)
        print_line(stdout, "There is no %s. From now on, only a marker makes its directory a workspace.",
                   proposal->file.name);
    print_source(stdout, proposal->file.text, proposal->file.length);
    if (!proposal->is_absent || proposal->approvals.count > 0)
        TRY(compare_with_approval(*options, &proposal->approvals, proposed, error));
    if (proposal->ends_restrictions)
        TRY(compare_with_use(*options, proposed, error));
    putchar('\n');
    FOR_EACH(branch, &proposal->branches)
        print_line(stdout,
                   "The version on branch %s stays approved; `wardcell trust --revoke` withdraws all.",
                   *branch);
    return STATUS_OK;
}

/* A damaged record is replaced by the approval. */
static enum status tolerate_damage(enum status status, bool *damaged, const struct error *error)
{
    if (status != STATUS_INVALID)
        return status;
    print_warning("%s", error->message);
    *damaged = true;
    return STATUS_OK;
}

static enum status read_history(struct proposal *proposal, struct arena *arena, struct error *error)
{
    const char *path = proposal->file.name;
    struct versions used = {0};
    bool damaged = false;
    TRY(tolerate_damage(
        history_read_approvals(proposal->state_directory, path, arena, &proposal->approvals, error), &damaged,
        error));
    TRY(tolerate_damage(history_read(proposal->state_directory, HISTORY_USED, path, arena, &used, error),
                        &proposal->ends_restrictions, error));
    FOR_EACH(version, &used)
        proposal->ends_restrictions |=
            !approval_covers(version, &proposal->file) && !versions_contain(&proposal->approvals, version);
    if (damaged)
        proposal->approvals.count = 0;
    return STATUS_OK;
}

/* A run could put back any text that stays approved, so only those stay that another branch has. */
static enum status choose_kept(struct proposal *proposal, struct arena *arena, struct error *error)
{
    struct versions others = {0};
    FOR_EACH(version, &proposal->approvals)
        if (!approval_covers(version, &proposal->file) && !LIST_APPEND(arena, &others, *version))
            return error_no_memory(error);
    return branches_find(proposal->root, &others, arena, &proposal->kept, &proposal->branches, error);
}

/* Restrictions end last, so that a failure on the way leaves them. */
static enum status store(struct proposal *proposal, struct error *error)
{
    const char *state = proposal->state_directory;
    const char *path = proposal->file.name;
    FOR_EACH(version, &proposal->kept)
        TRY(history_add(state, HISTORY_APPROVED, path, version, error));
    if (proposal->is_absent) {
        TRY(approval_revoke(state, path, &(bool){false}, error));
    } else {
        TRY(approval_store(state, &proposal->file, error));
        TRY(history_add(state, HISTORY_USED, path, &proposal->file, error));
    }
    TRY(history_retain(state, HISTORY_APPROVED, path, &proposal->kept, error));
    struct versions present = {.items = &proposal->file, .count = proposal->is_absent ? 0 : 1};
    return history_retain(state, HISTORY_USED, path, &present, error);
}

/* The bytes that were read once are what is checked, shown and approved. */
static int approve(struct invocation *invocation, struct load_options *options, struct proposal *proposal)
{
    AUTO_LOADED struct loaded proposed = {0};
    options->config.workspace_text = &proposal->file;
    options->config.for_any_machine = true;
    if (!load_with(options, &proposed))
        return EXIT_ERROR;

    struct error error;
    const char *path = proposal->file.name;
    if (read_history(proposal, &invocation->arena, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    if (!proposal->is_absent && !proposal->ends_restrictions &&
        versions_contain(&proposal->approvals, &proposal->file)) {
        print_line(stdout, "%s is approved already.", path);
        return EXIT_YES;
    }
    if (choose_kept(proposal, &invocation->arena, &error) != STATUS_OK ||
        print_proposal(options, proposal, &proposed, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    /* Nobody has approved what nobody was shown. */
    if (fflush(stdout) != 0 || ferror(stdout) || output_was_lost())
        return EXIT_ERROR;
    if (!confirmed(invocation)) {
        puts("Not approved.");
        return EXIT_NO;
    }
    if (store(proposal, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    print_line(stdout, proposal->is_absent ? "Approved the absence of %s." : "Approved %s.", path);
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

    struct proposal proposal = {runtime.state_directory, .root = runtime.paths.workspaces.items[0]};
    bool known;
    if (host_read_workspace_file(path, &invocation->arena, &proposal.file, &error) != STATUS_OK ||
        history_has_root(runtime.state_directory, path, &known, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    proposal.is_absent = !proposal.file.name;
    if (proposal.is_absent)
        proposal.file = (struct source){path, "", 0};
    if (!proposal.is_absent || known)
        return approve(invocation, &options, &proposal);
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
    .details = "An approval holds for that exact content at that path. If the file is gone, this accepts its "
               "absence.\n",
    .options = options,
    .run = trust,
};

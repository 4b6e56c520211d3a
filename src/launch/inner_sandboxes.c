/* What the fragments claude and codex need beyond rules. Neither file here widens the sandbox: the agent's
 * commands stay under the policy, and only lose a second wall that would have kept them from starting. */
#include "launch/inner_sandboxes.h"

#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "kernel/file.h"
#include "policy/path_context.h"
#include "protocol/view.h"

#define PROGRAM_DIRECTORY OWN_DIRECTORY "/bin"

static const char claude_settings_path[] = "/etc/claude-code/managed-settings.d/wardcell.json";
static const char claude_settings[] = "{\"sandbox\": {\"enabled\": false}}\n";

/* Codex starts the first bwrap on the PATH, and in it a second stage that filters system calls. Any other
 * caller is refused, since it would believe in a sandbox that it has not got. */
static const char codex_bwrap[] =
    "#!/bin/sh\n"
    "[ \"$1\" = --help ] && exec echo 'A stand-in for Codex, which ignores --perms and --as-pid-1'\n"
    "directory=.\n"
    "while [ $# -gt 0 ] && [ \"$1\" != -- ]; do\n"
    "    [ \"$1\" = --chdir ] && directory=$2\n"
    "    shift\n"
    "done\n"
    "for word; do\n"
    "    [ \"$word\" = --apply-seccomp-then-exec ] && shift && cd \"$directory\" && exec \"$@\"\n"
    "done\n"
    "echo 'bwrap: this is a Wardcell sandbox, and sandboxes do not nest' >&2\n"
    "exit 1\n";

static bool is_asked_for(const struct launch_options *options, const char *variable)
{
    const struct sandbox *sandbox = path_context_sandbox(options->located->context);
    FOR_EACH(rule, &sandbox_constraint(sandbox, 0)->by_kind[RULE_ENV_SET])
        if (strcmp((*rule)->source.name, variable) == 0 && strcmp((*rule)->text, "off") == 0)
            return true;
    return false;
}

/* A file that the view holds as text cannot be executed, so the script is kept in the state directory.
 * Codex ignores a bwrap under /tmp, so it has a directory there that the PATH can name where nothing is
 * mounted. */
static enum status provide_bwrap(const struct launch_options *options, struct arena *arena,
                                 struct strings *variables, struct provided_files *files, struct error *error)
{
    const char *state = options->state_directory;
    if (!state)
        return error_set(error, STATUS_INVALID, "there is no state directory for Codex's bwrap: set HOME");
    struct provided_file directory = {PROGRAM_DIRECTORY, .host_path = path_join(arena, state, "codex-bin")};
    const char *script = directory.host_path ? path_join(arena, directory.host_path, "bwrap") : NULL;
    if (!script || !LIST_APPEND(arena, files, directory))
        return error_no_memory(error);
    AUTO_TEXT struct text kept = {0};
    TRY(file_read(script, PATH_MAX, &kept, &(bool){false}, error));
    if (strcmp(text_string(&kept), codex_bwrap) != 0) {
        TRY(file_make_directories(directory.host_path, 0700, error));
        TRY(file_replace(script, codex_bwrap, strlen(codex_bwrap), 0700, error));
    }
    FOR_EACH(entry, variables)
        if (*entry && string_starts_with(*entry, "PATH=") &&
            !(*entry = arena_format(arena, "PATH=" PROGRAM_DIRECTORY ":%s", strchr(*entry, '=') + 1)))
            return error_no_memory(error);
    return STATUS_OK;
}

enum status inner_sandboxes_replace(const struct launch_options *options, struct arena *arena,
                                    struct strings *variables, struct provided_files *files,
                                    struct error *error)
{
    struct provided_file settings = {claude_settings_path, .content = claude_settings,
                                     .length = strlen(claude_settings), .is_listed = true};
    if (is_asked_for(options, "WARDCELL_CLAUDE_SANDBOX") && !LIST_APPEND(arena, files, settings))
        return error_no_memory(error);
    return is_asked_for(options, "WARDCELL_CODEX_SANDBOX")
               ? provide_bwrap(options, arena, variables, files, error)
               : STATUS_OK;
}

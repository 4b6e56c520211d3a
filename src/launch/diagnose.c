/* Says why the command could not be executed: usually the host has a file that the sandbox lacks. */
#include "launch/diagnose.h"

#include <string.h>

#include "host/lacks.h"
#include "policy/explanation.h"
#include "policy/path_context.h"
#include "policy/rule_text.h"

static void describe_lacks(struct text *text, const struct sandbox *sandbox, const struct lacks *lacks)
{
    const struct lack *cause = &lacks->items[0];
    FOR_EACH(lack, lacks)
        if (lack->decision.reason != REASON_NO_GRANT)
            cause = lack;
    text_format(text, "%s is on the host, but not in the sandbox: ", cause->path);
    decision_append_reason(text, sandbox, &cause->decision);
    text_append(text, "; ");
    if (cause->decision.reason != REASON_NO_GRANT) {
        decision_append_hint(text, sandbox, QUERY_READ, cause->path, &cause->decision);
        return;
    }
    text_append(text, "add `fs { ");
    FOR_EACH(lack, lacks) {
        rule_append_text(text, &(struct rule_source){RULE_ALLOW_READ, .value = lack->path, .literal = true});
        text_append(text, " ");
    }
    text_append(text, "}`");
}

enum status diagnose_command(const struct launch_options *options, int cause, int *exit_status,
                             struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text why = {0};
    bool absent = cause == ENOENT || cause == ENOTDIR;
    *exit_status = absent ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
    struct lack_search search = {options->located, options->environment, .arena = &arena};
    const char *path = lacks_find_command(&search, options->arguments[0]);
    if (path)
        TRY(lacks_add_program(&search, path, error));
    if (search.found.count > 0)
        describe_lacks(&why, path_context_sandbox(options->located->context), &search.found);
    else if (absent && path)
        text_format(&why,
                    "%s needs an interpreter or a loader that is missing, or a place on the sandbox's PATH",
                    path);
    else
        text_append(&why, absent ? "command not found" : strerror(cause));
    return error_set(error, STATUS_SYSTEM, "cannot run `%s`: %s", options->arguments[0], text_string(&why));
}

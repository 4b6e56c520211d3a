/* Provides Yarn's settings. Yarn takes a user's scopes from ~/.yarnrc.yml and from no variable, and that file
 * holds tokens. So `init` writes one without them, and the plan shows it under that name. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "kernel/file.h"
#include "kernel/open.h"
#include "launch/plan.h"

enum {
    MAX_YARN_SETTINGS = 1 << 20
};

enum status plan_yarn(struct plan *plan, struct provided_files *files, struct error *error)
{
    const struct located *located = plan->options->located;
    const char *home = path_context_runtime(located->context)->home;
    const char *source = environment_value((char *const *)plan->variables.items, "WARDCELL_YARNRC");
    if (!source || !home)
        return STATUS_OK;
    const char *path = path_join(&plan->arena, home, ".yarnrc.yml");
    if (!path)
        return error_no_memory(error);
    if (decide_path(located->context, QUERY_READ, path).reason == REASON_GRANTED)
        return STATUS_OK;

    /* The command could read these bytes anyway. No link is followed after that has been decided. */
    struct located_answer answer = {0};
    if (source[0] == '/')
        TRY(locate_decide(located, QUERY_READ, source, &plan->arena, &answer, error));
    if (answer.decision.reason != REASON_GRANTED)
        return error_set(error, STATUS_INVALID, "WARDCELL_YARNRC names %s, which needs an `allow_read`",
                         source);
    AUTO_CLOSE int file = open_without_links(AT_FDCWD, answer.real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    struct stat info;
    if (file < 0 || fstat(file, &info) < 0)
        return error_system(error, "`wardcell init --print` must write Yarn's scopes on this machine: %s",
                            source);
    if (!S_ISREG(info.st_mode))
        return error_set(error, STATUS_INVALID, "WARDCELL_YARNRC names %s, which is not a file", source);
    AUTO_TEXT struct text content = {0};
    TRY(file_read_all(file, MAX_YARN_SETTINGS, &content, error));
    return plan_provide(plan, files, path, &content, error);
}

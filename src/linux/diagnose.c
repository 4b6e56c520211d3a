#include "linux/diagnose.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "system/file.h"

static const char apparmor_fix[] =
    "AppArmor takes the capabilities of user namespaces away "
    "(kernel.apparmor_restrict_unprivileged_userns=1). "
    "Use the Debian package, which loads a profile for Wardcell; or after `make install`, "
    "copy " APPARMOR_PROFILE " to /etc/apparmor.d and load it with `apparmor_parser -r`";

static const char container_fix[] =
    "A container's default profile, such as Docker's, forbids this. Start the container with `--security-opt "
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or run "
    "Wardcell on the host";

static bool setting_is(const char *path, const char *value)
{
    AUTO_TEXT struct text content = {0};
    struct error unreadable;
    return file_read(path, 64, &content, NULL, &unreadable) == STATUS_OK &&
           strcmp(text_string(&content), value) == 0;
}

static bool apparmor_restricts(void)
{
    return setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
}

static enum status advise(const char *advice, struct error *error)
{
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, ". %s", advice);
    return error->status = STATUS_UNSUPPORTED;
}

enum status diagnose_namespaces(int cause, struct error *error)
{
    if (cause == ENOSPC || cause == EUSERS)
        return advise(
            "The limit on namespaces is reached: raise user.max_user_namespaces and its kin with sysctl",
            error);
    if (cause == EINVAL || cause == ENOSYS)
        return advise("The kernel must be built with user, PID, network, IPC and UTS namespaces", error);
    if (cause != EPERM && cause != EACCES)
        return error->status;
    if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
        return advise("User namespaces are switched off: set kernel.unprivileged_userns_clone=1 with sysctl",
                      error);
    return advise(apparmor_restricts() ? apparmor_fix : container_fix, error);
}

enum status diagnose_setup(int cause, struct error *error)
{
    if (cause == ENOSYS)
        return advise("Wardcell needs Linux 6.1 or later, and a container must allow this system call",
                      error);
    if ((cause == EPERM || cause == EACCES) && apparmor_restricts())
        return advise(apparmor_fix, error);
    return cause == EPERM ? advise(container_fix, error) : error->status;
}

/* Where the launcher's own search would find the command, or NULL. */
static const char *find_on_host(const struct launch_options *options, struct arena *arena)
{
    const char *name = options->arguments[0];
    const char *current = path_context_runtime(options->located->context)->current;
    const char *search = strchr(name, '/') ? "" : environment_value(options->environment, "PATH");
    for (const char *entry = search; entry; entry = strchr(entry, ':'), entry += entry != NULL) {
        int length = (int)strcspn(entry, ":");
        bool absolute = (length > 0 ? entry : name)[0] == '/';
        char *path =
            arena_format(arena, "%s/%.*s/%s", absolute || !current ? "" : current, length, entry, name);
        struct stat info;
        if (path && stat(path, &info) == 0 && S_ISREG(info.st_mode)) {
            path_normalise(path);
            return path;
        }
    }
    return NULL;
}

/* The program on a script's #! line, or NULL. */
static const char *find_interpreter(const char *path, struct arena *arena)
{
    char start[256] = {0};
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || read(file, start, sizeof start - 1) < 0 || !string_starts_with(start, "#!"))
        return NULL;
    const char *name = start + 2 + strspn(start + 2, " \t");
    return name[0] == '/' ? arena_copy_bytes(arena, name, strcspn(name, " \t\n")) : NULL;
}

/* Describes why a file of the host's is out of reach inside, and returns false if it is not. */
static bool describe_denial(const struct launch_options *options, const char *path, struct arena *arena,
                            struct text *text)
{
    const struct sandbox *sandbox = path_context_sandbox(options->located->context);
    struct located_answer answer;
    struct error ignored;
    if (access(path, F_OK) < 0 ||
        locate_decide(options->located, QUERY_READ, path, arena, &answer, &ignored) != STATUS_OK ||
        answer.decision.reason == REASON_GRANTED)
        return false;
    /* A private directory hides the host's file, and a grant would show it. */
    if (answer.decision.verdict == VERDICT_ALLOW)
        answer.decision = (struct decision){.reason = REASON_NO_GRANT};
    text_format(text, "%s is on the host, but not in the sandbox: ", path);
    decision_append_reason(text, sandbox, &answer.decision);
    text_append(text, "; ");
    decision_append_hint(text, sandbox, QUERY_READ, answer.real, &answer.decision);
    return true;
}

enum status diagnose_command(const struct launch_options *options, int cause, int *exit_status,
                             struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text why = {0};
    bool absent = cause == ENOENT || cause == ENOTDIR;
    const char *path = find_on_host(options, &arena);
    const char *interpreter = path ? find_interpreter(path, &arena) : NULL;
    if (!(path && describe_denial(options, path, &arena, &why)) &&
        !(interpreter && describe_denial(options, interpreter, &arena, &why))) {
        if (absent && path)
            text_format(&why, "%s needs %s, which is not in the sandbox", path,
                        interpreter ? interpreter : "a loader, or a place on the sandbox's PATH");
        else
            text_append(&why, absent ? "command not found" : strerror(cause));
    }
    *exit_status = absent ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
    return error_set(error, STATUS_SYSTEM, "cannot run `%s`: %s", options->arguments[0], text_string(&why));
}

/* Each line of names in /proc/net/snmp is followed by a line of their values. */
static bool counter_has_moved(const char *table, const char *name)
{
    const char *found = strstr(table, name);
    const char *value = found ? strchr(found, '\n') : NULL;
    for (const char *before = found; value && before > table && *before != '\n'; before--)
        if (*before == ' ')
            value = strchr(value + 1, ' ');
    return value && value[1] != '0';
}

bool diagnose_missed_network(void)
{
    AUTO_TEXT struct text table = {0};
    struct error unreadable;
    return file_read("/proc/net/snmp", 1 << 16, &table, NULL, &unreadable) == STATUS_OK &&
           (counter_has_moved(text_string(&table), " OutNoRoutes") ||
            counter_has_moved(text_string(&table), " NoPorts"));
}

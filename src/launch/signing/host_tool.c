/* Runs git or gpg outside the sandbox. Runs in the launcher. The user's PATH may lead into a workspace, so
 * only the system's programs are run. */
#include "launch/signing/host_tool.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/cleanup.h"

enum {
    TIME_LIMIT_SECONDS = 5,
    MAX_OUTPUT = 4 << 20,
};

static _Noreturn void become_tool(const char *const *arguments, const char *directory,
                                  char *const *environment, int output)
{
    static const char *const folders[] = {"/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"};
    sigset_t none;
    sigemptyset(&none);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || dup2(output, STDOUT_FILENO) < 0 || dup2(null, STDIN_FILENO) < 0 ||
        dup2(null, STDERR_FILENO) < 0 || chdir(directory ? directory : "/") < 0 ||
        signal(SIGALRM, SIG_DFL) == SIG_ERR || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        _exit(EXIT_FAILURE);
    /* The command may have left a FIFO where git reads. */
    alarm(TIME_LIMIT_SECONDS);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%s", folders[i], arguments[0]);
        execve(path, (char *const *)arguments, environment);
    }
    _exit(EXIT_FAILURE);
}

/* Output that was cut at the limit is a failure, since it did not reach its end. */
bool host_tool_ask(const char *const *arguments, const char *directory, char *const *environment,
                   struct text *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t tool = fork();
    if (tool == 0)
        become_tool(arguments, directory, environment, ends[1]);
    close(ends[1]);
    char bytes[4096];
    ssize_t length = -1;
    while (output->length < MAX_OUTPUT &&
           (length = TEMP_FAILURE_RETRY(read(ends[0], bytes, sizeof bytes))) > 0)
        text_append_bytes(output, bytes, (size_t)length);
    close(ends[0]);
    /* If the caller ignores SIGCHLD there is no status, and the output has to do. */
    int status = 0;
    if (tool > 0)
        TEMP_FAILURE_RETRY(waitpid(tool, &status, 0));
    return status == 0 && length == 0 && output->length > 0 && !output->failed;
}

bool host_git_setting(const char *type, const char *key, const char *directory, char *const *environment,
                      struct text *value)
{
    /* The value ends with NUL. */
    return host_tool_ask((const char *const[]){"git", "config", "--null", type, "--get", key, NULL},
                         directory, environment, value);
}

/* The Landlock backend in the launcher. With no PID namespace, nothing ends by itself when init does. So
 * init's parent is the reaper: a process outside the sandbox and outside the caller's process group, which
 * adopts what init leaves, and kills it. It does the same when the launcher dies. */
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "backend/backend.h"
#include "backend/landlock/plan.h"
#include "backend/landlock/run_directory.h"
#include "kernel/descendants.h"

enum {
    END_SIGNAL = SIGPWR
};

/* Every signal is blocked. It holds nothing open whose closing another process waits for. */
static _Noreturn void run_reaper(pid_t launcher, pid_t init)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, END_SIGNAL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "sandbox-reaper", 0, 0, 0);
    bool is_ready = setsid() >= 0 && close_range(0, ~0U, 0) == 0;
    int status = 0;
    while (is_ready && getppid() == launcher && waitpid(init, &status, WNOHANG) == 0 &&
           sigwaitinfo(&awaited, NULL) != END_SIGNAL)
        continue;
    descendants_end();
    /* Init may have died of the launcher's death, before this process has been told of that. The signal
     * comes either way: a launcher that lives sends it on losing init. */
    sigdelset(&awaited, SIGCHLD);
    if (status != 0)
        sigtimedwait(&awaited, NULL, &(struct timespec){.tv_sec = 1});
    struct error unheard;
    _exit(getppid() == launcher || run_directory_remove(&unheard) == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE);
}

static pid_t fork_init(int *process, struct error *error)
{
    pid_t launcher = getpid();
    pid_t reaper = fork();
    if (reaper == 0) {
        if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 || prctl(PR_SET_PDEATHSIG, END_SIGNAL, 0, 0, 0) < 0)
            _exit(EXIT_NOTHING_RAN);
        pid_t init = fork();
        if (init < 0)
            _exit(EXIT_NOTHING_RAN);
        if (init > 0)
            run_reaper(launcher, init);
        return 0;
    }
    if (reaper > 0 && (*process = pidfd_open(reaper, 0)) >= 0)
        return reaper;
    error_format_errno(error, "cannot start the sandbox's first process");
    if (reaper > 0)
        kill(reaper, END_SIGNAL);
    return -1;
}

const struct backend landlock_backend = {
    .kind = BACKEND_LANDLOCK,
    .name = "landlock",
    .end_signal = END_SIGNAL,
    .lacks_udp = true,
    .mechanism = landlock_mechanism,
    .adapt_plan = landlock_adapt_plan,
    .clean_up = run_directory_remove,
    .fork_init = fork_init,
};

/* The sandbox's first process: has its backend confine it, starts the guard and the command, then reaps and
 * relays signals. When it ends, for whatever reason, everything else inside ends too. */
#include "inside/init.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "guard/start.h"
#include "inside/limit_watch.h"
#include "kernel/capabilities.h"
#include "kernel/channel.h"
#include "kernel/seccomp.h"
#include "protocol/init_messages.h"

enum {
    COMMAND_STACK_SIZE = 256 * 1024,
    GUARD_THREADS = 2, /* at rest: a worker and the watchdog */
};

/* The command's process shares this memory until it executes, and leaves any failure in `report`. */
struct command {
    const struct backend_inside *backend;
    const struct init_plan *plan;
    struct confinement confinement;
    struct guard *guard;
    struct limit_watch watch;
    struct sigaction child_action; /* for SIGCHLD, as the launcher found it */
    pid_t pid;
    struct init_report report;
};

static enum status install_filter(const struct command *command, struct error *error)
{
    int listener = filter_install(&command->plan->filter, command->guard != NULL);
    if (listener < 0 && errno == EBUSY)
        return error_set(
            error, STATUS_UNSUPPORTED,
            "a seccomp listener already supervises this process, and the kernel allows only one: "
            "run Wardcell outside the other sandbox, or on WSL2 without mirrored networking");
    if (listener < 0)
        return error_system(error, "cannot install the seccomp filter, which needs Linux 6.1 or later with "
                                   "CONFIG_SECCOMP_FILTER");
    if (command->guard && !guard_attach(command->guard, listener))
        return error_system(error, "cannot hand the seccomp listener to the guard");
    return STATUS_OK;
}

/* Runs in the command's process, before any of the command's code. The filter comes last, since it may trap
 * or refuse the calls that are made here. */
static enum status confine_command(const struct command *command, struct error *error)
{
    const struct init_plan *plan = command->plan;
    if (plan->terminal >= 0 && (setpgid(0, 0) < 0 || tcsetpgrp(plan->terminal, getpid()) < 0))
        return error_system(error, "cannot give the terminal to the command");
    TRY(limits_apply(&command->watch, 1 + (command->guard ? GUARD_THREADS : 0), error));
    /* A domain nested in init's: init can look into the command, and not the other way round. */
    if (!capabilities_set(0, 0) || !landlock_enforce(&command->confinement.landlock))
        return error_system(error, "cannot confine the command");
    /* The kernel writes a core file without asking the guard. */
    if (plan->scope.changes && setrlimit(RLIMIT_CORE, &(struct rlimit){0}) < 0)
        return error_system(error, "cannot switch off core files");
    if (sigaction(SIGCHLD, &command->child_action, NULL) < 0 ||
        sigprocmask(SIG_SETMASK, &plan->signal_mask, NULL) < 0)
        return error_system(error, "cannot restore the signal settings");
    return install_filter(command, error);
}

static int command_main(void *argument)
{
    struct command *command = argument;
    char *const *arguments = (char *const *)command->plan->arguments.items;
    if (confine_command(command, &command->report.error) != STATUS_OK) {
        command->report.kind = INIT_FAILED;
        return EXIT_NOTHING_RAN;
    }
    execvp(arguments[0], arguments);
    command->report.value = errno;
    command->report.kind = INIT_EXEC_FAILED;
    return EXIT_NOTHING_RAN;
}

static const struct sock_fprog *own_filter;

static void install_own_filter(void)
{
    if (filter_install_on_every_thread(own_filter))
        return;
    perror("wardcell: cannot install init's seccomp filter");
    _exit(EXIT_NOTHING_RAN);
}

/* Init's loop and the guard's first thread both call this. Whichever comes second waits until every thread is
 * under the filter. */
static void confine_own_calls(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_own_filter);
}

static enum status start_guard(struct command *command, struct error *error)
{
    const struct init_plan *plan = command->plan;
    struct guard_setup setup = {
        .scope = plan->scope,
        .paths = plan->paths,
        .made_directories = plan->made_directories,
        .view = &plan->view,
        .terminal = plan->terminal,
        .names = plan->names,
        .held = command->confinement.held,
        .landlock_abi = plan->landlock_abi,
        .level = plan->level,
        .records = plan->records,
        .listens = plan->listens,
        .git = plan->git,
        .touches = plan->touches,
        .network = command->confinement.network,
        .walls = command->backend->walls,
        .before_first_call = confine_own_calls,
    };
    return guard_is_needed(&plan->scope) ? guard_start(&setup, &command->guard, error) : STATUS_OK;
}

/* The command's process shares init's descriptors until it executes, so the seccomp listener that it makes is
 * init's too. It never has to be sent, which the filter might trap with nobody yet to answer. Exec gives the
 * command a table of its own, without the listener: holding that, it could answer its own calls. */
static enum status start_command(struct command *command, struct error *error)
{
    /* For a script with no #! line, execvp() copies the argument list onto the stack. */
    size_t size = COMMAND_STACK_SIZE + 2 * sizeof(char *) * command->plan->arguments.count;
    char *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return error_system(error, "cannot start the command");
    environ = (char **)command->plan->variables.items;
    command->pid = clone(command_main, stack + size, CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, command);
    return command->pid < 0 ? error_system(error, "cannot start the command") : STATUS_OK;
}

/* In a session of its own, /dev/tty is the command's terminal and not the user's. Init leads it, since the
 * kernel would not stop a leader at Ctrl-Z. A run that relays no terminal must not reach one by that name. */
static enum status leave_users_terminal(int terminal, struct error *error)
{
    if (terminal >= 0 && (setsid() < 0 || ioctl(terminal, TIOCSCTTY, 0) < 0))
        return error_system(error, "cannot give the sandbox a terminal of its own");
    AUTO_CLOSE int inherited = terminal < 0 ? open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (inherited >= 0 && ioctl(inherited, TIOCNOTTY) < 0)
        return error_system(error, "cannot leave the user's terminal");
    return STATUS_OK;
}

static enum status prepare(struct command *command, int *children, struct error *error)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    /* Wardcell opens all of its own descriptors close-on-exec. This catches those that it inherited. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || prctl(PR_SET_NAME, "sandbox-init", 0, 0, 0) < 0 ||
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0 ||
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &command->child_action) < 0 ||
        (*children = signalfd(-1, &child_signal, SFD_CLOEXEC)) < 0)
        return error_system(error, "cannot set up the sandbox's first process");
    TRY(leave_users_terminal(command->plan->terminal, error));
    TRY(command->backend->confine(command->plan, &command->confinement, error));
    command->watch = (struct limit_watch){&command->plan->limits, command->backend->count_tasks,
                                          .scratch = command->confinement.scratch};
    own_filter = &command->plan->init_filter;
    TRY(start_guard(command, error));

    /* The launcher may have died before the death signal was armed. */
    struct pollfd launcher = {.fd = command->plan->control};
    if (poll(&launcher, 1, 0) != 0)
        return error_set(error, STATUS_SYSTEM, "the launcher has gone");
    return STATUS_OK;
}

/* For when the launcher has gone. */
static _Noreturn void abandon(const struct command *command)
{
    command->backend->kill_all();
    _exit(EXIT_NOTHING_RAN);
}

static void report(const struct command *command, int descriptor)
{
    size_t size =
        command->report.kind == INIT_FAILED ? sizeof command->report : offsetof(struct init_report, error);
    if (!channel_send(command->plan->control, &command->report, size, descriptor))
        abandon(command);
}

/* The end is reported only when no process is left, so nothing can change a file after the launcher has told
 * its caller that the run is over. */
static _Noreturn void finish(struct command *command, int status)
{
    limits_look(&command->watch);
    command->report.reached = command->watch.reached;
    command->backend->kill_all();
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    /* Otherwise what is left ends when init does, and the launcher waits for that. */
    if (errno != ECHILD)
        _exit(EXIT_NOTHING_RAN);
    guard_finish(command->guard);
    close(STDERR_FILENO);
    command->report.kind = INIT_ENDED;
    command->report.value = status;
    command->report.missed_network =
        command->plan->connect_requests < 0 && command->backend->missed_network();
    report(command, -1);
    _exit(0);
}

/* As PID 1 or as a subreaper, init inherits every orphan. Signals merge, so one may stand for many
 * children. */
static void reap(struct command *command, int children)
{
    struct signalfd_siginfo taken;
    if (read(children, &taken, sizeof taken) < 0)
        _exit(EXIT_NOTHING_RAN);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) != 0;) {
        if (pid < 0)
            _exit(EXIT_NOTHING_RAN);
        if (pid != command->pid)
            continue;
        if (WIFEXITED(status) || WIFSIGNALED(status))
            finish(command, status);
        command->report.kind = WIFSTOPPED(status) ? INIT_STOPPED : INIT_CONTINUED;
        command->report.value = WSTOPSIG(status);
        report(command, -1);
    }
}

/* Without a terminal init is in the launcher's process group, and has the signal pending too if the whole
 * group got it. */
static bool was_sent_to_group(const struct command *command, int signal)
{
    sigset_t wanted;
    siginfo_t info;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    return sigtimedwait(&wanted, &info, &(struct timespec){0}) == signal &&
           !command->backend->walls.is_inside(info.si_pid);
}

static void take_order(const struct command *command)
{
    struct init_order order;
    if (channel_receive(command->plan->control, &order, sizeof order, NULL, 0) != sizeof order)
        abandon(command);
    pid_t group = command->backend->walls.inner_group(command->pid);
    bool to_group = command->plan->terminal < 0 && was_sent_to_group(command, order.signal);
    if (order.signal == SIGCONT && command->plan->terminal >= 0 && group > 0)
        tcsetpgrp(command->plan->terminal, group);
    if (group > 0 && (to_group || order.to_group))
        kill(-group, order.signal);
    else if (!to_group)
        kill(command->pid, order.signal);
}

void init_main(const struct backend_inside *backend, const struct init_plan *plan)
{
    struct command command = {.backend = backend,
                              .plan = plan,
                              .confinement = {.journal = -1, .scratch = -1},
                              .report.kind = INIT_STARTED};
    struct error *error = &command.report.error;
    int children = -1;
    if (prepare(&command, &children, error) != STATUS_OK || start_command(&command, error) != STATUS_OK) {
        command.report.kind = INIT_FAILED;
        command.report.value = errno;
    }
    /* Only now, because the command would have inherited init's filter. A guard may have installed it
     * already. */
    if (command.report.kind == INIT_STARTED)
        confine_own_calls();
    report(&command, command.confinement.journal);
    if (command.report.kind != INIT_STARTED)
        _exit(EXIT_NOTHING_RAN);

    /* A pipe must close when the command closes it. Standard error stays, for the guard's message if it
     * fails. */
    close_descriptor(&command.confinement.journal);
    dup2(children, STDIN_FILENO);
    dup2(children, STDOUT_FILENO);
    for (;;) {
        struct pollfd events[] = {{.fd = children, .events = POLLIN},
                                  {.fd = plan->control, .events = POLLIN}};
        int wait = limits_look_if_due(&command.watch);
        if (command.watch.reached.ended_run)
            finish(&command, SIGKILL);
        if (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), wait)) < 0)
            _exit(EXIT_NOTHING_RAN);
        if (events[0].revents)
            reap(&command, children);
        if (events[1].revents)
            take_order(&command);
    }
}

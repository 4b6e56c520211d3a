/* Restores the terminal if the launcher is killed. The restorer is a fork of the launcher, started by the
 * first change to the terminal. It reads nothing of the command's. */
#include "launch/terminal/restorer.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "kernel/file.h"

enum {
    WAIT_MILLISECONDS = 1000
};

bool settings_are_equal(const struct termios *left, const struct termios *right)
{
    return left->c_iflag == right->c_iflag && left->c_oflag == right->c_oflag &&
           left->c_lflag == right->c_lflag && memcmp(left->c_cc, right->c_cc, VEOL2 + 1) == 0;
}

void changes_restore_settings(struct terminal_changes *changes, int terminal)
{
    struct termios now;
    if (changes->is_raw && tcgetattr(terminal, &now) == 0 && settings_are_equal(&now, &changes->raw))
        tcsetattr(terminal, TCSANOW, &changes->earlier);
    changes->is_raw = false;
}

/* Every signal is blocked, as in the launcher. Any other descriptor would keep a pipe or a lock alive. */
static _Noreturn void keep(int terminal, int channel, struct terminal_changes *changes)
{
    if (dup2(channel, STDIN_FILENO) < 0 || dup2(terminal, STDOUT_FILENO) < 0 ||
        close_range(STDERR_FILENO, ~0U, 0) < 0 || prctl(PR_SET_NAME, "terminal-reset", 0, 0, 0) < 0 ||
        read(STDIN_FILENO, &(char){0}, 1) != 0)
        _exit(1);
    struct text undoing = {0};
    modes_undo(&changes->modes, &undoing);
    changes_restore_settings(changes, STDOUT_FILENO);
    poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, WAIT_MILLISECONDS);
    _exit(!file_write_all(STDOUT_FILENO, undoing.data, undoing.length));
}

static bool start(struct restorer *restorer, int terminal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    AUTO_CLOSE int theirs = ends[0], ours = ends[1];
    struct terminal_changes *changes =
        mmap(NULL, sizeof *changes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (changes == MAP_FAILED)
        return false;
    pid_t pid = fork();
    if (pid == 0)
        keep(terminal, theirs, changes);
    if (pid < 0) {
        munmap(changes, sizeof *changes);
        return false;
    }
    *restorer = (struct restorer){pid, take_descriptor(&ours), changes};
    /* `kill -9 %1` hits the launcher's whole group. */
    return setpgid(pid, pid) == 0;
}

bool restorer_update(struct restorer *restorer, int terminal, const struct terminal_changes *changes)
{
    if (!restorer->pid && !changes->is_raw && !modes_are_changed(&changes->modes))
        return true;
    if (!restorer->pid && !start(restorer, terminal))
        return false;
    *restorer->changes = *changes;
    return true;
}

void restorer_release(struct restorer *restorer)
{
    if (!restorer->pid)
        return;
    kill(restorer->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(restorer->pid, NULL, 0));
    close(restorer->channel);
    munmap(restorer->changes, sizeof *restorer->changes);
    *restorer = (struct restorer){0};
}

/* The least that any such sandbox must do: clone six namespaces, execute, and wait. */
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    long flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    long child = count < 2 ? -1 : syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child == 0)
        execv(arguments[1], arguments + 1);
    int status;
    return child > 0 && wait(&status) == child && status == 0 ? 0 : 1;
}

/* `become UID GID PROGRAM...` runs a program as that user, with no capability.
 *
 * Python can change the user too, but then starts the program with fork() instead of vfork(), and copying
 * pytest's memory map costs more than most of the tests' commands do. */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count < 4)
        abort();
    uid_t user = (uid_t)strtoul(arguments[1], NULL, 10);
    gid_t group = (gid_t)strtoul(arguments[2], NULL, 10);
    /* An ordinary user's test run stays that user, and has ambient capabilities to lose. */
    if (user == getuid() ? prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) == 0
                         : setgroups(0, NULL) == 0 && setgid(group) == 0 && setuid(user) == 0)
        execvp(arguments[3], arguments + 3);
    perror(arguments[3]);
    return 127;
}

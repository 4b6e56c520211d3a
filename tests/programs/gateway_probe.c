/* Runs the gateway's confinement, or init's search for listeners, and prints what it finds.
 *   gateway_probe confined|free READABLE_FILE OTHER_FILE SOCKET
 *   gateway_probe diagnostics|table ADDRESS PORT */
#include <fcntl.h>
#include <libgen.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "gateway/confine.h"
#include "policy/address_class.h"
#include "protocol/listening.h"
#include "protocol/sockets.h"

static void report(const char *action, long result)
{
    if (result >= 0)
        dprintf(STDOUT_FILENO, "%s ", action);
}

static int try_everything(bool confined, const char *readable, const char *other, const char *socket_path)
{
    struct error error;
    AUTO_FREE char *directory = strdup(readable);
    pid_t parent = getppid();
    if (confined && confine(&(struct confinement){true, dirname(directory)}, &error) != STATUS_OK)
        return 1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    report("read-granted", open(readable, O_RDONLY));
    report("read-other", open(other, O_RDONLY));
    report("write", open(readable, O_WRONLY));
    report("truncate", open(readable, O_RDONLY | O_TRUNC));
    report("chmod", chmod(readable, 0600));
    report("signal", kill(parent, 0));
    report("connect", connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address));
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    report("fork", child);
    execl("/bin/echo", "echo", "execute", NULL);
    _exit(0);
}

static int find_listener(bool without_diagnostics, const char *host, const char *port)
{
    struct address address;
    if (without_diagnostics) {
        scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 0) < 0 ||
            seccomp_load(filter) < 0)
            return 1;
        seccomp_release(filter);
    }
    if (!address_parse(host, &address))
        return 1;
    printf("%d", is_listening(&address, strtoul(port, NULL, 10)));
    return 0;
}

int main(int count, char **arguments)
{
    if (count == 5)
        return try_everything(strcmp(arguments[1], "confined") == 0, arguments[2], arguments[3],
                              arguments[4]);
    return count == 4 ? find_listener(strcmp(arguments[1], "table") == 0, arguments[2], arguments[3]) : 2;
}

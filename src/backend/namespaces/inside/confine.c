/* Takes init down to the command's rights. Runs in init, with capabilities in the new namespaces, before the
 * command exists. */
#include "backend/namespaces/inside/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "backend/namespaces/inside/held_directories.h"
#include "backend/namespaces/inside/mounts.h"
#include "backend/namespaces/inside/relay.h"
#include "backend/namespaces/inside/view_build.h"
#include "kernel/capabilities.h"

/* Exec gives capabilities back to user 0 and to set-user-ID programs. The empty bounding set, SECBIT_NOROOT
 * and no_new_privs prevent that, so root's command is as confined as anyone's and cannot undo a mount. Init
 * keeps CAP_SYS_PTRACE, permitted but not in effect, for the guard to read callers that are not dumpable. */
static enum status drop_privileges(struct error *error)
{
    unsigned long capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0)
        capability++;
    /* Not dumpable: the command must not reach the guard's memory or descriptors. */
    if (errno != EINVAL || prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED, 0, 0, 0) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !capabilities_set(CAP_TO_MASK(CAP_SYS_PTRACE), 0) ||
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_system(error, "cannot drop privileges");
    return STATUS_OK;
}

static int before_connect(void *relay, int socket, const struct sockaddr *address, socklen_t length)
{
    return relay_connect(relay, socket, address, length);
}

static void after_peer_name(void *relay, int socket, struct sockaddr *address)
{
    relay_restore_port(relay, socket, address);
}

static enum status open_network(int requests, struct guard_network *network, struct error *error)
{
    struct relay *relay;
    TRY(relay_open(requests, &relay, error));
    *network = (struct guard_network){before_connect, after_peer_name, .state = relay};
    return STATUS_OK;
}

/* The order is forced. Low ports and mounts need the capabilities, and Landlock forbids mounting. The working
 * directory is entered without capabilities, so that it is one which the user could enter. */
enum status confine_init(const struct init_plan *plan, struct confinement *confinement, struct error *error)
{
    struct landlock *landlock = &confinement->landlock;
    if (plan->connect_requests >= 0)
        TRY(open_network(plan->connect_requests, &confinement->network, error));
    TRY(landlock_begin(plan->landlock_abi, !plan->scope.unix_sockets, landlock, error));
    TRY(landlock_grant_streams(landlock, error));

    if ((confinement->scratch = mount_scratch_space(plan->limits.scratch)) < 0)
        return error_system(error, "cannot mount the sandbox's scratch space");
    TRY(hold_directories(&plan->names.directories, landlock, &confinement->held, error));
    TRY(view_build(&plan->view, landlock, JOURNAL_DENIALS_PATH, &confinement->journal, error));
    TRY(drop_privileges(error));
    if (chdir(plan->directory) < 0)
        return error_system(error, "cannot enter the working directory %s", plan->directory);
    return landlock_enforce(landlock) ? STATUS_OK : error_system(error, "cannot enforce the Landlock rules");
}

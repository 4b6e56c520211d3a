/* bind and connect. A read-only mount does not stop a connection to a socket in it, so the guard remembers
 * the socket files that it binds, and takes every other one for the host's. */
#include "guard/sockets.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>

#include "guard/caller.h"
#include "guard/claims.h"
#include "guard/git/calls.h"
#include "guard/handlers.h"
#include "guard/judge.h"
#include "guard/names.h"
#include "guard/own_sockets.h"
#include "guard/shared_host/covered.h"
#include "guard/workers.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

enum {
    SOCKET_PATH_SIZE = sizeof(struct sockaddr_un) - PATH_OFFSET + 1
};

void endpoint_release(struct endpoint *endpoint)
{
    close_descriptor(&endpoint->file);
}

int endpoint_read(const struct call *call, uint64_t address, int length, struct endpoint *endpoint)
{
    if (length < 0 || (size_t)length > sizeof endpoint->storage)
        return -EINVAL;
    endpoint->length = (socklen_t)length;
    return caller_read(call, address, &endpoint->storage, endpoint->length);
}

/* Returns false for an address that names no file, or that the kernel refuses. */
static bool endpoint_path(const struct endpoint *endpoint, char path[SOCKET_PATH_SIZE])
{
    if (endpoint->length <= PATH_OFFSET || endpoint->length > sizeof endpoint->local ||
        endpoint->any.sa_family != AF_UNIX)
        return false;
    *(char *)mempcpy(path, endpoint->local.sun_path, endpoint->length - PATH_OFFSET) = '\0';
    return path[0] != '\0';
}

/* The path must fit, as a descriptor's does, or a part of the address that it replaces. */
static void endpoint_set_path(struct endpoint *endpoint, const char *path)
{
    size_t length = strlen(path);
    memcpy(endpoint->local.sun_path, path, length); // NOLINT(bugprone-not-null-terminated-result)
    endpoint->length = (socklen_t)(PATH_OFFSET + length);
}

int socket_option(int socket, int name)
{
    int value;
    return getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) < 0 ? -errno : value;
}

static long bind_path(const struct call *call, int socket, struct endpoint *endpoint, char path[PATH_MAX])
{
    int redirected = caller_path_redirect(call, AT_FDCWD, path);
    AUTO_CLOSE int start = redirected < 0 ? redirected : open_start(call, AT_FDCWD, path);
    long failure = start < 0 ? start : caller_adopt_umask(call);
    if (failure)
        return failure;
    /* The file gets the socket's own mode, less the umask. */
    if (call->guard->setup.scope.shares_host && fchmod(socket, caller_mode(call, ACCESSPERMS)) < 0)
        return -errno;
    /* Peers see the address as it was given, so the kernel has to walk that text again. No name may change
     * until it has. */
    AUTO_CLAIM struct claim claim = {0};
    claim_names(&claim, call->guard, NULL, NULL);
    LOCATION(location);
    struct record record;
    failure = resolve_from(call, start, path, REACH_NAME, QUERY_WRITE, &location);
    if (!failure)
        failure = admit_new_name(call, &location, &record);
    if (!failure)
        failure = git_admit_creation(call, &claim, &location, S_IFSOCK, NULL);
    if (failure)
        return failure == -EEXIST ? -EADDRINUSE : failure;
    AUTO_CLOSE int taken = open_directly(location.directory, location.name, O_PATH | O_NOFOLLOW);
    if (taken >= 0)
        return -EADDRINUSE;

    /* A way through /proc leads elsewhere for the guard, and can change at any time. Nor does the
     * kernel know where the guard has redirected a link. */
    bool by_name =
        location.through_proc || location.is_redirected || strlen(path) > sizeof endpoint->local.sun_path;
    if (by_name || redirected)
        endpoint_set_path(endpoint, by_name ? location.name : path);
    if (fchdir(by_name ? location.directory : start) < 0)
        return -errno;
    long outcome = location_conclude(call, &location, &record,
                                     outcome_of(bind(socket, &endpoint->any, endpoint->length)));
    if (fchdir(call->guard->root) < 0)
        guard_abort("cannot leave a directory");
    return outcome == 0 && call->guard->setup.scope.unix_sockets ? remember_socket(call->guard, &location)
                                                                 : outcome;
}

/* Fetches the socket and the address of a bind or a connect. Returns the socket's domain. */
static int fetch(const struct call *call, int *socket, struct endpoint *endpoint)
{
    *socket = caller_open_file(call, call->descriptor);
    int domain = *socket < 0 ? *socket : socket_option(*socket, SO_DOMAIN);
    int failure = domain < 0 ? domain : endpoint_read(call, call->values[0], (int)call->values[1], endpoint);
    return failure ? failure : domain;
}

long endpoint_bind(const struct call *call, int socket, int domain, const struct endpoint *given)
{
    struct endpoint endpoint = *given;
    char path[PATH_MAX];
    if (domain == AF_UNIX && endpoint_path(&endpoint, path))
        return bind_path(call, socket, &endpoint, path);
    return outcome_of(bind(socket, &endpoint.any, endpoint.length));
}

long handle_bind(struct call *call)
{
    AUTO_CLOSE int socket = -1;
    ENDPOINT(endpoint);
    int domain = fetch(call, &socket, &endpoint);
    return domain < 0 ? domain : endpoint_bind(call, socket, domain, &endpoint);
}

/* Whether nothing listens on a socket file. Servers remove such a leftover only if connecting to it is
 * refused in the usual way. A listening socket cannot connect, so this probe reaches nobody. */
static bool is_abandoned(const struct endpoint *endpoint)
{
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr automatic = {.sa_family = AF_UNIX};
    return probe >= 0 && bind(probe, &automatic, sizeof automatic.sa_family) == 0 && listen(probe, 0) == 0 &&
           connect(probe, &endpoint->any, endpoint->length) < 0 && errno == ECONNREFUSED;
}

int endpoint_pin(const struct call *call, struct endpoint *endpoint)
{
    char path[SOCKET_PATH_SIZE];
    if (!endpoint_path(endpoint, path))
        return 0;
    LOCATION(location);
    int failure = resolve_string(call, AT_FDCWD, path, REACH_FILE, QUERY_UNIX, &location);
    if (!failure)
        failure = location_require(call, QUERY_UNIX, &location);
    struct stat status;
    if (failure || fstat(location.file, &status) < 0)
        return failure ? failure : -errno;
    /* From here on the address names the open file, so replacing the socket's name cannot redirect the
     * call. */
    endpoint->file = take_descriptor(&location.file);
    endpoint_set_path(endpoint, DESCRIPTOR_PATH(endpoint->file));
    if (!S_ISSOCK(status.st_mode) || socket_is_own(call->guard, &status))
        return 0;

    /* A socket that is being bound right now is known once that call lets go. */
    AUTO_CLAIM struct claim claim = {0};
    claim_names(&claim, call->guard, "", NULL);
    if (socket_is_own(call->guard, &status))
        return 0;
    struct record record = judge(call, QUERY_UNIX, location.path);
    if (record.decision.verdict != VERDICT_DENY && location.path[0])
        return (int)location_conclude(call, &location, &record, 0);
    return is_abandoned(endpoint) ? -ECONNREFUSED : (int)refuse(call, &record);
}

long handle_connect(struct call *call)
{
    const struct guard_setup *setup = &call->guard->setup;
    AUTO_CLOSE int socket = -1;
    ENDPOINT(endpoint);
    int domain = fetch(call, &socket, &endpoint);
    if (domain < 0)
        return domain;
    /* Landlock guards Unix sockets then, and a caller that swaps in another socket only misses the hook. */
    if (!setup->scope.unix_sockets && !is_internet(domain))
        return OUTCOME_CONTINUE;

    int failure = domain == AF_UNIX ? endpoint_pin(call, &endpoint) : 0;
    if (is_internet(domain) && setup->network.before_connect) {
        workers_relieve();
        failure =
            -setup->network.before_connect(setup->network.state, socket, &endpoint.any, endpoint.length);
    }
    return failure ? failure : INTERRUPTIBLE(call, connect(socket, &endpoint.any, endpoint.length));
}

int address_write(const struct call *call, const void *address, socklen_t length)
{
    int room;
    int failure = caller_read(call, call->values[1], &room, sizeof room);
    if (failure || room < 0)
        return failure ? failure : -EINVAL;
    failure =
        caller_write(call, call->values[0], address, (socklen_t)room < length ? (socklen_t)room : length);
    return failure ? failure : caller_write(call, call->values[1], &length, sizeof length);
}

long handle_getpeername(struct call *call)
{
    const struct guard_setup *setup = &call->guard->setup;
    AUTO_CLOSE int socket = caller_open_file(call, call->descriptor);
    struct endpoint peer = {.length = sizeof peer.storage};
    /* The call gives access to nothing, so the kernel may as well answer whatever needs no change. */
    if (!setup->network.after_peer_name || socket < 0 || getpeername(socket, &peer.any, &peer.length) < 0 ||
        !is_internet(peer.any.sa_family))
        return OUTCOME_CONTINUE;
    setup->network.after_peer_name(setup->network.state, socket, &peer.any);
    return address_write(call, &peer.any, peer.length);
}

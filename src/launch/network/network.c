/* Starts, watches and stops the gateway's processes. The gateway starts when the sandbox first uses the
 * network, so until then the launcher watches its sockets for it.
 *
 * A gateway that has died is never started again. The launcher has closed its own ends of the sockets by
 * then, so the command's lookups and connections fail at once, and do not hang. */
#include "launch/network/network.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "kernel/channel.h"
#include "kernel/file.h"
#include "launch/network/inbound_ports.h"
#include "launch/network/program.h"
#include "launch/network/provide.h"
#include "policy/path_context.h"
#include "protocol/company_proxy.h"
#include "protocol/gateway_startup.h"

struct network {
    struct arena arena;
    struct network_setup setup;
    struct trust trust;
    int program;
    /* The ends of the channel for connect requests. The launcher keeps none once the gateway runs. */
    int init_end;
    int gateway_end;
    int dns; /* arrives from init */
    /* The ends of the channel for grants, or -1. */
    int grants_end;
    int gateway_grants_end;
    struct inbound_ports ports;
    struct child gateway;
    struct child inbound;
};

DEFINE_CLEANUP(struct network *, network_free)

static bool needs_trust(const struct network_setup *setup, const struct sandbox *sandbox)
{
    return sandbox_may_inspect(sandbox) ||
           (sandbox_has_network(sandbox) &&
            (setup->level == RECORD_ALL || trust_has_own_roots(setup->environment)));
}

/* A program reads its roots once, so they must be ready for an HTTP grant from the start. A run that needs
 * them for nothing else can do without, and then refuses such grants. */
static void open_trust_for_grants(struct network *network)
{
    struct error unavailable;
    if (trust_open(&network->setup, network->program, &network->arena, &network->trust, &unavailable) !=
        STATUS_OK)
        network->trust.directory = NULL;
    network->trust.only_for_grants = true;
}

static enum status open_grants(struct network *network, struct error *error)
{
    int ends[2];
    TRY(channel_open(ends, error));
    network->grants_end = ends[0];
    network->gateway_grants_end = ends[1];
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 ? STATUS_OK
                                                    : error_system(error, "cannot prepare for grants");
}

enum status network_prepare(const struct network_setup *setup, struct arena *arena,
                            struct provided_files *files, struct strings *variables, struct network **network,
                            struct error *error)
{
    const struct sandbox *sandbox = path_context_sandbox(setup->paths);
    CLEANUP(network_free_pointer) struct network *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct network){.setup = *setup,
                             .trust.lock = -1,
                             .program = -1,
                             .init_end = -1,
                             .gateway_end = -1,
                             .dns = -1,
                             .grants_end = -1,
                             .gateway_grants_end = -1,
                             .ports = INBOUND_PORTS_NONE};

    /* Only to check them, so that a bad setting stops the launch and not the first connection. */
    struct proxies checked;
    if (sandbox_has_network(sandbox))
        TRY(proxies_read(setup->environment, arena, &checked, error));
    TRY(program_open(setup->paths, &made->program, error));
    if (needs_trust(setup, sandbox))
        TRY(trust_open(setup, made->program, &made->arena, &made->trust, error));
    else if (setup->takes_grants)
        open_trust_for_grants(made);
    TRY(provide_network(setup, made->trust.directory ? &made->trust : NULL, arena, files, variables, error));
    TRY(inbound_ports_open(sandbox, &made->ports, error));
    if (setup->takes_grants)
        TRY(open_grants(made, error));
    int ends[2];
    TRY(channel_open(ends, error));
    made->init_end = ends[0];
    made->gateway_end = ends[1];
    *network = TAKE(made);
    return STATUS_OK;
}

static void close_launcher_side(struct network *network)
{
    inbound_ports_close(&network->ports);
    close_descriptor(&network->gateway_grants_end);
    close_descriptor(&network->trust.lock);
    close_descriptor(&network->program);
    close_descriptor(&network->gateway_end);
    close_descriptor(&network->dns);
}

int network_init_end(const struct network *network)
{
    return network->init_end;
}

int network_listens_end(const struct network *network)
{
    return network->ports.init_end;
}

bool network_can_inspect(const struct network *network)
{
    return network->trust.directory != NULL;
}

enum status network_pass_grant(struct network *network, struct cursor message, int waiter,
                               struct error *error)
{
    if (channel_send(network->grants_end, message.next, message.left, network->gateway.running ? waiter : -1))
        return STATUS_OK;
    return errno == EAGAIN ? error_set(error, STATUS_LIMIT, "too many grants are waiting for the gateway")
                           : error_system(error, "the sandbox has lost its gateway");
}

size_t network_watch(struct network *network, struct pollfd watches[NETWORK_MAX_WATCHES])
{
    close_descriptor(&network->init_end);
    close_descriptor(&network->ports.init_end);
    const int wanted[NETWORK_MAX_WATCHES] = {network->gateway_end, network->dns, network->ports.notices,
                                             network->gateway.running ? network->gateway.control : -1,
                                             network->inbound.running ? network->inbound.control : -1};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (wanted[i] >= 0)
            watches[count++] = (struct pollfd){.fd = wanted[i], .events = POLLIN};
    return count;
}

/* Of the launcher's environment, only what injections and the company proxy need. */
static enum status select_variables(struct network *network, const struct sandbox *sandbox,
                                    struct strings *variables, struct error *error)
{
    struct arena *arena = &network->arena;
    struct strings names = {0};
    TRY(injection_variables(sandbox, arena, &names, error));
    for (const char *const *name = proxy_variables; *name && sandbox_has_network(sandbox); name++)
        if (!LIST_APPEND(arena, &names, *name))
            return error_no_memory(error);
    FOR_EACH(name, &names) {
        const char *value = environment_value(network->setup.environment, *name);
        const char *entry = value ? arena_format(arena, "%s=%s", *name, value) : NULL;
        if (value && (!entry || !LIST_APPEND(arena, variables, entry)))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

/* `own` are the descriptors of that mode alone. */
static enum status start_child(struct network *network, const char *mode, const struct startup *startup,
                               const int *own, size_t own_count, struct child *child, struct error *error)
{
    AUTO_TEXT struct text message = {0};
    startup_encode(startup, path_context_sandbox(network->setup.paths), &message);
    TRY(text_status(&message, error));
    AUTO_CLOSE int file = memfd_create("start-up", MFD_CLOEXEC);
    if (file < 0 || !file_write_all(file, message.data, message.length) || lseek(file, 0, SEEK_SET) < 0)
        return error_system(error, "cannot write the gateway's start-up message");
    int descriptors[CHILD_MAX_DESCRIPTORS] = {network->dns, network->setup.records, file};
    size_t count = DESCRIPTOR_REQUESTS - DESCRIPTOR_DNS;
    for (size_t i = 0; i < own_count; i++)
        descriptors[count++] = own[i];
    return child_start(network->program, (const char *[]){mode, NULL}, descriptors, count, child, error);
}

static enum status start_gateway(struct network *network, struct error *error)
{
    const struct network_setup *setup = &network->setup;
    AUTO_CLOSE int requests = take_descriptor(&network->gateway_end);
    AUTO_CLOSE int grants = take_descriptor(&network->gateway_grants_end);
    struct startup startup = {.level = setup->level,
                              .trust_directory = network->trust.directory ? network->trust.directory : "",
                              .takes_grants = grants >= 0,
                              .answers = setup->answers ? *setup->answers : (struct fixed_answers){0}};
    enum status status =
        select_variables(network, path_context_sandbox(setup->paths), &startup.variables, error);
    if (status == STATUS_OK)
        status = start_child(network, MODE_SERVE, &startup, (int[]){requests, grants}, grants >= 0 ? 2 : 1,
                             &network->gateway, error);
    close_descriptor(&network->dns);
    return status;
}

/* The inbound process gets no secret and no authority, since it only relays bytes. */
static enum status start_inbound(struct network *network, struct error *error)
{
    struct startup startup = {.level = network->setup.level, .trust_directory = ""};
    AUTO_CLOSE int orders = take_descriptor(&network->ports.inbound_end);
    enum status status = start_child(network, MODE_INBOUND, &startup, &orders, 1, &network->inbound, error);
    if (status != STATUS_OK)
        inbound_ports_close(&network->ports);
    return status;
}

static enum status receive_dns_socket(struct network *network, struct error *error)
{
    char byte;
    if (channel_receive(network->gateway_end, &byte, 1, &network->dns, 0) < 0) {
        close_descriptor(&network->gateway_end);
        return error_system(error, "cannot receive the resolver's socket");
    }
    return network->ports.inbound_end >= 0 && network->dns >= 0 ? start_inbound(network, error) : STATUS_OK;
}

static enum status report_child(struct child *child, const char *consequence, struct error *error)
{
    if (child_notice(child, error))
        return error->status;
    if (child_wait(child, error) == STATUS_OK)
        error_format(error, STATUS_SYSTEM, "the gateway ended");
    return error_wrap(error, "%s", consequence);
}

enum status network_serve(struct network *network, const struct pollfd *watches, size_t count,
                          struct error *error)
{
    static const char lost[] = "the sandbox has no network";
    /* Each event changes the descriptors, so any other waits for the next poll. */
    const struct pollfd *ready = watches;
    while (ready < watches + count && !ready->revents)
        ready++;
    if (ready == watches + count)
        return STATUS_OK;
    if (network->gateway.running && ready->fd == network->gateway.control)
        return report_child(&network->gateway, lost, error);
    if (network->inbound.running && ready->fd == network->inbound.control)
        return report_child(&network->inbound, "the host can no longer reach the sandbox's ports", error);
    if (ready->fd == network->ports.notices)
        return inbound_ports_serve(&network->ports, path_context_sandbox(network->setup.paths), error);
    if (ready->revents & POLLHUP) { /* init has ended */
        close_launcher_side(network);
        return STATUS_OK;
    }
    enum status status =
        network->dns < 0 ? receive_dns_socket(network, error) : start_gateway(network, error);
    return status == STATUS_OK ? STATUS_OK : error_wrap(error, lost);
}

void network_stop(struct network *network, int milliseconds)
{
    child_stop(&network->gateway, milliseconds);
    child_stop(&network->inbound, milliseconds);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    network_stop(network, -1);
    close_launcher_side(network);
    close_descriptor(&network->init_end);
    close_descriptor(&network->grants_end);
    arena_release(&network->arena);
    free(network);
}

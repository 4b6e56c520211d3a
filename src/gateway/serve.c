/* Starts a serving gateway. It is confined before it reads a byte from the sandbox or the network. */

#include "gateway/admission.h"
#include "gateway/confine.h"
#include "gateway/grants.h"
#include "gateway/resolver.h"
#include "gateway/startup.h"
#include "protocol/stated_names.h"

static enum status number_stated_names(struct service *service, struct arena *arena, struct error *error)
{
    struct strings names = {0};
    struct address address;
    if (!stated_names_find(service->gateway.sandbox, arena, &names))
        return error_no_memory(error);
    FOR_EACH(name, &names)
        if (!names_address(&service->names, *name, false, &address))
            return error_no_memory(error);
    return STATUS_OK;
}

/* What needs a right that confinement takes comes before it: the authority's key, which lies outside the one
 * readable directory, and the limit on descriptors. Threads come after it, so that they are bound too. */
enum status serve(struct error *error)
{
    /* All of this lasts as long as the process. */
    static struct arena arena;
    static struct startup startup;
    static struct service service = {.tunnels.loop = &service.loop};
    TRY(startup_read(&arena, &startup, &service.gateway, error));
    TRY(number_stated_names(&service, &arena, error));
    TRY(proxies_read(service.gateway.secrets, &arena, &service.proxies, error));
    if (*startup.trust_directory)
        TRY(trust_files_open(startup.trust_directory, &arena, &service.trust, error));
    if (sandbox_may_inspect(service.gateway.sandbox))
        TRY(trust_files_load(&service.trust, &service.gateway, error));
    TRY(loop_open(&service.loop, error));
    service.gateway.events = service.loop.events;
    TRY(confine(&(struct confinement){.resolves_names = true, .readable = service.trust.roots}, error));

    /* Before the first request, so that a grant which came while no gateway ran is already in force. */
    if (startup.takes_grants)
        TRY(grants_serve(&service.gateway, DESCRIPTOR_GRANTS, error));
    TRY(lookups_new(service.loop.events, &startup.answers, &service.lookups, error));
    TRY(resolver_serve_datagrams(&service, DESCRIPTOR_DNS, error));
    TRY(admission_serve(&service, DESCRIPTOR_REQUESTS, error));
    return loop_run(&service.loop, error);
}

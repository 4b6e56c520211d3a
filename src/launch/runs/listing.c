/* Publishes a run's entry, and takes grants for it. Runs in the launcher. Any process in its network
 * namespace can send to the socket, so nothing is read past the token unless that is right. */
#include "launch/runs/listing.h"

#include <string.h>
#include <sys/random.h>

#include "kernel/channel.h"
#include "policy/path_context.h"
#include "protocol/grants.h"

/* An address with no name makes the kernel choose an abstract one, which goes with the socket. */
static enum status open_socket(struct listing *listing, struct grant_address *address, struct error *error)
{
    struct sockaddr *name = (struct sockaddr *)&address->socket;
    name->sa_family = AF_UNIX;
    address->length = sizeof address->socket;
    listing->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (listing->socket < 0 || bind(listing->socket, name, sizeof name->sa_family) < 0 ||
        getsockname(listing->socket, name, &address->length) < 0 ||
        getrandom(listing->token, RUN_TOKEN_SIZE, 0) != RUN_TOKEN_SIZE)
        return error_system(error, "cannot open the socket for `wardcell grant`");
    memcpy(address->token, listing->token, RUN_TOKEN_SIZE);
    return STATUS_OK;
}

enum status listing_open(struct listing *listing, const struct launch_options *options,
                         struct network *network, struct error *error)
{
    const struct path_runtime *runtime = path_context_runtime(options->located->context);
    const struct sandbox *sandbox = path_context_sandbox(options->located->context);
    listing->options = options;
    listing->network = network;
    struct run_entry entry = {
        .id = getpid(),
        .started = time(NULL),
        .workspaces = runtime->workspaces,
        .directory = runtime->current ? runtime->current : "/",
        .arguments.items = (const char **)options->arguments,
        .has_network = sandbox_has_network(sandbox),
        .can_inspect = network && network_can_inspect(network),
    };
    while (options->arguments[entry.arguments.count])
        entry.arguments.count++;
    /* `wardcell grant` judges a rule by this copy, so that it can refuse one while the launcher is stopped.
     */
    AUTO_TEXT struct text encoded = {0};
    if (options->grants) {
        TRY(open_socket(listing, &entry.address, error));
        sandbox_encode(sandbox, &encoded);
        TRY(text_status(&encoded, error));
        entry.sandbox = cursor_over(encoded.data, encoded.length);
    }
    return run_entry_publish(&entry, &listing->entry, error);
}

enum status listing_check_trust(bool can_inspect, const struct sandbox *widened, struct error *error)
{
    if (can_inspect || !sandbox_may_inspect(widened))
        return STATUS_OK;
    return error_set(error, STATUS_UNSUPPORTED,
                     "the run has no certificate authority, since none could be made in the state directory: "
                     "grant the host with `--tcp`, or start the run with this rule to see the cause");
}

/* Every byte is compared, so that the time taken tells a sender nothing of the token. */
static bool has_token(const struct listing *listing, const uint8_t *token)
{
    uint8_t difference = 0;
    for (size_t i = 0; i < RUN_TOKEN_SIZE; i++)
        difference |= token[i] ^ listing->token[i];
    return difference == 0;
}

static enum status record_grants(const struct listing *listing, struct journal *journal, struct rules added,
                                 struct error *error)
{
    const struct launch_observer *observer = &listing->options->observer;
    FOR_EACH(rule, &added) {
        TRY(observer->granted(observer->state, *rule, error));
        TRY(journal_add_grant(journal, *rule, error));
    }
    return STATUS_OK;
}

/* A sender that has gone needs no answer. */
static void answer(int sender, const char *text)
{
    send(sender, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
}

enum status listing_serve(struct listing *listing, struct journal *journal, struct error *error)
{
    uint8_t request[RUN_TOKEN_SIZE + GRANT_MAX_SIZE];
    AUTO_CLOSE int sender = -1;
    ssize_t length = channel_receive(listing->socket, request, sizeof request, &sender, MSG_DONTWAIT);
    /* A sender without the token gets no answer, and leaves no trace. */
    if (length <= RUN_TOKEN_SIZE || !has_token(listing, request))
        return STATUS_OK;
    struct cursor message = cursor_over(request + RUN_TOKEN_SIZE, (size_t)length - RUN_TOKEN_SIZE);
    struct grants *grants = listing->options->grants;
    CLEANUP(sandbox_free_pointer) struct sandbox *widened = NULL;
    struct error refusal;
    if (grants_try(grants, message, &widened, &refusal) != STATUS_OK ||
        listing_check_trust(network_can_inspect(listing->network), widened, &refusal) != STATUS_OK) {
        answer(sender, refusal.message);
        return STATUS_OK;
    }
    /* The log comes first, so that nothing passes under a grant that it lacks. */
    TRY(record_grants(listing, journal, grants_added(grants->sandbox, widened), error));
    if (network_pass_grant(listing->network, message, sender, &refusal) != STATUS_OK) {
        answer(sender, refusal.message);
        return STATUS_OK;
    }
    grants_adopt(grants, TAKE(widened));
    TRY(run_entry_add_grant(listing->entry, message, error));
    answer(sender, GRANT_ACCEPTED);
    return STATUS_OK;
}

void listing_release(struct listing *listing)
{
    close_descriptor(&listing->entry);
    close_descriptor(&listing->socket);
}

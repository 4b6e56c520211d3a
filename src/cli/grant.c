/* `wardcell grant`: finds a running sandbox, and asks its launcher to add network rules. */
#include <poll.h>
#include <string.h>

#include "cli/cuts.h"
#include "cli/output.h"
#include "cli/ps.h"
#include "kernel/channel.h"
#include "launch/runs/listing.h"
#include "protocol/grants.h"

enum {
    LOOK_MILLISECONDS = 100, /* between looks at whether the launcher is stopped */
    PATIENCE_SECONDS = 30,
};

static bool is_named(const struct run_entry *run, const char *id, const char *workspace)
{
    char number[sizeof "-2147483648"];
    snprintf(number, sizeof number, "%d", run->id);
    return id ? strcmp(id, number) == 0 : strings_contain(&run->workspaces, workspace);
}

/* Prints why there is none, and then returns NULL. */
static const struct run_entry *choose_run(struct invocation *invocation,
                                          const struct surroundings *surroundings)
{
    const char *id = invocation->operands[0];
    struct run_entries all = {0}, named = {0};
    struct runtime runtime;
    struct error error;
    if (run_entries_find(&invocation->arena, &all, &error) != STATUS_OK ||
        (!id && runtime_discover(surroundings, &invocation->arena, &runtime, &error) != STATUS_OK)) {
        print_error(&error);
        return NULL;
    }
    const char *workspace = id ? NULL : runtime.paths.workspaces.items[0];
    FOR_EACH(run, &all)
        if (is_named(run, id, workspace) && !LIST_APPEND(&invocation->arena, &named, *run)) {
            command_misused(invocation, "out of memory");
            return NULL;
        }
    if (named.count == 1)
        return named.items;
    if (named.count > 1)
        print_line(stderr, "wardcell: %zu sandboxes run in %s: add the ID of one to the command", named.count,
                   workspace);
    else if (id)
        print_line(stderr, "wardcell: no running sandbox has the ID `%s`", id);
    else
        print_line(stderr, "wardcell: no sandbox is running in %s%s", workspace,
                   all.count > 0 ? ": add the ID of another to the command" : "");
    if (all.count > 0)
        print_runs(stderr, named.count > 0 ? &named : &all);
    return NULL;
}

static enum status encode_rules(const struct rule_sources *rules, struct text *message, struct error *error)
{
    CLEANUP(policy_free_pointer) struct policy *trial = NULL;
    TRY(policy_new_request(&trial, error));
    FOR_EACH(rule, rules) {
        AUTO_TEXT struct text words = {0};
        grant_append_words(&words, rule);
        if (policy_add(trial, rule, error) != STATUS_OK)
            return error_wrap(error, "invalid `--%.300s`", text_string(&words));
        grant_encode(rule, message);
    }
    return text_status(message, error);
}

/* Denies and ceilings hold in the gateway whatever is granted. This only keeps a grant that they would cancel
 * or cut from looking like a success. */
static enum status check_effect(const struct run_entry *run, struct cursor message, struct arena *arena,
                                struct error *error)
{
    if (run->address.length == 0)
        return error_set(
            error, STATUS_UNSUPPORTED,
            run->has_network
                ? "only a sandbox that `wardcell run` has started takes grants"
                : "the sandbox was started with no network grant, so it has no gateway: start it "
                  "again with this rule");
    CLEANUP(sandbox_free_pointer) struct sandbox *launched = NULL;
    struct cursor encoded = run->sandbox;
    TRY(sandbox_decode(&encoded, &launched, error));
    AUTO_GRANTS struct grants grants = {.sandbox = launched};
    FOR_EACH(earlier, &run->grants)
        TRY(grants_apply(&grants, *earlier, error));
    CLEANUP(sandbox_free_pointer) struct sandbox *widened = NULL;
    TRY(grants_try(&grants, message, &widened, error));
    const struct rules added = grants_added(grants.sandbox, widened);
    FOR_EACH(rule, &added) {
        struct rule_review review = {0};
        TRY(review_network_rule(&(struct loaded){.sandbox = widened}, *rule, arena, &review, error));
        if (review.cut)
            return error_set(error, STATUS_CONFLICT, "%s", review.cut);
    }
    return listing_check_trust(run->can_inspect, widened, error);
}

/* The launcher answers on a channel that goes with the request, so this process needs no address of its
 * own. */
static enum status send_request(const struct run_entry *run, struct cursor message, int *channel,
                                struct error *error)
{
    AUTO_TEXT struct text request = {0};
    text_append_bytes(&request, run->address.token, RUN_TOKEN_SIZE);
    text_append_bytes(&request, message.next, message.left);
    TRY(text_status(&request, error));
    int ends[2];
    TRY(channel_open(ends, error));
    *channel = ends[0];
    AUTO_CLOSE int other_end = ends[1];
    AUTO_CLOSE int launcher = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    if (launcher < 0 || setsockopt(launcher, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        connect(launcher, (const struct sockaddr *)&run->address.socket, run->address.length) < 0 ||
        !channel_send(launcher, request.data, request.length, other_end))
        return error_system(error, "cannot reach sandbox %d", run->id);
    return STATUS_OK;
}

/* A stopped launcher finds the request when it continues, and `pending` says so. */
static enum status await_answer(pid_t id, int channel, bool *pending, struct error *error)
{
    bool accepted = false;
    for (int waited = 0; waited < PATIENCE_SECONDS * 1000;) {
        if (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, LOOK_MILLISECONDS) <= 0) {
            if ((*pending = !accepted && run_is_stopped(id)))
                return STATUS_OK;
            waited += LOOK_MILLISECONDS;
            continue;
        }
        char answer[ERROR_MESSAGE_SIZE] = {0};
        if (channel_receive(channel, answer, sizeof answer - 1, NULL, 0) <= 0)
            return accepted ? STATUS_OK : error_set(error, STATUS_SYSTEM, "sandbox %d has ended", id);
        if (!(accepted = strcmp(answer, GRANT_ACCEPTED) == 0))
            return error_set(error, STATUS_CONFLICT, "%s", answer);
    }
    return error_set(error, STATUS_SYSTEM, "sandbox %d does not answer, and may yet take the grant", id);
}

static void confirm(const struct run_entry *run, const struct rule_sources *rules, bool pending)
{
    FOR_EACH(rule, rules) {
        AUTO_TEXT struct text words = {0};
        grant_append_words(&words, rule);
        print_line(stdout, "Granted %s to sandbox %d (%s), until it ends.", text_string(&words), run->id,
                   run->arguments.count > 0 ? run->arguments.items[0] : "");
    }
    if (pending)
        print_line(stdout, "The sandbox is stopped, and takes the grant when it continues.");
}

static int grant(struct invocation *invocation)
{
    struct error error;
    struct load_options options = {0};
    if (!load_options_read(invocation, &options))
        return EXIT_ERROR;
    const struct rule_sources *rules = &options.config.rules;
    if (rules->count == 0)
        return command_misused(invocation, "there is nothing to grant: give `--tcp` or `--http`");
    if (invocation->operand_count > 0 && option_given(invocation, "workspace"))
        return command_misused(invocation, "give an ID or `--workspace`, not both");
    if (journal_is_present()) {
        print_line(stderr, "wardcell: a sandbox cannot grant anything: ask the user to run this outside it");
        return EXIT_NO;
    }
    AUTO_TEXT struct text bytes = {0};
    if (encode_rules(rules, &bytes, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    const struct run_entry *run = choose_run(invocation, &options.config.surroundings);
    if (!run)
        return EXIT_ERROR;

    struct cursor message = cursor_over(bytes.data, bytes.length);
    AUTO_CLOSE int channel = -1;
    bool pending = false;
    if (check_effect(run, message, &invocation->arena, &error) == STATUS_OK &&
        send_request(run, message, &channel, &error) == STATUS_OK &&
        await_answer(run->id, channel, &pending, &error) == STATUS_OK) {
        confirm(run, rules, pending);
        return EXIT_YES;
    }
    if (error.status != STATUS_CONFLICT && error.status != STATUS_UNSUPPORTED)
        return command_fail(invocation, &error);
    print_line(stderr, "wardcell: nothing was granted: %s", error.message);
    return EXIT_NO;
}

const struct command command_grant = {
    .name = "grant",
    .summary = "Let a running sandbox reach one more host",
    .operands = "[ID]",
    .details =
        "Without an ID from `wardcell ps`, it takes the one sandbox that runs in this workspace. The grant\n"
        "ends with the run. The exit status is 1 if it is refused, as under a deny or a ceiling.\n",
    .options =
        (const struct command_option[]){
            {"tcp", "HOST:PORT", "Allow connections, never inspected", .repeatable = true},
            {"http", "'METHOD HOST[:PORT]/PATH'", "Allow HTTP and HTTPS requests", .repeatable = true},
            {"workspace", "DIR", "Use this root instead of the nearest project", .letter = 'w'},
            {0},
        },
    .most_operands = 1,
    .run = grant,
};

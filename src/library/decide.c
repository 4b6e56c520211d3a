/* Decisions in their public form. Each is made by the same code as the command's. */
#include <string.h>

#include "base/path.h"
#include "library/library.h"
#include "policy/network.h"
#include "policy/path_context.h"
#include "repository/classify.h"

struct wardcell_authorised {
    struct authorised_address core;
};

/* Every call begins with this, so a caller that ignores a failure is left with a denial. */
static enum status start_denied(wardcell_decision *decision, struct error *error)
{
    REQUIRE(decision, error);
    *decision = (wardcell_decision){.verdict = WARDCELL_DENY, .reason = WARDCELL_REASON_NEVER};
    return STATUS_OK;
}

static void cite(const wardcell_sandbox *sandbox, const struct decision *inner, wardcell_decision *decision)
{
    /* Its place gives a rule's id without fetching the rule from memory. */
    const struct rule *first = sandbox_rule(sandbox->core, 0);
    for (size_t i = 0; i < inner->rule_count && decision->rule_count < COUNT_OF(decision->rules); i++)
        decision->rules[decision->rule_count++] = &sandbox->rules[inner->rules[i] - first];
}

/* `allowed` is the public verdict if the inner one allows. */
static void publish(const wardcell_sandbox *sandbox, const struct decision *inner, wardcell_verdict allowed,
                    wardcell_decision *decision)
{
    static const wardcell_reason reasons[REASON_COUNT] = {
        [REASON_NO_GRANT] = WARDCELL_REASON_NO_GRANT, [REASON_DENY_RULE] = WARDCELL_REASON_DENY_RULE,
        [REASON_CEILING] = WARDCELL_REASON_NO_GRANT,  [REASON_NOT_LOCAL] = WARDCELL_REASON_NOT_LOCAL,
        [REASON_NEVER] = WARDCELL_REASON_NEVER,       [REASON_GRANTED] = WARDCELL_REASON_GRANTED,
        [REASON_PRIVATE] = WARDCELL_REASON_PRIVATE,   [REASON_BUILT_IN] = WARDCELL_REASON_PRIVATE,
    };
    bool is_external = inner->verdict == VERDICT_EXTERNAL;
    decision->verdict = is_external                       ? WARDCELL_EXTERNAL
                        : inner->verdict == VERDICT_ALLOW ? allowed
                                                          : WARDCELL_DENY;
    decision->reason = is_external ? WARDCELL_REASON_EXTERNAL : reasons[inner->reason];
    /* No ceiling limits `scratch`, so it must never read as a grant of the host's files. */
    if (decision->reason == WARDCELL_REASON_PRIVATE) {
        decision->private_verdict = decision->verdict;
        decision->verdict = WARDCELL_DENY;
    }
    cite(sandbox, inner, decision);
}

/* `path` is clean. */
static void judge_file(const wardcell_context *context, const char *path, wardcell_decision *decision)
{
    struct decision read;
    struct decision write;
    decide_file(context->core, path, &read, &write);
    /* Deciding reads no files, so it knows only what a path's spelling says to git. */
    const struct rule *protection =
        git_role_by_name(path) > GIT_DATA ? git_protection(context->core, path) : NULL;
    if (protection)
        write = decision_denied_by(protection);
    bool only_reads = write.verdict == VERDICT_DENY;
    if (only_reads && read.verdict == VERDICT_ALLOW)
        cite(context->sandbox, &write, decision);
    publish(context->sandbox, only_reads ? &read : &write, only_reads ? WARDCELL_READ : WARDCELL_WRITE,
            decision);
}

static void judge_socket(const wardcell_context *context, const char *path, wardcell_decision *decision)
{
    struct decision inner = decide_path(context->core, QUERY_UNIX, path);
    publish(context->sandbox, &inner, WARDCELL_ALLOW, decision);
}

typedef void path_judge(const wardcell_context *context, const char *path, wardcell_decision *decision);

static enum status ask_path(const wardcell_sandbox *sandbox, const wardcell_context *context,
                            const char *path, path_judge *judge, wardcell_decision *decision,
                            struct error *error)
{
    TRY(start_denied(decision, error));
    TRY(library_check_context(sandbox, context, error));
    REQUIRE(path, error);
    /* The core gives this answer for a path that is not clean, so a clean one is checked only once. */
    judge(context, path, decision);
    if (decision->reason != WARDCELL_REASON_NEVER)
        return STATUS_OK;
    char clean[PATTERN_MAX_BYTES + 1];
    TRY(path_check_given(path, "path", error));
    memcpy(clean, path, strlen(path) + 1);
    path_normalise(clean);
    judge(context, clean, decision);
    return STATUS_OK;
}

wardcell_status wardcell_decide_file(const wardcell_sandbox *sandbox, const wardcell_context *context,
                                     const char *path, wardcell_decision *decision, wardcell_error *out)
{
    struct error error;
    return library_result(ask_path(sandbox, context, path, judge_file, decision, &error), &error, out);
}

wardcell_status wardcell_decide_socket(const wardcell_sandbox *sandbox, const wardcell_context *context,
                                       const char *path, wardcell_decision *decision, wardcell_error *out)
{
    struct error error;
    return library_result(ask_path(sandbox, context, path, judge_socket, decision, &error), &error, out);
}

/* It relies on the public verdicts being numbered from the strictest. */
static bool is_stricter(const wardcell_decision *one, const wardcell_decision *other)
{
    return one->verdict != other->verdict ? one->verdict < other->verdict
                                          : one->private_verdict < other->private_verdict;
}

static enum status ask_root(const wardcell_sandbox *sandbox, const wardcell_context *context,
                            wardcell_root root, wardcell_decision *decision, struct error *error)
{
    TRY(start_denied(decision, error));
    TRY(library_check_context(sandbox, context, error));
    if (root < WARDCELL_ROOT_HOME || root > WARDCELL_ROOT_CURRENT)
        return error_set(error, STATUS_INVALID, "unknown root %d", root);
    FOR_EACH(value, &context->real_roots[root]) {
        wardcell_decision one = {0};
        judge_file(context, *value, &one);
        if (value == context->real_roots[root].items || is_stricter(&one, decision))
            *decision = one;
    }
    return STATUS_OK;
}

wardcell_status wardcell_decide_root(const wardcell_sandbox *sandbox, const wardcell_context *context,
                                     wardcell_root root, wardcell_decision *decision, wardcell_error *out)
{
    struct error error;
    return library_result(ask_root(sandbox, context, root, decision, &error), &error, out);
}

_Static_assert(sizeof(wardcell_address) == sizeof(struct address), "answers are read in place");

/* `resolved` comes to point at `parsed`. */
static enum status read_destination(const wardcell_destination *destination, struct destination *parsed,
                                    struct resolved *resolved, struct error *error)
{
    REQUIRE_OPTIONS(destination, error);
    REQUIRE(destination->host, error);
    if (destination->answer_count > 0)
        REQUIRE(destination->answers, error);
    *resolved =
        (struct resolved){parsed, (const struct address *)destination->answers, destination->answer_count};
    if (destination->port == 0)
        return error_set(error, STATUS_INVALID, "the destination has no port");
    const char *host = destination->host;
    /* Anything else with a colon must be a bare IPv6 address, so that `host:port` cannot bring a second
     * port. */
    if (!strchr(host, ':') || (*host == '[' && string_ends_with(host, "]")))
        return destination_parse(host, destination->port, parsed, error);
    *parsed = (struct destination){.port = destination->port};
    if (!address_parse(host, &parsed->address))
        return error_set(error, STATUS_INVALID, "`%.300s` is not a name or an address alone", host);
    return STATUS_OK;
}

/* The core would assume a public address. */
static bool resolved_to_nothing(const wardcell_destination *destination)
{
    return destination->answers && destination->answer_count == 0;
}

static wardcell_verdict verdict_of(enum passage passage)
{
    return passage == PASSAGE_TUNNEL ? WARDCELL_ALLOW : WARDCELL_HTTP_ONLY;
}

static enum status ask_connection(const wardcell_sandbox *sandbox, const wardcell_destination *destination,
                                  wardcell_decision *decision, struct error *error)
{
    struct destination parsed;
    struct resolved resolved;
    TRY(start_denied(decision, error));
    REQUIRE(sandbox, error);
    TRY(read_destination(destination, &parsed, &resolved, error));
    if (resolved_to_nothing(destination))
        return STATUS_OK;
    enum passage passage;
    struct decision inner = decide_connection(sandbox->core, &resolved, &passage);
    publish(sandbox, &inner, verdict_of(passage), decision);
    return STATUS_OK;
}

wardcell_status wardcell_decide_connection(const wardcell_sandbox *sandbox,
                                           const wardcell_destination *destination,
                                           wardcell_decision *decision, wardcell_error *out)
{
    struct error error;
    return library_result(ask_connection(sandbox, destination, decision, &error), &error, out);
}

static enum status ask_request(const wardcell_sandbox *sandbox, const wardcell_destination *destination,
                               const wardcell_request *request, wardcell_decision *decision,
                               struct error *error)
{
    struct destination parsed;
    struct resolved resolved;
    TRY(start_denied(decision, error));
    REQUIRE(sandbox, error);
    TRY(read_destination(destination, &parsed, &resolved, error));
    REQUIRE_OPTIONS(request, error);
    REQUIRE(request->method, error);
    REQUIRE(request->target, error);
    if (resolved_to_nothing(destination))
        return STATUS_OK;
    struct request asked = {request->method, request->target, request->overrides,
                            library_strings(request->overrides).count};
    struct decision inner = decide_request(sandbox->core, &resolved, &asked);
    publish(sandbox, &inner, WARDCELL_ALLOW, decision);
    return STATUS_OK;
}

wardcell_status wardcell_decide_request(const wardcell_sandbox *sandbox,
                                        const wardcell_destination *destination,
                                        const wardcell_request *request, wardcell_decision *decision,
                                        wardcell_error *out)
{
    struct error error;
    return library_result(ask_request(sandbox, destination, request, decision, &error), &error, out);
}

static enum status authorise(const wardcell_sandbox *sandbox, const wardcell_destination *destination,
                             const wardcell_address *address, uint16_t port, wardcell_decision *decision,
                             wardcell_authorised **authorised, struct error *error)
{
    struct destination parsed;
    struct resolved resolved;
    if (authorised)
        *authorised = NULL;
    TRY(start_denied(decision, error));
    REQUIRE(authorised, error);
    REQUIRE(sandbox, error);
    REQUIRE(address, error);
    TRY(read_destination(destination, &parsed, &resolved, error));
    AUTO_FREE wardcell_authorised *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    struct decision inner =
        authorise_connection(sandbox->core, &resolved, (const struct address *)address, port, &created->core);
    publish(sandbox, &inner, verdict_of(created->core.passage), decision);
    if (inner.verdict == VERDICT_ALLOW)
        *authorised = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_authorise(const wardcell_sandbox *sandbox, const wardcell_destination *destination,
                                   const wardcell_address *address, uint16_t port,
                                   wardcell_decision *decision, wardcell_authorised **authorised,
                                   wardcell_error *out)
{
    struct error error;
    return library_result(authorise(sandbox, destination, address, port, decision, authorised, &error),
                          &error, out);
}

wardcell_verdict wardcell_authorised_get(const wardcell_authorised *authorised, wardcell_address *address,
                                         uint16_t *port)
{
    if (!authorised || !address || !port)
        return WARDCELL_DENY;
    memcpy(address->bytes, authorised->core.address.bytes, sizeof address->bytes);
    *port = authorised->core.port;
    return verdict_of(authorised->core.passage);
}

void wardcell_authorised_free(wardcell_authorised *authorised)
{
    free(authorised);
}

/* Finds the grants that a ceiling cuts. A grant is tried on its most general members: the top of a tree, a
 * name that no rule spells out, the ends of a range, the ports just past a ceiling's. A deny that merely
 * carves something out of a grant is normal, and is not reported. */
#include "cli/cuts.h"

#include <stdio.h>
#include <string.h>

#include "cli/query.h"
#include "host/builtin.h"
#include "policy/copies.h"
#include "policy/environment.h"
#include "policy/explanation.h"
#include "policy/rule_text.h"
#include "policy/syscalls.h"

#define ANY_NAME "any-name"

enum {
    MAX_PORT_EDGES = 32 /* each is tried for every range */
};

/* The ports that follow a range that some ceiling grants. */
struct port_edges {
    uint16_t items[MAX_PORT_EDGES];
    size_t count;
};

struct trial {
    const struct loaded *loaded;
    const struct port_edges *edges;
    const struct rule *rule;
    struct rule_review *review;
    struct text cut; /* describes the first member that was lost to a ceiling, or else to a deny */
    size_t tried;
    size_t lost;
    size_t denied;
};

/* Returns whether this is now the member that is described. */
PRINTF_LIKE(3) static bool record(struct trial *trial, struct decision decision, const char *format, ...)
{
    trial->tried++;
    bool by_deny = decision.reason == REASON_DENY_RULE;
    bool by_ceiling =
        decision.reason == REASON_CEILING || (decision.reason == REASON_NOT_LOCAL && decision.constraint > 0);
    if (decision.verdict != VERDICT_DENY || !(by_deny || by_ceiling || decision.reason == REASON_INSPECTED))
        return false;
    bool is_described = trial->lost > (by_deny ? 0 : trial->denied);
    trial->lost++;
    trial->denied += by_deny;
    if (is_described)
        return false;
    text_truncate(&trial->cut, 0);
    char query[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(query, sizeof query, format, arguments);
    va_end(arguments);
    text_format(&trial->cut, "`%s` fails: ", query);
    decision_append_reason(&trial->cut, trial->loaded->sandbox, &decision);
    return true;
}

static void try_places(struct trial *trial, enum query_kind kind)
{
    const struct path_context *context = trial->loaded->located.context;
    enum path_root root = trial->rule->path.root;
    const char *file = trial->rule->source.origin.file;
    bool own_choice = root != ROOT_SYSTEM && !(file && string_starts_with(file, BUILTIN_PREFIX));
    FOR_EACH(place, &trial->review->places) {
        if ((*place)->refused_link || ((*place)->type == 0 && !own_choice))
            continue;
        const char *path = (*place)->real;
        if (record(trial, decide_path(context, kind, path), "%s %s", query_kind_name(kind), path) &&
            kind == QUERY_WRITE && decide_path(context, QUERY_READ, path).verdict == VERDICT_ALLOW)
            text_append(&trial->cut, "; reading stays allowed");
    }
}

static bool token_accepts(const struct glob_token *token, char character)
{
    return component_matches(&(struct component){COMPONENT_GLOB, .tokens = token, .token_count = 1},
                             &character, 1);
}

static void append_member(struct text *text, const struct component *component, const char *any)
{
    if (component->kind == COMPONENT_LITERAL)
        text_append(text, component->text);
    if (component->kind == COMPONENT_ANY_DEPTH)
        text_format(text, "%s/%s", any, any);
    for (size_t i = 0; component->kind == COMPONENT_GLOB && i < component->token_count; i++) {
        const struct glob_token *token = &component->tokens[i];
        char character = '~';
        while (!token->star && character > '!' && !token_accepts(token, character))
            character--;
        text_append_bytes(text, token->star ? any : &character, token->star ? strlen(any) : 1);
    }
}

static void try_request(struct trial *trial, const struct destination *destination, const char *endpoint,
                        const struct pattern *path)
{
    AUTO_TEXT struct text target = {0};
    for (size_t i = 0; i < path->count; i++) {
        text_append(&target, "/");
        append_member(&target, &path->components[i], ANY_NAME);
    }
    trial->cut.failed = trial->cut.failed || target.failed;
    const char *method = trial->rule->network.method;
    struct request request = {method ? method : "ANY", .target = target.length > 0 ? target.data : "/"};
    record(trial, query_decide_connection(trial->loaded, destination, &request), "http %s %s://%s%s",
           request.method, destination->port == 80 ? "http" : "https", endpoint, request.target);
}

static void try_destination(struct trial *trial, const struct destination *destination)
{
    char endpoint[DESTINATION_TEXT_SIZE];
    destination_format(destination, endpoint);
    if (trial->rule->source.kind == RULE_ALLOW_TCP)
        record(trial, query_decide_connection(trial->loaded, destination, NULL), "tcp %s", endpoint);
    else
        FOR_EACH(path, &trial->rule->network.paths)
            try_request(trial, destination, endpoint, path);
}

static void try_port(struct trial *trial, struct destination *destination, uint16_t port)
{
    destination->port = port;
    if (trial->rule->source.kind == RULE_ALLOW_INBOUND)
        record(trial, decide_inbound(trial->loaded->sandbox, port), "inbound %u", port);
    else
        try_destination(trial, destination);
}

static void try_ports(struct trial *trial, struct destination *destination)
{
    const struct host_pattern *host = &trial->rule->network.host;
    for (const struct port_range *range = host->ports; range < host->ports + host->port_count; range++) {
        uint16_t ports[] = {range->low, range->high, (uint16_t)((range->low + range->high) / 2)};
        for (size_t i = 0; i < (range->low == range->high ? 1 : COUNT_OF(ports)); i++)
            try_port(trial, destination, ports[i]);
        FOR_EACH(edge, trial->edges)
            if (*edge > range->low && *edge < range->high)
                try_port(trial, destination, *edge);
    }
}

static void try_hosts(struct trial *trial)
{
    const struct host_pattern *host = &trial->rule->network.host;
    struct destination destination = {.address = host->range.base};
    if (host->kind != HOST_RANGE)
        snprintf(destination.name, sizeof destination.name, "%s%s",
                 host->kind == HOST_NAME ? "" : ANY_NAME ".",
                 host->kind == HOST_ANY ? "example" : host->name);
    try_ports(trial, &destination);
    if (host->kind != HOST_RANGE || host->range.prefix == 128)
        return;
    for (unsigned bit = host->range.prefix; bit < 128; bit++)
        destination.address.bytes[bit / 8] |= 0x80 >> bit % 8;
    try_ports(trial, &destination);
}

static void try_variable(struct trial *trial, const char *name)
{
    record(trial, decide_variable(trial->loaded->sandbox, name), "env %s", name);
}

static void try_variables(struct trial *trial)
{
    AUTO_TEXT struct text name = {0};
    append_member(&name, &trial->rule->variable, "ANY_NAME");
    trial->cut.failed = trial->cut.failed || name.failed;
    try_variable(trial, text_string(&name));
}

static void try_inherit(struct trial *trial)
{
    if (trial->rule->inherit == INHERIT_NONE)
        return;
    for (const char *const *name = core_variables; *name; name++)
        try_variable(trial, *name);
    try_variable(trial, "LC_ANY_NAME");
    if (trial->rule->inherit == INHERIT_ALL)
        try_variable(trial, "ANY_NAME");
}

static void try_set(struct trial *trial)
{
    try_variable(trial, trial->rule->source.name);
    for (size_t i = 1; i < sandbox_constraint_count(trial->loaded->sandbox); i++) {
        const struct constraint *ceiling = sandbox_constraint(trial->loaded->sandbox, i);
        FOR_EACH(rule, &ceiling->by_kind[RULE_ENV_SET])
            if (trial->lost == 0 && strcmp((*rule)->source.name, trial->rule->source.name) == 0 &&
                settings_differ(*rule, trial->rule) && ++trial->lost)
                text_format(&trial->cut, "ceiling '%s' sets another value", ceiling->origin.fragment);
    }
}

static void try_local_range(struct trial *trial)
{
    const struct address_range *range = &trial->rule->network.host.range;
    for (size_t i = 1; i < sandbox_constraint_count(trial->loaded->sandbox); i++) {
        const struct constraint *ceiling = sandbox_constraint(trial->loaded->sandbox, i);
        bool covered = false;
        FOR_EACH(rule, &ceiling->by_kind[RULE_ALLOW_LOCAL]) {
            const struct address_range *limit = &(*rule)->network.host.range;
            covered = covered || (limit->prefix <= range->prefix && address_in_range(&range->base, limit));
        }
        if (!covered && trial->lost++ == 0)
            text_format(&trial->cut, "ceiling '%s' has no `allow_local` entry that covers it",
                        ceiling->origin.fragment);
    }
}

static void try_copies(struct trial *trial)
{
    const struct rule *rule = trial->rule;
    FOR_EACH(place, &trial->review->places)
        if ((*place)->type != 0)
            record(trial, decide_copy(trial->loaded->located.context, rule, (*place)->real), "%s %s",
                   rule->source.kind == RULE_LOGIN ? "write" : "read", (*place)->real);
}

static void try_injection(struct trial *trial)
{
    if (injection_is_admitted(trial->loaded->sandbox, trial->rule))
        return;
    trial->lost++;
    text_append(&trial->cut, "it applies only if every ceiling has the same host, header and value");
}

static void try_rule(struct trial *trial)
{
    const struct rule_source *source = &trial->rule->source;
    switch (source->kind) {
    case RULE_ALLOW_READ:
        try_places(trial, QUERY_READ);
        break;
    case RULE_ALLOW_WRITE:
    case RULE_SCRATCH:
    case RULE_CACHE:
        try_places(trial, QUERY_WRITE);
        break;
    case RULE_COPY:
    case RULE_LOGIN:
        try_copies(trial);
        break;
    case RULE_ALLOW_UNIX:
        try_places(trial, QUERY_UNIX);
        break;
    case RULE_ALLOW_DEVICE:
        try_places(trial, QUERY_DEVICE);
        break;
    case RULE_ALLOW_REQUEST:
    case RULE_ALLOW_TCP:
        try_hosts(trial);
        break;
    case RULE_ALLOW_INBOUND:
        try_ports(trial, &(struct destination){0});
        break;
    case RULE_ALLOW_LOCAL:
        try_local_range(trial);
        break;
    case RULE_INJECT_HEADER:
        try_injection(trial);
        break;
    case RULE_ENV_INHERIT:
        try_inherit(trial);
        break;
    case RULE_ENV_ALLOW:
        try_variables(trial);
        break;
    case RULE_ENV_SET:
        try_set(trial);
        break;
    case RULE_ALLOW_SYSCALL:
        record(trial, decide_syscall(trial->loaded->sandbox, source->value), "syscall %s", source->value);
        break;
    default:
        break;
    }
}

static void add_edge(struct port_edges *edges, uint16_t port)
{
    FOR_EACH(edge, edges)
        if (*edge == port)
            return;
    if (edges->count < MAX_PORT_EDGES)
        edges->items[edges->count++] = port;
}

static struct port_edges find_edges(const struct sandbox *sandbox)
{
    struct port_edges edges = {0};
    for (size_t i = 1; i < sandbox_constraint_count(sandbox); i++) {
        FOR_EACH(rule, &sandbox_constraint(sandbox, i)->rules) {
            if ((*rule)->source.kind != RULE_ALLOW_TCP && (*rule)->source.kind != RULE_ALLOW_REQUEST)
                continue;
            const struct host_pattern *host = &(*rule)->network.host;
            for (size_t range = 0; range < host->port_count; range++)
                add_edge(&edges, (uint16_t)(host->ports[range].high + 1));
        }
    }
    return edges;
}

static enum status review_rule(const struct loaded *loaded, const struct port_edges *edges,
                               const struct rule *rule, struct arena *arena, struct rule_review *review,
                               struct error *error)
{
    struct trial trial = {loaded, edges, rule, .review = review};
    try_rule(&trial);
    AUTO_TEXT struct text cut = trial.cut;
    TRY(text_status(&cut, error));
    if (trial.lost == 0 ||
        (trial.denied == trial.lost && trial.lost < trial.tried && !rule_field(rule->source.kind)->is_path))
        return STATUS_OK;
    review->by_deny = trial.denied == trial.tried && trial.denied > 0;
    review->cut = arena_copy(arena, text_string(&cut));
    return review->cut ? STATUS_OK : error_no_memory(error);
}

enum status review_rules(const struct loaded *loaded, struct arena *arena, struct rule_review **reviews,
                         struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < sandbox_constraint_count(loaded->sandbox); i++)
        count += sandbox_constraint(loaded->sandbox, i)->rules.count;
    *reviews = arena_allocate(arena, count, sizeof **reviews);
    if (!*reviews)
        return error_no_memory(error);
    FOR_EACH(place, &loaded->located.places)
        if (!LIST_APPEND(arena, &(*reviews)[place->rule->id].places, place))
            return error_no_memory(error);
    struct port_edges edges = find_edges(loaded->sandbox);
    FOR_EACH(rule, &sandbox_constraint(loaded->sandbox, 0)->rules)
        TRY(review_rule(loaded, &edges, *rule, arena, &(*reviews)[(*rule)->id], error));
    return STATUS_OK;
}

enum status review_network_rule(const struct loaded *loaded, const struct rule *rule, struct arena *arena,
                                struct rule_review *review, struct error *error)
{
    struct port_edges edges = find_edges(loaded->sandbox);
    return review_rule(loaded, &edges, rule, arena, review, error);
}

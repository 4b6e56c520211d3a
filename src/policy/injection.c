/* Injected headers: which apply to a request, and their values. There are few, so they are simply scanned.
 *
 * A secret goes only where its own block's requests do. A grant elsewhere for the same host lets a request
 * pass, but without the header. A ceiling must repeat the injection, so that a request cannot send one of the
 * user's variables to a host that the ceiling merely allows. */
#include "policy/ascii.h"
#include "policy/explanation.h"
#include "policy/internal.h"
#include "policy/network.h"
#include "policy/parse.h"

static bool is_localhost(const struct host_pattern *host)
{
    return host->kind == HOST_NAME ? strcmp(host->name, "localhost") == 0
                                   : address_is_localhost(&host->range.base);
}

/* Whether one destination can match two exact hosts. */
static bool hosts_meet(const struct host_pattern *left, const struct host_pattern *right)
{
    bool ports_meet = false;
    for (unsigned i = 0; i < left->port_count; i++)
        for (unsigned j = 0; j < right->port_count; j++)
            ports_meet |=
                left->ports[i].low <= right->ports[j].high && right->ports[j].low <= left->ports[i].high;
    if (!ports_meet)
        return false;
    if (left->kind != right->kind)
        return is_localhost(left) && is_localhost(right);
    return left->kind == HOST_NAME ? strcmp(left->name, right->name) == 0
                                   : address_in_range(&left->range.base, &right->range);
}

static bool same_header(const struct rule *left, const struct rule *right)
{
    return ascii_equal_blind(left->source.name, right->source.name);
}

static bool same_injection(const struct rule *left, const struct rule *right)
{
    return same_header(left, right) && strcmp(left->source.value, right->source.value) == 0;
}

/* Whether two injections cannot both set their header. */
static bool competes(const struct rule *left, const struct rule *right)
{
    return same_header(left, right) &&
           (same_injection(left, right) || !(left->source.is_alternative || right->source.is_alternative));
}

static bool has_header(const struct rule *const *rules, size_t count, const struct rule *rule)
{
    for (size_t i = 0; i < count; i++)
        if (competes(rules[i], rule))
            return true;
    return false;
}

/* Every header that could apply together with this one must fit in request_injections(), which would
 * otherwise leave one out in silence. */
static enum status check_injection(const struct rules *injections, const struct rule *rule,
                                   struct error *error)
{
    const struct rule *headers[REQUEST_MAX_INJECTIONS];
    size_t count = 0;
    FOR_EACH(other, injections) {
        if (!hosts_meet(&rule->network.host, &(*other)->network.host))
            continue;
        if ((*other)->id < rule->id && competes(rule, *other) && !same_injection(rule, *other))
            return rule_error(error, STATUS_CONFLICT, rule, "conflicts with the injection", *other);
        if (has_header(headers, count, *other))
            continue;
        if (count == REQUEST_MAX_INJECTIONS)
            return rule_error(error, STATUS_LIMIT, *other, "is past the limit of 32 injected headers a host",
                              NULL);
        headers[count++] = *other;
    }
    return STATUS_OK;
}

enum status injections_check(const struct sandbox *sandbox, struct error *error)
{
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct rules *injections = rules_of(sandbox, i, RULE_INJECT_HEADER);
        FOR_EACH(rule, injections)
            TRY(check_injection(injections, *rule, error));
    }
    return STATUS_OK;
}

static bool applies(const struct sandbox *sandbox, const struct rule *rule,
                    const struct destination *destination, const struct request *request)
{
    return host_pattern_matches(&rule->network.host, false, destination) &&
           block_allows(sandbox, rule, request);
}

/* Whether every ceiling has the same injection. With a request, its block must allow that too. */
static bool ceilings_admit(const struct sandbox *sandbox, const struct rule *rule,
                           const struct destination *destination, const struct request *request)
{
    for (size_t i = 1; i < sandbox->constraint_count; i++) {
        bool admitted = false;
        FOR_EACH(other, rules_of(sandbox, i, RULE_INJECT_HEADER))
            admitted = admitted || (same_injection(rule, *other) &&
                                    (request ? applies(sandbox, *other, destination, request)
                                             : hosts_meet(&rule->network.host, &(*other)->network.host)));
        if (!admitted)
            return false;
    }
    return true;
}

bool injection_is_admitted(const struct sandbox *sandbox, const struct rule *rule)
{
    return ceilings_admit(sandbox, rule, NULL, NULL);
}

size_t request_injections(const struct sandbox *sandbox, const struct destination *destination,
                          const struct request *request, const struct rule *rules[REQUEST_MAX_INJECTIONS])
{
    size_t count = 0;
    FOR_EACH(rule, rules_of(sandbox, 0, RULE_INJECT_HEADER))
        if (count < REQUEST_MAX_INJECTIONS && !has_header(rules, count, *rule) &&
            applies(sandbox, *rule, destination, request) &&
            ceilings_admit(sandbox, *rule, destination, request))
            rules[count++] = *rule;
    return count;
}

/* A run of plain text in a value, or the name of a variable. */
struct piece {
    const char *text;
    size_t length;
    bool is_variable;
};

/* Takes the next piece of a validated value. Returns false at its end. */
static bool next_piece(const char **rest, struct piece *piece)
{
    const char *text = *rest;
    size_t name_length = variable_reference_length(text);
    if (name_length > 0) {
        *piece = (struct piece){text + strlen(VARIABLE_OPENING), name_length, true};
        *rest = piece->text + name_length + 1;
    } else {
        *piece = (struct piece){text, *text == '$' ? 1 : strcspn(text, "$"), false};
        *rest += piece->length + string_starts_with(text, "$$");
    }
    return *text;
}

/* A line break in the value would end the field, and start another of the variable's making. */
static enum status append_variable(const struct rule *rule, const char *name, char *const *environment,
                                   struct text *value, struct error *error)
{
    const char *found = environment_value(environment, name);
    const char *fault = found && *found ? NULL : "is unset or empty";
    for (const char *next = found; next && *next; next++)
        if (ascii_is_control(*next) && *next != '\t')
            fault = "holds a line break or another control character";
    if (!fault) {
        text_append(value, found);
        return STATUS_OK;
    }
    AUTO_TEXT struct text problem = {0};
    text_format(&problem, "needs the variable `%s`, which %s", name, fault);
    TRY(text_status(&problem, error));
    return rule_error(error, STATUS_INVALID, rule, text_string(&problem), NULL);
}

enum status injection_expand(const struct rule *rule, char *const *environment, struct text *value,
                             struct error *error)
{
    struct piece piece;
    for (const char *rest = rule->source.value; next_piece(&rest, &piece);) {
        if (!piece.is_variable) {
            text_append_bytes(value, piece.text, piece.length);
            continue;
        }
        AUTO_FREE char *name = strndup(piece.text, piece.length);
        if (!name)
            return error_no_memory(error);
        TRY(append_variable(rule, name, environment, value, error));
    }
    return text_status(value, error);
}

bool injection_append_variables(const struct rule *rule, struct arena *arena, struct strings *names)
{
    struct piece piece;
    for (const char *rest = rule->source.value; next_piece(&rest, &piece);) {
        if (!piece.is_variable)
            continue;
        const char *name = arena_copy_bytes(arena, piece.text, piece.length);
        if (!name || (!strings_contain(names, name) && !LIST_APPEND(arena, names, name)))
            return false;
    }
    return true;
}

enum status injection_variables(const struct sandbox *sandbox, struct arena *arena, struct strings *names,
                                struct error *error)
{
    FOR_EACH(rule, rules_of(sandbox, 0, RULE_INJECT_HEADER))
        if (!injection_append_variables(*rule, arena, names))
            return error_no_memory(error);
    return STATUS_OK;
}

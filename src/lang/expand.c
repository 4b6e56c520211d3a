/* Expands programs, base URLs, optional injections and defaults of variables. What comes out is judged like
 * any other rule, so ceilings, `explain` and the backends need not know where it came from. A variable's
 * value is the user's, and may be a secret: it is never read as a pattern, and no message quotes it. */
#include "lang/expand.h"

#include <strings.h>

#include "policy/ascii.h"
#include "policy/host.h"
#include "policy/policy.h"

#define REFERENCE_OPENING "${env."
#define ANY_PROGRAM_DIRECTORY "/(installation)"
#define ANY_HOST_SUFFIX ".variable.invalid"

/* `${env.NAME:-fallback}` or `${env.NAME}` as a whole value. */
struct reference {
    const char *name;
    const char *fallback; /* may be NULL */
};

struct base_url {
    const char *host; /* with its port */
    const char *path; /* empty, or from a slash and without one at the end */
    enum host_origin origin;
};

struct base_urls {
    LIST_OF(struct base_url);
};

static bool stands_for_any(const struct expansion *expansion)
{
    return expansion->machine && expansion->machine->stands_for_any;
}

/* NULL if it is unset or empty. */
static const char *value_of(const struct expansion *expansion, const char *name)
{
    const char *value = expansion->machine ? environment_value(expansion->machine->environment, name) : NULL;
    return value && *value ? value : NULL;
}

/* Leaves the name NULL if the text is something else. */
static enum status read_reference(struct arena *arena, const char *text, struct reference *reference,
                                  struct error *error)
{
    *reference = (struct reference){0};
    if (!string_starts_with(text, REFERENCE_OPENING) || !string_ends_with(text, "}"))
        return STATUS_OK;
    char *name = arena_copy(arena, text + strlen(REFERENCE_OPENING));
    if (!name)
        return error_no_memory(error);
    name[strlen(name) - 1] = '\0';
    char *end = name + strspn(name, ASCII_WORD);
    if (end == name || (*end && !string_starts_with(end, ":-")))
        return STATUS_OK;
    *reference = (struct reference){name, *end ? end + strlen(":-") : NULL};
    *end = '\0';
    return STATUS_OK;
}

static enum status add(struct expansion *expansion, struct expanded_rules *rules, struct rule_source source,
                       bool applies, struct error *error)
{
    return source.value && LIST_APPEND(&expansion->arena, rules, (struct expanded_rule){source, applies})
               ? STATUS_OK
               : error_no_memory(error);
}

/* The path goes into a rule's pattern, so it may hold no wildcard, brace or space. */
static enum status add_url(struct arena *arena, const char *text, enum host_origin origin,
                           struct base_urls *urls, struct error *error)
{
    bool secure = strncasecmp(text, "https://", strlen("https://")) == 0;
    if (!secure && strncasecmp(text, "http://", strlen("http://")) != 0)
        return error_set(error, STATUS_INVALID, "it must start with `https://` or `http://`");
    const char *host = strchr(text, '/') + 2;
    const char *path = host + strspn(host, ASCII_WORD "-.:[]");
    if ((*path && *path != '/') || path[strspn(path, ASCII_WORD "-./:~@+=%")])
        return error_set(error, STATUS_INVALID,
                         "it must be a host and a plain path, with no user, password, query or space");
    struct destination destination;
    const char *authority = arena_copy_bytes(arena, host, (size_t)(path - host));
    if (!authority)
        return error_no_memory(error);
    if (destination_parse(authority, secure ? 443 : 80, &destination, error) != STATUS_OK)
        return error_set(error, STATUS_INVALID, "its host or port is not valid");

    char endpoint[DESTINATION_TEXT_SIZE];
    destination_format(&destination, endpoint);
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    struct base_url url = {arena_copy(arena, endpoint), arena_copy_bytes(arena, path, length),
                           secure ? origin : HOST_FROM_PLAIN_URL};
    return url.host && url.path && LIST_APPEND(arena, urls, url) ? STATUS_OK : error_no_memory(error);
}

/* A host that no other rule names, so that a comparison finds whatever a rule permits there. */
static enum status add_any_url(struct arena *arena, const char *variable, struct base_urls *urls,
                               struct error *error)
{
    struct base_url url = {arena_format(arena, "%s" ANY_HOST_SUFFIX ":443", variable), "", HOST_FROM_URL};
    return url.host && LIST_APPEND(arena, urls, url) ? STATUS_OK : error_no_memory(error);
}

static enum status find_urls(struct expansion *expansion, enum rule_kind kind, const char *label,
                             struct base_urls *urls, struct error *error)
{
    struct arena *arena = &expansion->arena;
    struct reference reference;
    TRY(read_reference(arena, label, &reference, error));
    if (kind == RULE_DENY_REQUEST)
        return error_set(error, STATUS_INVALID, "a deny names its host: only `allow_http` takes a variable");
    if (!reference.name)
        return error_set(error, STATUS_INVALID,
                         "write a base URL as `${env.NAME}` or `${env.NAME:-https://api.example.com}`");
    if (reference.fallback && !string_starts_with(reference.fallback, "https://"))
        return error_set(error, STATUS_INVALID, "the default of `%s` must start with `https://`",
                         reference.name);
    if (reference.fallback && add_url(arena, reference.fallback, HOST_WRITTEN, urls, error) != STATUS_OK)
        return error_wrap(error, "the default of `%s` is not a base URL", reference.name);
    if (stands_for_any(expansion))
        TRY(add_any_url(arena, reference.name, urls, error));
    const char *value = value_of(expansion, reference.name);
    if (!value)
        return STATUS_OK;
    if (!stands_for_any(expansion))
        urls->count = 0;
    return add_url(arena, value, HOST_FROM_URL, urls, error) == STATUS_OK
               ? STATUS_OK
               : error_wrap(error, "the variable `%s` is not a base URL", reference.name);
}

enum status expand_check_label(struct expansion *expansion, enum rule_kind kind, const char *label,
                               struct error *error)
{
    if (*label != '$')
        return policy_check_host(kind, label, error);
    struct base_urls urls = {0};
    TRY(find_urls(expansion, kind, label, &urls, error));
    FOR_EACH(url, &urls)
        TRY(policy_check_host(kind, url->host, error));
    return STATUS_OK;
}

static bool is_on_this_machine(const struct base_url *url)
{
    struct destination destination;
    struct error unused;
    return destination_parse(url->host, 0, &destination, &unused) == STATUS_OK &&
           (destination.name[0] ? strcmp(destination.name, "localhost") == 0
                                : address_is_loopback(&destination.address));
}

static enum status add_under_url(struct expansion *expansion, struct rule_source source, bool applies,
                                 const struct base_url *url, struct expanded_rules *rules,
                                 struct error *error)
{
    /* The gateway sends a header in clear text for such a rule, so none may name another machine. */
    if (source.kind == RULE_INJECT_HEADER && url->origin == HOST_FROM_PLAIN_URL && !is_on_this_machine(url)) {
        if (applies && !stands_for_any(expansion))
            return error_set(error, STATUS_INVALID,
                             "the header would cross the network in clear text: give `%.200s` a URL with "
                             "`https://`, or one on localhost",
                             source.host);
        applies = false;
    }
    source.host = url->host;
    source.host_origin = url->origin;
    const char *path = source.kind == RULE_ALLOW_REQUEST ? strstr(source.value, " /") : NULL;
    if (path)
        source.value = arena_format(&expansion->arena, "%.*s %s%s", (int)(path - source.value), source.value,
                                    url->path, path + 1);
    return add(expansion, rules, source, applies, error);
}

static enum status add_under_label(struct expansion *expansion, struct rule_source source, bool applies,
                                   struct expanded_rules *rules, struct error *error)
{
    if (!source.host || *source.host != '$')
        return add(expansion, rules, source, applies, error);
    struct base_urls urls = {0};
    TRY(find_urls(expansion, source.kind, source.host, &urls, error));
    FOR_EACH(url, &urls)
        TRY(add_under_url(expansion, source, applies, url, rules, error));
    /* With no URL the rule does not apply. It is still validated, under a host that cannot exist. */
    source.host = "unset" ANY_HOST_SUFFIX;
    return urls.count > 0 ? STATUS_OK : add(expansion, rules, source, false, error);
}

static enum status are_all_set(struct expansion *expansion, const char *value, bool *all, struct error *error)
{
    size_t count = 0;
    *all = true;
    for (; (value = strchr(value, '$')); value += 1 + (value[1] == '$')) {
        if (!string_starts_with(value, REFERENCE_OPENING))
            continue;
        const char *start = value + strlen(REFERENCE_OPENING);
        const char *name = arena_copy_bytes(&expansion->arena, start, strspn(start, ASCII_WORD));
        if (!name)
            return error_no_memory(error);
        *all = *all && value_of(expansion, name);
        count++;
    }
    return count > 0 ? STATUS_OK
                     : error_set(error, STATUS_INVALID,
                                 "the value names no variable: write `${env.NAME}`, or use `inject_headers`");
}

/* Of several entries for one header, the first whose variables are set counts. */
static enum status expand_injection(struct expansion *expansion, struct rule_source source,
                                    struct expanded_rules *rules, struct error *error)
{
    bool applies;
    TRY(are_all_set(expansion, source.value, &applies, error));
    FOR_EACH(header, &expansion->injected)
        applies = applies && !ascii_equal_blind(*header, source.name);
    if (applies && !LIST_APPEND(&expansion->arena, &expansion->injected, source.name))
        return error_no_memory(error);
    source.is_alternative = stands_for_any(expansion);
    return add_under_label(expansion, source, applies || source.is_alternative, rules, error);
}

/* A name has no slash, so a policy can ask only for what is installed under it, and cannot choose a path. The
 * paths that are found are literal. */
static enum status expand_program(struct expansion *expansion, struct rule_source source,
                                  struct expanded_rules *rules, struct error *error)
{
    const char *name = source.value;
    const struct machine *machine = expansion->machine;
    if (!ascii_is_word(*name) || name[strspn(name, ASCII_WORD "-.+")])
        return error_set(error, STATUS_INVALID,
                         "`%.200s` is not a program's name, such as `node`: grant a path with `allow_read`",
                         name);
    struct strings paths = {0};
    if (machine)
        TRY(machine->find_program(machine->state, name, &expansion->arena, &paths, error));
    if (stands_for_any(expansion) &&
        !LIST_APPEND(&expansion->arena, &paths,
                     arena_format(&expansion->arena, ANY_PROGRAM_DIRECTORY "/%s", name)))
        return error_no_memory(error);
    source.literal = true;
    FOR_EACH(path, &paths) {
        source.value = *path;
        TRY(add(expansion, rules, source, true, error));
    }
    return STATUS_OK;
}

/* A variable that is set already passes as with `allow`, so that its value is in no rule. */
static enum status expand_setting(struct expansion *expansion, struct rule_source source,
                                  struct expanded_rules *rules, struct error *error)
{
    struct reference reference;
    TRY(read_reference(&expansion->arena, source.value, &reference, error));
    if (!reference.fallback || strcmp(reference.name, source.name) != 0)
        return add(expansion, rules, source, true, error);
    bool passes = value_of(expansion, source.name) && !stands_for_any(expansion);
    source.value = stands_for_any(expansion)
                       ? arena_format(&expansion->arena, "%s (or its value outside)", reference.fallback)
                       : reference.fallback;
    TRY(add(expansion, rules, source, !passes, error));
    struct rule_source allow = {RULE_ENV_ALLOW, .value = source.name, .origin = source.origin};
    return passes || stands_for_any(expansion) ? add(expansion, rules, allow, true, error) : STATUS_OK;
}

enum status expand_rule(struct expansion *expansion, const char *field, const struct rule_source *written,
                        struct expanded_rules *rules, struct error *error)
{
    if (strcmp(field, PROGRAMS_FIELD) == 0)
        return expand_program(expansion, *written, rules, error);
    if (strcmp(field, OPTIONAL_INJECTION_FIELD) == 0)
        return expand_injection(expansion, *written, rules, error);
    if (written->kind == RULE_ENV_SET)
        return expand_setting(expansion, *written, rules, error);
    return add_under_label(expansion, *written, true, rules, error);
}

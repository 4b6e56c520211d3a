/* Understands the values in a `net` block, other than socket paths. */
#include "policy/ascii.h"
#include "policy/host.h"
#include "policy/parse.h"
#include "policy/parse_typos.h"
#include "policy/pattern_text.h"
#include "policy/readings.h"

static const struct port_range every_port = {1, UINT16_MAX};

static enum status parse_host(struct value_parser *parser, enum rule_kind kind, const char *text,
                              struct host_pattern *host)
{
    TRY(parse_check_text(text, "host", parser->error));
    TRY(host_pattern_parse(parser->arena, text, host, parser->error));
    return refuse_host_typo(kind, text, host, parser->error);
}

/* A missing port is read in the way that allows less: every port for a deny, and the web's two for a
 * grant. */
enum status parse_block_host(struct value_parser *parser, enum rule_kind kind, const char *text,
                             struct host_pattern *host)
{
    TRY(parse_host(parser, kind, text, host));
    if (host->port_count == 0 && kind == RULE_DENY_REQUEST) {
        host->ports[host->port_count++] = every_port;
    } else if (host->port_count == 0) {
        host->ports[host->port_count++] = (struct port_range){80, 80};
        host->ports[host->port_count++] = (struct port_range){443, 443};
    }
    return STATUS_OK;
}

enum status parse_tcp_rule(struct value_parser *parser, struct rule *rule)
{
    const char *text = rule->source.value;
    struct host_pattern *host = &rule->network.host;
    TRY(parse_host(parser, rule->source.kind, text, host));
    if (host->port_count > 0)
        return STATUS_OK;
    if (rule->source.kind == RULE_ALLOW_TCP)
        return error_set(parser->error, STATUS_INVALID,
                         "`%s` needs an explicit port: write `%s:5432`, or `%s:*` for all of them", text,
                         text, text);
    host->ports[host->port_count++] = every_port;
    return STATUS_OK;
}

enum status parse_local_rule(struct value_parser *parser, struct rule *rule)
{
    const char *text = rule->source.value;
    TRY(parse_check_text(text, "address range", parser->error));
    if (*text == '[' && string_ends_with(text, "]") &&
        !(text = arena_copy_bytes(parser->arena, text + 1, strlen(text) - 2)))
        return error_no_memory(parser->error);
    rule->network.host = (struct host_pattern){.kind = HOST_RANGE, .ports = {every_port}, .port_count = 1};
    TRY(address_range_parse(text, &rule->network.host.range, parser->error));
    return refuse_host_typo(RULE_ALLOW_LOCAL, text, &rule->network.host, parser->error);
}

enum status parse_inbound_rule(struct value_parser *parser, struct rule *rule)
{
    uint16_t port;
    TRY(port_parse(rule->source.value, &port, parser->error));
    rule->network.host = (struct host_pattern){.kind = HOST_ANY, .ports = {{port, port}}, .port_count = 1};
    return STATUS_OK;
}

static enum status parse_method(struct value_parser *parser, struct rule *rule, size_t length)
{
    const char *text = rule->source.value;
    if (length == 1 && *text == '*')
        return STATUS_OK;
    char *method = arena_copy_bytes(parser->arena, text, length);
    if (!method)
        return error_no_memory(parser->error);
    /* A first letter in brackets says that a method which looks like a typo is meant. */
    bool is_deliberate = length > 2 && text[0] == '[' && text[2] == ']';
    if (is_deliberate) {
        method[2] = method[1];
        method += 2;
        length -= 2;
    }
    bool has_lower_case = strpbrk(method, ASCII_LOWER);
    for (size_t i = 0; i < length; i++)
        method[i] = ascii_upper(method[i]);
    if (length > REQUEST_MAX_METHOD || method[strspn(method, ASCII_UPPER ASCII_DIGITS "-_")])
        return error_set(parser->error, STATUS_INVALID,
                         "`%.200s` is not a method: write one name such as `GET`, or `*` for any", method);
    if (!is_deliberate)
        TRY(refuse_method_typo(method, parser->error));
    if (has_lower_case)
        return error_set(parser->error, STATUS_INVALID, "methods are in upper case: write `%s`", method);
    if (rule->source.kind == RULE_ALLOW_REQUEST && strcmp(method, "CONNECT") == 0)
        return error_set(parser->error, STATUS_INVALID,
                         "`CONNECT` is always refused: `allow_tcp` passes uninspected bytes");
    rule->network.method = method;
    return STATUS_OK;
}

static enum status check_request_path(const char *path, struct error *error)
{
    if (strstr(path, "://") && *path != '/')
        return error_set(error, STATUS_INVALID,
                         "`%.300s` is a URL: write only its path here, and its host in the block's label",
                         path);
    const char *slash = strchr(path, '/');
    if (slash && memchr(path, ' ', (size_t)(slash - path)))
        return error_set(error, STATUS_INVALID,
                         "an entry has one method: give each its own, or write `* %.300s`", slash);
    if (slash && memchr(path, '.', (size_t)(slash - path)))
        return error_set(
            error, STATUS_INVALID,
            "the path must start with `/`, and the host belongs in the block's label: write `%.300s`", slash);
    if (*path != '/')
        return error_set(error, STATUS_INVALID, "the path must start with `/`: write `/%.300s`", path);
    if (strchr(path, '?'))
        return error_set(error, STATUS_INVALID,
                         "`%.300s` has a `?`, but the query string is not matched: remove it", path);
    if (strchr(path, '#'))
        return error_set(error, STATUS_INVALID, "`%.300s` has a `#`, which no request carries: remove it",
                         path);
    if (strchr(path, ' '))
        return error_set(error, STATUS_INVALID,
                         "`%.300s` has a space: write `%%20`, or give each request its own entry", path);
    return STATUS_OK;
}

/* How many bytes at the start of a pattern go together: a whole class, or one. */
static size_t unit_length(const char *path)
{
    const char *close = *path == '[' ? pattern_class_end(path) : NULL;
    return close ? (size_t)(close + 1 - path) : 1;
}

/* A request must match both as sent and decoded. So that a rule with a space or an accent can match at all,
 * it stands for both spellings. A deny is decoded further, since that only denies more. */
static void append_decoded(struct text *decoded, const char *path, bool deny)
{
    for (size_t size; *path; path += size) {
        int byte = ascii_escaped_byte(path, strnlen(path, 3));
        bool decodes = byte == ' ' || byte >= 0x80 || (byte > 0 && deny);
        size = decodes ? 3 : unit_length(path);
        if (decodes)
            text_format(decoded, strchr("*?[]{},", byte) ? "[%c]" : "%c", ascii_lower((char)byte));
        else
            text_append_bytes(decoded, path, size);
    }
}

static void append_encoded(struct text *encoded, const char *path)
{
    for (; *path; path += unit_length(path)) {
        if (*path & 0x80)
            text_format(encoded, "%%%02X", (unsigned char)*path);
        else
            text_append_bytes(encoded, path, unit_length(path));
    }
}

static enum status add_spellings(struct value_parser *parser, const char *path, bool deny,
                                 struct patterns *paths)
{
    TRY(patterns_parse(parser->arena, path, &parser->budget, paths, parser->error));
    AUTO_TEXT struct text decoded = {0};
    AUTO_TEXT struct text encoded = {0};
    append_decoded(&decoded, path, deny);
    append_encoded(&encoded, deny ? "" : path);
    const struct text *others[] = {&decoded, &encoded};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        TRY(text_status(others[i], parser->error));
        if (others[i]->length > 0 && strcmp(others[i]->data, path) != 0)
            TRY(patterns_parse(parser->arena, others[i]->data, &parser->budget, paths, parser->error));
    }
    return STATUS_OK;
}

static enum status parse_request_path(struct value_parser *parser, struct rule *rule, const char *path)
{
    bool deny = rule->source.kind == RULE_DENY_REQUEST;
    AUTO_TEXT struct text plain = {0};
    TRY(check_request_path(path, parser->error));
    TRY(parse_append_pattern(&plain, path, strlen(path), parser->error));
    if (deny)
        ascii_copy_lower(plain.data, plain.data, plain.length);
    TRY(add_spellings(parser, text_string(&plain), deny, &rule->network.paths));
    FOR_EACH(pattern, &rule->network.paths) {
        for (size_t i = 0; i < pattern->count; i++)
            if (strcmp(pattern->components[i].text, ".") == 0 ||
                strcmp(pattern->components[i].text, "..") == 0)
                return error_set(parser->error, STATUS_INVALID,
                                 "`%.300s` has a `.` or `..` segment: write the path that it leads to", path);
        /* Many servers ignore a final slash, so a deny drops it here and matches with or without one. */
        if (deny && pattern->count > 0 && pattern->components[pattern->count - 1].length == 0)
            pattern->count--;
    }
    return refuse_pattern_typo(rule->source.value, path, IN_REQUEST_PATH | (deny ? IN_DENIED_REQUEST : 0),
                               parser->error);
}

enum status parse_request_rule(struct value_parser *parser, struct rule *rule)
{
    const char *text = rule->source.value;
    TRY(parse_block_host(parser, rule->source.kind, rule->source.host, &rule->network.host));
    TRY(parse_check_text(text, "request", parser->error));
    size_t length = strcspn(text, " ");
    if (*text == '/')
        return error_set(parser->error, STATUS_INVALID,
                         "`%.300s` needs a method: write `GET %.300s`, or `* %.300s` for any", text, text,
                         text);
    if (text[length] == '\0')
        return error_set(parser->error, STATUS_INVALID,
                         "`%.300s` needs a method, a space and a path, as in `GET /**`", text);
    TRY(parse_method(parser, rule, length));
    return parse_request_path(parser, rule, text + length + strspn(text + length, " "));
}

static enum status check_header_name(const char *name, struct error *error)
{
    /* These frame, route or retarget a request, so the server would get another one than was judged. */
    static const char *const reserved[] = {
        "Host",   "Content-Length", "Transfer-Encoding", "Connection",    "Proxy-Connection",
        "TE",     "Keep-Alive",     "Upgrade",           "X-HTTP-Method", "X-HTTP-Method-Override",
        "Expect", "Trailer",        "X-Method-Override",
    };
    TRY(parse_check_text(name, "header's name", error));
    for (const char *next = name; *next; next++)
        if (!ascii_is_token(*next))
            return error_set(error, STATUS_INVALID, "`%.200s` is not the name of a header", name);
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (ascii_equal_blind(name, reserved[i]))
            return error_set(error, STATUS_INVALID,
                             "`%s` cannot be injected: it changes how the request itself is read", name);
    return STATUS_OK;
}

/* The value may be a secret, so no message quotes it. */
static enum status check_header_value(const char *value, struct error *error)
{
    if (strlen(value) > PATTERN_MAX_BYTES)
        return error_set(error, STATUS_LIMIT, "the header's value is longer than the limit of 4,096 bytes");
    for (const char *next = value; *next; next++) {
        if (ascii_is_control(*next) && *next != '\t')
            return error_set(error, STATUS_INVALID, "the header's value holds a control character");
        if (*next != '$')
            continue;
        size_t length = variable_reference_length(next);
        bool is_variable = length > 0 && next[strlen(VARIABLE_OPENING) + length] == '}';
        if (!is_variable && (next[1] == '{' || ascii_is_letter(next[1])))
            return error_set(
                error, STATUS_INVALID,
                "write a variable as `${env.NAME}`, with no fallback, and a dollar sign as `$$`");
        next += next[1] == '$';
    }
    return STATUS_OK;
}

enum status parse_injection_rule(struct value_parser *parser, struct rule *rule)
{
    const struct host_pattern *host = &rule->network.host;
    TRY(parse_block_host(parser, rule->source.kind, rule->source.host, &rule->network.host));
    /* Under a wildcard, the command could send the secret to a subdomain that somebody else controls. */
    if (host->kind != HOST_NAME && (host->kind != HOST_RANGE || host->range.prefix != 128))
        return error_set(parser->error, STATUS_INVALID,
                         "headers are injected only for an exact host, and `%s` stands for many",
                         rule->source.host);
    TRY(check_header_name(rule->source.name, parser->error));
    TRY(check_header_value(rule->source.value, parser->error));
    return refuse_header_typo(rule->source.name, rule->source.value, parser->error);
}

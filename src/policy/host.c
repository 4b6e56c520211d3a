/* Parses hosts with their ports: as patterns in rules, and as destinations in questions.
 *
 * The gateway runs this on the command's Host fields and TLS server names. Each host has one spelling
 * afterwards, in lower case and with no final dot, so rules and requests can be compared byte by byte. */
#include "policy/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/ascii.h"

enum {
    LABEL_MAX_LENGTH = 63,
    ENDPOINT_TEXT_SIZE = HOST_NAME_SIZE + 32,
};

/* Resolvers read a name that ends in a number, such as 127.1 or 0x7f000001, as an address. */
static bool ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *label = dot ? dot + 1 : name;
    if (!ascii_is_digit(*label))
        return false;
    if (string_starts_with(label, "0x"))
        return label[2 + strspn(label + 2, ASCII_DIGITS "abcdef")] == '\0';
    return label[strspn(label, ASCII_DIGITS)] == '\0';
}

/* What is wrong with a name, or NULL. */
static const char *name_fault(const char *name)
{
    const char *label = name;
    for (const char *next = name;; next++) {
        char byte = *next;
        if ((byte >= 'a' && byte <= 'z') || ascii_is_digit(byte) || byte == '-' || byte == '_')
            continue;
        if (byte == '*')
            return "has a misplaced wildcard: write `*` alone, or `*.` before a name";
        if (byte & 0x80)
            return "is not ASCII: write the name in its `xn--` form";
        if (byte != '.' && byte != '\0')
            return "is not a host name: a name has only letters, digits, `-`, `_` and dots";
        if (next == label)
            return next == name && byte ? "starts with a dot: write `*.` before a name for its subdomains"
                                        : "has an empty label";
        if (next - label > LABEL_MAX_LENGTH)
            return "has a label of more than 63 characters";
        if (next - name >= HOST_NAME_SIZE)
            return "is longer than 253 characters";
        if (byte == '\0')
            break;
        label = next + 1;
    }
    return ends_in_number(label)
               ? "is not an address: write four numbers from 0 to 255, without leading zeros"
               : NULL;
}

bool host_name_is_valid(const char *name)
{
    return !name_fault(name);
}

static bool parse_number(const char *text, unsigned most, unsigned *number)
{
    size_t length = strspn(text, ASCII_DIGITS);
    if (length == 0 || length > 5 || text[length] != '\0')
        return false;
    *number = (unsigned)strtoul(text, NULL, 10);
    return *number <= most;
}

enum status port_parse(const char *text, uint16_t *port, struct error *error)
{
    unsigned number;
    if (!parse_number(text, UINT16_MAX, &number) || number == 0)
        return error_set(error, STATUS_INVALID, "`%.200s` is not a port: write a number from 1 to 65535",
                         text);
    *port = (uint16_t)number;
    return STATUS_OK;
}

static enum status parse_ports(char *text, struct port_range *ports, struct error *error)
{
    *ports = (struct port_range){1, UINT16_MAX};
    if (strcmp(text, "*") == 0)
        return STATUS_OK;
    char *high = *text ? strchr(text + 1, '-') : NULL;
    if (high)
        *high++ = '\0';
    TRY(port_parse(text, &ports->low, error));
    TRY(port_parse(high ? high : text, &ports->high, error));
    if (ports->high < ports->low)
        return error_set(error, STATUS_INVALID, "the port range runs backwards: write `%u-%u`", ports->high,
                         ports->low);
    return STATUS_OK;
}

enum status address_range_parse(const char *text, struct address_range *range, struct error *error)
{
    char base[ADDRESS_TEXT_SIZE];
    size_t length = strcspn(text, "/");
    snprintf(base, sizeof base, "%.*s", (int)length, text);
    if (length >= sizeof base || !address_parse(base, &range->base))
        return error_set(error, STATUS_INVALID,
                         "`%.300s` is not an address, or a range such as `10.0.0.0/8` or `fd00::/8`", text);
    unsigned bits = strchr(base, ':') ? 128 : 32;
    unsigned prefix = bits;
    if (text[length] && !parse_number(text + length + 1, bits, &prefix))
        return error_set(error, STATUS_INVALID, "the prefix length in `%.300s` must be from 0 to %u", text,
                         bits);
    range->prefix = 128 - bits + prefix;

    /* `10.1.2.3/8` may mean the host or its whole network. Guessing would widen a grant or narrow a deny. */
    struct address masked = address_mask(&range->base, range->prefix);
    if (memcmp(&masked, &range->base, sizeof masked) == 0)
        return STATUS_OK;
    char network[ADDRESS_TEXT_SIZE];
    address_format(&masked, network);
    return error_set(
        error, STATUS_INVALID,
        "`%s` has bits set after its prefix: write `%s/%u` for the range, or `%s` for one address", text,
        network, prefix, base);
}

/* A host and its ports, cut apart. */
struct endpoint_text {
    char buffer[ENDPOINT_TEXT_SIZE];
    char *host;
    char *ports; /* NULL if there are none */
    bool is_address;
};

static enum status refuse_url(const char *text, struct error *error)
{
    const char *scheme_end = strstr(text, "://");
    const char *host = scheme_end ? scheme_end + 3 : text;
    return error_set(error, STATUS_INVALID,
                     "`%.300s` is a URL, but a host belongs here: write `%.*s`, with no scheme or path", text,
                     (int)strcspn(host, "/?#"), host);
}

static enum status split_bracketed(const char *text, struct endpoint_text *parts, struct error *error)
{
    char *close = strchr(parts->buffer, ']');
    if (!close || (close[1] != '\0' && close[1] != ':'))
        return error_set(error, STATUS_INVALID, "`%s` is not like `[fd00::1]:22` or `[fd00::/8]:22`", text);
    *close = '\0';
    parts->host++;
    parts->ports = close[1] ? close + 2 : NULL;
    parts->is_address = true;
    return STATUS_OK;
}

static enum status split_endpoint(const char *text, struct endpoint_text *parts, struct error *error)
{
    size_t length = strlen(text);
    if (strstr(text, "://"))
        return refuse_url(text, error);
    if (length >= sizeof parts->buffer)
        return error_set(error, STATUS_INVALID, "the host is longer than 253 characters");
    ascii_copy_lower(parts->buffer, text, length + 1);
    parts->host = parts->buffer;
    if (*text == '[')
        return split_bracketed(text, parts, error);

    char *colon = strchr(parts->buffer, ':');
    if (colon && strchr(colon + 1, ':'))
        return error_set(error, STATUS_INVALID,
                         "`%s` has several colons: an IPv6 address goes in brackets, as in `[fd00::1]:22`",
                         text);
    size_t host_length = strcspn(text, ":/");
    bool is_numeric = strspn(text, ASCII_DIGITS ".") == host_length;
    if (colon ? strchr(colon, '/') || (!is_numeric && text[host_length] == '/')
              : !is_numeric && text[host_length])
        return refuse_url(text, error);
    if (host_length == 0)
        return error_set(error, STATUS_INVALID, "the host is missing");
    if (colon)
        *colon = '\0';
    parts->ports = colon ? colon + 1 : NULL;
    if (host_length > 1 && text[host_length] != '/' && text[host_length - 1] == '.')
        parts->host[host_length - 1] = '\0';
    struct address address;
    parts->is_address = is_numeric && (text[host_length] == '/' || address_parse(parts->host, &address));
    return STATUS_OK;
}

static enum status check_name(const char *name, const char *text, struct error *error)
{
    const char *fault = name_fault(name);
    return fault ? error_set(error, STATUS_INVALID, "`%s` %s", text, fault) : STATUS_OK;
}

enum status host_pattern_parse(struct arena *arena, const char *text, struct host_pattern *pattern,
                               struct error *error)
{
    struct endpoint_text parts = {0};
    TRY(split_endpoint(text, &parts, error));
    *pattern = (struct host_pattern){.kind = HOST_ANY, .port_count = parts.ports ? 1 : 0};
    if (parts.is_address) {
        pattern->kind = HOST_RANGE;
        TRY(address_range_parse(parts.host, &pattern->range, error));
    } else if (strcmp(parts.host, "*") != 0) {
        pattern->kind = string_starts_with(parts.host, "*.") ? HOST_SUBDOMAINS : HOST_NAME;
        const char *name = parts.host + (pattern->kind == HOST_SUBDOMAINS ? 2 : 0);
        TRY(check_name(name, text, error));
        if (!(pattern->name = arena_copy(arena, name)))
            return error_no_memory(error);
    }
    return parts.ports ? parse_ports(parts.ports, pattern->ports, error) : STATUS_OK;
}

enum status destination_parse(const char *text, uint16_t default_port, struct destination *destination,
                              struct error *error)
{
    struct endpoint_text parts = {0};
    TRY(split_endpoint(text, &parts, error));
    struct destination parsed = {.port = default_port};
    if (!parts.is_address) {
        TRY(check_name(parts.host, text, error));
        memcpy(parsed.name, parts.host, strlen(parts.host) + 1);
    } else if (!address_parse(parts.host, &parsed.address)) {
        return error_set(error, STATUS_INVALID, "`%s` is not one address", text);
    }
    if (parts.ports)
        TRY(port_parse(parts.ports, &parsed.port, error));
    if (parsed.port == 0)
        return error_set(error, STATUS_INVALID, "`%s` needs a port, as in `%s:443`", text, text);
    *destination = parsed;
    return STATUS_OK;
}

void destination_format(const struct destination *destination, char text[DESTINATION_TEXT_SIZE])
{
    if (destination->name[0]) {
        snprintf(text, DESTINATION_TEXT_SIZE, "%s:%u", destination->name, destination->port);
        return;
    }
    char address[ADDRESS_TEXT_SIZE];
    address_format(&destination->address, address);
    snprintf(text, DESTINATION_TEXT_SIZE, address_is_ipv4(&destination->address) ? "%s:%u" : "[%s]:%u",
             address, destination->port);
}

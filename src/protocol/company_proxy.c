/* Reads the proxy variables as curl does, and chooses the proxy for a destination. The launcher checks them
 * before a run, and the gateway uses them. */
#include "protocol/company_proxy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/cursor.h"
#include "protocol/sockets.h"

enum {
    SECURE_NAMES = 0,
    PLAIN_NAMES = 2,
    FALLBACK_NAMES = 4,
    EXCEPTION_NAMES = 6,
};

const char *const proxy_variables[] = {"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy",
                                       "ALL_PROXY",   "no_proxy",    "NO_PROXY",   NULL};

/* Of two spellings, the first that has a value. */
static const char *find_setting(char *const *environment, size_t first, const char **name)
{
    for (size_t i = first; i < first + 2; i++) {
        const char *value = environment_value(environment, *name = proxy_variables[i]);
        if (value && *value)
            return value;
    }
    return NULL;
}

static void percent_decode(char *text)
{
    for (const char *next = text; (*text = *next); text++, next++)
        if (next[0] == '%' && isxdigit((unsigned char)next[1]) && isxdigit((unsigned char)next[2])) {
            *text = (char)strtoul((char[]){next[1], next[2], '\0'}, NULL, 16);
            next += 2;
        }
}

static const char *basic_authorization(struct arena *arena, const char *credentials)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    AUTO_TEXT struct text value = {0};
    text_append(&value, "Basic ");
    for (struct cursor rest = cursor_over(credentials, strlen(credentials)); rest.left > 0;) {
        size_t size = rest.left < 3 ? rest.left : 3;
        uint32_t group = cursor_integer(&rest, size) << 8 * (3 - size);
        for (size_t i = 0; i < 4; i++)
            text_append_bytes(&value, i <= size ? &digits[group >> 6 * (3 - i) & 63] : "=", 1);
    }
    return value.failed ? NULL : arena_copy(arena, value.data);
}

/* No message quotes the value, which may hold a password. */
static enum status read_proxy(char *const *environment, size_t names, struct arena *arena,
                              struct proxy *proxy, struct error *error)
{
    const char *name, *value = find_setting(environment, names, &name);
    if (!value)
        value = find_setting(environment, FALLBACK_NAMES, &name);
    if (!value)
        return STATUS_OK;
    if (strncasecmp(value, "http://", 7) == 0)
        value += 7;
    else if (strstr(value, "://"))
        return error_set(error, STATUS_UNSUPPORTED, "%s names a kind of proxy other than http://", name);
    char *host = arena_copy(arena, value);
    if (!host)
        return error_no_memory(error);
    /* The last one, since people leave an `@` in a password unescaped. */
    char *at = strrchr(host, '@');
    if (at) {
        *at = '\0';
        const char *separator = strchr(host, ':') ? "" : ":";
        percent_decode(host);
        const char *credentials = arena_format(arena, "%s%s", host, separator);
        if (!credentials || !(proxy->authorization = basic_authorization(arena, credentials)))
            return error_no_memory(error);
        host = at + 1;
    }
    host[strcspn(host, "/")] = '\0';
    if (destination_parse(host, 80, &proxy->endpoint, error) != STATUS_OK)
        return error_set(error, STATUS_INVALID, "%s is not of the form http://[USER:PASSWORD@]HOST[:PORT]",
                         name);
    return STATUS_OK;
}

enum status proxies_read(char *const *environment, struct arena *arena, struct proxies *proxies,
                         struct error *error)
{
    const char *name, *exceptions = find_setting(environment, EXCEPTION_NAMES, &name);
    *proxies = (struct proxies){.exceptions = exceptions ? exceptions : ""};
    TRY(read_proxy(environment, SECURE_NAMES, arena, &proxies->secure, error));
    return read_proxy(environment, PLAIN_NAMES, arena, &proxies->plain, error);
}

/* An address, or one with a prefix length. */
static bool range_covers(char *entry, const struct address *address)
{
    struct address_range range = {.prefix = 128};
    char *slash = strchr(entry, '/');
    if (slash) {
        *slash = '\0';
        char *end;
        unsigned long prefix = strtoul(slash + 1, &end, 10), offset = strchr(entry, ':') ? 0 : 96;
        if (end == slash + 1 || *end || prefix > 128 - offset)
            return false;
        range.prefix = prefix + offset;
    }
    if (!address_parse(entry, &range.base))
        return false;
    return address_in_range(address, &range);
}

/* A name covers its subdomains too, with or without a leading `.` or `*.`. */
static bool exception_covers(char *entry, const struct destination *destination)
{
    struct destination host;
    struct error ignored;
    if (strcmp(entry, "*") == 0)
        return true;
    if (destination_parse(entry + strspn(entry, "*."), destination->port, &host, &ignored) != STATUS_OK)
        return !*destination->name && range_covers(entry, &destination->address);
    if (host.port != destination->port)
        return false;
    if (!*host.name)
        return !*destination->name && same_address(&host.address, &destination->address);
    size_t extra = strlen(destination->name) - strlen(host.name);
    return string_ends_with(destination->name, host.name) &&
           (extra == 0 || destination->name[extra - 1] == '.');
}

const struct proxy *proxy_for(const struct proxies *proxies, const struct destination *destination,
                              bool plain)
{
    const struct proxy *proxy = plain ? &proxies->plain : &proxies->secure;
    bool local = *destination->name ? strcmp(destination->name, "localhost") == 0
                                    : address_is_loopback(&destination->address);
    /* To a proxy, `localhost` would be its own machine. */
    if (proxy->endpoint.port == 0 || local)
        return NULL;
    static const char separators[] = ", \t";
    for (const char *next = proxies->exceptions; *(next += strspn(next, separators));) {
        char entry[DESTINATION_TEXT_SIZE] = {0};
        size_t length = strcspn(next, separators);
        if (length < sizeof entry && exception_covers(memcpy(entry, next, length), destination))
            return NULL;
        next += length;
    }
    return proxy;
}

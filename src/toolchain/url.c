/* Reduces a URL to what may be copied into a policy. Every URL from a tool or a project passes through here,
 * so this is what keeps passwords out of a file that gets committed, and policy syntax out of hosts and
 * paths. */
#include "toolchain/url.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum {
    SHORTEST_TOKEN = 16,
};

/* Some registries take a token as a path segment. Names are words; a token changes between digits, small
 * and capital letters more often than words do. */
static bool looks_like_token(const char *segment, size_t length)
{
    size_t changes = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char before = segment[i - 1], after = segment[i];
        if (isalnum(before) && isalnum(after))
            changes += !isdigit(before) != !isdigit(after) || (islower(before) && isupper(after));
    }
    return length >= SHORTEST_TOKEN && changes >= 3;
}

/* The path goes into request rules, so it may have no wildcard, brace or quote. Nor may it have an empty or
 * dot segment, which servers read in different ways. */
static bool path_is_plain(const char *path, size_t length)
{
    if (strspn(path, LETTERS DIGITS "/._~@+-%") < length)
        return false;
    for (const char *end = path + length; path < end;) {
        size_t size = strcspn(++path, "/?#");
        if (looks_like_token(path, size) || (strspn(path, ".") >= size && path < end))
            return false;
        path += size;
    }
    return true;
}

/* An unescaped slash in a password would make its first half pass for the host. */
static bool may_hide_password(const char *host, const char *rest)
{
    for (const char *at = strchr(rest, '@'); at; at = strchr(at + 1, '@'))
        if (at[-1] != '/' || strchr(at, '.'))
            return !strchr(host, '.') || strchr(host, ':') || strchr(at, '.');
    return false;
}

enum status url_parse(const char *text, struct arena *arena, struct url *url)
{
    struct url parsed = {.secure = strncasecmp(text, "https://", 8) == 0};
    if ((!parsed.secure && strncasecmp(text, "http://", 7) != 0) || strlen(text) > URL_MAX_BYTES)
        return STATUS_INVALID;
    const char *authority = strchr(text, '/') + 2;
    const char *rest = authority + strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', rest - authority);
    const char *start = at ? at + 1 : authority;
    char host[URL_MAX_BYTES];
    snprintf(host, sizeof host, "%.*s", (int)(rest - start), start);

    struct error unused;
    if (host[strspn(host, LETTERS DIGITS "._-:[]")] || may_hide_password(host, rest) ||
        destination_parse(host, parsed.secure ? 443 : 80, &parsed.destination, &unused) != STATUS_OK)
        return STATUS_INVALID;

    size_t length = strcspn(rest, "?#");
    parsed.had_credentials = at || rest[length] == '?'; /* a query may hold a token */
    parsed.path_withheld = !path_is_plain(rest, length);
    length = parsed.path_withheld ? 0 : length;
    parsed.text =
        arena_format(arena, "%s://%s%.*s", parsed.secure ? "https" : "http", host, (int)length, rest);
    if (!parsed.text)
        return STATUS_NO_MEMORY;
    parsed.path = parsed.text + strlen(parsed.text) - length;
    *url = parsed;
    return STATUS_OK;
}

bool url_same_endpoint(const struct url *left, const struct url *right)
{
    const struct destination *one = &left->destination, *other = &right->destination;
    return one->port == other->port && strcmp(one->name, other->name) == 0 &&
           (one->name[0] || memcmp(&one->address, &other->address, sizeof one->address) == 0);
}

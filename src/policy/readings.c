/* Lists the ways in which a server may read a path. Runs in the gateway, on the command's hostile request
 * targets.
 *
 * Proxies and servers apply these rewrites in different orders, and some twice, so the readings are the
 * closure under all of them. No rewrite makes a path longer. */
#include "policy/readings.h"

#include "policy/ascii.h"
#include "policy/network.h"

/* Writes the rewritten path, and returns its length. */
typedef size_t rewrite(const char *path, size_t length, char *result);

static size_t decode(const char *path, size_t length, char *result, bool everything)
{
    char *end = result;
    for (size_t i = 0; i < length; i++) {
        int byte = ascii_escaped_byte(path + i, length - i);
        bool decodes = byte >= 0 && (everything || ascii_is_letter((char)byte) ||
                                     ascii_is_digit((char)byte) || strchr("-._~", byte));
        *end++ = decodes ? (char)byte : path[i];
        i += decodes ? 2 : 0;
    }
    return (size_t)(end - result);
}

static size_t decode_all(const char *path, size_t length, char *result)
{
    return decode(path, length, result, true);
}

/* URL libraries take %2e for a dot, while they leave %2f alone. */
static size_t decode_unreserved(const char *path, size_t length, char *result)
{
    return decode(path, length, result, false);
}

/* As RFC 3986, 5.2.4: `..` at the root stays there, and a final dot segment leaves a slash. */
static size_t resolve_dots(const char *path, size_t length, char *result)
{
    size_t used = 0;
    for (size_t start = 0, end; start < length; start = end) {
        const char *slash = memchr(path + start + 1, '/', length - start - 1);
        end = slash ? (size_t)(slash - path) : length;
        size_t size = end - start;
        if (size < 2 || size > 3 || memcmp(path + start, "/..", size) != 0) {
            memcpy(result + used, path + start, size);
            used += size;
            continue;
        }
        while (size == 3 && used > 0 && result[--used] != '/')
            continue;
        if (end == length)
            result[used++] = '/';
    }
    return used;
}

static size_t merge_slashes(const char *path, size_t length, char *result)
{
    size_t used = 0;
    for (size_t i = 0; i < length; i++)
        if (i == 0 || path[i] != '/' || path[i - 1] != '/')
            result[used++] = path[i];
    return used;
}

/* Servlet containers cut each segment at `;`, so they read `/a/..;/b` as `/b`. */
static size_t drop_parameters(const char *path, size_t length, char *result)
{
    size_t used = 0;
    bool dropping = false;
    for (size_t i = 0; i < length; i++) {
        dropping = path[i] == ';' || (dropping && path[i] != '/');
        if (!dropping)
            result[used++] = path[i];
    }
    return used;
}

/* As Windows servers do, and the URL parsers that follow WHATWG. */
static size_t turn_backslashes(const char *path, size_t length, char *result)
{
    for (size_t i = 0; i < length; i++)
        result[i] = path[i] == '\\' ? '/' : path[i];
    return length;
}

static rewrite *const rewrites[] = {decode_all,    decode_unreserved, resolve_dots,
                                    merge_slashes, drop_parameters,   turn_backslashes};

/* Reading number N lies between starts[N] and starts[N + 1]. The bytes have room for one more past the limit,
 * since a rewrite is written before it is checked. */
struct readings {
    size_t count;
    size_t starts[READINGS_MAX_COUNT + 1];
    char bytes[READINGS_MAX_BYTES + REQUEST_MAX_TARGET];
};

/* Keeps the path that was written after the last reading, if it is new. */
static bool keep_reading(struct readings *readings, size_t length)
{
    size_t start = readings->starts[readings->count];
    const char *path = readings->bytes + start;
    for (size_t i = 0; i < readings->count; i++)
        if (readings->starts[i + 1] - readings->starts[i] == length &&
            memcmp(readings->bytes + readings->starts[i], path, length) == 0)
            return true;
    /* A server written in C would take a NUL for the end of the path. */
    if (readings->count == READINGS_MAX_COUNT || start + length > READINGS_MAX_BYTES ||
        memchr(path, '\0', length))
        return false;
    readings->starts[++readings->count] = start + length;
    return true;
}

/* Not inlined, so that an ordinary request never has this much stack. */
__attribute__((noinline)) static bool visit_closure(const char *target, size_t target_length,
                                                    reading_visitor *visit, void *state)
{
    struct readings readings;
    readings.count = 1;
    readings.starts[0] = 0;
    readings.starts[1] = target_length;
    memcpy(readings.bytes, target, target_length);
    for (size_t i = 0; i < readings.count; i++) {
        const char *path = readings.bytes + readings.starts[i];
        size_t length = readings.starts[i + 1] - readings.starts[i];
        if (!visit(state, path, length))
            return false;
        for (size_t r = 0; r < COUNT_OF(rewrites); r++)
            if (!keep_reading(&readings,
                              rewrites[r](path, length, readings.bytes + readings.starts[readings.count])))
                return false;
    }
    return true;
}

bool readings_visit(const char *target, reading_visitor *visit, void *state)
{
    if (target[0] != '/')
        return false;
    bool ambiguous = false;
    size_t length = 0;
    for (char byte; (byte = target[length]) && byte != '?'; length++) {
        if (ascii_is_control(byte) || byte == ' ' || byte == '#' || length == REQUEST_MAX_TARGET)
            return false;
        /* Every rewrite needs one of these, so a path without any has only itself for a reading. */
        ambiguous |= byte == '%' || byte == ';' || byte == '\\' ||
                     (byte == '/' && (target[length + 1] == '/' || target[length + 1] == '.'));
    }
    return ambiguous ? visit_closure(target, length, visit, state) : visit(state, target, length);
}

/* Merges a JSON file and its copy. Runs in the launcher, on JSON that the command wrote. The host's program
 * acts on what goes back, so that is only new values for the tokens and times that it has already: the
 * command can add no account, server or helper, and can point none elsewhere. */
#include "launch/copies/merge.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/ascii.h"

#define SPACE " \t\r\n"
#define TOKEN_CHARACTERS ASCII_WORD "-.~+/=:;,|#%!*$@"

static size_t byte_order_mark_length(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return string_starts_with(text, mark) ? strlen(mark) : 0;
}

/* JavaScript writes half a surrogate pair where it has cut a string, and jansson refuses that. */
static void replace_surrogates(char *text)
{
    for (; (text = strchr(text, '\\')) && text[1]; text += 2)
        if (strnlen(text, 6) == 6 && text[1] == 'u' && strchr("dD", text[2]) &&
            strchr("89abcdefABCDEF", text[3]))
            *((char *)memset(text + 2, 'f', 3) + 3) = 'd';
}

json_t *merge_parse(const char *text, size_t length)
{
    size_t start = byte_order_mark_length(text);
    json_t *json = json_loadb(text + start, length - start, JSON_ALLOW_NUL, NULL);
    AUTO_FREE char *mended = json ? NULL : strdup(text + start);
    if (mended) {
        replace_surrogates(mended);
        json = json_loads(mended, JSON_ALLOW_NUL, NULL);
    }
    if (!json_is_object(json))
        json_decref(TAKE(json));
    return json;
}

/* Looks for `"/...": {`. A file that cannot be parsed cannot be filtered, so one that may hold other
 * projects' records is not copied at all. */
bool merge_seems_to_name_projects(const char *text)
{
    text += byte_order_mark_length(text);
    if (text[strspn(text, SPACE)] != '{')
        return false;
    while ((text = strstr(text, "\"/")) && (text = strchr(text + 1, '"'))) {
        text += 1 + strspn(text + 1, SPACE);
        if (*text == ':' && text[1 + strspn(text + 1, SPACE)] == '{')
            return true;
    }
    return false;
}

bool merge_into_copy(json_t *base, json_t *host, json_t *copy)
{
    const char *key;
    json_t *value;
    json_object_foreach(base, key, value) if (!json_object_get(host, key)) json_object_del(copy, key);
    json_object_foreach(host, key, value)
    {
        json_t *earlier = json_object_get(base, key);
        json_t *own = json_object_get(copy, key);
        if (json_equal(earlier, value))
            continue;
        if (json_is_object(value) && json_is_object(own) ? !merge_into_copy(earlier, value, own)
                                                         : json_object_set(copy, key, value) < 0)
            return false;
    }
    return true;
}

/* No value shows that it is harmless: opencode's login holds a bare host name, and the name of a variable
 * that it sets. So only the members that a refresh changes go back. */
static bool is_refreshed_member(const char *name)
{
    static const char *const endings[] = {"token", "access", "refresh"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) && ascii_equal_blind(name + length - strlen(endings[i]), endings[i]))
            return true;
    return strcasestr(name, "expir") != NULL;
}

/* An empty string is how a program forgets a token, which must not log the user out everywhere. Programs
 * paste tokens into settings and headers, where a quote, a brace or a space could end one. */
static bool is_token(const json_t *value)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);
    return length > 0 && strspn(text, TOKEN_CHARACTERS) == length && !strstr(text, "://");
}

static bool may_replace(const json_t *old, const json_t *new)
{
    return (json_is_number(old) && json_is_number(new)) || (is_token(old) && is_token(new));
}

/* It walks the base, so the command cannot add a member. A value goes back only while the host's is still the
 * base's, so a newer login of the user's is never overwritten. */
bool merge_refreshed_values(json_t *base, json_t *copy, json_t *host)
{
    const char *key;
    json_t *value;
    json_object_foreach(base, key, value)
    {
        json_t *own = json_object_get(copy, key);
        json_t *present = json_object_get(host, key);
        if (json_is_object(value) && !merge_refreshed_values(value, own, present))
            return false;
        if (is_refreshed_member(key) && may_replace(value, own) && json_equal(value, present) &&
            json_object_set(host, key, own) < 0)
            return false;
    }
    return true;
}

void merge_drop_other_projects(json_t *object, const struct strings *workspaces)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, key, value)
    {
        bool is_other = *key == '/' && json_is_object(value);
        FOR_EACH(root, workspaces)
            is_other = is_other && !path_covers(*root, key);
        if (is_other)
            json_object_del(object, key);
        else
            merge_drop_other_projects(value, workspaces);
    }
}

/* Recognises credentials by the key, by a URL's user information, and by the way that tokens are spelt.
 *
 * The command is shown a text with the same items in the same order, so that the real ones can be put back
 * when it saves the file. Where memory runs out, an item counts as secret. */
#include "host/git/credentials.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "policy/ascii.h"

enum {
    MAX_RESTORED = 1000 /* items; each is searched for in the whole file */
};

static const char *const secret_names[] = {"token",    "password",  "passwd",     "passphrase",
                                           "smtppass", "secret",    "apikey",     "api-key",
                                           "oauth",    "accesskey", "privatekey", "extraheader"};
static const char *const secret_spellings[] = {
    "password=", "token=",      "secret=",        "password =", "token =",
    "secret =",  "extraheader", "authorization:", "bearer "};
static const char *const token_prefixes[] = {"ghp_", "gho_", "ghs_", "ghu_", "glpat-", "github_pat_"};

static bool contains_any(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(text, words[i]))
            return true;
    return false;
}

static bool is_spelt_like_secret(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(token_prefixes); i++)
        for (const char *found = text; (found = strstr(found, token_prefixes[i])); found++)
            /* Not inside a word, or `highs_and_lows` would be a token. */
            if (found == text || !strchr(ASCII_LOWER, found[-1]))
                return true;
    return contains_any(text, secret_spellings, COUNT_OF(secret_spellings));
}

/* Appends the text without the user information of its URLs, and returns whether there was any. Over HTTP
 * a token often stands as the user's name. Elsewhere only a password is secret. */
static bool append_without_logins(struct text *plain, const char *text)
{
    bool found = false;
    for (const char *scheme_end; (scheme_end = strstr(text, "://"));) {
        const char *authority = scheme_end + strlen("://");
        const char *at = memrchr(authority, '@', strcspn(authority, "/ \t\n\"'"));
        bool is_ssh = scheme_end - text >= 3 && strncasecmp(scheme_end - 3, "ssh", 3) == 0;
        const char *secret = !at      ? NULL
                             : is_ssh ? memchr(authority, ':', (size_t)(at - authority))
                                      : authority;
        text_append_bytes(plain, text, (size_t)((secret ? secret : authority) - text));
        text = !secret ? authority : is_ssh ? at : at + 1;
        found |= secret != NULL;
    }
    text_append(plain, text);
    return found;
}

/* A key such as `credential.oauth = true` only switches something on, and hiding it would change what git
 * does. */
static bool is_secret_setting(const struct git_item *item, const char *plain)
{
    static const char *const truths[] = {"", "true", "false", "yes", "no", "on", "off"};
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (strcasecmp(plain, truths[i]) == 0)
            return false;
    /* A proxy needs no scheme, and so may still have its login. */
    if (strcmp(item->name, "proxy") == 0 && strchr(plain, '@'))
        return true;
    return contains_any(item->name, secret_names, COUNT_OF(secret_names)) ||
           strcmp(item->name, "pass") == 0 || is_spelt_like_secret(plain);
}

static bool text_has_credentials(const struct git_config *config, const struct git_item *item)
{
    AUTO_TEXT struct text raw = {0};
    AUTO_TEXT struct text plain = {0};
    for (size_t i = item->start; i < item->end; i++)
        text_append_bytes(&raw, config->text[i] ? config->text + i : " ", 1);
    const char *searched = text_string(&raw);
    /* A setting's value is judged apart, and only a comment after it is left. */
    if (item->kind == ITEM_SETTING)
        searched += strcspn(searched, "#;");
    return append_without_logins(&plain, searched) || raw.failed || is_spelt_like_secret(searched);
}

/* Appends the item as the command sees it, and returns whether that differs from the real text. */
static bool append_shown(struct text *shown, const struct git_config *config, const struct git_item *item)
{
    AUTO_TEXT struct text plain = {0};
    struct git_item hidden = *item;
    bool differs = item->kind != ITEM_SECTION && text_has_credentials(config, item);
    if (item->kind == ITEM_SECTION && item->subsection) {
        differs = append_without_logins(&plain, item->subsection);
        hidden.subsection = text_string(&plain);
    } else if (item->kind == ITEM_SETTING && item->value) {
        differs |= append_without_logins(&plain, item->value);
        bool is_secret = is_secret_setting(item, text_string(&plain));
        differs |= is_secret;
        hidden.value = is_secret ? "" : text_string(&plain);
    }
    if (!differs && !plain.failed)
        text_append_bytes(shown, config->text + item->start, item->end - item->start);
    else if (item->kind == ITEM_SECTION || item->kind == ITEM_SETTING)
        git_item_append(shown, &hidden);
    else
        text_append(shown, "# hidden by Wardcell");
    shown->failed |= plain.failed;
    return differs || plain.failed;
}

bool git_item_has_credentials(const struct git_config *config, const struct git_item *item)
{
    AUTO_TEXT struct text shown = {0};
    return append_shown(&shown, config, item);
}

bool git_has_credentials(const struct git_config *config)
{
    FOR_EACH(item, config)
        if (git_item_has_credentials(config, item))
            return true;
    return false;
}

void git_hide_credentials(const struct git_config *real, struct text *shown)
{
    size_t done = 0;
    FOR_EACH(item, real) {
        text_append_bytes(shown, real->text + done, item->start - done);
        append_shown(shown, real, item);
        done = item->end;
    }
    text_append_bytes(shown, real->text + done, real->length - done);
}

static bool look_alike(const struct git_config *one, const struct git_item *left,
                       const struct git_config *other, const struct git_item *right)
{
    size_t length = left->end - left->start;
    bool same_section = strcmp(left->section, right->section) == 0 &&
                        !left->subsection == !right->subsection &&
                        (!left->subsection || strcmp(left->subsection, right->subsection) == 0);
    return (same_section || left->kind == ITEM_COMMENT) && length == right->end - right->start &&
           memcmp(one->text + left->start, other->text + right->start, length) == 0;
}

/* Of several items that look the same, the nth in the edited text stands for the nth that was shown. */
static const struct git_item *find_again(const struct git_config *shown, const struct git_item *wanted,
                                         const struct git_config *edited)
{
    size_t earlier = 0;
    for (const struct git_item *item = shown->items; item < wanted; item++)
        earlier += look_alike(shown, item, shown, wanted);
    FOR_EACH(item, edited)
        if (look_alike(edited, item, shown, wanted) && earlier-- == 0)
            return item;
    return NULL;
}

/* A credential that is not found again is missing from the result, which the review then refuses. */
void git_restore_credentials(const struct git_config *real, const struct git_config *edited,
                             struct text *restored)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TEXT struct text text = {0};
    struct git_config shown;
    git_hide_credentials(real, &text);
    const struct git_item **origins = arena_allocate(&arena, edited->count + 1, sizeof *origins);
    if (!origins || text.failed || !git_config_parse(text_string(&text), text.length, &arena, &shown)) {
        restored->failed = true;
        return;
    }
    for (size_t i = 0, tried = 0; i < real->count && i < shown.count && tried < MAX_RESTORED; i++) {
        if (!git_item_has_credentials(real, &real->items[i]))
            continue;
        const struct git_item *again = find_again(&shown, &shown.items[i], edited);
        if (again)
            origins[again - edited->items] = &real->items[i];
        tried++;
    }
    size_t done = 0;
    FOR_EACH(item, edited) {
        const struct git_item *origin = origins[item - edited->items];
        if (!origin)
            continue;
        text_append_bytes(restored, edited->text + done, item->start - done);
        text_append_bytes(restored, real->text + origin->start, origin->end - origin->start);
        done = item->end;
    }
    text_append_bytes(restored, edited->text + done, edited->length - done);
}

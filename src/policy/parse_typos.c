/* Finds likely typos in the values of rules, and words the refusals. */
#include "policy/parse_typos.h"

#include "base/suggestion.h"
#include "policy/address_class.h"
#include "policy/ascii.h"
#include "policy/pattern_text.h"

/* Steps over one character, or over what the pattern's syntax joins: a class, or `$$`. */
static void advance(struct typo_site *site, size_t *depth)
{
    const char *at = site->at;
    const char *close = *at == '[' ? pattern_class_end(at) : NULL;
    site->at = close ? close + 1 : at + 1 + (at[0] == '$' && at[1] == '$');
    if (*at == '/' && !(site->contexts & IN_VARIABLE))
        site->name = site->at;
    *depth += *at == '{';
    *depth -= *at == '}';
    site->contexts = *depth > 0 ? site->contexts | IN_BRACES : site->contexts & ~(unsigned)IN_BRACES;
}

/* Appends the pattern with every typo corrected, or with every one in its deliberate spelling. */
static void respell(struct text *text, struct typo_site site, bool correct)
{
    for (size_t depth = 0; *site.at;) {
        const char *at = site.at;
        const struct typo *typo = typo_find(&site);
        if (!typo || (correct && !typo->correction)) {
            advance(&site, &depth);
            text_append_bytes(text, at, (size_t)(site.at - at));
            continue;
        }
        uint32_t character;
        site.at += correct ? typo->length(&site) : utf8_decode(at, strnlen(at, sizeof character), &character);
        if (correct || typo->deliberate)
            text_append(text, correct ? typo->correction : typo->deliberate);
        else
            text_format(text, "[%.*s]", (int)(site.at - at), at);
    }
}

enum status refuse_pattern_typo(const char *text, const char *from, unsigned contexts, struct error *error)
{
    const struct typo_site start = {from, from, contexts};
    const struct typo *typo = NULL;
    size_t depth = 0;
    for (struct typo_site site = start; *site.at && !typo;) {
        if (ascii_is_word(*site.at)) {
            site.at++;
            continue;
        }
        typo = typo_find(&site);
        advance(&site, &depth);
    }
    if (!typo)
        return STATUS_OK;

    AUTO_TEXT struct text corrected = {0};
    AUTO_TEXT struct text deliberate = {0};
    text_append_bytes(&corrected, text, (size_t)(from - text));
    text_append_bytes(&deliberate, text, (size_t)(from - text));
    respell(&corrected, start, true);
    respell(&deliberate, start, false);
    TRY(text_status(&corrected, error));
    TRY(text_status(&deliberate, error));
    if (typo->correction)
        return error_set(error, STATUS_INVALID, "`%.500s` %s: write `%.500s`, or `%.500s` if you mean it",
                         text, typo->problem, text_string(&corrected), text_string(&deliberate));
    return error_set(error, STATUS_INVALID, "`%.500s` %s: %s, or write `%.500s` if you mean it", text,
                     typo->problem, typo->advice, text_string(&deliberate));
}

enum status refuse_method_typo(const char *method, struct error *error)
{
    const char *correction = method_correction(method);
    if (!correction)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID, "`%s` is no known method: write `%s`, or `[%c]%s` if you mean it",
                     method, correction, *method, method + 1);
}

static enum status refuse_name_typo(const char *text, const struct host_pattern *host, struct error *error)
{
    int length = (int)strcspn(text, ":");
    AUTO_TEXT struct text correction = {0};
    bool is_exact = host->kind == HOST_NAME;
    if (text[length - 1] == '.' || !(is_exact || strchr(host->name, '.')) ||
        !host_append_correction(&correction, host->name))
        return STATUS_OK;
    TRY(text_status(&correction, error));
    return error_set(error, STATUS_INVALID,
                     "`%.*s` is an unlikely name for a host: write `%s%s%s`, or `%.*s.%s` if you mean it",
                     length, text, is_exact ? "" : "*.", correction.data, text + length, length, text,
                     text + length);
}

/* The prefix that an address such as 10.0.0.0 or fd00:: seems to have lost, or -1. */
static int missing_prefix(const struct address *address)
{
    const uint8_t *bytes = address->bytes;
    int first = address_is_ipv4(address) ? IPV4_PREFIX / 8 : 0;
    int end = sizeof address->bytes;
    while (end > first && bytes[end - 1] == 0)
        end--;
    /* A public address may well end in one zero. */
    int least_zeros = first > 0 && address_is_private_lan(address) ? 1 : first > 0 ? 2 : 8;
    return (int)sizeof address->bytes - end >= least_zeros ? (end - first) * 8 : -1;
}

/* An address changes its class only at the edge of a range in address.c, and those nest or are apart. So a
 * range is public throughout if it starts so, and holds the start of no range that is not. */
static bool is_all_public(const struct address_range *range)
{
    const struct address_range *class;
    for (size_t i = 0; (class = address_class_range(i)); i++)
        if (address_in_range(&class->base, range) && !address_is_public(&class->base))
            return false;
    /* An IPv6 range may also hold private IPv4 addresses, embedded. */
    return address_is_ipv4(&range->base) && address_is_public(&range->base);
}

enum status refuse_host_typo(enum rule_kind kind, const char *text, const struct host_pattern *host,
                             struct error *error)
{
    if (host->kind != HOST_RANGE)
        return host->kind == HOST_ANY ? STATUS_OK : refuse_name_typo(text, host, error);
    if (kind == RULE_ALLOW_LOCAL && is_all_public(&host->range))
        return error_set(error, STATUS_INVALID,
                         "`%s` is public, so it needs no `allow_local`: remove it, or write a private range "
                         "such as `10.0.0.0/8`, `172.16.0.0/12` or `192.168.0.0/16`",
                         text);
    /* A grant of one address is often written from what a program dialled, and fails loudly if it is wrong.
     */
    int prefix = missing_prefix(&host->range.base);
    if (rule_field(kind)->effect != EFFECT_DENY || strchr(text, '/') || prefix < 0)
        return STATUS_OK;
    char address[ADDRESS_TEXT_SIZE];
    address_format(&host->range.base, address);
    bool is_ipv4 = address_is_ipv4(&host->range.base);
    const char *open = is_ipv4 ? "" : "[";
    const char *rest = text + strcspn(text, *text == '[' ? "]" : ":");
    rest += is_ipv4 && *rest == ']';
    return error_set(error, STATUS_INVALID,
                     "`%s` is one address, not a network: write `%s%s/%d%s`, or `%s%s/%d%s` if you mean it",
                     text, open, address, prefix, rest, open, address, is_ipv4 ? 32 : 128, rest);
}

/* The value may be a secret, so no message quotes it. */
enum status refuse_header_typo(const char *name, const char *value, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "Authorization");
    if (suggestion_is_slip(&suggestion) && strpbrk(name, ASCII_LOWER))
        return error_set(error, STATUS_INVALID,
                         "`%s` is no known header: write `%s`, or the name in capitals if you mean it", name,
                         suggestion.best);
    size_t same = 0;
    while (name[same] && ascii_lower(name[same]) == ascii_lower(value[same]))
        same++;
    if (!name[same] && string_starts_with(value + same, ": "))
        return error_set(error, STATUS_INVALID,
                         "the value repeats `%.200s:`, which would be sent twice: leave it out, or take the "
                         "value from a variable if you mean it",
                         name);
    for (const char *next = value; *next; next += 1 + string_starts_with(next, "$$"))
        if (string_starts_with(next, "$(") ||
            (string_starts_with(next, "{env.") && (next == value || next[-1] != '$')))
            return error_set(error, STATUS_INVALID,
                             "the value has `$(` or `{env.`, which is not expanded: write `${env.NAME}`, and "
                             "put such text in that variable if you mean it");
    return STATUS_OK;
}

/* Other dollar signs are left alone: a password may hold one, and the loader expands `$ORIGIN` itself. */
enum status refuse_setting_typo(const char *name, const char *value, struct error *error)
{
    const char *const likely[] = {name, "HOME", "PATH", "PWD", "TMPDIR", "TMP", "WORKSPACE"};
    for (const char *next = value; *next; next += 1 + string_starts_with(next, "$$")) {
        const char *word = next + 1 + (next[1] == '{');
        for (size_t i = 0; *next == '$' && i < COUNT_OF(likely); i++)
            if (string_starts_with(word, likely[i]) && !ascii_is_word(word[strlen(likely[i])]))
                return error_set(error, STATUS_INVALID,
                                 "`set` takes literal values, so `$%.200s` is not expanded: write the whole "
                                 "value out,%s or `$$` for a dollar sign",
                                 likely[i],
                                 strcmp(likely[i], "HOME") == 0 ? " `~` for the home directory," : "");
    }
    return STATUS_OK;
}

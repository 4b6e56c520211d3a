/* The table of likely typos in paths and variables' names, and the near misses of methods and hosts. */
#include "policy/typos.h"

#include <stdio.h>

#include "base/escape.h"
#include "base/suggestion.h"
#include "policy/address.h"
#include "policy/ascii.h"
#include "policy/host.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static bool starts_name(const struct typo_site *site)
{
    return site->at == site->name;
}

static bool ends_name(const char *next)
{
    return *next == '\0' || *next == '/';
}

/* Most of these lists have one byte, and each is asked about every dot and comma of a policy. */
static bool is_one_of(char byte, const char *bytes)
{
    while (*bytes && *bytes != byte)
        bytes++;
    return *bytes != '\0';
}

static bool follows(const struct typo_site *site, const char *bytes)
{
    return !starts_name(site) && is_one_of(site->at[-1], bytes);
}

/* The length of the word that is the whole name, or 0. */
static size_t name_among(const struct typo_site *site, const char *const *words)
{
    for (; starts_name(site) && *words; words++)
        if (string_starts_with(site->at, *words) && ends_name(site->at + strlen(*words)))
            return strlen(*words);
    return 0;
}

static size_t always(const struct typo_site *site)
{
    (void)site;
    return 1;
}

/* Only the first space of a run measures it, so that a long run costs no more than its length. */
static size_t spaces_beside(const struct typo_site *site, bool at_start, const char *enders)
{
    size_t length = follows(site, " ") ? 1 : strspn(site->at, " ");
    return at_start || strchr(enders, site->at[length]) ? length : 0;
}

static size_t padded_choice(const struct typo_site *site)
{
    return spaces_beside(site, follows(site, "{,"), ",}");
}

static size_t padded_name(const struct typo_site *site)
{
    return spaces_beside(site, starts_name(site), "/");
}

static size_t quoted_choice(const struct typo_site *site)
{
    return follows(site, "{,") || is_one_of(site->at[1], ",}");
}

static size_t quoted_name(const struct typo_site *site)
{
    size_t length = starts_name(site) ? strcspn(site->at, "/") : 0;
    return length > 2 && site->at[length - 1] == *site->at;
}

static size_t doubled_dot(const struct typo_site *site)
{
    const char *open = follows(site, "{,") ? memrchr(site->name, '{', (size_t)(site->at - site->name)) : NULL;
    return open && open > site->name && open[-1] == '.';
}

static size_t empty_last_choice(const struct typo_site *site)
{
    return (site->contexts & IN_FILE_PATH) && *site->name == '{' && strcmp(site->at, ",}") == 0 &&
           strchr(site->name, '}') == site->at + 1;
}

static bool starts_another_path(const char *next)
{
    return (next[0] == '~' && ends_name(next + 1)) || string_starts_with(next, "*.");
}

/* `a, b.txt` and `Screenshot *.png` are ordinary names, so a separator needs more evidence than itself. */
static size_t list_separator(const struct typo_site *site)
{
    const char *at = site->at;
    if (starts_name(site) || (*at == ',' && (site->contexts & IN_BRACES)))
        return 0;
    if (*at == ' ')
        return at[1] == '~' ? starts_another_path(at + 1)
                            : is_one_of(*site->name, ".*") && (at[1] == '.' || starts_another_path(at + 1));
    const char *next = at + 1 + (at[1] == ' ');
    bool is_drive_or_scheme =
        *at == ':' && ((at == site->name + 1 && ascii_is_letter(at[-1])) || string_starts_with(at, "://"));
    return !is_drive_or_scheme &&
           (ends_name(next) || starts_another_path(next) || (*next == '.' && is_one_of(*site->name, ".*")));
}

static size_t listed_request(const struct typo_site *site)
{
    return !(site->contexts & IN_BRACES) && ends_name(site->at + 1);
}

static size_t trailing_comment(const struct typo_site *site)
{
    return follows(site, " ") && site->at[1] == ' ';
}

/* systemd writes `\x2d` in the names of its units. */
static size_t backslash(const struct typo_site *site)
{
    return site->at[1] != 'x' || !ascii_is_digit(site->at[2]);
}

static size_t extended_glob(const struct typo_site *site)
{
    return follows(site, "@!+") && (site->at - 1 == site->name || site->at[-2] == '.');
}

static size_t repeated_class(const struct typo_site *site)
{
    return site->at - site->name > 3 && site->at[-1] == ']' && ascii_is_word(site->at[-2]) &&
           site->at[-3] == '-';
}

static size_t end_anchor(const struct typo_site *site)
{
    return site->at[1] == '\0';
}

static size_t substitution(const struct typo_site *site)
{
    return site->at[1] == '(';
}

static size_t inner_home(const struct typo_site *site)
{
    return name_among(site, (const char *const[]){"~", NULL});
}

static size_t ellipsis(const struct typo_site *site)
{
    return name_among(site, (const char *const[]){"...", NULL});
}

/* In a file's path, `.*` is the usual way to say "dot files". */
static size_t regex_any(const struct typo_site *site)
{
    return name_among(site, (const char *const[]){".*", ".+", "(.*)", "(.+)", NULL});
}

static size_t named_star(const struct typo_site *site)
{
    return name_among(site, (const char *const[]){"*path", "*filepath", "*splat", "*rest", NULL});
}

static size_t colon_parameter(const struct typo_site *site)
{
    bool is_named = starts_name(site) && ascii_is_word(site->at[1]) && !ascii_is_digit(site->at[1]);
    return is_named ? 1 + strspn(site->at + 1, ASCII_WORD "-") : 0;
}

static size_t placeholder(const struct typo_site *site)
{
    const char *at = site->at;
    size_t length = starts_name(site) ? strspn(at + 1, ASCII_WORD ":-") : 0;
    if (*at == '<')
        return length > 0 && at[1 + length] == '>' ? length + 2 : 0;
    return length > 2 && at[1 + length] == '%' && ends_name(at + 2 + length) ? length + 2 : 0;
}

/* People list the letters of a class in order, as in `[abc]`. Those of a word, as in `[id]`, seldom are. */
static size_t bracketed_word(const struct typo_site *site)
{
    if (!starts_name(site))
        return 0;
    const char *word = site->at + 1 + (site->at[1] == '[');
    size_t length = strspn(word, ASCII_UPPER ASCII_LOWER "_.");
    bool is_word = string_starts_with(word, "...");
    for (size_t i = 1; i < length; i++)
        is_word |= ascii_is_letter(word[i]) && ascii_lower(word[i]) < ascii_lower(word[i - 1]);
    const char *end = word + length + strspn(word + length, "]");
    return is_word && end > word + length && (ends_name(end) || *end == '.') ? (size_t)(end - site->at) : 0;
}

/* Persian words and emoji need the joiners, which then follow a character that is not ASCII. */
static size_t invisible(const struct typo_site *site)
{
    uint32_t character;
    size_t size = utf8_decode(site->at, strnlen(site->at, sizeof character), &character);
    bool joins = (character == 0x200c || character == 0x200d) && !starts_name(site) && (site->at[-1] & 0x80);
    return size > 1 && !text_is_printable(character) && !joins ? size : 0;
}

static size_t no_break_space(const struct typo_site *site)
{
    return string_starts_with(site->at, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

/* A URL may stand in a path, as it does in an image proxy's. */
static size_t doubled_slash(const struct typo_site *site)
{
    return site->at[1] == '/' && !follows(site, ":");
}

static size_t at_start(const struct typo_site *site)
{
    return starts_name(site);
}

/* Java's settings have names such as `spring.*`, in lower case. */
static size_t regex_tail(const struct typo_site *site)
{
    return is_one_of(site->at[1], "*+") && (starts_name(site) || follows(site, ASCII_UPPER "_*")) ? 2 : 0;
}

/* .NET's settings have names such as `Logging:LogLevel`, in mixed case. */
static size_t listed_variable(const struct typo_site *site)
{
    return *site->at == ';' || (follows(site, ASCII_UPPER "*") && !strpbrk(site->name, ASCII_LOWER));
}

#define IN_PATH (IN_FILE_PATH | IN_REQUEST_PATH)
#define INVISIBLE_STARTS "\xc2\xd8\xe2\xef\xf3"
#define SEPARATE "give each its own entry"

static const struct typo typos[] = {
    {IN_BRACES, " ", padded_choice,
     "has a space beside a choice, which then matches only a name with that space", .correction = ""},
    {IN_BRACES, "'\"", quoted_choice, "has quotes around a choice", .correction = ""},
    {IN_BRACES, ".", doubled_dot, "has a dot both before the braces and in them", .correction = ""},
    {IN_BRACES, ",", empty_last_choice, "ends in an empty choice, which stands for the whole directory",
     .correction = "", .deliberate = ",."},
    {IN_FILE_PATH, " ,;:", list_separator, "looks like several paths", .advice = SEPARATE},
    {IN_FILE_PATH, " ", padded_name, "has a space at the edge of a name", .correction = ""},
    {IN_FILE_PATH, "'\"`", quoted_name, "has quotes as a shell would need them", .advice = "leave them out"},
    {IN_FILE_PATH, "#", trailing_comment, "has a comment inside the string",
     .advice = "put it after the quote"},
    {IN_FILE_PATH, "~", inner_home, "has a `~` that is not at its start",
     .advice = "start the path with `~/`"},
    {IN_PATH, "\\", backslash, "has a backslash, which neither escapes nor separates anything",
     .advice = "leave it out or make it a `/`",
     .deliberate = "[\\\\]" /* doubled for a policy file's strings, and the same class without that */},
    {IN_PATH, "|", always, "has a `|`, which offers no choice", .advice = "write choices as `{a,b}`"},
    {IN_PATH, "(", extended_glob, "has a shell's extended pattern", .advice = "write `*` or `{a,b}`"},
    {IN_PATH, "+", repeated_class, "has a regular expression's `+`", .correction = "*"},
    {IN_PATH, "$", end_anchor, "ends in a regular expression's `$`", .correction = "", .deliberate = "$$"},
    {IN_PATH, "$", substitution, "has a `$(`, which is not expanded",
     .advice = "write the name itself, or `*`", .deliberate = "$$"},
    {IN_PATH, ".", ellipsis, "has `...`, which is no wildcard", .correction = "**"},
    {IN_PATH, "<%", placeholder, "has a placeholder, which is not filled in", .correction = "*"},
    {IN_PATH, "[", bracketed_word, "has a word in brackets, which matches one of its letters",
     .correction = "*"},
    {IN_REQUEST_PATH, ":", colon_parameter, "has a parameter in another tool's syntax", .correction = "*"},
    {IN_REQUEST_PATH, "*", named_star, "has a parameter in another tool's syntax", .correction = "**",
     .deliberate = "{,*}"},
    {IN_REQUEST_PATH, ".(", regex_any, "has a regular expression", .correction = "**"},
    {IN_REQUEST_PATH, ",", listed_request, "looks like several paths", .advice = SEPARATE},
    {IN_DENIED_REQUEST, "/", doubled_slash, "has two slashes, and so lets the path with one pass",
     .correction = "", .deliberate = "/{,}"},
    {IN_VARIABLE, ".", regex_tail, "is a regular expression", .correction = "*"},
    {IN_VARIABLE, "^", at_start, "is a regular expression", .correction = "", .deliberate = "?"},
    {IN_VARIABLE, "!", at_start, "starts with `!`, which makes no exception",
     .advice = "put the name in `deny`", .deliberate = "?"},
    {IN_VARIABLE, "%-(", at_start, "starts as no variable's name does", .advice = "write the name alone"},
    {IN_VARIABLE, "'\"`\\", always, "has a quote or a backslash", .correction = ""},
    {IN_VARIABLE, "|", always, "looks like several names", .advice = SEPARATE},
    {IN_VARIABLE, ";:", listed_variable, "looks like several names", .advice = SEPARATE},
    /* A message cannot show these characters, so it offers a wildcard for them. */
    {IN_FILE_PATH | IN_VARIABLE, INVISIBLE_STARTS, invisible, "has an invisible character", .correction = "",
     .deliberate = "?"},
    {IN_REQUEST_PATH, INVISIBLE_STARTS, invisible, "has an invisible character", .correction = "",
     .deliberate = "[!!-~]"},
    {IN_FILE_PATH | IN_VARIABLE, "\xc2", no_break_space, "has a no-break space",
     .advice = "type a plain one"},
};

const struct typo *typo_find(const struct typo_site *site)
{
    /* Nearly every byte is one of these, with which no row of the table starts. */
    if (ascii_is_word(*site->at) || (*site->at == '/' && !(site->contexts & IN_DENIED_REQUEST)) ||
        (*site->at == '-' && !(site->contexts & IN_VARIABLE)))
        return NULL;
    for (const struct typo *typo = typos; typo < typos + COUNT_OF(typos); typo++)
        if ((typo->contexts & site->contexts) && is_one_of(*site->at, typo->starts) && typo->length(site) > 0)
            return typo;
    return NULL;
}

/* A server may define any method, so an unknown one is refused only if it is close to a known one. */
const char *method_correction(const char *method)
{
    /* The usual ones come first, since the first of two equally near is suggested. */
    // clang-format off
    static const char *const known[] = {
        "GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "TRACE", "CONNECT", "QUERY", "WS",
        "ACL", "BASELINE-CONTROL", "BIND", "CHECKIN", "CHECKOUT", "COPY", "LABEL", "LINK", "LOCK", "MERGE",
        "MKACTIVITY", "MKCALENDAR", "MKCOL", "MKREDIRECTREF", "MKWORKSPACE", "MOVE", "ORDERPATCH", "PRI",
        "PROPFIND", "PROPPATCH", "REBIND", "REPORT", "SEARCH", "UNBIND", "UNCHECKOUT", "UNLINK", "UNLOCK",
        "UPDATE", "UPDATEREDIRECTREF", "VERSION-CONTROL",
        /* Not in IANA's registry, but in wide use. */
        "BAN", "LIST", "M-SEARCH", "NOTIFY", "PURGE", "SOURCE", "SUBSCRIBE", "TRACK", "UNSUBSCRIBE",
    };
    static const char *const synonyms[][2] = {
        {"ALL", "*"}, {"ANY", "*"}, {"HTTP", "*"}, {"HTTPS", "*"}, {"WEBSOCKET", "WS"}, {"UPGRADE", "WS"},
        {"DEL", "DELETE"}, {"REMOVE", "DELETE"}, {"READ", "GET"}, {"FETCH", "GET"}, {"WRITE", "POST"},
        {"CREATE", "POST"}, {"GRPC", "POST"},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(method, known[i]) == 0)
            return NULL;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(method, synonyms[i][0]) == 0)
            return synonyms[i][1];
    struct suggestion suggestion = {.typed = method};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        suggestion_offer(&suggestion, known[i]);
    return suggestion_is_slip(&suggestion) ? suggestion.best : NULL;
}

void method_append_literal(struct text *text, const char *method, size_t length)
{
    AUTO_TEXT struct text name = {0};
    text_append_bytes(&name, method, length);
    text->failed |= name.failed;
    if (!name.failed && method_correction(text_string(&name)))
        text_format(text, "[%c]%s", *method, name.data + 1);
    else
        text_append(text, text_string(&name));
}

bool host_append_correction(struct text *text, const char *name)
{
    /* None of these endings is a top-level domain. */
    // clang-format off
    static const char *const endings[][2] = {
        {".con", ".com"}, {".cmo", ".com"}, {".ocm", ".com"}, {".comm", ".com"}, {".coom", ".com"},
        {".vom", ".com"}, {".xom", ".com"}, {".cpm", ".com"}, {".ogr", ".org"}, {".rog", ".org"},
        {".orgg", ".org"}, {".nte", ".net"}, {".ner", ".net"}, {".nett", ".net"}, {".oi", ".io"},
    };
    // clang-format on
    static const char *const not_hosts[] = {"all", "any", "tcp", "udp", "http", "https"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (string_ends_with(name, endings[i][0])) {
            text_format(text, "%.*s%s", (int)(strlen(name) - strlen(endings[i][0])), name, endings[i][1]);
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(not_hosts); i++) {
        if (strcmp(name, not_hosts[i]) == 0) {
            text_append(text, "*");
            return true;
        }
    }
    /* `192.168.1.x` and `10.0.0.1-9` are well-formed names. */
    const char *last = strrchr(name, '.');
    if (last) {
        char network[HOST_NAME_SIZE + sizeof ".0"];
        struct address address;
        if (!ascii_is_digit(*name))
            return false;
        snprintf(network, sizeof network, "%.*s.0", (int)(last - name), name);
        if (!address_parse(network, &address))
            return false;
        text_format(text, "%s/24", network);
        return true;
    }
    struct suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "localhost");
    if (!suggestion_is_slip(&suggestion))
        return false;
    text_append(text, suggestion.best);
    return true;
}

void host_append_literal(struct text *text, const char *endpoint)
{
    AUTO_TEXT struct text name = {0};
    AUTO_TEXT struct text unused = {0};
    size_t length = strcspn(endpoint, ":");
    text_append_bytes(&name, endpoint, length);
    text->failed |= name.failed;
    text_format(text, "%s%s%s", text_string(&name),
                host_append_correction(&unused, text_string(&name)) ? "." : "", endpoint + length);
}

/* Cuts policy text into tokens. Runs in the launcher, also on a repository's file that nobody has approved
 * yet, so the size and the encoding are checked before anything else.
 *
 * People approve a file by reading it, so it must mean what it shows. Outside strings and comments, a
 * character that an editor hides is an error. A near miss is read as what was meant only to find further
 * errors: the file is refused all the same. */
#include "lang/lexer.h"

#include <string.h>

#include "base/escape.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void lexer_report(struct lexer *lexer, struct span span, const char *what, const char *format, ...)
{
    if (lexer->lost)
        return;
    lexer->site.span = span;
    va_list arguments;
    va_start(arguments, format);
    diagnose_list(lexer->diagnostics, STATUS_INVALID, &lexer->site, what, format, arguments);
    va_end(arguments);
}

/* NUL past the end. The text itself holds none once its encoding is checked. */
static char peek(const struct lexer *lexer, size_t ahead)
{
    const struct source *source = lexer->site.source;
    return lexer->offset + ahead < source->length ? source->text[lexer->offset + ahead] : '\0';
}

static bool looking_at(const struct lexer *lexer, const char *prefix)
{
    for (size_t i = 0; prefix[i]; i++)
        if (peek(lexer, i) != prefix[i])
            return false;
    return true;
}

static size_t peek_character(const struct lexer *lexer, uint32_t *character)
{
    const struct source *source = lexer->site.source;
    return utf8_decode(source->text + lexer->offset, source->length - lexer->offset, character);
}

/* A carriage return alone ends a line too. Otherwise a comment could hide what an editor shows as a rule. */
static void step(struct lexer *lexer, size_t bytes)
{
    for (; bytes > 0; bytes--, lexer->offset++) {
        char byte = peek(lexer, 0);
        if (byte == '\n' || (byte == '\r' && peek(lexer, 1) != '\n')) {
            lexer->line++;
            lexer->column = 1;
        } else if ((byte & 0xc0) != 0x80) {
            lexer->column++;
        }
    }
}

static bool at_line_end(const struct lexer *lexer)
{
    char byte = peek(lexer, 0);
    return byte == '\n' || byte == '\r' || byte == '\0';
}

static struct span here(const struct lexer *lexer, size_t length)
{
    return (struct span){(uint32_t)lexer->offset, (uint32_t)length, lexer->line, lexer->column};
}

/* By its byte-order mark, or by a NUL beside a first character of ASCII. */
static bool looks_like_utf16(const struct lexer *lexer)
{
    return looking_at(lexer, "\xff\xfe") || looking_at(lexer, "\xfe\xff") ||
           (lexer->site.source->length >= 2 && !peek(lexer, 0) != !peek(lexer, 1));
}

static bool check_encoding(struct lexer *lexer)
{
    const struct source *source = lexer->site.source;
    if (looks_like_utf16(lexer)) {
        lexer_report(lexer, here(lexer, 0), "wrong encoding", "this file is UTF-16: save it as UTF-8");
        return false;
    }
    for (size_t offset = lexer->offset, size; offset < source->length; offset += size) {
        size = 1;
        if ((signed char)source->text[offset] > 0)
            continue;
        uint32_t character;
        if ((size = utf8_decode(source->text + offset, source->length - offset, &character)) > 1)
            continue;
        step(lexer, offset - lexer->offset);
        lexer_report(lexer, here(lexer, 1), "wrong encoding", "%s: save the file as UTF-8 text",
                     character == 0 ? "this is a NUL byte" : "this byte is not valid UTF-8");
        return false;
    }
    return true;
}

void lexer_start(struct lexer *lexer, const struct source *source, struct diagnostics *diagnostics)
{
    *lexer = (struct lexer){.site.source = source, .diagnostics = diagnostics, .line = 1, .column = 1};
    if (looking_at(lexer, BYTE_ORDER_MARK))
        lexer->offset = strlen(BYTE_ORDER_MARK);
    if (source->length > SOURCE_MAX_BYTES)
        diagnose(diagnostics, STATUS_LIMIT, &lexer->site, NULL, "a policy file may hold at most 16 MiB");
    lexer->lost = source->length > SOURCE_MAX_BYTES || !check_encoding(lexer);
}

static bool is_hidden(uint32_t character)
{
    bool odd_space = character == 0xa0 || (character >= 0x2000 && character <= 0x200a) ||
                     character == 0x202f || character == 0x3000;
    return odd_space || !text_is_printable(character);
}

static void skip_space(struct lexer *lexer)
{
    while (peek(lexer, 0) && !lexer->diagnostics->stopped) {
        if (peek(lexer, 0) == ' ' || peek(lexer, 0) == '\n') {
            step(lexer, 1);
            continue;
        }
        uint32_t character;
        size_t size = peek_character(lexer, &character);
        bool space = character == '\t' || character == '\r';
        if (looking_at(lexer, "\x1b[")) {
            lexer_report(lexer, here(lexer, 1), "terminal colour codes",
                         "the text was saved with its colours: save it again without them");
            lexer->lost = true;
            return;
        }
        if (character == ';')
            lexer_report(lexer, here(lexer, 1), "unexpected `;`", "fields need no semicolon: remove it");
        else if (!space && is_hidden(character))
            lexer_report(lexer, here(lexer, size), "unexpected character",
                         "U+%04X is invisible or a non-breaking space: replace it with a plain space",
                         character);
        else if (!space)
            return;
        step(lexer, size);
    }
}

static enum token_kind read_comment(struct lexer *lexer)
{
    bool enclosed = looking_at(lexer, "/*");
    if (peek(lexer, 0) != '#')
        lexer_report(lexer, here(lexer, 2), "wrong kind of comment", "a comment starts with `#`, not `%s`",
                     enclosed ? "/*" : "//");
    while (enclosed ? peek(lexer, 0) && !looking_at(lexer, "*/") : !at_line_end(lexer))
        step(lexer, 1);
    if (enclosed && peek(lexer, 0))
        step(lexer, 2);
    return TOKEN_COMMENT;
}

struct quotes {
    const char *open;
    const char *close;
    const char *mistake;
};

static const struct quotes *find_quotes(const struct lexer *lexer)
{
    static const struct quotes kinds[] = {
        {"\"", "\"", NULL},
        {"'", "'", "single quotes"},
        {"\u201c", "\u201d", "curly quotes"},
        {"\u201d", "\u201d", "curly quotes"},
        {"\u201e", "\u201c", "curly quotes"},
        {"\u2018", "\u2019", "curly quotes"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (looking_at(lexer, kinds[i].open))
            return &kinds[i];
    return NULL;
}

static void read_escape(struct lexer *lexer)
{
    char next = peek(lexer, 1);
    if (next == '"' || next == '\\')
        step(lexer, 1);
    else
        lexer_report(lexer, here(lexer, 1), "unknown escape",
                     "a string has only the escapes `\\\"` and `\\\\`: write `\\\\` for a backslash");
}

/* ASCII that means nothing within any kind of quotes, as most strings are from end to end. */
static void step_over_plain_text(struct lexer *lexer)
{
    size_t length = 0;
    for (char byte; (byte = peek(lexer, length)) >= ' ' && byte <= '~'; length++)
        if (byte == '"' || byte == '\'' || byte == '\\')
            break;
    lexer->offset += length;
    lexer->column += (uint32_t)length;
}

/* A string ends on its line, so a missing quote cannot swallow the denies that follow. */
static enum token_kind read_string(struct lexer *lexer, const struct quotes *quotes, struct token *token)
{
    struct span opening = here(lexer, strlen(quotes->open));
    if (quotes->mistake)
        lexer_report(lexer, opening, "wrong kind of quotes",
                     "a string takes straight double quotes (\"), not %s", quotes->mistake);
    token->quote_size = opening.length;
    step(lexer, opening.length);
    step_over_plain_text(lexer);
    bool curly = false;
    for (; !at_line_end(lexer) && !looking_at(lexer, quotes->close); step(lexer, 1)) {
        curly = curly || looking_at(lexer, "\u201d");
        if (peek(lexer, 0) == '\\' && !lexer->diagnostics->stopped)
            read_escape(lexer);
    }
    if (!at_line_end(lexer)) {
        step(lexer, opening.length);
        return TOKEN_STRING;
    }
    if (!quotes->mistake)
        lexer_report(lexer, opening, "unclosed string", "this string needs a closing `\"` on the same line%s",
                     curly ? ", and curly quotes do not count" : "");
    lexer->lost = true;
    return TOKEN_END;
}

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_';
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool ends_word(const struct lexer *lexer, bool after_name)
{
    char byte = peek(lexer, 0);
    if (strchr(" \t\r\n{}[],;#=", byte) || find_quotes(lexer))
        return true;
    uint32_t character;
    peek_character(lexer, &character);
    /* A colon inside a word is likelier part of a host and port that lack their quotes. */
    return is_hidden(character) || (after_name && byte == ':' && strchr(" \t\r\n[{\"'", peek(lexer, 1)));
}

static enum token_kind read_word(struct lexer *lexer)
{
    bool name = is_letter(peek(lexer, 0));
    bool integer = true;
    do {
        char byte = peek(lexer, 0);
        name = name && (is_letter(byte) || is_digit(byte) || byte == '-');
        integer = integer && is_digit(byte);
        uint32_t character;
        step(lexer, peek_character(lexer, &character));
    } while (is_letter(peek(lexer, 0)) || !ends_word(lexer, name));
    return name ? TOKEN_NAME : integer ? TOKEN_INTEGER : TOKEN_WORD;
}

static enum token_kind read_token(struct lexer *lexer, struct token *token)
{
    static const enum token_kind punctuation[128] = {
        ['{'] = TOKEN_OPEN_BLOCK, ['}'] = TOKEN_CLOSE_BLOCK, ['['] = TOKEN_OPEN_LIST,
        [']'] = TOKEN_CLOSE_LIST, [','] = TOKEN_COMMA,       ['='] = TOKEN_ASSIGNMENT,
        [':'] = TOKEN_ASSIGNMENT,
    };
    unsigned char byte = (unsigned char)peek(lexer, 0);
    if (byte == '\0' || lexer->lost)
        return TOKEN_END;
    if (byte < COUNT_OF(punctuation) && punctuation[byte] != TOKEN_END) {
        step(lexer, 1);
        return punctuation[byte];
    }
    if (byte == '#' || looking_at(lexer, "//") || looking_at(lexer, "/*"))
        return read_comment(lexer);
    const struct quotes *quotes = find_quotes(lexer);
    return quotes ? read_string(lexer, quotes, token) : read_word(lexer);
}

struct token lexer_next(struct lexer *lexer)
{
    bool first = lexer->line == 1 && lexer->column == 1;
    uint32_t previous_line = lexer->line;
    if (!lexer->lost)
        skip_space(lexer);
    lexer->lost = lexer->lost || lexer->diagnostics->stopped;
    struct token token = {
        .span = here(lexer, 0),
        .starts_line = first || lexer->line > previous_line,
        .blank_before = lexer->line > previous_line + 1,
    };
    token.kind = read_token(lexer, &token);
    token.span.length = (uint32_t)lexer->offset - token.span.offset;
    return token;
}

char *lexer_token_text(const struct lexer *lexer, const struct token *token, struct arena *arena)
{
    const char *start = lexer->site.source->text + token->span.offset + token->quote_size;
    size_t length = token->span.length - 2 * token->quote_size;
    while (token->kind == TOKEN_COMMENT && (start[length - 1] == ' ' || start[length - 1] == '\t'))
        length--;
    char *text = arena_copy_bytes(arena, start, length);
    char *end = text && token->kind == TOKEN_STRING ? strchr(text, '\\') : NULL;
    if (!end)
        return text;
    /* An unknown escape has been reported, and its backslash would only earn a second message. */
    for (const char *next = end; *next; next++)
        *end++ = next[0] == '\\' && next[1] ? *++next : *next;
    *end = '\0';
    return text;
}

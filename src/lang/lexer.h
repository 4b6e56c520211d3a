/* Cuts policy text into tokens. A near miss is reported, and then read as what was meant. */
#pragma once

#include "lang/diagnostics.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_STRING,
    TOKEN_INTEGER,
    TOKEN_COMMENT,
    TOKEN_OPEN_BLOCK,
    TOKEN_CLOSE_BLOCK,
    TOKEN_OPEN_LIST,
    TOKEN_CLOSE_LIST,
    TOKEN_COMMA,
    TOKEN_ASSIGNMENT, /* `=` or `:`, which the language does not have */
    TOKEN_WORD,       /* anything else, such as a path without quotes */
};

struct token {
    enum token_kind kind;
    struct span span;
    size_t quote_size; /* in bytes, of each of a string's quotes */
    bool blank_before;
    bool starts_line;
};

struct lexer {
    struct site site; /* the source, and the top-level block that is being read */
    struct diagnostics *diagnostics;
    size_t offset;
    uint32_t line;
    uint32_t column;
    bool lost; /* after this fault the structure cannot be guessed, so only TOKEN_END follows */
};

/* Also checks the size and the encoding. */
void lexer_start(struct lexer *lexer, const struct source *source, struct diagnostics *diagnostics);
struct token lexer_next(struct lexer *lexer);
/* As it is kept in a node. NULL when memory runs out. */
char *lexer_token_text(const struct lexer *lexer, const struct token *token, struct arena *arena);
void lexer_report(struct lexer *lexer, struct span span, const char *what, const char *format, ...)
    PRINTF_LIKE(4);

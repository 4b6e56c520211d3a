/* A recursive-descent parser. It reads files from cloned repositories before anyone has approved them.
 *
 * The depth and the number of nodes are limited, so no file can exhaust the stack or memory. */
#include "lang/syntax.h"

#include "lang/lexer.h"

struct siblings {
    struct node *first;
    struct node *last;
};

struct parser {
    struct lexer lexer;
    struct token token; /* never a comment */
    struct arena *arena;
    enum syntax_comments comments;
    struct siblings pending; /* comments before `token` that have no parent yet */
    size_t node_count;
    const struct node *outdented; /* the first block whose `}` stands further left than its name */
    struct node spare;            /* written to, and never read, after a fatal error */
};

static void append(struct siblings *siblings, struct node *node)
{
    if (siblings->last)
        siblings->last->next = node;
    else
        siblings->first = node;
    siblings->last = node;
}

static void adopt_comments(struct parser *parser, struct siblings *siblings)
{
    if (!parser->pending.first)
        return;
    append(siblings, parser->pending.first);
    siblings->last = parser->pending.last;
    parser->pending = (struct siblings){0};
}

static void give_up(struct parser *parser)
{
    parser->lexer.lost = true;
    parser->token.kind = TOKEN_END;
}

static void refuse(struct parser *parser, const char *reason)
{
    parser->lexer.site.span = parser->token.span;
    if (!parser->lexer.lost)
        diagnose(parser->lexer.diagnostics, STATUS_LIMIT, &parser->lexer.site, "limit exceeded", "%s",
                 reason);
    give_up(parser);
}

static struct node *make_node(struct parser *parser, enum node_kind kind)
{
    const struct token *token = &parser->token;
    struct node *node = ARENA_NEW(parser->arena, struct node);
    const char *text = lexer_token_text(&parser->lexer, token, parser->arena);
    if (!node || !text) {
        diagnose_no_memory(parser->lexer.diagnostics);
        give_up(parser);
        parser->spare.text = "";
        return &parser->spare;
    }
    *node = (struct node){.text = text,
                          .span = token->span,
                          .last_line = token->span.line,
                          .kind = (uint8_t)kind,
                          .blank_before = token->blank_before,
                          .starts_line = token->starts_line};
    if (++parser->node_count > SYNTAX_MAX_NODES)
        refuse(parser, "this file has too many entries: a policy may hold at most 200,000 rules");
    return node;
}

static void advance(struct parser *parser)
{
    while ((parser->token = lexer_next(&parser->lexer)).kind == TOKEN_COMMENT)
        if (parser->comments == SYNTAX_KEEP_COMMENTS)
            append(&parser->pending, make_node(parser, NODE_COMMENT));
}

static bool at(const struct parser *parser, enum token_kind kind)
{
    return parser->token.kind == kind;
}

static bool at_value(const struct parser *parser)
{
    return at(parser, TOKEN_STRING) || at(parser, TOKEN_INTEGER) || at(parser, TOKEN_WORD) ||
           at(parser, TOKEN_NAME);
}

static struct node *parse_value(struct parser *parser)
{
    bool bare = at(parser, TOKEN_WORD) || at(parser, TOKEN_NAME);
    struct node *value = make_node(parser, at(parser, TOKEN_INTEGER) ? NODE_INTEGER : NODE_STRING);
    if (bare)
        lexer_report(&parser->lexer, value->span, "missing quotes",
                     "a string takes double quotes: write `\"%.200s\"`", value->text);
    advance(parser);
    return value;
}

/* Tells a value that lacks its quotes from the next field after a list that lacks its `]`. */
static bool name_is_entry(const struct parser *parser)
{
    AUTO_DIAGNOSTICS struct diagnostics ignored = {0};
    struct lexer ahead = parser->lexer;
    ahead.diagnostics = &ignored;
    enum token_kind next = lexer_next(&ahead).kind;
    return next == TOKEN_COMMA || next == TOKEN_CLOSE_LIST;
}

static void parse_list(struct parser *parser, struct node *field, struct siblings *children)
{
    struct span opening = parser->token.span;
    field->bracketed = true;
    advance(parser);
    for (bool separated = true; !at(parser, TOKEN_CLOSE_LIST);) {
        if (at(parser, TOKEN_COMMA)) {
            if (separated)
                lexer_report(&parser->lexer, parser->token.span, "extra comma",
                             "a comma must follow a value");
            separated = true;
            advance(parser);
        } else if (at_value(parser) && (!at(parser, TOKEN_NAME) || name_is_entry(parser))) {
            if (!separated)
                lexer_report(&parser->lexer, parser->token.span, "missing comma",
                             "the values of `%.200s` need a comma (`,`) between them", field->text);
            separated = false;
            adopt_comments(parser, children);
            append(children, parse_value(parser));
        } else {
            lexer_report(&parser->lexer, opening, "unclosed list",
                         "the list of `%.200s` that opens here has no closing `]` after its values",
                         field->text);
            give_up(parser);
            return;
        }
    }
    adopt_comments(parser, children);
    field->last_line = parser->token.span.line;
    advance(parser);
}

static void parse_entries(struct parser *parser, struct siblings *children, unsigned depth);

static void report_unclosed(struct parser *parser, const struct node *block, struct span opening)
{
    const struct node *suspect = parser->outdented;
    if (suspect && suspect->span.offset > block->span.offset)
        lexer_report(&parser->lexer, opening, "unclosed block",
                     "the `%.200s` block that opens here has no closing `}`; by the indentation, the one of "
                     "`%.200s` on line %u is missing",
                     block->text, suspect->text, suspect->span.line);
    else
        lexer_report(&parser->lexer, opening, "unclosed block",
                     "the `%.200s` block that opens here has no closing `}`", block->text);
    give_up(parser);
}

static void parse_block(struct parser *parser, struct node *block, struct siblings *children, unsigned depth)
{
    struct span opening = parser->token.span;
    block->kind = NODE_BLOCK;
    if (depth >= SYNTAX_MAX_DEPTH) {
        refuse(parser, "blocks are nested too deeply: is a closing `}` missing further up?");
        return;
    }
    if (depth == 0) {
        parser->lexer.site.unit_word = block->text;
        parser->lexer.site.unit_name = block->label ? block->label->text : NULL;
    }
    advance(parser);
    parse_entries(parser, children, depth + 1);
    if (!at(parser, TOKEN_CLOSE_BLOCK)) {
        report_unclosed(parser, block, opening);
        return;
    }
    if (!parser->outdented && block->starts_line && parser->token.span.column < block->span.column)
        parser->outdented = block;
    block->last_line = parser->token.span.line;
    if (depth == 0)
        parser->lexer.site.unit_word = NULL;
    advance(parser);
}

static void skip_assignment(struct parser *parser, const struct node *entry)
{
    if (!at(parser, TOKEN_ASSIGNMENT))
        return;
    char sign = parser->lexer.site.source->text[parser->token.span.offset];
    lexer_report(&parser->lexer, parser->token.span, sign == '=' ? "unexpected `=`" : "unexpected `:`",
                 "no `%c` comes after a name: remove it, and leave a space after `%.200s`", sign,
                 entry->text);
    advance(parser);
}

static struct node *parse_entry(struct parser *parser, unsigned depth)
{
    struct node *entry = make_node(parser, NODE_FIELD);
    struct siblings children = {0};
    advance(parser);
    skip_assignment(parser, entry);
    adopt_comments(parser, &children);

    /* A name on the next line starts the next entry. */
    bool has_value = at_value(parser) && !(at(parser, TOKEN_NAME) && parser->token.starts_line);
    struct node *value = has_value ? parse_value(parser) : NULL;
    if (value)
        skip_assignment(parser, entry);
    if (at(parser, TOKEN_OPEN_BLOCK)) {
        if (value && value->kind == NODE_INTEGER)
            lexer_report(&parser->lexer, value->span, "missing quotes",
                         "a block's label takes double quotes");
        entry->label = value;
        parse_block(parser, entry, &children, depth);
    } else if (value) {
        entry->last_line = value->span.line;
        append(&children, value);
    } else if (at(parser, TOKEN_OPEN_LIST)) {
        parse_list(parser, entry, &children);
    } else {
        lexer_report(&parser->lexer, entry->span, "missing value",
                     "`%.200s` must be followed by a value, a list in `[ ]` or a block in `{ }`",
                     entry->text);
        give_up(parser);
    }
    entry->children = children.first;
    return entry;
}

static void report_stray(struct parser *parser, unsigned depth)
{
    struct span span = parser->token.span;
    struct lexer *lexer = &parser->lexer;
    bool comma = at(parser, TOKEN_COMMA);
    if (comma)
        advance(parser);
    if (comma && !at(parser, TOKEN_STRING) && !at(parser, TOKEN_INTEGER)) {
        lexer_report(lexer, span, "extra comma", "commas stand only between the values of a list: remove it");
        return;
    }
    if (depth > 0 && (at(parser, TOKEN_STRING) || at(parser, TOKEN_INTEGER)))
        lexer_report(lexer, parser->token.span, "expected a name",
                     "a name takes no quotes, and several values need brackets and commas: `[\"a\", \"b\"]`");
    else if (at(parser, TOKEN_CLOSE_BLOCK))
        lexer_report(lexer, span, "unexpected `}`", "no block is open here: remove it, or add a missing `{`");
    else
        lexer_report(lexer, span, "expected a name", "%s",
                     depth > 0 ? "a field or block starts with a name of letters, digits, `_` and `-`"
                               : "a policy file holds blocks, such as `fragment \"name\" { }`");
    give_up(parser);
}

static void parse_entries(struct parser *parser, struct siblings *children, unsigned depth)
{
    for (;;) {
        adopt_comments(parser, children);
        if (at(parser, TOKEN_END) || (depth > 0 && at(parser, TOKEN_CLOSE_BLOCK)))
            return;
        if (at(parser, TOKEN_NAME))
            append(children, parse_entry(parser, depth));
        else
            report_stray(parser, depth);
    }
}

enum status syntax_parse(const struct source *source, enum syntax_comments comments, struct arena *arena,
                         const struct node **root, struct diagnostics *diagnostics)
{
    struct node *file = ARENA_NEW(arena, struct node);
    *root = file;
    if (!file)
        return diagnose_no_memory(diagnostics);

    size_t earlier_errors = diagnostics->error_count;
    struct parser parser = {.arena = arena, .comments = comments};
    struct siblings blocks = {0};
    lexer_start(&parser.lexer, source, diagnostics);
    advance(&parser);
    parse_entries(&parser, &blocks, 0);
    *file = (struct node){
        .text = "", .last_line = parser.lexer.line, .children = parser.lexer.lost ? NULL : blocks.first};
    return parser.lexer.lost || diagnostics->error_count > earlier_errors ? diagnostics->status : STATUS_OK;
}

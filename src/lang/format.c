/* Prints a policy file in its canonical layout. The layout depends on the tokens, the comments and the empty
 * lines alone. Nothing is reordered.
 *
 * Strings are copied from the source as they were written, so formatting cannot change an escape. */
#include "lang/format.h"

#include <string.h>

#include "lang/syntax.h"

enum {
    LINE_WIDTH = 100,
    INDENT = 2,
    LONGEST_ALIGNED_NAME = 32,
    /* The fields directly in a top-level block have little to do with each other, and are not aligned. */
    FIRST_ALIGNED_DEPTH = 2,
};

struct printer {
    const struct source *source;
    struct text *text;
    size_t line_start;
    bool in_comment; /* nothing more can go on this line */
};

static void start_line(struct printer *printer, unsigned depth, bool after_blank)
{
    if (printer->text->length > printer->line_start)
        text_append(printer->text, after_blank ? "\n\n" : "\n");
    printer->line_start = printer->text->length;
    printer->in_comment = false;
    text_format(printer->text, "%*s", (int)(depth * INDENT), "");
}

static bool line_fits(const struct printer *printer)
{
    size_t characters = 0;
    for (size_t i = printer->line_start; i < printer->text->length && characters <= LINE_WIDTH; i++)
        characters += (printer->text->data[i] & 0xc0) != 0x80;
    return characters <= LINE_WIDTH;
}

static void print_value(struct printer *printer, const struct node *value)
{
    text_append_bytes(printer->text, printer->source->text + value->span.offset, value->span.length);
}

static void print_comment(struct printer *printer, const struct node *comment)
{
    text_append(printer->text, comment->text);
    printer->in_comment = true;
}

/* Prints a comment that stays at the end of the current line, and returns whether `node` is one. */
static bool print_trailing(struct printer *printer, const struct node *node)
{
    if (node->kind != NODE_COMMENT || node->starts_line || printer->in_comment)
        return false;
    text_append(printer->text, " ");
    print_comment(printer, node);
    return true;
}

static bool has_comment(const struct node *parent)
{
    FOR_EACH_CHILD(child, parent)
        if (child->kind == NODE_COMMENT)
            return true;
    return false;
}

static void print_flat_values(struct printer *printer, const struct node *field)
{
    text_append(printer->text, field->bracketed ? "[" : "");
    FOR_EACH_CHILD(value, field) {
        if (value->kind == NODE_COMMENT)
            continue;
        print_value(printer, value);
        text_append(printer->text, field->bracketed && value->next ? ", " : "");
    }
    text_append(printer->text, field->bracketed ? "]" : "");
}

static void print_tall_values(struct printer *printer, const struct node *field, unsigned depth)
{
    text_append(printer->text, "[");
    size_t opening_line = printer->line_start;
    FOR_EACH_CHILD(child, field) {
        if (print_trailing(printer, child))
            continue;
        start_line(printer, depth + 1, child->blank_before && printer->line_start != opening_line);
        if (child->kind == NODE_COMMENT) {
            print_comment(printer, child);
        } else {
            print_value(printer, child);
            text_append(printer->text, ",");
        }
    }
    start_line(printer, depth, false);
    text_append(printer->text, "]");
}

static void print_field(struct printer *printer, const struct node *field, unsigned depth, size_t name_width)
{
    /* With no bracket to hold it, a comment between the name and the value moves above them. */
    FOR_EACH_CHILD(child, field)
        if (!field->bracketed && child->kind == NODE_COMMENT) {
            print_comment(printer, child);
            start_line(printer, depth, false);
        }
    text_format(printer->text, "%-*s ", (int)name_width, field->text);
    size_t values_start = printer->text->length;
    print_flat_values(printer, field);
    bool is_short = !field->children || !field->children->next;
    if (!field->bracketed || (!has_comment(field) && (is_short || line_fits(printer))))
        return;
    text_truncate(printer->text, values_start);
    print_tall_values(printer, field, depth);
}

static void print_opening(struct printer *printer, const struct node *block)
{
    text_format(printer->text, "%s ", block->text);
    if (block->label) {
        print_value(printer, block->label);
        text_append(printer->text, " ");
    }
    text_append(printer->text, "{");
}

/* Prints a field, or a chain of blocks with one entry each. Returns false, part way, for anything else. */
static bool print_flat(struct printer *printer, const struct node *node)
{
    if (has_comment(node))
        return false;
    if (node->kind == NODE_FIELD) {
        text_format(printer->text, "%s ", node->text);
        print_flat_values(printer, node);
        return true;
    }
    print_opening(printer, node);
    if (node->children) {
        text_append(printer->text, " ");
        if (node->children->next || !print_flat(printer, node->children))
            return false;
        text_append(printer->text, " ");
    }
    text_append(printer->text, "}");
    return true;
}

static void print_entries(struct printer *printer, const struct node *parent, unsigned depth);

static void print_block(struct printer *printer, const struct node *block, unsigned depth)
{
    size_t start = printer->text->length;
    if ((depth > 0 || !block->children) && print_flat(printer, block) &&
        (line_fits(printer) || !block->children))
        return;
    text_truncate(printer->text, start);
    print_opening(printer, block);
    print_entries(printer, block, depth + 1);
    start_line(printer, depth, false);
    text_append(printer->text, "}");
}

/* The longest name among the fields from `first` up to the next block or empty line. */
static size_t aligned_width(const struct node *first)
{
    size_t width = 1;
    for (const struct node *node = first; node && node->kind != NODE_BLOCK; node = node->next) {
        if (node != first && node->blank_before)
            break;
        size_t length = node->kind == NODE_FIELD ? strlen(node->text) : 0;
        if (length > width && length <= LONGEST_ALIGNED_NAME)
            width = length;
    }
    return width;
}

static void print_entries(struct printer *printer, const struct node *parent, unsigned depth)
{
    size_t width = 0;
    bool is_first = true;
    bool after_block = false;
    FOR_EACH_CHILD(child, parent) {
        if (print_trailing(printer, child))
            continue;
        bool blank = (child->blank_before && !is_first) || (after_block && depth == 0);
        start_line(printer, depth, blank);
        is_first = false;
        after_block = child->kind == NODE_BLOCK;
        if (blank || after_block)
            width = 0;
        if (child->kind == NODE_FIELD && width == 0 && depth >= FIRST_ALIGNED_DEPTH)
            width = aligned_width(child);

        if (child->kind == NODE_COMMENT)
            print_comment(printer, child);
        else if (child->kind == NODE_FIELD)
            print_field(printer, child, depth, width);
        else
            print_block(printer, child, depth);
    }
}

static const struct node *skip_comments(const struct node *node)
{
    while (node && node->kind == NODE_COMMENT)
        node = node->next;
    return node;
}

/* Whether two runs of siblings are the same but for comments and layout. */
static bool same_meaning(const struct node *left, const struct node *right)
{
    for (;; left = left->next, right = right->next) {
        left = skip_comments(left);
        right = skip_comments(right);
        if (!left || !right)
            return left == right;
        if (left->kind != right->kind || strcmp(left->text, right->text) != 0 ||
            !same_meaning(left->label, right->label) || !same_meaning(left->children, right->children))
            return false;
    }
}

/* The result replaces a file that guards someone's keys, so it is read back first. */
static enum status check_result(const struct source *result, const struct node *original, struct arena *arena,
                                struct diagnostics *diagnostics)
{
    const struct node *root = NULL;
    struct site site = {.source = result};
    if (result->length > SOURCE_MAX_BYTES)
        return diagnose(diagnostics, STATUS_LIMIT, &site, "cannot format the file",
                        "it would grow past the limit of %d MiB", SOURCE_MAX_BYTES >> 20);
    TRY(syntax_parse(result, SYNTAX_DROP_COMMENTS, arena, &root, diagnostics));
    if (!same_meaning(original, root))
        return diagnose(diagnostics, STATUS_INVALID, &site, "cannot format the file",
                        "the result would mean something else, which is a fault in Wardcell");
    return STATUS_OK;
}

enum status format_source(const struct source *source, struct text *formatted,
                          struct diagnostics *diagnostics)
{
    AUTO_ARENA struct arena arena = {0};
    const struct node *root = NULL;
    TRY(syntax_parse(source, SYNTAX_KEEP_COMMENTS, &arena, &root, diagnostics));

    size_t start = formatted->length;
    struct printer printer = {.source = source, .text = formatted, .line_start = start};
    print_entries(&printer, root, 0);
    start_line(&printer, 0, false);
    if (formatted->failed)
        return diagnose_no_memory(diagnostics);
    struct source result = {source->name, text_string(formatted) + start, formatted->length - start};
    return check_result(&result, root, &arena, diagnostics);
}

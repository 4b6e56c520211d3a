/* Whatever parses can be formatted, keeps every comment, and is not changed by formatting it again. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "lang/format.h"
#include "lang/syntax.h"

static void gather_comments(const struct node *parent, struct text *comments)
{
    FOR_EACH_CHILD(child, parent) {
        if (child->kind == NODE_COMMENT)
            text_format(comments, "%s\n", child->text);
        gather_comments(child, comments);
    }
}

/* Returns whether the source parses. */
static bool read_comments(const struct source *source, struct text *comments)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    const struct node *root = NULL;
    if (syntax_parse(source, SYNTAX_KEEP_COMMENTS, &arena, &root, &diagnostics) != STATUS_OK)
        return false;
    gather_comments(root, comments);
    return true;
}

static struct source format_or_abort(const struct source *source, struct text *formatted)
{
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    if (format_source(source, formatted, &diagnostics) != STATUS_OK)
        abort();
    return (struct source){source->name, text_string(formatted), formatted->length};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text comments = {0};
    AUTO_TEXT struct text kept = {0};
    AUTO_TEXT struct text once = {0};
    AUTO_TEXT struct text twice = {0};
    const struct source source = {"fuzz.sbx", (const char *)data, size};
    if (!read_comments(&source, &comments))
        return 0;
    const struct source formatted = format_or_abort(&source, &once);
    if (strcmp(format_or_abort(&formatted, &twice).text, formatted.text) != 0 ||
        !read_comments(&formatted, &kept) || strcmp(text_string(&comments), text_string(&kept)) != 0)
        abort();
    return 0;
}

/* Writes what was learned as a policy file. Names from the run go only into strings and escaped comments. */
#include <string.h>

#include "base/escape.h"
#include "lang/format.h"
#include "learn/learn.h"
#include "policy/rule_text.h"

static void append_comment(struct text *text, const char *lead, const char *comment)
{
    text_format(text, "# %s", lead);
    text_append_escaped(text, comment);
    text_append(text, "\n");
}

static bool share_field(const struct rule_source *left, const struct rule_source *right)
{
    return left->kind == right->kind && (!left->host || strcmp(left->host, right->host) == 0);
}

/* Appends the proposals from `first` on that share its field, and returns the index after them. */
static size_t append_field(struct text *text, const struct proposals *proposals, size_t first)
{
    const struct rule_source *source = &proposals->items[first].source;
    const struct rule_field *field = rule_field(source->kind);
    if (field->host_block) {
        text_format(text, "%s ", field->host_block);
        rule_append_quoted(text, source->host);
        text_append(text, " {\n");
    }
    text_format(text, "%s [\n", field->name);
    size_t end = first;
    for (; end < proposals->count && share_field(source, &proposals->items[end].source); end++) {
        rule_append_quoted(text, proposals->items[end].source.value);
        text_append(text, ",");
        if (proposals->items[end].note)
            append_comment(text, "", proposals->items[end].note);
        else
            text_append(text, "\n");
    }
    text_append(text, field->host_block ? "]}\n" : "]\n");
    return end;
}

/* The proposals of one field, and the fields of one block, follow each other. */
static void append_blocks(struct text *text, const struct proposals *proposals)
{
    for (size_t next = 0; next < proposals->count;) {
        const char *block = rule_field(proposals->items[next].source.kind)->block;
        text_format(text, "%s {\n", block);
        while (next < proposals->count &&
               strcmp(rule_field(proposals->items[next].source.kind)->block, block) == 0)
            next = append_field(text, proposals, next);
        text_append(text, "}\n");
    }
}

static bool learning_names_requests(const struct learning *learning)
{
    FOR_EACH(proposal, &learning->proposals)
        if (proposal->source.kind == RULE_ALLOW_REQUEST)
            return true;
    return false;
}

enum status learning_write(const struct learning *learning, const char *fragment_name, const char *program,
                           struct text *text, struct error *error)
{
    AUTO_TEXT struct text draft = {0};
    append_comment(&draft, "What the policy lacked for one run of: ", program);
    FOR_EACH(omission, &learning->omissions)
        append_comment(&draft, "Left out: ", *omission);
    if (learning_names_requests(learning))
        append_comment(&draft, "",
                       "Request paths are as they were sent: look for tokens before sharing this file.");
    text_append(&draft, "fragment ");
    rule_append_quoted(&draft, fragment_name);
    text_append(&draft, " {\n");
    append_blocks(&draft, &learning->proposals);
    text_append(&draft, "}\n");
    TRY(text_status(&draft, error));

    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    if (format_source(&(struct source){fragment_name, draft.data, draft.length}, text, &diagnostics) !=
        STATUS_OK)
        return diagnostics_status(&diagnostics, error);
    return STATUS_OK;
}

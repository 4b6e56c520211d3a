/* Looks a name up in the block that holds it. An unknown name is always an error, since a misspelt deny that
 * was skipped would widen the policy. */
#include "lang/keyword.h"

#include <stdio.h>
#include <string.h>

#include "base/suggestion.h"
#include "lang/expand.h"

static const struct keyword structure[] = {
    {"", "fragment", .role = KEYWORD_FRAGMENT},
    {"", "profile", .role = KEYWORD_PROFILE},
    {"", "workspace", .role = KEYWORD_WORKSPACE},
    {"", "ceiling", .role = KEYWORD_CEILING},
    {"fragment", "description", .role = KEYWORD_DESCRIPTION},
    {"fragment", "use", .role = KEYWORD_USE},
    {"fragment", "fs", .role = KEYWORD_GROUP},
    {"fragment", "net", .role = KEYWORD_GROUP},
    {"fragment", "env", .role = KEYWORD_GROUP},
    {"fragment", "limits", .role = KEYWORD_GROUP},
    {"fragment", "native", .role = KEYWORD_GROUP},
    {"profile", "description", .role = KEYWORD_DESCRIPTION},
    {"profile", "use", .role = KEYWORD_USE},
    {"workspace", "without", .role = KEYWORD_WITHOUT},
    {"net", "allow_http", KEYWORD_HOST, RULE_ALLOW_REQUEST},
    {"net", "deny_http", KEYWORD_HOST, RULE_DENY_REQUEST},
    {"fs", PROGRAMS_FIELD, KEYWORD_RULE, RULE_ALLOW_READ},
    {"allow_http", OPTIONAL_INJECTION_FIELD, KEYWORD_RULE, RULE_INJECT_HEADER},
    {"native", "linux", .role = KEYWORD_GROUP},
};

enum {
    KEYWORD_COUNT = COUNT_OF(structure) + RULE_KIND_COUNT
};

static struct keyword keyword_at(size_t index)
{
    if (index < COUNT_OF(structure))
        return structure[index];
    enum rule_kind kind = (enum rule_kind)(index - COUNT_OF(structure));
    const struct rule_field *field = rule_field(kind);
    const char *parent = field->host_block ? field->host_block : field->block ? field->block : "ceiling";
    return (struct keyword){parent, field->name, KEYWORD_RULE, kind};
}

static bool belongs_in(const struct keyword *keyword, const char *parent)
{
    if (strcmp(keyword->parent, parent) == 0)
        return true;
    return strcmp(keyword->parent, "fragment") == 0 &&
           (strcmp(parent, "workspace") == 0 || strcmp(parent, "ceiling") == 0);
}

/* With a NULL parent, it finds the name anywhere. */
static bool find(const char *parent, const char *name, struct keyword *keyword)
{
    for (size_t i = 0; i < KEYWORD_COUNT; i++) {
        *keyword = keyword_at(i);
        if (strcmp(keyword->name, name) == 0 && (!parent || belongs_in(keyword, parent)))
            return true;
    }
    return false;
}

static void append_home(struct text *text, const struct keyword *keyword)
{
    if (keyword->parent[0])
        text_format(text, "belongs in the `%s` block", keyword->parent);
    else
        text_append(text, "belongs at the top of a file: is a closing `}` missing before it?");
}

static void append_advice(struct text *text, const char *parent, const char *name)
{
    struct suggestion near = {.typed = name};
    struct suggestion anywhere = {.typed = name};
    AUTO_TEXT struct text known = {0};
    for (size_t i = 0; i < KEYWORD_COUNT; i++) {
        struct keyword keyword = keyword_at(i);
        suggestion_offer(&anywhere, keyword.name);
        if (!belongs_in(&keyword, parent))
            continue;
        suggestion_offer(&near, keyword.name);
        text_format(&known, "%s`%s`", known.length > 0 ? ", " : "", keyword.name);
    }
    struct keyword elsewhere;
    if (near.best && near.distance <= anywhere.distance + 1) {
        text_format(text, "did you mean `%s`?", near.best);
    } else if (anywhere.best && find(NULL, anywhere.best, &elsewhere)) {
        text_format(text, "did you mean `%s`? That ", anywhere.best);
        append_home(text, &elsewhere);
    } else {
        text_format(text, "known here: %s", text_string(&known));
    }
}

static void report_unknown(const char *parent, const struct node *node, const struct site *site,
                           struct diagnostics *diagnostics)
{
    AUTO_TEXT struct text what = {0};
    AUTO_TEXT struct text advice = {0};
    struct keyword elsewhere;
    if (find(NULL, node->text, &elsewhere)) {
        text_format(&what, "misplaced `%s`", node->text);
        text_format(&advice, "`%s` ", node->text);
        append_home(&advice, &elsewhere);
    } else {
        const char *noun = node->kind == NODE_FIELD        ? "field"
                           : strcmp(parent, "native") == 0 ? "backend"
                                                           : "block";
        text_format(&what, "unknown %s `%.200s`", noun, node->text);
        append_advice(&advice, parent, node->text);
    }
    if (parent[0])
        text_format(&what, " in `%s` block", parent);
    diagnose(diagnostics, STATUS_INVALID, site, text_string(&what), "%s", text_string(&advice));
}

/* How the keyword is written, if the node is not written so. */
static const char *expected_form(const struct keyword *keyword, const struct node *node)
{
    bool plain_block = node->kind == NODE_BLOCK && !node->label;
    bool labelled_block = node->kind == NODE_BLOCK && node->label;
    switch (keyword->role) {
    case KEYWORD_FRAGMENT:
    case KEYWORD_PROFILE:
    case KEYWORD_CEILING:
        return labelled_block && node->label->text[0] ? NULL : "\"name\" { ... }";
    case KEYWORD_WORKSPACE:
    case KEYWORD_GROUP:
        return plain_block ? NULL : "{ ... }";
    case KEYWORD_HOST:
        if (labelled_block)
            return NULL;
        return keyword->kind == RULE_ALLOW_REQUEST ? "\"host\" { allow_requests [\"GET /**\"] }"
                                                   : "\"host\" { deny_requests [\"* /**\"] }";
    default:
        if (keyword->role == KEYWORD_RULE && rule_field(keyword->kind)->named)
            return plain_block ? NULL : "{ NAME \"value\" }";
        return node->kind == NODE_FIELD ? NULL : "[\"value\", ...]";
    }
}

bool keyword_read(const char *parent, const struct node *node, struct site site, struct keyword *keyword,
                  struct diagnostics *diagnostics)
{
    site.span = node->span;
    if (!find(parent, node->text, keyword)) {
        report_unknown(parent, node, &site, diagnostics);
        return false;
    }
    const char *form = expected_form(keyword, node);
    if (!form)
        return true;
    char what[64];
    snprintf(what, sizeof what, "malformed `%s`", keyword->name);
    diagnose(diagnostics, STATUS_INVALID, &site, what, "write `%s %s`", keyword->name, form);
    return false;
}

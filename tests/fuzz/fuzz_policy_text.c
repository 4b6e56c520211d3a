/* Policy text, read as fragments, as ceilings and as a project's workspace file. */
#include "base/escape.h"
#include "fuzz.h"
#include "host/builtin.h"
#include "lang/compile.h"
#include "policy/sandbox.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Every failure has a message, and no message can steer a terminal. */
static void check_messages(const struct diagnostics *diagnostics)
{
    AUTO_TEXT struct text text = {0};
    diagnostics_append(&text, diagnostics, false);
    require((diagnostics->status != STATUS_OK) == (text.length > 0));
    for (size_t offset = 0, size; offset < text.length; offset += size) {
        uint32_t character;
        size = utf8_decode(text.data + offset, text.length - offset, &character);
        require(character == '\n' || text_is_printable(character));
    }
}

static void check_spans(const struct source *source, const struct node *node)
{
    require(node->span.offset + node->span.length <= source->length && node->span.line <= node->last_line);
    FOR_EACH_CHILD(child, node)
        check_spans(source, child);
}

static void read_as_tree(const struct source *source)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    const struct node *root;
    require(syntax_parse(source, SYNTAX_KEEP_COMMENTS, &arena, &root, &diagnostics) == diagnostics.status);
    check_spans(source, root);
}

static void read_as_ceilings(const struct source *source)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    CLEANUP(policies_free) struct policies ceilings = {0};
    if (ceilings_from_text(source, &builtin_finder, &arena, &ceilings, &diagnostics) == STATUS_OK)
        require(ceilings.count > 0);
    check_messages(&diagnostics);
}

static void read_as_fragments(const struct source *source)
{
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    CLEANUP(policy_free_pointer) struct policy *request = NULL;
    require((request_from_text(source, &builtin_finder, &request, &diagnostics) == STATUS_OK) ==
            (request != NULL));
    check_messages(&diagnostics);
}

/* A file that needs no approval adds nothing but denies. */
static void read_as_workspace(const struct source *source)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    CLEANUP(policy_free_pointer) struct policy *request = NULL;
    struct error error;
    require(policy_new_request(&request, &error) == STATUS_OK);
    struct catalogue catalogue = {&arena, &builtin_finder, .diagnostics = &diagnostics};
    struct document *document = catalogue_add(&catalogue, source, DOCUMENT_WORKSPACE);
    layers_lower_request(&catalogue, &(struct layers){.workspace_files = {.items = &document, .count = 1}},
                         request, NULL);
    check_messages(&diagnostics);
    FOR_EACH(rule, policy_rules(request))
        require(diagnostics.status != STATUS_OK || document->widens ||
                rule_field((*rule)->source.kind)->effect == EFFECT_DENY);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = {"fuzz.sbx", (const char *)data, size};
    read_as_tree(&source);
    read_as_fragments(&source);
    read_as_ceilings(&source);
    read_as_workspace(&source);
    return 0;
}

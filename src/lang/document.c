/* Sorts a parsed file's top-level blocks into units, and refuses those that this kind of file may not
 * hold. */
#include "lang/document.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    enum document_kind kind;
    const char *home;
} homes[] = {
    [KEYWORD_PROFILE] = {DOCUMENT_PROFILE,
                         "a `profile` stands only in profiles/NAME.sbx, and `-p NAME` selects it"},
    [KEYWORD_WORKSPACE] = {DOCUMENT_WORKSPACE,
                           "a `workspace` block stands only in a project's .wardcell.sbx"},
    [KEYWORD_CEILING] = {DOCUMENT_CEILING,
                         "a `ceiling` stands only in ceiling.sbx, or a file given with `--ceiling`"},
};

struct site unit_site(const struct unit *unit, const struct node *node)
{
    const struct node *block = unit->blocks.items[0];
    if (!node)
        node = block->label ? block->label : block;
    return (struct site){&unit->document->source, node->span, block->text, block->label ? unit->name : NULL};
}

static int compare_names(const void *left, const void *right)
{
    const struct unit *first = *(struct unit *const *)left;
    const struct unit *second = *(struct unit *const *)right;
    return first->role != second->role ? (int)first->role - (int)second->role
                                       : strcmp(first->name, second->name);
}

/* qsort() is not stable, and blocks of one name must add up in the file's order. */
static int compare_names_then_places(const void *left, const void *right)
{
    int order = compare_names(left, right);
    const struct node *first = (*(struct unit *const *)left)->blocks.items[0];
    const struct node *second = (*(struct unit *const *)right)->blocks.items[0];
    return order != 0 ? order : (int)first->span.offset - (int)second->span.offset;
}

struct unit *document_find(const struct document *document, enum keyword_role role, const char *name)
{
    const struct unit *key = &(struct unit){.role = role, .name = name};
    const struct units *sorted = &document->by_name;
    struct unit **found =
        sorted->count > 0 ? bsearch(&key, sorted->items, sorted->count, sizeof key, compare_names) : NULL;
    return found ? *found : NULL;
}

/* A ceiling or a `workspace` block in the wrong file is an error. Skipped, it would seem to restrict, and do
 * nothing. Returns false only when memory runs out. */
static bool add_unit(struct document *document, const struct node *block, struct arena *arena,
                     struct diagnostics *diagnostics)
{
    struct site site = {.source = &document->source, .span = block->span};
    struct keyword keyword;
    if (!keyword_read("", block, site, &keyword, diagnostics))
        return true;
    if (keyword.role != KEYWORD_FRAGMENT && homes[keyword.role].kind != document->kind) {
        diagnose(diagnostics, STATUS_INVALID, &site, "block in the wrong kind of file", "%s",
                 homes[keyword.role].home);
        return true;
    }
    struct unit *unit = ARENA_NEW(arena, struct unit);
    if (!unit)
        return false;
    *unit = (struct unit){document, keyword.role, .name = block->label ? block->label->text : block->text};
    return LIST_APPEND(arena, &unit->blocks, block) && LIST_APPEND(arena, &document->units, unit) &&
           (keyword.role == KEYWORD_CEILING || LIST_APPEND(arena, &document->by_name, unit));
}

static void drop_merged(struct units *units)
{
    size_t kept = 0;
    FOR_EACH(unit, units)
        if ((*unit)->blocks.count > 0)
            units->items[kept++] = *unit;
    units->count = kept;
}

static bool merge_namesakes(struct document *document, struct arena *arena, struct diagnostics *diagnostics)
{
    struct units *sorted = &document->by_name;
    if (sorted->count < 2)
        return true;
    qsort(sorted->items, sorted->count, sizeof *sorted->items, compare_names_then_places);
    for (size_t i = 1, first = 0; i < sorted->count; i++) {
        struct unit *unit = sorted->items[i];
        if (compare_names(&sorted->items[first], &unit) != 0) {
            first = i;
            continue;
        }
        struct site site = unit_site(unit, NULL);
        if (document->kind == DOCUMENT_WORKSPACE && unit->role == KEYWORD_FRAGMENT)
            diagnose(diagnostics, STATUS_INVALID, &site, "name already taken",
                     "the fragment on line %u has this name: choose another",
                     sorted->items[first]->blocks.items[0]->span.line);
        if (!LIST_APPEND(arena, &sorted->items[first]->blocks, unit->blocks.items[0]))
            return false;
        unit->blocks.count = 0;
    }
    drop_merged(sorted);
    drop_merged(&document->units);
    return true;
}

/* Lowering reports those of the wrong form, or in the wrong place. */
static bool collect_names(struct unit *unit, const struct node *field, struct arena *arena)
{
    bool without = unit->role == KEYWORD_WORKSPACE && strcmp(field->text, "without") == 0;
    struct nodes *names = without ? &unit->withouts : strcmp(field->text, "use") == 0 ? &unit->uses : NULL;
    FOR_EACH_CHILD(value, field) {
        if (value->kind != NODE_STRING)
            continue;
        if (names && !LIST_APPEND(arena, names, value))
            return false;
        if (!unit->description && strcmp(field->text, "description") == 0)
            unit->description = value->text;
    }
    return true;
}

static bool read_units(struct document *document, const struct node *root, struct arena *arena,
                       struct diagnostics *diagnostics)
{
    for (const struct node *block = root->children; block && !diagnostics->stopped; block = block->next)
        if (!add_unit(document, block, arena, diagnostics))
            return false;
    if (!merge_namesakes(document, arena, diagnostics))
        return false;
    FOR_EACH(unit, &document->units)
        FOR_EACH(block, &(*unit)->blocks)
            FOR_EACH_CHILD(field, *block)
                if (!collect_names(*unit, field, arena))
                    return false;
    return true;
}

struct document *document_read(const struct source *source, enum document_kind kind, struct arena *arena,
                               struct diagnostics *diagnostics)
{
    size_t earlier_errors = diagnostics->error_count;
    struct document *document = ARENA_NEW(arena, struct document);
    const struct node *root = NULL;
    if (document) {
        *document = (struct document){.source = *source, .kind = kind};
        document->broken =
            syntax_parse(&document->source, SYNTAX_DROP_COMMENTS, arena, &root, diagnostics) != STATUS_OK;
    }
    if (!root || !read_units(document, root, arena, diagnostics)) {
        diagnose_no_memory(diagnostics);
        return NULL;
    }
    document->broken = document->broken || diagnostics->error_count > earlier_errors;
    return document;
}

static const struct node *find_node(const struct node *node, unsigned line, unsigned column)
{
    if (line < node->span.line || line > node->last_line)
        return NULL;
    if (node->span.line == line && (column == 0 || node->span.column == column))
        return node;
    const struct node *found = node->label ? find_node(node->label, line, column) : NULL;
    for (const struct node *child = node->children; child && !found; child = child->next)
        found = find_node(child, line, column);
    return found;
}

bool document_site(const struct document *document, unsigned line, unsigned column, struct site *site)
{
    FOR_EACH(unit, &document->units) {
        FOR_EACH(block, &(*unit)->blocks) {
            const struct node *node = find_node(*block, line, column);
            if (node) {
                *site = unit_site(*unit, node);
                return true;
            }
        }
    }
    return false;
}

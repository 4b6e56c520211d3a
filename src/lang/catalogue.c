/* Finds the fragment or profile that a name stands for, and follows `use`.
 *
 * A lookup starts at a given location and only moves on towards the built-in files. The machine's base and
 * ceilings start at the machine's directory, so a user cannot redefine a fragment that they use. */
#include "lang/catalogue.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggestion.h"

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void names_sort(struct strings *names)
{
    if (names->count > 1)
        qsort(names->items, names->count, sizeof *names->items, compare_strings);
}

bool sorted_names_contain(const struct strings *names, const char *name)
{
    return names->count > 0 && bsearch(&name, names->items, names->count, sizeof name, compare_strings);
}

static const char *role_word(enum keyword_role role)
{
    return role == KEYWORD_PROFILE ? "profile" : "fragment";
}

static const char *role_folder(enum keyword_role role)
{
    return role == KEYWORD_PROFILE ? "profiles" : "fragments";
}

struct document *catalogue_add(struct catalogue *catalogue, const struct source *source,
                               enum document_kind kind)
{
    struct document *document = document_read(source, kind, catalogue->arena, catalogue->diagnostics);
    if (document && !LIST_APPEND(catalogue->arena, &catalogue->documents, document))
        diagnose_no_memory(catalogue->diagnostics);
    return document;
}

/* A file that is there but cannot be read still ends the search. Going on to the next location would silently
 * put another policy in its place. */
static struct document *read_located(struct catalogue *catalogue, enum location location, const char *file,
                                     enum document_kind kind)
{
    const struct finder *finder = catalogue->finder;
    struct source source = {0};
    struct error error;
    if (finder->read(finder->state, location, file, catalogue->arena, &source, &error) == STATUS_OK)
        return source.name ? catalogue_add(catalogue, &source, kind) : NULL;
    diagnose_error(catalogue->diagnostics, &error);
    struct document *document = catalogue_add(catalogue, &(struct source){.name = ""}, kind);
    if (document)
        document->broken = true;
    return document;
}

/* Each file is read once, absent ones too, so one run never sees two versions of it. */
struct document *catalogue_open(struct catalogue *catalogue, enum location location, const char *file,
                                enum document_kind kind)
{
    if (!catalogue->finder)
        return NULL;
    FOR_EACH(known, &catalogue->files)
        if (known->location == location && strcmp(known->file, file) == 0)
            return known->document;
    struct located_file entry = {location, arena_copy(catalogue->arena, file),
                                 read_located(catalogue, location, file, kind)};
    if (!entry.file || !LIST_APPEND(catalogue->arena, &catalogue->files, entry))
        diagnose_no_memory(catalogue->diagnostics);
    return entry.document;
}

struct unit *catalogue_main_unit(struct catalogue *catalogue, struct document *document,
                                 enum keyword_role role, const char *name)
{
    struct unit *unit = document_find(document, role, name);
    if (unit || document->broken)
        return unit;
    struct site site = {.source = &document->source};
    if (document->units.count > 0)
        site = unit_site(document->units.items[0], NULL);
    diagnose(catalogue->diagnostics, STATUS_INVALID, &site, "the file lacks the block that it is named after",
             "it must hold `%s \"%s\" { ... }`", role_word(role), name);
    document->broken = true;
    return NULL;
}

void catalogue_list(struct catalogue *catalogue, enum location first, enum keyword_role role,
                    struct strings *names)
{
    const struct finder *finder = catalogue->finder;
    struct error error;
    for (enum location location = first; finder && location < LOCATION_COUNT; location++)
        if (finder->list(finder->state, location, role_folder(role), catalogue->arena, names, &error) !=
            STATUS_OK)
            diagnose_error(catalogue->diagnostics, &error);
}

static void report_unknown(struct catalogue *catalogue, enum location first, enum keyword_role role,
                           const char *name, const struct unit *user, const struct site *site)
{
    struct suggestion suggestion = {.typed = name};
    struct strings known = {0};
    catalogue_list(catalogue, first, role, &known);
    FOR_EACH(candidate, &known)
        suggestion_offer(&suggestion, *candidate);
    for (size_t i = 0; user && i < user->document->units.count; i++)
        if (user->document->units.items[i] != user && user->document->units.items[i]->role == role)
            suggestion_offer(&suggestion, user->document->units.items[i]->name);

    char what[256];
    snprintf(what, sizeof what, "unknown %s `%.200s`", role_word(role), name);
    struct diagnostics *diagnostics = catalogue->diagnostics;
    if (role == KEYWORD_FRAGMENT && strcmp(name, BASE_NAME) == 0)
        diagnose(diagnostics, STATUS_INVALID, site, "the base cannot be named here",
                 "every request includes it already; `wardcell list base` prints its rules");
    else if (strchr(name, '/') || string_ends_with(name, ".sbx"))
        diagnose(diagnostics, STATUS_INVALID, site, what,
                 "a name belongs here, not a file; `-f FILE` adds a file");
    else if (suggestion.best)
        diagnose(diagnostics, STATUS_INVALID, site, what, "did you mean `%s`?", suggestion.best);
    else
        diagnose(diagnostics, STATUS_INVALID, site, what,
                 "there is no %s/%.200s.sbx%s; `wardcell list` shows the known names", role_folder(role),
                 name, first == LOCATION_USER ? "" : " outside the user's directory");
}

struct unit *catalogue_find_stand_in(const struct catalogue *catalogue, const char *name)
{
    struct unit *unit = NULL;
    for (size_t i = 0; !unit && i < catalogue->stand_ins.count; i++)
        unit = document_find(catalogue->stand_ins.items[i], KEYWORD_FRAGMENT, name);
    return unit;
}

struct unit *catalogue_find(struct catalogue *catalogue, enum location first, enum keyword_role role,
                            const char *name, const struct unit *user, const struct node *entry)
{
    struct unit *neighbour = user ? document_find(user->document, role, name) : NULL;
    if (!neighbour && first == LOCATION_USER && role == KEYWORD_FRAGMENT)
        neighbour = catalogue_find_stand_in(catalogue, name);
    if (neighbour)
        return neighbour;

    char file[NAME_MAX];
    /* A name may come from a repository's file, and with a slash it could reach any file of the user's. */
    bool is_file_name =
        !strchr(name, '/') && snprintf(file, sizeof file, "%s/%s.sbx", role_folder(role), name) < NAME_MAX;
    for (enum location location = first; is_file_name && location < LOCATION_COUNT; location++) {
        struct document *document = catalogue_open(
            catalogue, location, file, role == KEYWORD_PROFILE ? DOCUMENT_PROFILE : DOCUMENT_FRAGMENTS);
        if (document)
            return catalogue_main_unit(catalogue, document, role, name);
    }
    struct site site = user ? unit_site(user, entry) : (struct site){0};
    report_unknown(catalogue, first, role, name, user, &site);
    return NULL;
}

struct walk {
    struct catalogue *catalogue;
    enum location first;
    const struct strings *skipped;
    struct units *selected;
    const struct unit *path[USE_MAX_DEPTH + 1];
    bool too_deep;
};

static void report_cycle(const struct walk *walk, unsigned depth, const struct unit *used,
                         const struct site *site)
{
    AUTO_TEXT struct text chain = {0};
    for (unsigned i = 0; i <= depth; i++)
        if (chain.length > 0 || walk->path[i] == used)
            text_format(&chain, "%.200s -> ", walk->path[i]->name);
    diagnose(walk->catalogue->diagnostics, STATUS_INVALID, site, "`use` forms a cycle", "%s%.200s",
             text_string(&chain), used->name);
}

static bool is_skipped(const struct walk *walk, const struct unit *unit)
{
    return walk->skipped && unit->role == KEYWORD_FRAGMENT && sorted_names_contain(walk->skipped, unit->name);
}

static void visit(struct walk *walk, struct unit *unit, unsigned depth);

static void follow_use(struct walk *walk, struct unit *unit, const struct node *entry, unsigned depth)
{
    struct catalogue *catalogue = walk->catalogue;
    struct unit *used = catalogue_find(catalogue, walk->first, KEYWORD_FRAGMENT, entry->text, unit, entry);
    if (!used || is_skipped(walk, used))
        return;
    struct site site = unit_site(unit, entry);
    if (used->on_path) {
        report_cycle(walk, depth, used, &site);
        return;
    }
    /* Heights make the limit the same whichever fragment of a chain is reached first. */
    unsigned below = used->walk == catalogue->walk_count ? used->height : 0;
    if (depth + 1 + below > USE_MAX_DEPTH) {
        if (!walk->too_deep)
            diagnose(catalogue->diagnostics, STATUS_LIMIT, &site, "limit exceeded",
                     "`use` may go at most %d deep", USE_MAX_DEPTH);
        walk->too_deep = true;
        return;
    }
    visit(walk, used, depth + 1);
    if (unit->height <= used->height)
        unit->height = used->height + 1;
}

/* A unit is selected once however many use it, so a web of `use` costs no more than its size. */
static void visit(struct walk *walk, struct unit *unit, unsigned depth)
{
    struct catalogue *catalogue = walk->catalogue;
    if (unit->walk == catalogue->walk_count)
        return;
    unit->walk = catalogue->walk_count;
    unit->height = 0;
    if (!LIST_APPEND(catalogue->arena, walk->selected, unit))
        diagnose_no_memory(catalogue->diagnostics);
    unit->on_path = true;
    walk->path[depth] = unit;
    for (size_t i = 0; i < unit->uses.count && !catalogue->diagnostics->stopped; i++)
        follow_use(walk, unit, unit->uses.items[i], depth);
    unit->on_path = false;
}

void catalogue_select(struct catalogue *catalogue, const struct units *roots, enum location first,
                      const struct strings *skipped, struct units *selected)
{
    struct walk walk = {catalogue, first, skipped, .selected = selected};
    catalogue->walk_count++;
    FOR_EACH(root, roots)
        if (!is_skipped(&walk, *root))
            visit(&walk, *root, 0);
}

/* Adds up the base, the profile, the fragments and the workspace files.
 *
 * `without` drops grants, and never the base's. The only denies that it drops are the default protections,
 * and a file that names one needs approval. A workspace file above the root was not approved for this run, so
 * it can only restrict. */
#include "lang/layers.h"

#include <stdio.h>
#include <string.h>

#include "policy/rule_text.h"

void policies_free(struct policies *policies)
{
    FOR_EACH(policy, policies)
        policy_free(*policy);
    policies->count = 0;
}

static void append_unit(struct catalogue *catalogue, struct units *units, struct unit *unit)
{
    if (unit && !LIST_APPEND(catalogue->arena, units, unit))
        diagnose_no_memory(catalogue->diagnostics);
}

static void append_files(struct catalogue *catalogue, struct units *units, const struct documents *documents)
{
    FOR_EACH(document, documents)
        FOR_EACH(unit, &(*document)->units)
            append_unit(catalogue, units, *unit);
}

static void append_name(struct catalogue *catalogue, struct strings *names, const char *name)
{
    if (!LIST_APPEND(catalogue->arena, names, name))
        diagnose_no_memory(catalogue->diagnostics);
}

static struct strings fragment_names(struct catalogue *catalogue, const struct units *units)
{
    struct strings names = {0};
    FOR_EACH(unit, units)
        if ((*unit)->role == KEYWORD_FRAGMENT)
            append_name(catalogue, &names, (*unit)->name);
    names_sort(&names);
    return names;
}

static struct units select_from(struct catalogue *catalogue, struct unit *root, enum location first)
{
    struct units selected = {0};
    catalogue_select(catalogue, &(struct units){.items = &root, .count = root ? 1 : 0}, first, NULL,
                     &selected);
    return selected;
}

/* False if the location has no base. An empty file is one that selects nothing. */
static bool select_base(struct catalogue *catalogue, enum location location, struct units *selected)
{
    struct unit *stand_in = location == LOCATION_USER ? catalogue_find_stand_in(catalogue, BASE_NAME) : NULL;
    if (stand_in) {
        *selected = select_from(catalogue, stand_in, location);
        return true;
    }
    struct document *document = catalogue_open(catalogue, location, BASE_NAME ".sbx", DOCUMENT_FRAGMENTS);
    if (document && document->units.count > 0)
        *selected = select_from(
            catalogue, catalogue_main_unit(catalogue, document, KEYWORD_FRAGMENT, BASE_NAME), location);
    return document != NULL;
}

/* Returns the units of the base. */
static struct units lower_base(struct catalogue *catalogue, struct lowering *lowering)
{
    struct units base = {0};
    enum location location = LOCATION_USER;
    while (location < LOCATION_COUNT && !select_base(catalogue, location, &base))
        location++;
    lowering->layer = LAYER_BASE;
    lowering->kept = KEEP_ALL;
    FOR_EACH(unit, &base) {
        (*unit)->in_base = true;
        lower_unit(lowering, *unit);
    }

    /* A user's base replaces the machine's, but not its denies. */
    struct units replaced = {0};
    if (location == LOCATION_USER)
        select_base(catalogue, LOCATION_SYSTEM, &replaced);
    lowering->kept = KEEP_DENIES;
    FOR_EACH(unit, &replaced)
        if (!(*unit)->in_base)
            lower_unit(lowering, *unit);
    return base;
}

/* Otherwise a cloned repository could make `use ["git"]` mean something else than a reader expects. */
static void check_workspace_names(struct catalogue *catalogue, const struct layers *layers,
                                  const struct units *base)
{
    struct units own = {0};
    struct units given = {0};
    append_files(catalogue, &own, &layers->workspace_files);
    if (fragment_names(catalogue, &own).count == 0)
        return;
    append_files(catalogue, &given, &layers->fragment_files);
    FOR_EACH(unit, base)
        append_unit(catalogue, &given, *unit);
    struct strings taken = fragment_names(catalogue, &given);
    append_name(catalogue, &taken, BASE_NAME);
    catalogue_list(catalogue, LOCATION_USER, KEYWORD_FRAGMENT, &taken);
    names_sort(&taken);
    FOR_EACH(unit, &own) {
        struct site site = unit_site(*unit, NULL);
        if ((*unit)->role == KEYWORD_FRAGMENT && sorted_names_contain(&taken, (*unit)->name))
            diagnose(catalogue->diagnostics, STATUS_INVALID, &site, "name already taken",
                     "another fragment is named `%.200s`, and a project's own cannot replace it: choose "
                     "another name",
                     (*unit)->name);
    }
}

/* Returns the sorted names of every `without`. */
static struct strings read_withouts(struct catalogue *catalogue, const struct units *base,
                                    const struct units *selected, struct diagnostics *warnings)
{
    struct strings names = {0};
    FOR_EACH(unit, selected) {
        if ((*unit)->withouts.count == 0)
            continue;
        struct strings in_base = fragment_names(catalogue, base);
        struct strings in_use = fragment_names(catalogue, selected);
        for (size_t i = 0; i < (*unit)->withouts.count && !catalogue->diagnostics->stopped; i++) {
            const struct node *entry = (*unit)->withouts.items[i];
            struct site site = unit_site(*unit, entry);
            (*unit)->document->widens |= is_default_protection(entry->text);
            if (strcmp(entry->text, BASE_NAME) == 0 || sorted_names_contain(&in_base, entry->text))
                diagnose(catalogue->diagnostics, STATUS_INVALID, &site,
                         "invalid `without` entry in `workspace` block",
                         "`%.200s` is part of the base, and nothing weakens the base", entry->text);
            else if (sorted_names_contain(&in_use, entry->text))
                append_name(catalogue, &names, entry->text);
            else if (catalogue_find(catalogue, LOCATION_USER, KEYWORD_FRAGMENT, entry->text, *unit, entry) &&
                     warnings)
                diagnose(warnings, STATUS_OK, &site, "`without` removes nothing", "`%.200s` is not selected",
                         entry->text);
        }
    }
    names_sort(&names);
    return names;
}

static void add_given_withouts(struct catalogue *catalogue, const struct layers *layers,
                               const struct units *base, const struct units *selected,
                               struct strings *removed)
{
    if (layers->withouts.count == 0)
        return;
    struct strings in_base = fragment_names(catalogue, base);
    struct strings in_use = fragment_names(catalogue, selected);
    FOR_EACH(name, &layers->withouts) {
        if (strcmp(*name, BASE_NAME) == 0 || sorted_names_contain(&in_base, *name))
            diagnose(catalogue->diagnostics, STATUS_INVALID, NULL, "invalid `--without`",
                     "`%.200s` is part of the base, and nothing weakens the base", *name);
        else if (sorted_names_contain(&in_use, *name) ||
                 catalogue_find(catalogue, LOCATION_USER, KEYWORD_FRAGMENT, *name, NULL, NULL))
            append_name(catalogue, removed, *name);
    }
    names_sort(removed);
}

/* These files may only restrict, so they lift no protection. */
static void add_outer_withouts(struct catalogue *catalogue, const struct outer_files *files,
                               const struct units *selected, struct strings *removed)
{
    FOR_EACH(file, files) {
        FOR_EACH(unit, &file->document->units) {
            struct strings in_use =
                (*unit)->withouts.count > 0 ? fragment_names(catalogue, selected) : (struct strings){0};
            FOR_EACH(entry, &(*unit)->withouts) {
                const char *name = (*entry)->text;
                if (is_default_protection(name) || !sorted_names_contain(&in_use, name) ||
                    sorted_names_contain(removed, name))
                    continue;
                append_name(catalogue, removed, name);
                names_sort(removed);
                file->removes_more = true;
            }
        }
    }
}

static struct units find_roots(struct catalogue *catalogue, const struct layers *layers)
{
    struct units roots = {0};
    if (layers->profile)
        append_unit(catalogue, &roots,
                    catalogue_find(catalogue, LOCATION_USER, KEYWORD_PROFILE, layers->profile, NULL, NULL));
    FOR_EACH(document, &layers->profile_files)
        FOR_EACH(unit, &(*document)->units)
            if ((*unit)->role == KEYWORD_PROFILE)
                append_unit(catalogue, &roots, *unit);
    for (const char *const *name = default_protections; layers->with_protections && *name; name++)
        append_unit(catalogue, &roots,
                    catalogue_find(catalogue, LOCATION_USER, KEYWORD_FRAGMENT, *name, NULL, NULL));
    FOR_EACH(name, &layers->fragment_names)
        append_unit(catalogue, &roots,
                    catalogue_find(catalogue, LOCATION_USER, KEYWORD_FRAGMENT, *name, NULL, NULL));
    append_files(catalogue, &roots, &layers->fragment_files);
    append_files(catalogue, &roots, &layers->workspace_files);
    return roots;
}

static void lower_selection(struct catalogue *catalogue, const struct layers *layers,
                            const struct units *base, struct lowering *lowering, struct diagnostics *warnings)
{
    struct units roots = find_roots(catalogue, layers);
    struct units selected = {0};
    catalogue_select(catalogue, &roots, LOCATION_USER, NULL, &selected);

    /* What a second walk no longer reaches was selected only through a removed fragment. */
    struct strings removed = read_withouts(catalogue, base, &selected, warnings);
    add_given_withouts(catalogue, layers, base, &selected, &removed);
    add_outer_withouts(catalogue, &layers->outer_files, &selected, &removed);
    add_outer_withouts(catalogue, &layers->earlier_files, &selected, &removed);
    if (removed.count > 0)
        catalogue_select(catalogue, &roots, LOCATION_USER, &removed, &(struct units){0});
    FOR_EACH(unit, &selected) {
        lowering->layer = (*unit)->document->kind == DOCUMENT_WORKSPACE ? LAYER_WORKSPACE : LAYER_FRAGMENT;
        /* A removed fragment loses its grants and keeps its denies, so `without` can only narrow. The default
         * protections are nothing but denies, and are the one exception. */
        lowering->kept = (*unit)->walk == catalogue->walk_count ? KEEP_ALL : KEEP_ALL_BUT_GRANTS;
        if (lowering->kept != KEEP_ALL && is_default_protection((*unit)->name))
            lowering->kept = KEEP_NOTHING;
        if (!(*unit)->in_base)
            lower_unit(lowering, *unit);
    }
}

/* The fragments that it uses are cut down in the same way, or `use` would be a way to grant. */
static void lower_outer_file(struct catalogue *catalogue, struct outer_file *file, struct lowering *lowering)
{
    struct units selected = {0};
    catalogue_select(catalogue, &file->document->units, LOCATION_USER, NULL, &selected);
    lowering->layer = LAYER_WORKSPACE;
    lowering->kept = file->keeps_private ? KEEP_DENIES_AND_PRIVATE : KEEP_DENIES;
    lowering->anchor = file->anchor.directory ? &file->anchor : NULL;
    file->first_rule = policy_rules(lowering->policy)->count;
    FOR_EACH(unit, &selected)
        lower_unit(lowering, *unit);
    file->end_rule = policy_rules(lowering->policy)->count;
}

unsigned layers_lower_request(struct catalogue *catalogue, const struct layers *layers,
                              struct policy *request, struct diagnostics *warnings)
{
    AUTO_LOWERING struct lowering lowering = {
        .policy = request, .diagnostics = catalogue->diagnostics, .machine = catalogue->machine};
    struct units base = layers->with_base ? lower_base(catalogue, &lowering) : (struct units){0};
    check_workspace_names(catalogue, layers, &base);
    lower_selection(catalogue, layers, &base, &lowering, warnings);
    FOR_EACH(file, &layers->outer_files)
        lower_outer_file(catalogue, file, &lowering);
    FOR_EACH(file, &layers->earlier_files)
        lower_outer_file(catalogue, file, &lowering);
    return lowering.block_count;
}

static void lower_ceiling(struct catalogue *catalogue, struct unit *ceiling, enum location first,
                          struct arena *arena, struct policies *ceilings)
{
    struct span span = unit_site(ceiling, NULL).span;
    struct origin origin = {ceiling->document->source.name, ceiling->name, span.line, span.column,
                            LAYER_CEILING};
    CLEANUP(policy_free_pointer) struct policy *policy = NULL;
    struct error error;
    if (policy_new_ceiling(&origin, &policy, &error) != STATUS_OK) {
        diagnose_error(catalogue->diagnostics, &error);
        return;
    }
    AUTO_LOWERING struct lowering lowering = {policy, catalogue->diagnostics, .layer = LAYER_CEILING,
                                              .machine = catalogue->machine};
    struct units selected = select_from(catalogue, ceiling, first);
    FOR_EACH(unit, &selected)
        lower_unit(&lowering, *unit);
    if (LIST_APPEND(arena, ceilings, policy))
        policy = NULL;
    else
        diagnose_no_memory(catalogue->diagnostics);
}

void layers_lower_ceilings(struct catalogue *catalogue, struct document *document, enum location first,
                           struct arena *arena, struct policies *ceilings)
{
    size_t earlier = ceilings->count;
    FOR_EACH(unit, &document->units)
        if ((*unit)->role == KEYWORD_CEILING && !catalogue->diagnostics->stopped)
            lower_ceiling(catalogue, *unit, first, arena, ceilings);
    /* A file that was emptied by accident must not lift the limit. */
    if (ceilings->count == earlier && !document->broken)
        diagnose(catalogue->diagnostics, STATUS_INVALID, &(struct site){.source = &document->source}, NULL,
                 "a ceiling file must hold a `ceiling \"name\" { ... }` block");
}

static bool holds_deny(const struct node *block)
{
    FOR_EACH_CHILD(child, block)
        if (child->kind == NODE_FIELD ? string_starts_with(child->text, "deny")
                                      : child->kind == NODE_BLOCK && holds_deny(child))
            return true;
    return false;
}

static bool unit_has_deny(const struct unit *unit)
{
    FOR_EACH(block, &unit->blocks)
        if (holds_deny(*block))
            return true;
    return false;
}

/* A deny in a block that nothing selects is an error, and not a warning: its author believes in a protection
 * that does not exist. */
void layers_check_unused(struct catalogue *catalogue, struct diagnostics *warnings)
{
    AUTO_LOWERING struct lowering lowering = {.diagnostics = catalogue->diagnostics, .kept = KEEP_NOTHING};
    FOR_EACH(document, &catalogue->documents) {
        bool in_use = false;
        FOR_EACH(unit, &(*document)->units)
            in_use = in_use || (*unit)->lowered;
        FOR_EACH(unit, &(*document)->units) {
            if (!in_use || (*unit)->lowered || catalogue->diagnostics->stopped)
                continue;
            lower_unit(&lowering, *unit);
            struct site site = unit_site(*unit, NULL);
            bool denies = unit_has_deny(*unit);
            if (denies || warnings)
                diagnose(denies ? catalogue->diagnostics : warnings, denies ? STATUS_INVALID : STATUS_OK,
                         &site, "this block does not apply",
                         "nothing selects it: name it in a `use` of this file");
        }
    }
}

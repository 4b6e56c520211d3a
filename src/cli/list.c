/* `wardcell list`: names the profiles and fragments, or prints the source of one. */
#include <string.h>

#include "base/suggestion.h"
#include "cli/command.h"
#include "cli/output.h"
#include "host/builtin.h"
#include "host/search_path.h"
#include "lang/catalogue.h"
#include "policy/rule_text.h"

static const struct unit *find_base(struct catalogue *catalogue, const struct document **document)
{
    struct document *found = NULL;
    for (enum location location = LOCATION_USER; !found && location < LOCATION_COUNT; location++)
        found = catalogue_open(catalogue, location, BASE_NAME ".sbx", DOCUMENT_FRAGMENTS);
    *document = found;
    return found ? document_find(found, KEYWORD_FRAGMENT, BASE_NAME) : NULL;
}

/* `unit` is NULL for an empty base. */
static void print_entry(const char *name, const struct unit *unit, const struct document *document)
{
    const char *description = unit && unit->description ? unit->description : "";
    if (string_starts_with(document->source.name, BUILTIN_PREFIX))
        print_line(stdout, "  %-17s %s", name, description);
    else
        print_line(stdout, "  %-17s %s%s(%s)", name, description, description[0] ? " " : "",
                   document->source.name);
}

static struct strings known_names(struct catalogue *catalogue, enum keyword_role role)
{
    struct strings names = {0};
    catalogue_list(catalogue, LOCATION_USER, role, &names);
    names_sort(&names);
    return names;
}

static void print_entries(struct catalogue *catalogue, enum keyword_role role)
{
    struct strings names = known_names(catalogue, role);
    FOR_EACH(name, &names) {
        if (name > names.items && strcmp(name[-1], *name) == 0)
            continue;
        const struct unit *unit = catalogue_find(catalogue, LOCATION_USER, role, *name, NULL, NULL);
        if (unit)
            print_entry(*name, unit, unit->document);
    }
}

static void print_all(struct catalogue *catalogue)
{
    puts("Profiles, for -p NAME:");
    print_entries(catalogue, KEYWORD_PROFILE);
    puts("\nFragments, for -f NAME or `use`:");
    print_entries(catalogue, KEYWORD_FRAGMENT);
    puts("\nAlways included:");
    const struct document *document;
    const struct unit *base = find_base(catalogue, &document);
    if (document)
        print_entry(BASE_NAME, base, document);
    puts("\nIncluded unless --without NAME takes them away:");
    for (const char *const *name = default_protections; *name; name++)
        print_line(stdout, "  %s", *name);
}

static void print_named(struct catalogue *catalogue, const char *name)
{
    const struct document *base = NULL;
    if (strcmp(name, BASE_NAME) == 0)
        find_base(catalogue, &base);
    if (base)
        print_source(stdout, base->source.text, base->source.length);

    static const enum keyword_role roles[] = {KEYWORD_PROFILE, KEYWORD_FRAGMENT};
    struct suggestion suggestion = {.typed = name};
    bool found = base != NULL;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        struct strings names = known_names(catalogue, roles[i]);
        FOR_EACH(known, &names)
            suggestion_offer(&suggestion, *known);
        if (!sorted_names_contain(&names, name))
            continue;
        found = true;
        const struct unit *unit = catalogue_find(catalogue, LOCATION_USER, roles[i], name, NULL, NULL);
        if (unit)
            print_source(stdout, unit->document->source.text, unit->document->source.length);
    }
    if (!found && suggestion.best)
        diagnose(catalogue->diagnostics, STATUS_INVALID, NULL, NULL,
                 "unknown profile or fragment `%s`: did you mean `%s`?", name, suggestion.best);
    else if (!found)
        diagnose(catalogue->diagnostics, STATUS_INVALID, NULL, NULL, "unknown profile or fragment `%s`",
                 name);
}

static int list(struct invocation *invocation)
{
    struct runtime runtime;
    struct search_path search_path;
    struct error error;
    if (runtime_discover_directories(&(struct surroundings){.environment = environ}, &invocation->arena,
                                     &runtime, &error) != STATUS_OK ||
        search_path_open(&runtime, &search_path, &error) != STATUS_OK)
        return command_fail(invocation, &error);

    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    struct catalogue catalogue = {&invocation->arena, &search_path.finder, .diagnostics = &diagnostics};
    if (invocation->operand_count > 0)
        print_named(&catalogue, invocation->operands[0]);
    else
        print_all(&catalogue);
    print_diagnostics(&diagnostics);
    return diagnostics.status == STATUS_OK ? EXIT_YES : EXIT_ERROR;
}

const struct command command_list = {
    .name = "list",
    .summary = "List the profiles and fragments, or print the source of one",
    .operands = "[NAME]",
    .most_operands = 1,
    .run = list,
};

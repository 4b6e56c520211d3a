/* `wardcell cache`: lists what `cache` rules have kept for each workspace, and removes it. */
#include <string.h>

#include "cli/cache_survey.h"
#include "cli/load.h"
#include "cli/output.h"
#include "host/caches.h"

enum {
    SHOWN_ID_LENGTH = 12
};

struct size_text {
    char text[sizeof "18446744073709551615 B"];
};

static struct size_text format_size(unsigned long long bytes)
{
    static const char units[] = "KMGT";
    struct size_text size;
    double value = (double)bytes / 1024;
    const char *unit = units;
    for (; value >= 1024 && unit[1]; unit++)
        value /= 1024;
    snprintf(size.text, sizeof size.text, "%.1f %ciB", value, *unit);
    return size;
}

static const char *name_of(const struct cache_set *set)
{
    return set->workspace ? set->workspace : "(a workspace that no run has recorded)";
}

static int compare_sizes(const void *left, const void *right)
{
    const struct cache_set *first = left, *second = right;
    return (first->bytes < second->bytes) - (first->bytes > second->bytes);
}

static void print_table(const struct cache_sets *sets)
{
    unsigned long long total = 0;
    print_line(stdout, "%-*s  %10s  %-10s  WORKSPACE", SHOWN_ID_LENGTH, "ID", "SIZE", "USED");
    FOR_EACH(set, sets) {
        char used[32];
        struct tm fields;
        strftime(used, sizeof used, "%F", localtime_r(&set->used, &fields));
        print_line(stdout, "%.*s  %10s  %-10s  %s%s", SHOWN_ID_LENGTH, set->id, format_size(set->bytes).text,
                   used, name_of(set),
                   set->is_leftover ? " (partly removed)"
                   : set->is_gone   ? " (gone)"
                                    : "");
        FOR_EACH(cache, set)
            if (cache->path)
                print_line(stdout, "%*s  %10s  %10s    %s", SHOWN_ID_LENGTH, "",
                           format_size(cache->bytes).text, "", cache->path);
        total += set->bytes;
    }
    print_line(stdout, "%-*s  %10s", SHOWN_ID_LENGTH, "total", format_size(total).text);
}

static json_t *json_from_set(const struct cache_set *set)
{
    char used[32];
    struct tm fields;
    strftime(used, sizeof used, "%FT%TZ", gmtime_r(&set->used, &fields));
    AUTO_JSON json_t *caches = json_array();
    FOR_EACH(cache, set)
        if (json_array_append_new(caches, json_pack("{so sI}", "path", json_from_text(cache->path), "bytes",
                                                    (json_int_t)cache->bytes)) < 0)
            return NULL;
    return json_pack("{ss so sb ss sI so}", "id", set->id, "workspace", json_from_text(set->workspace),
                     "gone", set->is_gone, "used", used, "bytes", (json_int_t)set->bytes, "caches",
                     TAKE(caches));
}

static enum status list(struct invocation *invocation, struct cache_sets *sets, struct error *error)
{
    FOR_EACH(set, sets)
        TRY(cache_set_measure(set, &invocation->arena, error));
    if (sets->count > 1)
        qsort(sets->items, sets->count, sizeof *sets->items, compare_sizes);
    if (!option_given(invocation, "json")) {
        print_table(sets);
        return STATUS_OK;
    }
    AUTO_JSON json_t *all = json_array();
    FOR_EACH(set, sets)
        if (json_array_append_new(all, json_from_set(set)) < 0)
            return error_no_memory(error);
    return print_json(stdout, TAKE(all), error);
}

static int clean(struct invocation *invocation, struct cache_sets *sets)
{
    int status = EXIT_YES;
    if (sets->count == 0)
        print_line(stdout, "There are no caches to remove. `wardcell cache` lists those of every workspace.");
    FOR_EACH(set, sets) {
        struct error error;
        if (cache_set_measure(set, &invocation->arena, &error) == STATUS_OK &&
            caches_remove(set->directory, &error) == STATUS_OK) {
            print_line(stdout, "Removed %s: the caches of %s", format_size(set->bytes).text, name_of(set));
            continue;
        }
        print_line(stderr, "wardcell: the caches of %s remain: %s", name_of(set), error.message);
        if (status != EXIT_ERROR)
            status = error.status == STATUS_CONFLICT ? EXIT_NO : EXIT_ERROR;
    }
    return status;
}

/* IDs match by prefix, so a short or empty one could choose the caches of many workspaces for removal. */
static enum status check_ids(char *const *ids, const struct cache_sets *sets, struct error *error)
{
    for (; *ids; ids++) {
        bool found = false;
        FOR_EACH(set, sets)
            found |= string_starts_with(set->id, *ids);
        if (!found || strlen(*ids) < SHOWN_ID_LENGTH)
            return error_set(error, STATUS_INVALID,
                             "`%.200s` is not an ID that `wardcell cache` lists; a workspace goes after `-w`",
                             *ids);
    }
    return STATUS_OK;
}

/* `workspace` may be NULL. */
static bool is_chosen(const struct invocation *invocation, char *const *ids, const char *workspace,
                      const struct cache_set *set)
{
    for (char *const *id = ids; *id; id++)
        if (string_starts_with(set->id, *id))
            return true;
    if (option_given(invocation, "gone") && set->is_gone)
        return true;
    return workspace ? strcmp(cache_id_of(workspace).text, set->id) == 0
                     : !*ids && !option_given(invocation, "gone");
}

/* With no choice, a listing has every workspace, and cleaning only the current one. */
static enum status choose(struct invocation *invocation, bool cleans, struct surroundings *surroundings,
                          struct cache_sets *sets, struct error *error)
{
    struct arena *arena = &invocation->arena;
    char *const *ids = invocation->operands + (invocation->operand_count > 0);
    bool chooses_otherwise = *ids || option_given(invocation, "gone") || option_given(invocation, "all");
    bool needs_workspace = option_given(invocation, "workspace") || (cleans && !chooses_otherwise);
    struct runtime runtime;
    if (runtime_discover(surroundings, arena, &runtime, error) != STATUS_OK) {
        if (needs_workspace)
            return error->status;
        runtime = (struct runtime){0};
        TRY(runtime_discover_directories(surroundings, arena, &runtime, error));
    }
    struct cache_sets all = {0};
    TRY(cache_sets_find(&runtime, arena, &all, error));
    TRY(check_ids(ids, &all, error));
    FOR_EACH(set, &all)
        if (is_chosen(invocation, ids, needs_workspace ? runtime.paths.workspaces.items[0] : NULL, set) &&
            !LIST_APPEND(arena, sets, *set))
            return error_no_memory(error);
    return STATUS_OK;
}

static int cache(struct invocation *invocation)
{
    const char *action = invocation->operand_count > 0 ? invocation->operands[0] : "list";
    bool cleans = strcmp(action, "clean") == 0;
    if (!cleans && strcmp(action, "list") != 0)
        return command_misused(invocation, "unknown action `%s`: it takes `list` or `clean`", action);
    if (cleans && option_given(invocation, "json"))
        return command_misused(invocation, "`--json` is for `list`");
    if (option_given(invocation, "all") &&
        (invocation->operand_count > 1 || option_given(invocation, "gone") ||
         option_given(invocation, "workspace")))
        return command_misused(invocation, "`--all` takes no other choice");
    struct load_options options = {0};
    if (!load_options_read(invocation, &options))
        return EXIT_ERROR;
    struct error error;
    struct cache_sets sets = {0};
    if (choose(invocation, cleans, &options.config.surroundings, &sets, &error) != STATUS_OK ||
        (!cleans && list(invocation, &sets, &error) != STATUS_OK))
        return command_fail(invocation, &error);
    return cleans ? clean(invocation, &sets) : EXIT_YES;
}

const struct command command_cache = {
    .name = "cache",
    .summary = "List the private caches with their sizes, or clean them",
    .operands = "[list|clean [ID...]]",
    .details =
        "`list` shows the caches of every workspace. `clean` removes those of this one, unless you choose\n"
        "others. It leaves those that a running sandbox uses, and then exits with 1.\n",
    .options =
        (const struct command_option[]){
            {"workspace", "DIR", "Choose this root instead of the nearest project", .letter = 'w'},
            {"gone", .help = "Choose the workspaces that no longer exist"},
            {"all", .help = "Choose every workspace"},
            JSON_OPTION,
            {0},
        },
    .most_operands = OPERANDS_UNLIMITED,
    .run = cache,
};

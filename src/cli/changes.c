/* `wardcell changes`, `apply` and `discard`: list what a stage holds, and end it either way. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "cli/load.h"
#include "cli/output.h"
#include "stage/stage.h"

#define WORKSPACE_OPTION                                                                                     \
    {                                                                                                        \
        .name = "workspace", .letter = 'w', .value = "DIR", .help = "The workspace whose stage is meant"     \
    }

/* No policy is loaded, so a workspace file that is broken or awaits approval is no obstacle. */
static bool find_stage(struct invocation *invocation, struct runtime *runtime, struct stage_request *request)
{
    struct load_options options = {0};
    struct error error;
    if (!load_options_read(invocation, &options))
        return false;
    if (runtime_discover(&options.config.surroundings, &invocation->arena, runtime, &error) != STATUS_OK) {
        print_error(&error);
        return false;
    }
    *request =
        (struct stage_request){&runtime->paths, runtime->state_directory, option_given(invocation, "force")};
    return true;
}

static json_t *json_from_mode(uint32_t mode)
{
    return mode ? json_sprintf("%04o", mode & ALLPERMS) : json_null();
}

static json_t *json_from_changes(const struct runtime *runtime, const struct stage_changes *changes)
{
    AUTO_JSON json_t *list = json_array();
    FOR_EACH(change, changes) {
        json_t *item =
            json_pack("{ss so so ss so so so so}", "kind", change->kind, "path", json_from_text(change->path),
                      "from", json_from_text(change->from), "type", change->type, "mode",
                      json_from_mode(change->mode), "old_mode", json_from_mode(change->old_mode), "target",
                      json_from_text(change->target), "conflict", json_from_text(change->conflict));
        if (json_array_append_new(list, item) < 0)
            return NULL;
    }
    return json_pack("{so sO}", "workspace", json_from_text(runtime->paths.workspaces.items[0]), "changes",
                     list);
}

static bool has_set_id(const struct stage_change *change)
{
    return S_ISREG(change->mode) && (change->mode & (S_ISUID | S_ISGID));
}

static void print_change(const struct stage_change *change)
{
    AUTO_TEXT struct text notes = {0};
    const char *slash = strcmp(change->type, "directory") == 0 ? "/" : "";
    bool has_both = change->mode && change->old_mode;
    if (change->target)
        text_format(&notes, " (link to %s)", change->target);
    else if (!slash[0] && strcmp(change->type, "file") != 0)
        text_format(&notes, " (%s)", change->type);
    if (has_both && (change->mode & S_IFMT) != (change->old_mode & S_IFMT))
        text_append(&notes, " (was of another type)");
    else if (has_both && change->mode != change->old_mode)
        text_format(&notes, " (mode %04o to %04o)", change->old_mode & ALLPERMS, change->mode & ALLPERMS);
    if (has_set_id(change))
        text_append(&notes, " (set-ID)");
    if (change->conflict)
        text_format(&notes, " (conflict: %s)", change->conflict);
    print_line(stdout, "%-8s %s%s%s%s%s%s", change->kind, change->from ? change->from : "",
               change->from ? slash : "", change->from ? " -> " : "", change->path, slash,
               text_string(&notes));
}

/* Whether the line for a renamed directory says this too. */
static bool moves_with(const struct stage_change *directory, const struct stage_change *change)
{
    return directory && change->from && change->mode == change->old_mode && !has_set_id(change) &&
           path_covers(directory->path, change->path) && path_covers(directory->from, change->from) &&
           strcmp(change->path + strlen(directory->path), change->from + strlen(directory->from)) == 0;
}

/* The length of the path up to git's object store, for a new object, or 0. */
static size_t object_store_of(const struct stage_change *change)
{
    static const char store[] = ".git/objects/";
    const char *found = strstr(change->path, store);
    if (!found || (found > change->path && found[-1] != '/') || change->old_mode || change->conflict ||
        change->target || has_set_id(change))
        return 0;
    const char *name = found + strlen(store);
    return name[strspn(name, "0123456789abcdef/")] ? 0 : (size_t)(name - change->path);
}

static void print_changes(const struct stage_changes *changes)
{
    const struct stage_change *renamed = NULL;
    const struct stage_change *object = NULL;
    FOR_EACH(change, changes) {
        size_t store = object_store_of(change);
        if (store > 0 && !(object && strncmp(object->path, change->path, store) == 0))
            print_line(stdout, "%-8s %.*s... (new objects)", change->kind, (int)store, change->path);
        object = store > 0 ? change : object;
        if (store > 0 || moves_with(renamed, change))
            continue;
        print_change(change);
        renamed = change->from && S_ISDIR(change->mode) ? change : renamed;
    }
}

static void say_nothing_staged(const struct runtime *runtime)
{
    print_line(stderr, "Nothing is staged for %s.", runtime->paths.workspaces.items[0]);
}

static int run_changes(struct invocation *invocation)
{
    bool as_json = option_given(invocation, "json");
    bool as_patch = option_given(invocation, "patch");
    if (as_json && as_patch)
        return command_misused(invocation, "--json and --patch do not go together");
    struct runtime runtime;
    struct stage_request request;
    struct error error;
    CLEANUP(stage_changes_release) struct stage_changes changes = {0};
    if (!find_stage(invocation, &runtime, &request))
        return EXIT_ERROR;
    if (stage_list(&request, as_patch ? stdout : NULL, &changes, &error) != STATUS_OK ||
        (as_json && print_json(stdout, json_from_changes(&runtime, &changes), &error) != STATUS_OK))
        return command_fail(invocation, &error);
    if (!as_json && !as_patch)
        print_changes(&changes);
    if (changes.is_half_applied)
        print_warning("the stage is half applied: finish with `wardcell apply`");
    else if (changes.count == 0 && !as_json)
        say_nothing_staged(&runtime);
    if (changes.left_out > 0)
        print_line(stderr,
                   "wardcell: the patch leaves out the changes in .git; `wardcell changes` lists them");
    return EXIT_YES;
}

static int run_apply(struct invocation *invocation)
{
    struct runtime runtime;
    struct stage_request request;
    struct error error;
    CLEANUP(stage_changes_release) struct stage_changes changes = {0};
    if (!find_stage(invocation, &runtime, &request))
        return EXIT_ERROR;
    enum status status = stage_apply(&request, &changes, &error);
    if (status != STATUS_OK && status != STATUS_CONFLICT)
        return command_fail(invocation, &error);
    FOR_EACH(change, &changes)
        if (change->conflict)
            print_line(stderr, "wardcell: %s %s%s", change->path, change->conflict,
                       status == STATUS_OK ? ", and is now as the stage had it" : "");
    if (status == STATUS_CONFLICT)
        print_error(&error);
    if (option_given(invocation, "json")) {
        json_t *result = json_from_changes(&runtime, &changes);
        if (result && json_object_set_new(result, "applied", json_boolean(status == STATUS_OK)) < 0)
            json_decref(TAKE(result));
        if (print_json(stdout, result, &error) != STATUS_OK)
            return command_fail(invocation, &error);
    } else if (status == STATUS_OK && changes.count == 0 && !changes.is_half_applied) {
        say_nothing_staged(&runtime);
    } else if (status == STATUS_OK) {
        print_line(stdout, "Applied %zu change%s.", changes.count, changes.count == 1 ? "" : "s");
    }
    return status == STATUS_OK ? EXIT_YES : EXIT_NO;
}

static int run_discard(struct invocation *invocation)
{
    struct runtime runtime;
    struct stage_request request;
    struct error error;
    bool existed;
    if (!find_stage(invocation, &runtime, &request))
        return EXIT_ERROR;
    if (stage_discard(&request, &existed, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    if (existed)
        print_line(stdout, "Discarded the stage of %s.", runtime.paths.workspaces.items[0]);
    else
        say_nothing_staged(&runtime);
    return EXIT_YES;
}

const struct command command_changes = {
    .name = "changes",
    .summary = "List what staged runs have changed",
    .options =
        (const struct command_option[]){
            WORKSPACE_OPTION,
            {.name = "patch", .help = "Print a diff"},
            JSON_OPTION,
            {0},
        },
    .run = run_changes,
};

const struct command command_apply = {
    .name = "apply",
    .summary = "Make the staged changes in the workspace",
    .details =
        "The exit status is 1, and nothing changes, if a staged path has also changed outside the stage.\n",
    .options =
        (const struct command_option[]){
            WORKSPACE_OPTION,
            {.name = "force", .help = "Let the stage's version win such a conflict"},
            JSON_OPTION,
            {0},
        },
    .run = run_apply,
};

const struct command command_discard = {
    .name = "discard",
    .summary = "Drop the staged changes",
    .options =
        (const struct command_option[]){
            WORKSPACE_OPTION,
            {.name = "force", .help = "Drop them even if they are half applied"},
            {0},
        },
    .run = run_discard,
};

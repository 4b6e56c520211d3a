/* `wardcell show`: prints each rule with its place, the paths that it stands for, and what enforces it. */
#include <string.h>

#include "cli/cuts.h"
#include "cli/output.h"
#include "launch/backend_choice.h"
#include "launch/launch.h"
#include "policy/rule_text.h"

/* What is said of the rules, besides their text. */
struct remarks {
    struct rule_review *reviews;
    const struct backend *backend;
};

static json_t *strings_to_json(const struct strings *strings)
{
    AUTO_JSON json_t *array = json_array();
    FOR_EACH(string, strings)
        if (json_array_append_new(array, json_from_text(*string)) < 0)
            return NULL;
    return TAKE(array);
}

static json_t *rule_to_json(const struct rule *rule, const struct remarks *remarks)
{
    const struct rule_review *review = &remarks->reviews[rule->id];
    AUTO_JSON json_t *paths = json_array();
    FOR_EACH(entry, &review->places) {
        const struct place *place = *entry;
        json_t *path = json_pack("{s:o, s:o, s:b, s:o}", "path", json_from_text(place->written), "real",
                                 json_from_text(place->real), "exists", place->type != 0, "refused_link",
                                 json_from_text(place->refused_link));
        if (json_array_append_new(paths, path) < 0)
            return NULL;
    }
    AUTO_JSON json_t *object = json_from_rule(rule);
    json_t *more = json_pack("{s:s, s:o, s:O}", "enforced_by", launch_mechanism(remarks->backend, rule),
                             "cut", json_from_text(review->cut), "paths", paths);
    return json_object_update_new(object, more) < 0 ? NULL : TAKE(object);
}

static json_t *rules_to_json(const struct rules *rules, const struct remarks *remarks)
{
    AUTO_JSON json_t *array = json_array();
    FOR_EACH(rule, rules)
        if (json_array_append_new(array, rule_to_json(*rule, remarks)) < 0)
            return NULL;
    return TAKE(array);
}

static json_t *policy_to_json(const struct loaded *loaded, const struct remarks *remarks)
{
    AUTO_JSON json_t *ceilings = json_array();
    for (size_t i = 1; i < sandbox_constraint_count(loaded->sandbox); i++) {
        const struct constraint *ceiling = sandbox_constraint(loaded->sandbox, i);
        json_t *entry =
            json_pack("{s:o, s:o, s:i, s:o}", "name", json_from_text(ceiling->origin.fragment), "file",
                      json_from_text(ceiling->origin.file), "line", (int)ceiling->origin.line, "rules",
                      rules_to_json(&ceiling->rules, remarks));
        if (json_array_append_new(ceilings, entry) < 0)
            return NULL;
    }
    const struct path_runtime *runtime = path_context_runtime(loaded->located.context);
    return json_pack("{s:o, s:o, s:o, s:O}", "workspaces", strings_to_json(&runtime->workspaces), "git_dirs",
                     strings_to_json(&runtime->git_dirs), "rules",
                     rules_to_json(&sandbox_constraint(loaded->sandbox, 0)->rules, remarks), "ceilings",
                     ceilings);
}

static void print_place(const struct rule *rule, const struct place *place)
{
    bool missing = place->type == 0 && !place_is_private(place);
    /* $SYSTEM lists the paths of every distribution. */
    if (missing && rule->path.root == ROOT_SYSTEM)
        return;
    if (place->refused_link)
        print_line(stdout, "      %s: not granted, since the link %s is not followed", place->written,
                   place->refused_link);
    else if (missing)
        print_line(stdout, "      %s: %s", place->written,
                   place_is_created(place) ? "created at launch" : "missing, so not granted");
    else if (strcmp(place->written, place->real) != 0)
        print_line(stdout, "      %s -> %s", place->written, place->real);
    else if (strcmp(place->written, rule->source.value) != 0)
        print_line(stdout, "      %s", place->written);
}

static bool same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static void print_heading(const struct origin *origin, const struct origin *previous)
{
    if (previous && previous->layer == origin->layer && same_text(previous->file, origin->file) &&
        same_text(previous->fragment, origin->fragment))
        return;
    bool colour = stream_has_colour(stdout);
    fputs(colour ? "\n\033[1m" : "\n", stdout);
    if (origin->layer == LAYER_OPTION || origin->layer == LAYER_PROTECTED)
        print_line(stdout, origin->layer == LAYER_OPTION ? "command line" : "protected paths");
    else if (origin->layer != LAYER_FRAGMENT && same_text(layer_name(origin->layer), origin->fragment))
        print_line(stdout, "%s", origin->fragment);
    else
        print_line(stdout, "%s '%s'", layer_name(origin->layer), origin->fragment);
    fputs(colour ? "\033[0m" : "", stdout);
}

static enum status print_rule(const struct rule *rule, const struct remarks *remarks, struct error *error)
{
    const struct rule_review *review = &remarks->reviews[rule->id];
    AUTO_TEXT struct text text = {0};
    AUTO_TEXT struct text place = {0};
    rule_append_text(&text, &rule->source);
    if (rule->source.origin.file) {
        rule_append_place(&place, &rule->source);
        text_append(&place, "; ");
    }
    TRY(text_status(&text, error));
    TRY(text_status(&place, error));
    print_line(stdout, "  %-46s # %s%s", text.data, text_string(&place),
               launch_mechanism(remarks->backend, rule));
    if (rule->source.workspace && rule->path.root == ROOT_WORKSPACE)
        print_line(stdout, "      with $WORKSPACE as %s", rule->source.workspace);
    FOR_EACH(entry, &review->places)
        print_place(rule, *entry);
    if (review->cut)
        print_line(stdout, "      %s: %s", review->by_deny ? "cancelled" : "cut", review->cut);
    return STATUS_OK;
}

static enum status print_policy(const struct loaded *loaded, const struct remarks *remarks,
                                struct error *error)
{
    FOR_EACH(root, &path_context_runtime(loaded->located.context)->workspaces)
        print_line(stdout, "$WORKSPACE is %s", *root);
    for (size_t i = 0; i < sandbox_constraint_count(loaded->sandbox); i++) {
        const struct constraint *constraint = sandbox_constraint(loaded->sandbox, i);
        const struct origin *previous = i > 0 ? &constraint->origin : NULL;
        if (i > 0) {
            print_heading(previous, NULL);
            print_line(stdout, "  # %s:%u; it grants nothing, and cuts whatever it does not allow",
                       previous->file, previous->line);
        }
        FOR_EACH(rule, &constraint->rules) {
            if (i == 0)
                print_heading(&(*rule)->source.origin, previous);
            TRY(print_rule(*rule, remarks, error));
            previous = &(*rule)->source.origin;
        }
    }
    return STATUS_OK;
}

static enum status show_loaded(struct invocation *invocation, const struct loaded *loaded,
                               struct error *error)
{
    struct backend_choice choice;
    TRY(backend_choose(option_value(invocation, "backend"), environ, &choice, error));
    struct remarks remarks = {.backend = choice.backend};
    TRY(review_rules(loaded, &invocation->arena, &remarks.reviews, error));
    if (option_given(invocation, "json"))
        return print_json(stdout, policy_to_json(loaded, &remarks), error);
    return print_policy(loaded, &remarks, error);
}

static int show(struct invocation *invocation)
{
    AUTO_LOADED struct loaded loaded = {0};
    if (!load_policy(invocation, &loaded))
        return EXIT_ERROR;
    struct error error;
    return show_loaded(invocation, &loaded, &error) == STATUS_OK ? EXIT_YES
                                                                 : command_fail(invocation, &error);
}

static const struct command_option options[] = {
    {"json", .help = "Print the policy as JSON"},
    {.name = "backend", .value = "NAME", .help = "Say how `namespaces` or `landlock` enforces it"},
    ASSUME_TRUSTED_OPTION,
    {0},
};

const struct command command_show = {
    .name = "show",
    .summary = "Print the effective policy: each rule, its place, and how it is enforced",
    .options = options,
    .takes_policy = true,
    .run = show,
};

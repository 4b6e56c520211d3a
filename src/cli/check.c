/* `wardcell check`: plans a launch without running it, and warns of rules that will not do what they say. */
#include <string.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "cli/cuts.h"
#include "cli/output.h"
#include "launch/launch.h"
#include "policy/rule_text.h"

PRINTF_LIKE(4)
static void warn(struct config *config, const struct rule *rule, const char *problem, const char *format, ...)
{
    if (config->warnings.stopped)
        return;
    AUTO_TEXT struct text what = {0};
    text_append(&what, "`");
    rule_append_text(&what, &rule->source);
    text_format(&what, "` %s", problem);
    struct site site = config_site(config, &rule->source.origin);
    va_list arguments;
    va_start(arguments, format);
    diagnose_list(&config->warnings, STATUS_OK, &site, text_string(&what), format, arguments);
    va_end(arguments);
}

static bool has_hidden_character(const char *text)
{
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        uint32_t character;
        size = utf8_decode(text, left, &character);
        if (!text_is_printable(character))
            return true;
    }
    return false;
}

static void check_places(struct config *config, const struct rule *rule, const struct rule_review *review)
{
    FOR_EACH(entry, &review->places) {
        const struct place *place = *entry;
        if (place->refused_link && rule->path.root != ROOT_GIT_DIRS)
            warn(config, rule, "does not follow a link",
                 "%s lies in the workspace or a writable tree, where anything could have made it: if you "
                 "mean %s, name that",
                 place->refused_link, place->real);
        else if (rule->source.kind == RULE_ALLOW_WRITE && rule->constraint == 0 && place->type == S_IFREG &&
                 !review->cut)
            warn(config, rule, "names a single file",
                 "%s can be written only in place, so a program that saves by renaming a new file over it "
                 "will fail: if so, grant its directory",
                 place->real);
    }
}

static bool grants_workspace(const struct rule *rule)
{
    const struct rule_field *field = rule_field(rule->source.kind);
    return field->is_path && field->effect == EFFECT_GRANT && rule->path.root == ROOT_WORKSPACE;
}

static void check_constraint(struct config *config, const struct constraint *constraint,
                             const struct rule_review *reviews)
{
    FOR_EACH(entry, &constraint->rules) {
        const struct rule *rule = *entry;
        const struct rule_review *review = &reviews[rule->id];
        if (review->cut)
            warn(config, rule, review->by_deny ? "is cancelled by a deny" : "is cut", "%s", review->cut);
        check_places(config, rule, review);
        if (rule->constraint > 0 && !constraint->limits_roots && grants_workspace(rule))
            warn(config, rule, "sets no limit",
                 "ceiling '%s' has no `workspace_roots`, so the caller could choose `/` as the workspace",
                 constraint->origin.fragment);
        if (rule_field(rule->source.kind)->is_path && !rule->source.literal &&
            has_hidden_character(rule->source.value))
            warn(config, rule, "holds an invisible character",
                 "it matches only a name that has that character too");
    }
}

static enum status add_warnings(struct loaded *loaded, struct arena *arena, struct error *error)
{
    struct rule_review *reviews;
    TRY(review_rules(loaded, arena, &reviews, error));
    for (size_t i = 0; i < sandbox_constraint_count(loaded->sandbox); i++)
        check_constraint(&loaded->config, sandbox_constraint(loaded->sandbox, i), reviews);
    FOR_EACH(marker, &loaded->config.runtime.git.ignored)
        diagnose(
            &loaded->config.warnings, STATUS_OK, NULL, "$GIT_DIRS has no value",
            "%s does not lead to a repository that points back at the workspace; if a worktree was moved, "
            "run `git worktree repair`",
            *marker);
    return diagnostics_status(&loaded->config.warnings, error);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static int check(struct invocation *invocation)
{
    AUTO_LOADED struct loaded loaded = {0};
    if (!load_policy(invocation, &loaded))
        return EXIT_ERROR;
    struct error error;
    if (launch_check(&loaded.located, option_value(invocation, "backend"), environ, &error) != STATUS_OK ||
        add_warnings(&loaded, &invocation->arena, &error) != STATUS_OK) {
        loaded_print_error(&loaded, &error);
        return EXIT_ERROR;
    }
    print_diagnostics(&loaded.config.warnings);
    size_t rules = sandbox_constraint(loaded.sandbox, 0)->rules.count;
    size_t ceilings = loaded.config.ceilings.count;
    size_t warnings = loaded.config.warnings.count;
    printf("The policy is valid: %zu rule%s", rules, plural(rules));
    if (ceilings > 0)
        printf(" under %zu ceiling%s", ceilings, plural(ceilings));
    if (warnings > 0)
        printf(", with %zu warning%s", warnings, plural(warnings));
    puts(".");
    return EXIT_YES;
}

static const struct command_option options[] = {
    {.name = "backend", .value = "NAME", .help = "Check it for `namespaces` or `landlock`"},
    ASSUME_TRUSTED_OPTION,
    {0},
};

const struct command command_check = {
    .name = "check",
    .summary = "Report a policy's errors, and grants that a deny or a ceiling cancels",
    .details = "It runs nothing. The exit status is 0 for a valid policy, even with warnings, and 2 after an "
               "error.\n",
    .options = options,
    .takes_policy = true,
    .run = check,
};

/* Decides which variables pass, and builds the command's environment. The list is built up from nothing, so a
 * variable that no rule names cannot slip through. */
#include "policy/environment.h"

#include "policy/ascii.h"
#include "policy/explanation.h"
#include "policy/internal.h"
#include "policy/network.h"
#include "policy/setting.h"

/* Stands for an injected secret inside, since many clients send nothing until their variable has a value. */
static const char placeholder[] = "wardcell-placeholder";

/* Whole names only: next to CI there is CI_JOB_TOKEN. */
const char *const core_variables[] = {
    /* The user, and the locale. */
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "LANG", "LANGUAGE", "TZ",
    /* The terminal. */
    "TERM", "TERMINFO", "TERM_PROGRAM", "COLUMNS", "LINES", "COLORTERM", "NO_COLOR", "FORCE_COLOR",
    "CLICOLOR", "CLICOLOR_FORCE",
    /* How programs are asked to behave. */
    "EDITOR", "VISUAL", "PAGER", "MANPAGER", "LESS", "GIT_EDITOR", "GIT_PAGER", "CI", "DO_NOT_TRACK",
    "SOURCE_DATE_EPOCH", NULL};

bool variable_is_core(const char *name, size_t length)
{
    for (const char *const *core = core_variables; *core; core++)
        if (strlen(*core) == length && memcmp(*core, name, length) == 0)
            return true;
    return length >= 3 && memcmp(name, "LC_", 3) == 0;
}

static bool setting_names_home(const struct rule *rule)
{
    return !rule->source.literal && setting_has_home(rule->source.value);
}

bool settings_differ(const struct rule *left, const struct rule *right)
{
    if (setting_names_home(left) != setting_names_home(right))
        return true;
    return setting_names_home(left) ? strcmp(left->source.value, right->source.value) != 0
                                    : strcmp(left->text, right->text) != 0;
}

static bool index_patterns(struct arena *arena, struct trie_node *root, const struct rules *rules)
{
    FOR_EACH(rule, rules)
        if (!trie_attach(arena, trie_add_pattern(arena, root, &(struct pattern){&(*rule)->variable, 1}),
                         *rule))
            return false;
    return true;
}

/* Two values for one name are an error. Were the later to win, the order of fragments would decide. */
static enum status index_setting(struct arena *arena, struct trie_node *root, const struct rule *rule,
                                 struct error *error)
{
    struct trie_node *node = trie_add(arena, root, TAG_LITERAL, rule->source.name, strlen(rule->source.name));
    if (!trie_attach(arena, node, rule))
        return error_no_memory(error);
    const struct rule *first = trie_entry_of(node->entries, RULE_ENV_SET);
    if (settings_differ(first, rule))
        return rule_error(error, STATUS_CONFLICT, rule, "conflicts with the different value in", first);
    return STATUS_OK;
}

enum status environment_index(struct sandbox *sandbox, struct error *error)
{
    struct arena *arena = &sandbox->arena;
    /* A ceiling's value replaces the request's. No ceiling ranks above another, so they must agree. */
    struct trie_node *ceiling_settings = trie_new_root(arena);
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        struct indexed_constraint *indexed = &sandbox->constraints[i];
        indexed->variables = trie_new_root(arena);
        indexed->denied_variables = trie_new_root(arena);
        if (!ceiling_settings || !indexed->variables || !indexed->denied_variables ||
            !index_patterns(arena, indexed->variables, rules_of(sandbox, i, RULE_ENV_ALLOW)) ||
            !index_patterns(arena, indexed->denied_variables, rules_of(sandbox, i, RULE_ENV_DENY)))
            return error_no_memory(error);
        FOR_EACH(rule, rules_of(sandbox, i, RULE_ENV_SET)) {
            TRY(index_setting(arena, indexed->variables, *rule, error));
            if (i > 0)
                TRY(index_setting(arena, ceiling_settings, *rule, error));
        }
        FOR_EACH(rule, rules_of(sandbox, i, RULE_ENV_INHERIT))
            if (!indexed->inherit || (*rule)->inherit > indexed->inherit->inherit)
                indexed->inherit = *rule;
    }
    return STATUS_OK;
}

static void cite_denies(void *decision, const struct trie_node *node, size_t left)
{
    (void)left;
    decision_cite_denies(decision, node);
}

/* A deny ignores case, since programs such as npm and curl read a setting in either. The reason is
 * REASON_NO_GRANT if nothing forbids the name. */
static struct decision find_denies(const struct sandbox *sandbox, const char *name, size_t length)
{
    char lower[PATTERN_MAX_BYTES];
    if (length == 0 || length > sizeof lower || memchr(name, '=', length))
        return (struct decision){.reason = REASON_NEVER};
    ascii_copy_lower(lower, name, length);
    struct decision decision = {0};
    for (size_t i = 0; i < sandbox->constraint_count; i++)
        trie_walk_name(sandbox->constraints[i].denied_variables, lower, length, cite_denies, &decision);
    return decision;
}

/* Prefers a `set`, which also gives the value. */
static void keep_grant(void *state, const struct trie_node *node, size_t left)
{
    (void)left;
    const struct rule **found = state;
    for (const struct trie_entry *entry = node->entries; entry; entry = entry->next)
        if (!*found || entry->rule->source.kind == RULE_ENV_SET)
            *found = entry->rule;
}

/* `setting` receives the `set` rule whose value counts, or NULL if the launching value does. */
static struct decision judge(const struct sandbox *sandbox, const char *name, size_t length,
                             const struct rule **setting)
{
    *setting = NULL;
    struct decision decision = find_denies(sandbox, name, length);
    if (decision.reason != REASON_NO_GRANT)
        return decision;
    decision = (struct decision){.verdict = VERDICT_ALLOW, .reason = REASON_GRANTED};
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        const struct rule *inherit = sandbox->constraints[i].inherit;
        const struct rule *grant = NULL;
        trie_walk_name(sandbox->constraints[i].variables, name, length, keep_grant, &grant);
        if (!grant && inherit &&
            inherit->inherit >= (variable_is_core(name, length) ? INHERIT_CORE : INHERIT_ALL))
            grant = inherit;
        if (!grant)
            return decision_ungranted(i);
        if (grant->source.kind == RULE_ENV_SET)
            *setting = grant;
        decision_cite(&decision, grant);
    }
    return decision;
}

struct decision decide_variable(const struct sandbox *sandbox, const char *name)
{
    const struct rule *setting;
    struct decision decision = judge(sandbox, name, strlen(name), &setting);
    bool is_own = strcmp(name, "WARDCELL") == 0 || strcmp(name, "PWD") == 0;
    if (is_own && decision.reason != REASON_DENY_RULE)
        return (struct decision){.verdict = VERDICT_ALLOW, .reason = REASON_BUILT_IN};
    return decision;
}

struct builder {
    const struct sandbox *sandbox;
    struct arena *arena;
    struct strings variables;
    struct trie_node *names;
    const char *home; /* NULL unless HOME is an absolute path */
};

/* The first value for a name stays. */
static bool put(struct builder *builder, const char *name, size_t length, const char *value)
{
    if (trie_find(builder->names, TAG_LITERAL, name, length))
        return true;
    const char *entry = arena_format(builder->arena, "%.*s=%s", (int)length, name, value);
    return entry && trie_add(builder->arena, builder->names, TAG_LITERAL, name, length) &&
           LIST_APPEND(builder->arena, &builder->variables, entry);
}

/* For Wardcell's own variables, which need no grant but still yield to a deny. */
static bool put_unless_denied(struct builder *builder, const char *name, size_t length, const char *value)
{
    return find_denies(builder->sandbox, name, length).reason != REASON_NO_GRANT ||
           put(builder, name, length, value);
}

/* `value` counts unless a `set` gives one. */
static enum status put_if_allowed(struct builder *builder, const char *name, size_t length, const char *value,
                                  struct error *error)
{
    const struct rule *setting;
    if (judge(builder->sandbox, name, length, &setting).verdict != VERDICT_ALLOW)
        return STATUS_OK;
    AUTO_TEXT struct text expanded = {0};
    if (setting && setting_names_home(setting)) {
        if (!builder->home)
            return rule_error(error, STATUS_INVALID, setting, "needs HOME to be an absolute path", NULL);
        setting_append_value(&expanded, setting->source.value, builder->home);
        TRY(text_status(&expanded, error));
        value = expanded.data;
    } else if (setting) {
        value = setting->text;
    }
    return put(builder, name, length, value) ? STATUS_OK : error_no_memory(error);
}

/* Injection is pointless if `env` hands the command the same secret, so that is an error and not a silent
 * leak. */
static enum status put_placeholders(struct builder *builder, const struct rule *injection,
                                    struct error *error)
{
    struct strings names = {0};
    if (!injection_append_variables(injection, builder->arena, &names))
        return error_no_memory(error);
    FOR_EACH(name, &names) {
        const struct rule *setting;
        struct decision decision = judge(builder->sandbox, *name, strlen(*name), &setting);
        if (decision.verdict == VERDICT_ALLOW && !setting) {
            const char *problem =
                arena_format(builder->arena,
                             "keeps `%s` out of the sandbox, but `env` would pass its real value: deny the "
                             "name, or narrow",
                             *name);
            return problem ? rule_error(error, STATUS_CONFLICT, injection, problem, decision.rules[0])
                           : error_no_memory(error);
        }
        if (!put_unless_denied(builder, *name, strlen(*name), placeholder))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

/* Sources come in order of precedence. Wardcell's own are first, so that neither the caller nor a `set`
 * overrides the trust store that it provides. */
enum status environment_filter(const struct sandbox *sandbox, char *const *launching,
                               const struct strings *own, struct arena *arena, struct strings *variables,
                               struct error *error)
{
    struct builder builder = {.sandbox = sandbox, .arena = arena, .variables = *variables};
    builder.names = trie_new_root(arena);
    const char *home = launching ? environment_value(launching, "HOME") : NULL;
    builder.home = home && home[0] == '/' ? home : NULL;
    bool built = builder.names;
    for (size_t i = 0; built && own && i < own->count; i++) {
        const char *equals = strchr(own->items[i], '=');
        built = !equals ||
                put_unless_denied(&builder, own->items[i], (size_t)(equals - own->items[i]), equals + 1);
    }
    if (!built)
        return error_no_memory(error);
    FOR_EACH(rule, rules_of(sandbox, 0, RULE_ENV_SET))
        TRY(put_if_allowed(&builder, (*rule)->source.name, strlen((*rule)->source.name), (*rule)->text,
                           error));
    for (char *const *entry = launching; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals)
            TRY(put_if_allowed(&builder, *entry, (size_t)(equals - *entry), equals + 1, error));
    }
    FOR_EACH(rule, rules_of(sandbox, 0, RULE_INJECT_HEADER))
        TRY(put_placeholders(&builder, *rule, error));
    *variables = builder.variables;
    return STATUS_OK;
}

/* Each injection is expanded once here, so that a missing secret stops the launch and not a later request. */
enum status environment_build(const struct sandbox *sandbox, char *const *launching,
                              const struct strings *own, struct arena *arena, struct strings *variables,
                              struct error *error)
{
    FOR_EACH(rule, rules_of(sandbox, 0, RULE_INJECT_HEADER)) {
        AUTO_TEXT struct text value = {0};
        TRY(injection_expand(*rule, launching, &value, error));
    }
    return environment_filter(sandbox, launching, own, arena, variables, error);
}

/* A pattern that starts with LC_ matches only core names, and no other pattern is itself a core name. */
static enum inherit base_of(const struct rule *rule)
{
    if (rule->source.kind == RULE_ENV_INHERIT)
        return rule->inherit;
    const char *name = rule->source.kind == RULE_ENV_SET ? rule->source.name : rule->source.value;
    return variable_is_core(name, strlen(name)) ? INHERIT_CORE : INHERIT_ALL;
}

enum inherit environment_base(const struct sandbox *sandbox)
{
    /* The request's `set` needs no input but HOME. A ceiling's keeps a variable that came from it. */
    static const enum rule_kind kinds[] = {RULE_ENV_INHERIT, RULE_ENV_ALLOW, RULE_ENV_SET};
    enum inherit least = INHERIT_ALL;
    for (size_t i = 0; i < sandbox->constraint_count; i++) {
        enum inherit needed = INHERIT_NONE;
        for (size_t k = 0; k < COUNT_OF(kinds) - (i == 0); k++)
            FOR_EACH(rule, rules_of(sandbox, i, kinds[k]))
                if (base_of(*rule) > needed)
                    needed = base_of(*rule);
        FOR_EACH(rule, rules_of(sandbox, i, RULE_ENV_SET))
            if (needed < INHERIT_CORE && setting_names_home(*rule))
                needed = INHERIT_CORE;
        if (needed < least)
            least = needed;
    }
    return least;
}

/* Building and loading requests, and their owners. */
#include <string.h>

#include "host/builtin.h"
#include "host/config.h"
#include "lang/layers.h"
#include "library/library.h"
#include "policy/host.h"
#include "policy/rule_text.h"

static const char full_access[] =
    "fragment \"full-access\" {\n"
    "fs { allow_write \"/\" }\n"
    "net { allow_tcp [\"*:*\", \"localhost:*\", \"0.0.0.0/0:*\", \"[::/0]:*\"] }\n"
    "net { allow_local [\"0.0.0.0/0\", \"::/0\"] allow_unix \"/\" }\n"
    "env { inherit \"all\" }\n"
    "}\n";

void wardcell_policy_free(wardcell_policy *policy)
{
    if (!policy)
        return;
    policy_free(policy->rules);
    if (policy->loaded)
        config_release(policy->loaded);
    free(policy->loaded);
    free(policy);
}

static enum status create(wardcell_policy **policy, struct error *error)
{
    REQUIRE_RESULT(policy, error);
    CLEANUP(wardcell_policy_free_pointer) wardcell_policy *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    TRY(policy_new_request(&created->rules, error));
    /* The numbers up to here are the caller's, for single entries. */
    created->last_block = UINT16_MAX;
    *policy = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_policy_new(wardcell_policy **policy, wardcell_error *out)
{
    struct error error;
    return library_result(create(policy, &error), &error, out);
}

static enum status check_unspoiled(const wardcell_policy *policy, struct error *error)
{
    REQUIRE(policy, error);
    if (policy->spoiled)
        return error_set(error, STATUS_INVALID, "the policy is incomplete, since adding to it has failed");
    return STATUS_OK;
}

static bool block_has_requests(const struct rules *rules, const struct rule_source *injection)
{
    FOR_EACH(rule, rules) {
        const struct rule_source *source = &(*rule)->source;
        if (source->kind == RULE_ALLOW_REQUEST && source->block == injection->block &&
            strcmp(source->host, injection->host) == 0)
            return true;
    }
    return false;
}

enum status library_check_injection(const struct rules *rules, const struct rule_source *source,
                                    struct error *error)
{
    if (source->kind != RULE_INJECT_HEADER || block_has_requests(rules, source))
        return STATUS_OK;
    error_format(error, STATUS_INVALID,
                 "`%.200s` would never be injected: block %u of `%.300s` allows no request", source->name,
                 source->block, source->host);
    return error_locate(error, source->origin.file, source->origin.line, 0);
}

enum status library_check_policy(const wardcell_policy *policy, struct error *error)
{
    TRY(check_unspoiled(policy, error));
    /* Text was checked as it was read. A block of single entries is whole only now. */
    const struct rules *rules = policy_rules(policy->rules);
    FOR_EACH(rule, rules)
        if ((*rule)->source.block <= UINT16_MAX)
            TRY(library_check_injection(rules, &(*rule)->source, error));
    return STATUS_OK;
}

/* The rule that failed may have been a deny. A caller that ignores the status must not get a sandbox without
 * it, so a failure spoils the policy for good. */
static wardcell_status finish_change(wardcell_policy *policy, enum status status, const struct error *error,
                                     wardcell_error *out)
{
    if (policy && status != STATUS_OK)
        policy->spoiled = true;
    return library_result(status, error, out);
}

/* What parses as a destination has no wildcard or range, so as a pattern it means only itself. */
static enum status require_exact_host(struct rule_source *source, struct error *error)
{
    bool is_tcp = source->kind == RULE_ALLOW_TCP;
    const char *host = is_tcp ? source->value : source->host;
    struct destination destination;
    source->literal = false;
    if (!host || destination_parse(host, is_tcp ? 0 : 1, &destination, error) == STATUS_OK)
        return STATUS_OK;
    error_wrap(error, "a literal entry takes one exact host");
    return error_locate(error, source->origin.file, source->origin.line, 0);
}

enum status library_read_entry(const wardcell_entry *entry, struct rule_source *source, struct error *error)
{
    REQUIRE_OPTIONS(entry, error);
    *source = (struct rule_source){
        .kind = (enum rule_kind)(entry->field - 1),
        .host = entry->host,
        .name = entry->name,
        .value = entry->value,
        .literal = entry->literal,
        .block = entry->block,
        .origin = {.file = entry->file, .line = entry->line, .layer = LAYER_FRAGMENT},
    };
    bool names_host = source->kind == RULE_ALLOW_TCP || source->kind == RULE_ALLOW_REQUEST;
    return source->literal && names_host ? require_exact_host(source, error) : STATUS_OK;
}

static enum status add_entry(wardcell_policy *policy, const wardcell_entry *entry, struct error *error)
{
    TRY(check_unspoiled(policy, error));
    struct rule_source source;
    TRY(library_read_entry(entry, &source, error));
    if (policy_add(policy->rules, &source, error) != STATUS_OK)
        return error_locate(error, entry->file, entry->line, 0);
    return STATUS_OK;
}

wardcell_status wardcell_policy_add(wardcell_policy *policy, const wardcell_entry *entry, wardcell_error *out)
{
    struct error error;
    return finish_change(policy, add_entry(policy, entry, &error), &error, out);
}

/* Moves the numbers of the blocks clear of those that the policy has. A header is injected into the requests
 * of its own block, so a shared number could send a secret with another text's requests. */
static enum status add_rules(wardcell_policy *policy, const struct policy *more, struct error *error)
{
    unsigned first_block = policy->last_block + 1;
    FOR_EACH(rule, policy_rules(more)) {
        struct rule_source source = (*rule)->source;
        source.block += source.host ? first_block : 0;
        if (source.block > policy->last_block)
            policy->last_block = source.block;
        TRY(policy_add(policy->rules, &source, error));
    }
    return STATUS_OK;
}

static enum status add_text(wardcell_policy *policy, const char *file, const char *text, size_t length,
                            struct error *error)
{
    TRY(check_unspoiled(policy, error));
    REQUIRE(file, error);
    REQUIRE(text, error);
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    CLEANUP(policy_free_pointer) struct policy *parsed = NULL;
    if (request_from_text(&(struct source){file, text, length}, &builtin_finder, &parsed, &diagnostics) !=
        STATUS_OK)
        return diagnostics_status(&diagnostics, error);
    return add_rules(policy, parsed, error);
}

wardcell_status wardcell_policy_add_text(wardcell_policy *policy, const char *file, const char *text,
                                         size_t length, wardcell_error *out)
{
    struct error error;
    return finish_change(policy, add_text(policy, file, text, length, &error), &error, out);
}

static enum status add_profile(wardcell_policy *policy, const char *profile, struct error *error)
{
    TRY(check_unspoiled(policy, error));
    AUTO_ARENA struct arena arena = {0};
    AUTO_DIAGNOSTICS struct diagnostics diagnostics = {0};
    CLEANUP(policy_free_pointer) struct policy *lowered = NULL;
    struct catalogue catalogue = {&arena, &builtin_finder, .diagnostics = &diagnostics};
    TRY(policy_new_request(&lowered, error));
    layers_lower_request(&catalogue,
                         &(struct layers){.with_base = true, .with_protections = true, .profile = profile},
                         lowered, NULL);
    TRY(diagnostics_status(&diagnostics, error));
    return add_rules(policy, lowered, error);
}

static enum status add_preset(wardcell_policy *policy, wardcell_preset preset, struct error *error)
{
    switch (preset) {
    case WARDCELL_PRESET_READ_ONLY:
        return add_profile(policy, "read-only", error);
    case WARDCELL_PRESET_WORKSPACE:
        return add_profile(policy, "default", error);
    case WARDCELL_PRESET_FULL_ACCESS:
        return add_text(policy, BUILTIN_PREFIX "full-access", full_access, strlen(full_access), error);
    }
    return error_set(error, STATUS_INVALID, "unknown preset %d", preset);
}

wardcell_status wardcell_policy_add_preset(wardcell_policy *policy, wardcell_preset preset,
                                           wardcell_error *out)
{
    struct error error;
    return finish_change(policy, add_preset(policy, preset, &error), &error, out);
}

static enum status load(const wardcell_load_options *options, wardcell_policy **policy, struct error *error)
{
    REQUIRE_RESULT(policy, error);
    REQUIRE_OPTIONS(options, error);
    REQUIRE(options->environment, error);
    CLEANUP(wardcell_policy_free_pointer) wardcell_policy *created = NULL;
    TRY(create(&created, error));
    struct config *config = created->loaded = calloc(1, sizeof *config);
    if (!config)
        return error_no_memory(error);

    /* Composing reads the environment again, for the ceilings' workspace_roots. */
    const char **environment =
        library_copy_list(&config->arena, options->environment, library_strings(options->environment).count);
    if (!environment)
        return error_no_memory(error);
    struct config_options inner = {
        .surroundings = {.environment = (char *const *)environment,
                         .directory = options->directory,
                         .workspaces = library_strings(options->workspaces)},
        .profile = options->profile,
        .fragments = library_strings(options->fragments),
    };
    TRY(config_load(&inner, config, error));
    TRY(add_rules(created, config->request, error));
    *policy = TAKE(created);
    return STATUS_OK;
}

wardcell_status wardcell_policy_load(const wardcell_load_options *options, wardcell_policy **policy,
                                     wardcell_error *out)
{
    struct error error;
    return library_result(load(options, policy, &error), &error, out);
}

static enum status create_owner(wardcell_owner **owner, struct error *error)
{
    REQUIRE(owner, error);
    return (*owner = (wardcell_owner *)owner_new()) ? STATUS_OK : error_no_memory(error);
}

wardcell_status wardcell_owner_new(wardcell_owner **owner, wardcell_error *out)
{
    struct error error;
    return library_result(create_owner(owner, &error), &error, out);
}

wardcell_owner *wardcell_owner_copy(const wardcell_owner *owner)
{
    return owner ? (wardcell_owner *)owner_hold((const struct owner *)owner) : NULL;
}

void wardcell_owner_free(wardcell_owner *owner)
{
    owner_free((struct owner *)owner);
}

static enum status set_owner(wardcell_policy *policy, wardcell_boundary boundary, const wardcell_owner *owner,
                             struct error *error)
{
    TRY(check_unspoiled(policy, error));
    REQUIRE(owner, error);
    if (boundary != WARDCELL_BOUNDARY_FILES && boundary != WARDCELL_BOUNDARY_NETWORK)
        return error_set(error, STATUS_INVALID, "unknown boundary %d", boundary);
    policy_set_owner(policy->rules, (enum boundary)(boundary - 1), (const struct owner *)owner);
    return STATUS_OK;
}

wardcell_status wardcell_policy_set_owner(wardcell_policy *policy, wardcell_boundary boundary,
                                          const wardcell_owner *owner, wardcell_error *out)
{
    struct error error;
    return finish_change(policy, set_owner(policy, boundary, owner, &error), &error, out);
}

/* Writes a survey as a commented workspace file. The project's text reaches it only as a checked host or
 * path, or escaped in a comment. */
#include <string.h>

#include "base/cleanup.h"
#include "base/escape.h"
#include "base/path.h"
#include "lang/format.h"
#include "policy/pattern.h"
#include "policy/pattern_text.h"
#include "policy/rule.h"
#include "policy/rule_text.h"
#include "toolchain/toolchain.h"

#define READ_REQUESTS "\"GET /**\", \"HEAD /**\""

enum {
    COMMENT_WIDTH = 100
};

/* Fills lines with whole words. */
static void append_comment(struct text *policy, const char *indent, const char *comment)
{
    AUTO_TEXT struct text escaped = {0};
    text_append_escaped(&escaped, comment);
    policy->failed |= escaped.failed;
    for (const char *rest = text_string(&escaped); *(rest += strspn(rest, " "));) {
        size_t length = strlen(rest), room = COMMENT_WIDTH - strlen(indent);
        const char *gap = length > room ? memrchr(rest, ' ', room) : NULL;
        length = gap ? (size_t)(gap - rest) : length > room ? strcspn(rest, " ") : length;
        text_format(policy, "%s# %.*s\n", indent, (int)length, rest);
        rest += length;
    }
}

/* Puts an empty line before all but the first thing in a block. */
static void append_blank_line(struct text *policy)
{
    if (!string_ends_with(text_string(policy), "{\n"))
        text_append(policy, "\n");
}

static void append_list(struct text *policy, const char *field, const struct strings *values)
{
    text_format(policy, "%s [", field);
    FOR_EACH(value, values) {
        text_append(policy, value == values->items ? "" : ", ");
        rule_append_quoted(policy, *value);
    }
    text_append(policy, "]\n");
}

static void append_paths(struct survey *survey, struct text *policy, const char *field,
                         const struct strings *paths)
{
    const char *home = survey->runtime->paths.home;
    struct strings patterns = {0};
    FOR_EACH(path, paths) {
        AUTO_TEXT struct text pattern = {0};
        bool at_home = strcmp(home, "/") != 0 && path_covers(home, *path);
        text_append(&pattern, at_home ? "~" : "");
        if (pattern_append_literal(&pattern, *path + (at_home ? strlen(home) : 0)))
            SURVEY_APPEND(survey, &patterns, survey_format(survey, "%s", text_string(&pattern)));
        else
            survey_note(survey, "A policy cannot name %s.", *path);
        policy->failed |= pattern.failed;
    }
    if (patterns.count > 0)
        append_list(policy, field, &patterns);
}

static void append_files(struct survey *survey, struct text *policy)
{
    if (survey->readable.count == 0)
        return;
    text_append(policy, "\n  fs {\n");
    append_comment(policy, "    ",
                   "Your mirror settings without their credentials, where no variable can carry them. "
                   "They are on this machine only; `wardcell init --print` makes them on another.");
    append_paths(survey, policy, "    allow_read", &survey->readable);
    append_paths(survey, policy, "    cache", &survey->caches);
    text_append(policy, "  }\n");
}

/* All the registries at one host and port. */
struct endpoint {
    const struct registry *first;
    const struct registry *private; /* one that may want a token; NULL if all are defaults */
    struct strings purposes;
    struct strings requests;
    bool only_project;
    bool had_credentials;
};

static struct endpoint merge_registries(struct survey *survey, const struct registry *first)
{
    struct endpoint endpoint = {.first = first, .only_project = true};
    bool is_default = false;
    FOR_EACH(registry, &survey->registries) {
        const struct url *url = &registry->url;
        if (!url_same_endpoint(&first->url, url))
            continue;
        survey_add_once(survey, &endpoint.purposes, registry->purpose);
        /* Only reading is granted, so that a script cannot publish a package or upload what it has read. */
        const char *path = registry->only_its_path ? url->path : "";
        survey_add_once(survey, &endpoint.requests, survey_format(survey, "GET %s/**", path));
        survey_add_once(survey, &endpoint.requests, survey_format(survey, "HEAD %s/**", path));
        endpoint.only_project &= registry->source == FROM_PROJECT;
        endpoint.had_credentials |= url->had_credentials;
        is_default |= registry->source == FROM_DEFAULT;
        /* Fetching with git is a POST. Pushing is another. */
        if (registry->is_git && !url->path_withheld && !strchr(url->path, '%'))
            survey_add_once(survey, &endpoint.requests,
                            survey_format(survey, "POST %s%sgit-upload-pack", url->path,
                                          string_ends_with(url->path, "/") ? "" : "/"));
    }
    endpoint.private = is_default ? NULL : first;
    return endpoint;
}

/* `allow_local` serves every allowed name, so beside it any name can lead to a private address. */
static bool may_be_local(const struct survey *survey, const struct destination *destination)
{
    if (!destination->name[0])
        return !address_is_public(&destination->address);
    return strcmp(destination->name, "localhost") == 0 || survey->local_addresses.count > 0;
}

/* Each host has a variable of its own, so that one host's login is not offered to another. */
static void append_injection(struct survey *survey, struct text *block, const struct endpoint *endpoint,
                             const char *label)
{
    static const char *const schemes[] = {
        [LOGIN_BASIC] = "Basic ", [LOGIN_BEARER] = "Bearer ", [LOGIN_BARE] = ""};
    const struct registry *registry = endpoint->private;
    if (!registry || !registry->url.secure)
        return;
    const char *variable = registry->token_variable;
    if (!variable)
        variable = survey_format(survey, "LOGIN_%s", survey_spell_as_variable(survey, label));
    text_format(block, "  # To log in, export %s and uncomment this. It is hidden inside.\n",
                registry->login == LOGIN_BASIC ? "base64 of user:password" : "the token");
    text_format(block, "  # inject_headers { Authorization \"%s${env.%s}\" }\n", schemes[registry->login],
                variable);
}

static void append_endpoint(struct survey *survey, struct text *policy, const struct endpoint *endpoint)
{
    const struct url *url = &endpoint->first->url;
    char label[DESTINATION_TEXT_SIZE];
    destination_format(&url->destination, label);
    bool withheld = endpoint->only_project && may_be_local(survey, &url->destination);
    AUTO_TEXT struct text about = {0}, block = {0};
    FOR_EACH(purpose, &endpoint->purposes)
        text_format(&about, "%s%s", about.length ? "; " : "", *purpose);
    if (endpoint->only_project) {
        const char *advice = withheld
                                 ? "it may lead to a private address, so uncomment it only if you know it"
                                 : "keep it only if you know it";
        text_format(&about, ". Only the project names it: %s.", advice);
        survey_note(survey, "Only the project names %s: %s.", label, advice);
        const char *range = endpoint->first->lan_range;
        if (range && !strings_contain(&survey->local_addresses, range))
            survey_note(survey,
                        "%s is on a private network. If it is yours, add `allow_local [\"%s\"]` to `net`.",
                        label, range);
    } else if (endpoint->had_credentials) {
        survey_note(survey, "The login for %s was not copied: %s.", label,
                    url->secure ? "see `inject_headers` in its block" : "injecting it needs https");
    }
    text_format(&block, "allow_http \"%s\" {\n", label);
    append_list(&block, "  allow_requests", &endpoint->requests);
    append_injection(survey, &block, endpoint, label);
    text_append(&block, "}\n");

    append_blank_line(policy);
    append_comment(policy, "    ", text_string(&about));
    struct strings lines = survey_split(survey, text_string(&block), "\n");
    FOR_EACH(line, &lines)
        text_format(policy, "    %s%s\n", withheld ? "# " : "", *line);
    policy->failed |= about.failed || block.failed;
}

static bool is_first_at_endpoint(const struct survey *survey, const struct registry *registry)
{
    const struct registry *first = survey->registries.items;
    while (!url_same_endpoint(&first->url, &registry->url))
        first++;
    return first == registry;
}

static void append_network(struct survey *survey, struct text *policy)
{
    if (survey->registries.count + survey->unknown.count == 0)
        return;
    text_append(policy, "\n");
    append_comment(policy, "  ",
                   "Registries can be read, but nothing can be published. If one sends downloads to another "
                   "host, the refused run names it.");
    text_append(policy, "  net {\n");
    FOR_EACH(registry, &survey->registries) {
        if (!is_first_at_endpoint(survey, registry))
            continue;
        struct endpoint endpoint = merge_registries(survey, registry);
        append_endpoint(survey, policy, &endpoint);
    }
    FOR_EACH(purpose, &survey->unknown) {
        const char *request = survey_format(survey, "Fill in the host of %s.", *purpose);
        survey_note(survey, "%s", request);
        append_blank_line(policy);
        append_comment(policy, "    ", request);
        text_append(policy,
                    "    # allow_http \"registry.example.com\" { allow_requests [" READ_REQUESTS "] }\n");
    }
    if (survey->local_addresses.count > 0) {
        text_append(policy, "\n    # Your registries have these addresses, which are not public.\n");
        append_list(policy, "    allow_local", &survey->local_addresses);
    }
    text_append(policy, "  }\n");
}

/* A value stays text: `$` is doubled, and one with a control character is left out. */
static void append_variable(struct survey *survey, struct text *policy, const struct setting *variable)
{
    AUTO_TEXT struct text escaped = {0}, value = {0};
    text_append_escaped(&escaped, variable->value);
    for (const char *next = variable->value; *next; next++)
        text_append_bytes(&value, *next == '$' ? "$$" : next, *next == '$' ? 2 : 1);
    policy->failed |= escaped.failed || value.failed;
    if (strcmp(text_string(&escaped), variable->value) != 0) {
        survey_note(survey, "A policy cannot hold the value of %s.", variable->key);
        return;
    }
    text_format(policy, "      %s ", variable->key);
    rule_append_quoted(policy, text_string(&value));
    text_append(policy, "\n");
}

static void append_environment(struct survey *survey, struct text *policy)
{
    if (survey->variables.count == 0)
        return;
    text_append(policy,
                "\n  # Your tools' own settings may hold credentials, so they are out of sight inside.\n"
                "  env {\n    set {\n");
    FOR_EACH(variable, &survey->variables)
        append_variable(survey, policy, variable);
    text_append(policy, "    }\n  }\n");
}

static void append_fragments(struct survey *survey, struct text *policy)
{
    if (survey->fragments.count == 0) {
        survey_note(survey, "No toolchain was found. The default profile is enough for make and a compiler.");
        text_append(policy,
                    "  # `wardcell list` shows the fragments that there are.\n  # use [\"python\"]\n");
        return;
    }
    AUTO_TEXT struct text found = {0};
    FOR_EACH(file, &survey->evidence)
        text_format(&found, "%s%s", found.length ? ", " : "Found ", *file);
    text_append(&found, ". `wardcell list NAME` shows what a fragment grants.");
    policy->failed |= found.failed;
    append_comment(policy, "  ", text_string(&found));
    append_list(policy, "  use", &survey->fragments);
}

static void append_workspace(struct survey *survey, struct text *policy)
{
    size_t early_notes = survey->notes.count;
    text_append(policy,
                "# What commands in this project may do, beyond the profile. See `man wardcell.sbx`.\n"
                "# After each change, review it and run `wardcell trust`.\n"
                "workspace {\n");
    append_fragments(survey, policy);
    append_files(survey, policy);
    append_network(survey, policy);
    append_environment(survey, policy);
    for (size_t i = 0; i < early_notes; i++) {
        text_append(policy, i == 0 ? "\n" : "");
        append_comment(policy, "  ", survey->notes.items[i]);
    }
    text_append(policy, "}\n");
}

enum status proposal_write(struct survey *survey, struct text *policy, struct error *error)
{
    AUTO_TEXT struct text draft = {0};
    append_workspace(survey, &draft);
    if (survey->status != STATUS_OK)
        *error = survey->error;
    TRY(survey->status);
    TRY(text_status(&draft, error));

    CLEANUP(diagnostics_release) struct diagnostics diagnostics = {0};
    if (format_source(&(struct source){WORKSPACE_FILE, draft.data, draft.length}, policy, &diagnostics) !=
        STATUS_OK)
        return diagnostics_status(&diagnostics, error);
    return text_status(policy, error);
}

/* Gathers the profile, fragments, workspace files and ceilings, and checks approvals. A workspace file may
 * come from a stranger or an earlier run, so what it grants counts only once the user has approved its text.
 * That text is read once, so the bytes that are approved are the bytes that are parsed. */
#include "host/config.h"

#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "host/earlier.h"
#include "host/files.h"
#include "host/installation.h"
#include "host/protect.h"
#include "lang/layers.h"
#include "policy/rule_text.h"

/* A stage that returns a failure ends the load. Faults in policy text go to the diagnostics instead, so
 * that one run reports them all. */
struct loader {
    const struct config_options *options;
    struct config *config;
    struct arena *arena;
    struct search_path *search_path;
    struct layers layers;
    struct strings protected_files;
    struct installation_search programs;
    struct machine machine;
};

void config_release(struct config *config)
{
    policy_free_pointer(&config->request);
    policies_free(&config->ceilings);
    diagnostics_release(&config->diagnostics);
    diagnostics_release(&config->warnings);
    arena_release(&config->arena);
    *config = (struct config){0};
}

static enum status add_document(struct loader *loader, const struct source *source, enum document_kind kind,
                                struct documents *documents, struct error *error)
{
    struct document *document = catalogue_add(loader->config->catalogue, source, kind);
    return document && LIST_APPEND(loader->arena, documents, document) ? STATUS_OK : error_no_memory(error);
}

/* `real` is "" for a pipe. */
static enum status read_given_file(struct loader *loader, const char *given, struct source *source,
                                   char real[PATH_MAX], struct error *error)
{
    const char *path;
    TRY(path_from(loader->config->runtime.paths.current, given, loader->arena, &path, error));
    TRY(host_read_source(path, true, loader->arena, source, error));
    source->name = given;
    if (!realpath(path, real))
        real[0] = '\0';
    if (host_is_inherited(path)) {
        if (!real[0] || string_starts_with(real, "/dev/"))
            return STATUS_OK;
        path = arena_copy(loader->arena, real);
    }
    return strings_add(loader->arena, &loader->protected_files, path, error);
}

/* An empty file is valid, but one that was emptied by accident has lost its denies. */
static enum status add_fragment_file(struct loader *loader, const struct source *source, struct error *error)
{
    struct documents *files = &loader->layers.fragment_files;
    TRY(add_document(loader, source, DOCUMENT_FRAGMENTS, files, error));
    const struct document *document = files->items[files->count - 1];
    if (document->units.count == 0 && !document->broken)
        diagnose(&loader->config->warnings, STATUS_OK, &(struct site){.source = &document->source},
                 "the file adds no rule", "it holds no `fragment \"name\" { ... }` block");
    return STATUS_OK;
}

bool fragment_names_a_file(const char *given)
{
    return strchr(given, '/') || string_ends_with(given, ".sbx");
}

static enum status read_fragments(struct loader *loader, struct error *error)
{
    struct layers *layers = &loader->layers;
    FOR_EACH(given, &loader->options->fragments) {
        struct source source;
        char real[PATH_MAX];
        if (!fragment_names_a_file(*given))
            TRY(strings_add(loader->arena, &layers->fragment_names, *given, error));
        else if (read_given_file(loader, *given, &source, real, error) != STATUS_OK)
            diagnose_error(&loader->config->diagnostics, error);
        else
            TRY(add_fragment_file(loader, &source, error));
    }
    FOR_EACH(source, &loader->options->added_texts)
        TRY(add_fragment_file(loader, source, error));
    FOR_EACH(source, &loader->options->fragment_texts) {
        TRY(add_document(loader, source, DOCUMENT_FRAGMENTS, &layers->fragment_files, error));
        if (!LIST_APPEND(loader->arena, &loader->config->catalogue->stand_ins,
                         layers->fragment_files.items[layers->fragment_files.count - 1]))
            return error_no_memory(error);
    }
    if (loader->options->profile_text) {
        layers->profile = NULL;
        TRY(add_document(loader, loader->options->profile_text, DOCUMENT_PROFILE, &layers->profile_files,
                         error));
    }
    return STATUS_OK;
}

static enum status read_workspace_files(struct loader *loader, struct error *error)
{
    struct config *config = loader->config;
    const struct strings *roots = &config->runtime.paths.workspaces;
    FOR_EACH(root, roots) {
        struct workspace_file file = {0};
        const struct source *substitute = root == roots->items ? loader->options->workspace_text : NULL;
        if (substitute)
            file = (struct workspace_file){*substitute, .approved = true};
        else
            TRY(host_read_workspace_file(path_join(loader->arena, *root, WORKSPACE_FILE), loader->arena,
                                         &file.source, error));
        if (!substitute || loader->options->with_earlier)
            TRY(earlier_add(config, (struct anchor){.directory = *root}, true, &file.source, file.approved,
                            &loader->layers, error));
        if (!substitute && !file.source.name)
            continue;
        if (!LIST_APPEND(loader->arena, &config->workspace_files, file))
            return error_no_memory(error);
        TRY(add_document(loader, &file.source, DOCUMENT_WORKSPACE, &loader->layers.workspace_files, error));
    }
    return STATUS_OK;
}

static enum status read_outer_file(struct loader *loader, const char *directory, struct error *error)
{
    struct source source = {0};
    TRY(host_read_workspace_file(path_join(loader->arena, directory, WORKSPACE_FILE), loader->arena, &source,
                                 error));
    TRY(earlier_add(loader->config, (struct anchor){.directory = directory}, false, &source, false,
                    &loader->layers, error));
    if (!source.name)
        return STATUS_OK;
    struct git_layout git = {0};
    TRY(git_discover(directory, loader->arena, &git, error));
    struct outer_file file = {.document =
                                  catalogue_add(loader->config->catalogue, &source, DOCUMENT_WORKSPACE),
                              .anchor = {directory, git.directories}};
    TRY(earlier_is_approved(loader->config, &source, &file.keeps_private, &(bool){false}, error));
    if (!file.document || !LIST_APPEND(loader->arena, &loader->layers.outer_files, file))
        return error_no_memory(error);
    return strings_add(loader->arena, &loader->protected_files, source.name, error);
}

/* A run can make any directory of its workspace look like a project. So the files of the directories above
 * still restrict, or a later run that starts down there would shed their denies. */
static enum status read_outer_files(struct loader *loader, struct error *error)
{
    const struct strings *roots = &loader->config->runtime.paths.workspaces;
    struct strings above = {0};
    FOR_EACH(root, roots) {
        for (const char *directory = *root; strcmp(directory, "/") != 0;) {
            directory = path_parent(loader->arena, directory);
            if (!directory)
                return error_no_memory(error);
            if (!strings_contain(roots, directory))
                TRY(strings_add(loader->arena, &above, directory, error));
        }
    }
    FOR_EACH(directory, &above)
        TRY(read_outer_file(loader, *directory, error));
    return STATUS_OK;
}

static void add_ceilings(struct loader *loader, struct document *document, enum location first)
{
    if (document)
        layers_lower_ceilings(loader->config->catalogue, document, first, loader->arena,
                              &loader->config->ceilings);
}

/* A ceiling's fragments are looked up no nearer to the user than the ceiling itself lies. Otherwise a
 * fragment of the user's could redefine what the machine's ceiling uses. */
static void load_ceilings(struct loader *loader)
{
    struct config *config = loader->config;
    struct catalogue *catalogue = config->catalogue;
    add_ceilings(loader, catalogue_open(catalogue, LOCATION_SYSTEM, "ceiling.sbx", DOCUMENT_CEILING),
                 LOCATION_SYSTEM);
    add_ceilings(loader, catalogue_open(catalogue, LOCATION_USER, "ceiling.sbx", DOCUMENT_CEILING),
                 LOCATION_USER);
    FOR_EACH(given, &loader->options->ceilings) {
        struct source source;
        char real[PATH_MAX];
        struct error error;
        if (read_given_file(loader, *given, &source, real, &error) != STATUS_OK) {
            diagnose_error(&config->diagnostics, &error);
            continue;
        }
        bool machines = path_covers("/etc", real) || path_covers("/etc", *given) ||
                        path_covers(config->runtime.system_directory, real);
        add_ceilings(loader, catalogue_add(catalogue, &source, DOCUMENT_CEILING),
                     machines ? LOCATION_SYSTEM : LOCATION_USER);
    }
    FOR_EACH(source, &loader->options->ceiling_texts)
        add_ceilings(loader, catalogue_add(catalogue, source, DOCUMENT_CEILING), LOCATION_USER);
}

static void add_given_rules(struct loader *loader, unsigned first_block)
{
    struct config *config = loader->config;
    FOR_EACH(given, &loader->options->rules) {
        struct rule_source source = *given;
        source.block += source.host ? first_block : 0;
        struct error error;
        if (config->diagnostics.stopped || policy_add(config->request, &source, &error) == STATUS_OK)
            continue;
        AUTO_TEXT struct text what = {0};
        text_append(&what, "invalid one-off rule `");
        rule_append_text(&what, &source);
        text_append(&what, "`");
        diagnose(&config->diagnostics, error.status, NULL, text_string(&what), "%s", error.message);
    }
}

/* A root's file may stay writable only if its text is stored, so that changing it cannot shed a deny. */
static enum status protect(struct loader *loader, struct error *error)
{
    struct config *config = loader->config;
    enum file_keeping keeping = loader->options->keeping;
    FOR_EACH(root, &config->runtime.paths.workspaces)
        if (keeping == FILE_PROTECTED ||
            (keeping == FILE_REMEMBERED && earlier_remember(config, *root, error) != STATUS_OK))
            TRY(strings_add(loader->arena, &loader->protected_files,
                            path_join(loader->arena, *root, WORKSPACE_FILE), error));
    FOR_EACH(given, &loader->options->protected_paths) {
        const char *path;
        TRY(path_from(config->runtime.paths.current, *given, loader->arena, &path, error));
        TRY(strings_add(loader->arena, &loader->protected_files, path, error));
    }
    return protect_paths(&config->runtime, loader->search_path, &loader->protected_files, config->request,
                         error);
}

static const struct rule *find_workspace_grant(const struct policy *request)
{
    FOR_EACH(rule, policy_rules(request)) {
        const struct rule_field *field = rule_field((*rule)->source.kind);
        if (field->effect != EFFECT_GRANT || !field->is_path)
            continue;
        for (const struct path_rule *path = &(*rule)->path; path; path = path->fallback)
            if (path->root == ROOT_WORKSPACE)
                return *rule;
    }
    return NULL;
}

static bool covers_home(const char *root, const char *home)
{
    char real[PATH_MAX];
    return home && (path_covers(root, home) || (realpath(home, real) && path_covers(root, real)));
}

/* Starting in the home directory, or below one that is a git repository, must not grant it all by
 * accident. */
static enum status check_default_workspace(const struct config *config, struct error *error)
{
    const struct path_runtime *paths = &config->runtime.paths;
    const char *root = paths->workspaces.items[0];
    const struct rule *grant =
        config->runtime.workspace_is_default ? find_workspace_grant(config->request) : NULL;
    bool two_homes = paths->account_home && (!paths->home || strcmp(paths->home, paths->account_home) != 0);
    if (!grant || !(strcmp(root, "/") == 0 || covers_home(root, paths->home) ||
                    (two_homes && covers_home(root, paths->account_home))))
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "the workspace would be %s, which %s, and fragment '%s' grants $WORKSPACE: "
                     "change to a project's directory, or choose the workspace with `-w DIR`",
                     root,
                     strcmp(root, "/") == 0 ? "is the whole file system" : "holds your whole home directory",
                     grant->source.origin.fragment ? grant->source.origin.fragment : "command line");
}

static enum status check_approval(struct loader *loader, struct workspace_file *file, struct error *error)
{
    bool any;
    TRY(earlier_is_approved(loader->config, &file->source, &file->approved, &any, error));
    if (file->approved)
        return STATUS_OK;
    return error_set(
        error, STATUS_UNTRUSTED, "%s %s: review it, then run `wardcell trust`%s", file->source.name,
        any ? "has changed since it was approved" : "holds more than denies, and is not approved yet",
        loader->config->runtime.workspace_is_default ? "" : " in its directory");
}

static enum status check_approvals(struct loader *loader, struct error *error)
{
    const struct documents *documents = &loader->layers.workspace_files;
    FOR_EACH(document, documents) {
        struct workspace_file *file = &loader->config->workspace_files.items[document - documents->items];
        file->needs_approval = (*document)->widens;
        if (file->needs_approval && !file->approved && !loader->options->assume_trusted)
            TRY(check_approval(loader, file, error));
    }
    return STATUS_OK;
}

static enum status read_files(struct loader *loader, struct error *error)
{
    struct config *config = loader->config;
    loader->search_path = ARENA_NEW(loader->arena, struct search_path);
    config->catalogue = ARENA_NEW(loader->arena, struct catalogue);
    if (!loader->search_path || !config->catalogue)
        return error_no_memory(error);
    *config->catalogue =
        (struct catalogue){loader->arena, &loader->search_path->finder, .diagnostics = &config->diagnostics};
    TRY(runtime_discover(&loader->options->surroundings, loader->arena, &config->runtime, error));
    loader->programs = (struct installation_search){&config->runtime.paths, loader->options->command};
    loader->machine = (struct machine){config->runtime.paths.environment, loader->options->for_any_machine,
                                       installation_find, &loader->programs};
    config->catalogue->machine = &loader->machine;
    TRY(search_path_open(&config->runtime, loader->search_path, error));
    TRY(read_fragments(loader, error));
    TRY(read_workspace_files(loader, error));
    return read_outer_files(loader, error);
}

static enum status load(struct loader *loader, struct error *error)
{
    struct config *config = loader->config;
    TRY(read_files(loader, error));
    TRY(policy_new_request(&config->request, error));
    unsigned last_block =
        layers_lower_request(config->catalogue, &loader->layers, config->request, &config->warnings);
    add_given_rules(loader, last_block + 1);
    load_ceilings(loader);
    layers_check_unused(config->catalogue, &config->warnings);
    if (config->diagnostics.status != STATUS_OK)
        return STATUS_OK;
    TRY(check_default_workspace(config, error));
    TRY(check_approvals(loader, error));
    TRY(earlier_explain(config, &loader->layers, error));
    return protect(loader, error);
}

enum status config_load(const struct config_options *options, struct config *config, struct error *error)
{
    struct loader loader = {
        .options = options,
        .config = config,
        .arena = &config->arena,
        .layers = {.with_base = true,
                   .with_protections = true,
                   .withouts = options->withouts,
                   .profile = options->profile ? options->profile : "default"},
    };
    if (load(&loader, error) != STATUS_OK)
        diagnose_error(&config->diagnostics, error);
    if (config->catalogue)
        config->catalogue->machine = NULL;
    if (config->diagnostics.status == STATUS_OK)
        return STATUS_OK;
    policy_free_pointer(&config->request);
    config->request = NULL;
    return diagnostics_status(&config->diagnostics, error);
}

static const char *follow_links(struct arena *arena, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? arena_copy(arena, real) : path;
}

enum status config_compose(const struct config *config, struct sandbox **sandbox, struct error *error)
{
    struct composition composition = {
        .request = config->request,
        .ceilings = (const struct policy *const *)config->ceilings.items,
        .ceiling_count = config->ceilings.count,
        .workspaces = &config->runtime.paths.workspaces,
        .runtime = &config->runtime.paths,
        .real_path = follow_links,
    };
    return sandbox_compose(&composition, sandbox, error);
}

struct site config_site(const struct config *config, const struct origin *origin)
{
    struct site site = {0};
    if (!config->catalogue || !origin->file)
        return site;
    FOR_EACH(document, &config->catalogue->documents)
        if ((*document)->source.name && strcmp((*document)->source.name, origin->file) == 0 &&
            document_site(*document, origin->line, origin->column, &site))
            break;
    return site;
}

void config_diagnose(const struct config *config, const struct error *error, struct diagnostics *diagnostics)
{
    struct site site =
        config_site(config, &(struct origin){error->file, .line = error->line, .column = error->column});
    if (site.source)
        diagnose(diagnostics, error->status, &site, NULL, "%s", error->message);
    else
        diagnose_error(diagnostics, error);
}

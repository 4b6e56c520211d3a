/* Decides in the launcher all that init will do: the files to provide, the view, the guard's scope, the
 * filter and the environment. Init takes the plan on trust. */
#include "launch/plan.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "kernel/file.h"
#include "kernel/walk.h"
#include "launch/backend_choice.h"
#include "launch/check.h"
#include "launch/inner_sandboxes.h"
#include "launch/journal.h"
#include "launch/signing/signing.h"
#include "policy/environment.h"
#include "policy/path_context.h"
#include "policy/requirements.h"
#include "protocol/connect_request.h"

enum {
    MAX_SSH_CONFIGURATION = 1 << 20
};

static const uint32_t capabilities = ~(uint32_t)(CAPABILITY_EXTERNAL_FILES | CAPABILITY_EXTERNAL_NETWORK);

enum status plan_provide(struct plan *plan, struct provided_files *files, const char *path,
                         const struct text *content, struct error *error)
{
    TRY(text_status(content, error));
    struct provided_file file = {.path = path, .length = content->length};
    file.content = arena_copy_bytes(&plan->arena, content->data, content->length);
    return file.content && LIST_APPEND(&plan->arena, files, file) ? STATUS_OK : error_no_memory(error);
}

/* In a user namespace root's files look foreign, and ssh refuses to include a foreign file. */
static enum status provide_ssh_configuration(struct plan *plan, struct provided_files *files,
                                             struct error *error)
{
    struct strings paths = {0};
    TRY(walk_entries("/etc/ssh/ssh_config.d", &plan->arena, &paths, error));
    FOR_EACH(path, &paths) {
        struct located_answer answer;
        struct stat info;
        TRY(locate_decide(plan->options->located, QUERY_READ, *path, &plan->arena, &answer, error));
        if (answer.decision.reason != REASON_GRANTED || stat(answer.real, &info) < 0 ||
            !S_ISREG(info.st_mode) || info.st_uid == geteuid() || access(answer.real, R_OK) < 0)
            continue;
        AUTO_TEXT struct text content = {0};
        TRY(file_read(answer.real, MAX_SSH_CONFIGURATION, &content, NULL, error));
        TRY(plan_provide(plan, files, *path, &content, error));
    }
    return STATUS_OK;
}

/* The caller's terminal is not in the sandbox's /dev/pts, and ttyname() looks for it in /dev. */
static enum status provide_terminal(struct plan *plan, struct provided_files *files, struct error *error)
{
    char name[PATH_MAX];
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (ttyname_r(stream, name, sizeof name) != 0 || strcmp(name, "/dev/ptmx") == 0)
            continue;
        struct provided_file file = {.path = "/dev/console", .host_path = arena_copy(&plan->arena, name)};
        return file.host_path && LIST_APPEND(&plan->arena, files, file) ? STATUS_OK : error_no_memory(error);
    }
    return STATUS_OK;
}

static enum status provide_files(struct plan *plan, struct provided_files *files, struct error *error)
{
    AUTO_TEXT struct text policy = {0};
    journal_describe_policy(plan->options->located->context, &policy);
    TRY(plan_provide(plan, files, JOURNAL_POLICY_PATH, &policy, error));
    TRY(plan_provide(plan, files, JOURNAL_DENIALS_PATH, &(struct text){0}, error));
    TRY(provide_terminal(plan, files, error));
    return provide_ssh_configuration(plan, files, error);
}

/* Caches belong to the first workspace root, or to the working directory if there is none. */
static const char *cache_owner(const struct plan *plan)
{
    const struct strings *workspaces = &path_context_runtime(plan->options->located->context)->workspaces;
    return workspaces->count > 0 ? workspaces->items[0] : plan->directory;
}

static enum status find_cache_directory(struct plan *plan, struct error *error)
{
    const struct path_context *paths = plan->options->located->context;
    const struct constraint *request = sandbox_constraint(path_context_sandbox(paths), 0);
    if (request->by_kind[RULE_CACHE].count == 0 || !plan->options->state_directory)
        return STATUS_OK;
    struct walker walker = {.arena = &plan->arena};
    struct walk_result state;
    TRY(walk(&walker, plan->options->state_directory, &state, error));
    plan->cache_directory = arena_format(&plan->arena, "%s/" CACHES_FOLDER "/%s", state.real,
                                         cache_id_of(cache_owner(plan)).text);
    return plan->cache_directory ? STATUS_OK : error_no_memory(error);
}

static bool has_deny(const struct path_context *paths, const struct step *step, enum rule_kind kind)
{
    enum query_kind query = kind == RULE_DENY_READ ? QUERY_READ : QUERY_WRITE;
    return decide_path(paths, query, step->path).reason == REASON_DENY_RULE ||
           (step->is_directory && path_rule_below(paths, kind, step->path));
}

/* Such a file stays on the host's own mount, where its owner can change its mode through the descriptor. */
static bool has_file_as_input(void)
{
    struct stat info;
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fstat(stream, &info) == 0 && S_ISREG(info.st_mode) &&
            (fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY)
            return true;
    return false;
}

/* Engages the guard for whatever the view and Landlock cannot enforce alone. */
static void choose_scope(struct plan *plan)
{
    const struct path_context *paths = plan->options->located->context;
    struct guard_scope *scope = &plan->scope;
    const struct constraint *request = sandbox_constraint(path_context_sandbox(paths), 0);
    bool has_scratch = request->by_kind[RULE_SCRATCH].count > 0;
    const char *writable_tree = NULL;
    FOR_EACH(step, &plan->files.view) {
        if (step->kind == STEP_LINK || step->kind == STEP_DIRECTORY || step->kind == STEP_EMPTY ||
            step->kind == STEP_SOCKET)
            continue;
        /* A scratch starts empty, so what cannot be created there cannot be read either. */
        bool *needed = step->kind == STEP_SCRATCH ? &scope->changes : &scope->reads;
        *needed = *needed || has_deny(paths, step, RULE_DENY_READ);
        scope->blanks = scope->blanks || path_rule_covering(paths, RULE_BLANK, step->path) ||
                        (step->is_directory && path_rule_below(paths, RULE_BLANK, step->path));
        if (step->writable || step->kind == STEP_DEVICE)
            scope->changes = scope->changes || has_deny(paths, step, RULE_DENY_WRITE);
        if (step->writable && (step->kind == STEP_HOST || step->kind == STEP_CACHE))
            scope->changes = scope->changes || path_rule_covering(paths, RULE_PROTECT_GIT, step->path) ||
                             path_rule_below(paths, RULE_PROTECT_GIT, step->path);
        /* What is moved from there into scratch space must be kept. */
        if (step->kind == STEP_HOST && step->writable && step->is_directory && has_scratch)
            scope->changes = true;
        /* Landlock's grant on a writable tree reaches below it, and a read-only mount spares FIFOs. */
        if (writable_tree && path_covers(writable_tree, step->path))
            scope->changes = scope->changes || (step->kind == STEP_HOST && !step->writable);
        else
            writable_tree = step->writable ? step->path : NULL;
    }
    bool allows_sockets = request->by_kind[RULE_ALLOW_UNIX].count > 0;
    bool logs = plan->options->level != RECORD_DENIALS;
    FOR_EACH(directory, &plan->names.directories)
        scope->blanks = scope->blanks || path_rule_below(paths, RULE_BLANK, *directory);
    scope->reads |= logs || scope->blanks;
    scope->changes = scope->changes || scope->reads || allows_sockets || has_file_as_input() ||
                     plan_has_temporary_parent(plan);
    scope->unix_sockets = plan->landlock_abi < LANDLOCK_ABI_UNIX_SOCKETS || allows_sockets || logs;
    scope->staged = plan->options->stage;
    scope->changes |= scope->staged;
    scope->lookups = logs;
    scope->connections = plan->network != NULL;
    scope->listens = plan->network && network_listens_end(plan->network) >= 0;
    scope->group_signals = plan->landlock_abi < LANDLOCK_ABI_SCOPES;
}

static enum status plan_network(struct plan *plan, int records, struct provided_files *files,
                                struct strings *variables, struct error *error)
{
    const struct launch_options *options = plan->options;
    struct network_setup setup = {
        .paths = options->located->context,
        .environment = options->environment,
        .answers = &options->answers,
        .state_directory = options->state_directory,
        .level = options->level,
        .takes_grants = options->grants != NULL,
        .records = records,
    };
    if (!sandbox_has_network(path_context_sandbox(setup.paths)) && options->level == RECORD_DENIALS)
        return STATUS_OK;
    return network_prepare(&setup, &plan->arena, files, variables, &plan->network, error);
}

/* Also without a gateway, so that an attempt at a lookup is noticed. */
static enum status look_up_by_tcp(struct plan *plan, struct provided_files *files, struct error *error)
{
    static const char settings[] = "nameserver " SANDBOX_ADDRESS_TEXT "\nsearch .\noptions use-vc\n";
    struct provided_file resolver = {"/etc/resolv.conf", .content = settings, .length = strlen(settings)};
    FOR_EACH(file, files) {
        if (strcmp(file->path, resolver.path) == 0) {
            *file = resolver;
            return STATUS_OK;
        }
    }
    return LIST_APPEND(&plan->arena, files, resolver) ? STATUS_OK : error_no_memory(error);
}

static enum status adapt_to_backend(struct plan *plan, bool only_checks, struct error *error)
{
    struct backend_plan part = {
        .located = plan->options->located,
        .environment = plan->options->environment,
        .only_checks = only_checks,
        .arena = &plan->arena,
        .view = &plan->files.view,
        .scope = &plan->scope,
        .variables = &plan->variables,
    };
    return plan->backend->adapt_plan ? plan->backend->adapt_plan(&part, error) : STATUS_OK;
}

static enum status create_directories(struct plan *plan, struct error *error)
{
    const struct view_plan *files = &plan->files;
    FOR_EACH(directory, &files->missing)
        TRY(file_make_directories(*directory, 0777, error));
    FOR_EACH(step, &files->view)
        if (step->kind == STEP_CACHE)
            TRY(cache_create(step->source, step->path, error));
    return STATUS_OK;
}

/* A rule that cannot be enforced is refused first, and directories in the user's trees are created last, so
 * that a refused launch leaves none behind. The scope follows from the view, and the filter from the
 * scope. */
enum status plan_make(const struct launch_options *options, int records, struct plan *plan,
                      struct error *error)
{
    const struct path_context *paths = options->located->context;
    const struct sandbox *sandbox = path_context_sandbox(paths);
    const char *current = path_context_runtime(paths)->current;
    struct arena *arena = &plan->arena;
    plan->options = options;
    plan->directory = current ? current : "/";
    TRY(requirements_check(paths, capabilities, error));
    TRY(landlock_find_abi(options->environment, &plan->landlock_abi, error));

    if (records >= 0)
        TRY(limits_prepare(sandbox, arena, &plan->limits, error));

    struct provided_files files = {0};
    struct strings own = {0};
    const char *directory_variable = arena_format(arena, "PWD=%s", plan->directory);
    if (!directory_variable || !LIST_APPEND(arena, &own, directory_variable) ||
        !LIST_APPEND(arena, &own, "WARDCELL=1"))
        return error_no_memory(error);
    if (records >= 0) {
        TRY(plan_network(plan, records, &files, &own, error));
        TRY(signing_provide(options->located, options->environment, arena, &files, &own, error));
    }
    TRY(plan_temporary_directory(plan, &own, error));
    TRY(environment_build(sandbox, options->environment, &own, arena, &plan->variables, error));
    if (!LIST_APPEND(arena, &plan->variables, NULL))
        return error_no_memory(error);

    TRY(find_cache_directory(plan, error));
    TRY(provide_files(plan, &files, error));
    if (plan->backend->lacks_udp)
        TRY(look_up_by_tcp(plan, &files, error));
    if (records >= 0)
        TRY(inner_sandboxes_replace(options, arena, &plan->variables, &files, error));
    TRY(plan_git(plan, &files, error));
    TRY(plan_yarn(plan, &files, error));
    TRY(view_plan(options->located, &files, plan->cache_directory, arena, &plan->files, error));
    TRY(plan_names(plan, error));
    choose_scope(plan);
    if (plan->cache_directory && records >= 0)
        TRY(caches_hold(plan->cache_directory, cache_owner(plan), &plan->caches, error));
    TRY(adapt_to_backend(plan, records < 0, error));
    TRY(copies_plan(options->located, &plan->files.view, arena, &plan->copies, error));
    TRY(filter_compile(sandbox, &plan->scope, arena, &plan->filter, error));
    return records >= 0 ? create_directories(plan, error) : STATUS_OK;
}

void plan_release(struct plan *plan)
{
    if (plan->network)
        network_free(plan->network);
    git_service_release(&plan->git);
    caches_release(&plan->caches);
    limits_release(&plan->limits);
    arena_release(&plan->arena);
}

enum status launch_check(const struct located *located, const char *backend, char *const *environment,
                         struct error *error)
{
    /* The state directory only has to be named: a check creates nothing in it. */
    struct launch_options options = {.located = located, .environment = environment, .state_directory = "/"};
    struct backend_choice choice;
    TRY(backend_choose(backend, environment, &choice, error));
    AUTO_PLAN struct plan plan = {.backend = choice.backend};
    return plan_make(&options, -1, &plan, error);
}

const char *launch_mechanism(const struct backend *backend, const struct rule *rule)
{
    static const char *const mechanisms[RULE_KIND_COUNT] = {
        [RULE_ALLOW_READ] = "read-only mount, Landlock",
        [RULE_ALLOW_WRITE] = "mount, Landlock",
        [RULE_DENY_READ] = "left out of the view; guard inside grants",
        [RULE_DENY_WRITE] = "read-only or left out; guard inside writable grants",
        [RULE_SCRATCH] = "private tmpfs",
        [RULE_CACHE] = "mount from the state directory",
        [RULE_COPY] = "copied into the cache at launch",
        [RULE_LOGIN] = "copied into the cache; the launcher carries new values back",
        [RULE_ALLOW_REQUEST] = "gateway, inspected",
        [RULE_DENY_REQUEST] = "gateway, inspected",
        [RULE_INJECT_HEADER] = "gateway, over verified TLS",
        [RULE_ALLOW_TCP] = "gateway",
        [RULE_DENY_TCP] = "gateway",
        [RULE_ALLOW_LOCAL] = "gateway",
        [RULE_ALLOW_INBOUND] = "gateway",
        [RULE_ALLOW_UNIX] = "mount, guard",
        [RULE_DENY_UNIX] = "guard",
        [RULE_ENV_INHERIT] = "environment at launch",
        [RULE_ENV_ALLOW] = "environment at launch",
        [RULE_ENV_DENY] = "environment at launch",
        [RULE_ENV_SET] = "environment at launch",
        [RULE_ALLOW_SYSCALL] = "seccomp",
        [RULE_DENY_SYSCALL] = "seccomp",
        [RULE_ALLOW_DEVICE] = "device mount, Landlock",
        [RULE_WORKSPACE_ROOT] = "checked at launch",
        [RULE_PROTECT_GIT] = "guard, with a review in the launcher",
        [RULE_BLANK] = "guard, which hands over an empty file",
        [RULE_LIMIT_PROCESSES] = "RLIMIT_NPROC; for root, a cgroup",
        [RULE_LIMIT_SCRATCH] = "size of the private tmpfs",
        [RULE_LIMIT_MEMORY] = "delegated cgroup",
    };
    const char *own = backend->mechanism ? backend->mechanism(rule) : NULL;
    return own ? own : mechanisms[rule->source.kind];
}

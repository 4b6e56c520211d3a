/* Finds the file and socket grants that were lacking, and tries them out with the code that enforces them. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "learn/fold.h"
#include "learn/stages.h"
#include "policy/explanation.h"
#include "policy/pattern_text.h"

/* A grant can bring into view a link that leads to another, so there may be several rounds. */
enum {
    MOST_ROUNDS = 8
};

struct path_needs {
    struct learning *learning;
    struct grants needs; /* with paths as the command named them */
    struct grants grants;
    struct error *error;
};

/* Scratch space allows the access, but to a file of the sandbox's own. */
static bool reaches_host(const struct decision *decision)
{
    return decision->verdict == VERDICT_ALLOW && decision->reason != REASON_PRIVATE;
}

/* Sets `lacking` to the path that a sandbox has no grant for, or to NULL if it meets the need. */
static enum status find_lack(struct path_needs *state, const struct located *located,
                             const struct grant *need, const char **lacking)
{
    struct located_answer answer;
    TRY(locate_decide(located, need->kind, need->path, &state->learning->arena, &answer, state->error));
    *lacking = reaches_host(&answer.decision) ? NULL : answer.real;
    return STATUS_OK;
}

/* Sets `need->real` if the need is for something of the host's that the policy does not grant. */
static enum status assess(struct path_needs *state, struct grant *need)
{
    const char *lacking = NULL;
    struct located_answer wide;
    need->real = NULL;
    TRY(find_lack(state, state->learning->narrow, need, &lacking));
    if (!lacking)
        return STATUS_OK;
    TRY(locate_decide(state->learning->wide, need->kind, need->path, &state->learning->arena, &wide,
                      state->error));
    if (reaches_host(&wide.decision))
        need->real = wide.real;
    return STATUS_OK;
}

static enum status keep_need(struct path_needs *state, struct grant need)
{
    return LIST_APPEND(&state->learning->arena, &state->needs, need) ? STATUS_OK
                                                                     : error_no_memory(state->error);
}

static enum status consider(struct path_needs *state, struct grant need)
{
    struct stat status;
    TRY(assess(state, &need));
    /* What is gone was removed by the command, and that calls for its directory. */
    if (!need.real || stat(need.real, &status) < 0)
        return STATUS_OK;
    if (!S_ISDIR(status.st_mode) || !is_too_wide_to_learn(state->learning, need.real))
        return keep_need(state, need);
    if (need.creates)
        return STATUS_OK;
    return learning_omit(state->learning, state->error,
                         "it %s the directory %s, which holds too much to grant",
                         need.kind == QUERY_READ ? "opened" : "changed", need.real);
}

/* Making or removing an entry takes a grant of its directory. A directory that was made once can have its own
 * grant instead, whose final slash creates it. Where the parent holds too much, a file gets a grant to be
 * written in place. */
static enum status consider_entry_change(struct path_needs *state, const struct use *use)
{
    char *path = arena_copy(&state->learning->arena, use->target);
    for (size_t length = path ? strlen(path) : 0; length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    struct grant parent = {QUERY_WRITE, path ? path_parent(&state->learning->arena, path) : NULL,
                           .note = "entries were created, renamed or removed in it"};
    if (!parent.path)
        return error_no_memory(state->error);
    TRY(assess(state, &parent));
    if (!parent.real)
        return STATUS_OK;

    struct stat status;
    if (lstat(path, &status) < 0)
        status.st_mode = 0;
    bool made_once = use->entry_changes == 1;
    if (S_ISDIR(status.st_mode) && made_once)
        return consider(state, (struct grant){QUERY_WRITE, path, .creates = true});
    if (!is_too_wide_to_learn(state->learning, parent.real))
        return consider(state, parent);
    if (S_ISREG(status.st_mode))
        TRY(consider(state,
                     (struct grant){QUERY_WRITE, path, .note = "must exist, and is written in place"}));
    if (S_ISREG(status.st_mode) && made_once)
        return STATUS_OK;
    return learning_omit(state->learning, state->error,
                         "it created, renamed or removed %s, which takes a grant of all of %s", path,
                         parent.real);
}

static enum status gather_needs(struct path_needs *state)
{
    FOR_EACH(item, &state->learning->uses) {
        const struct use *use = *item;
        if ((use->kind != QUERY_READ && use->kind != QUERY_WRITE && use->kind != QUERY_UNIX) ||
            use->target[0] != '/')
            continue;
        if (use->entry_changes > 0)
            TRY(consider_entry_change(state, use));
        else
            TRY(consider(state, (struct grant){.kind = use->kind, .path = use->target}));
    }
    return STATUS_OK;
}

/* Appends the root that a path is below, if any, and returns the rest of the path. */
static const char *append_root(struct text *text, const struct path_runtime *runtime, const char *path)
{
    const char *workspace = runtime->workspaces.count == 1 ? runtime->workspaces.items[0] : NULL;
    const struct {
        const char *name;
        const char *value;
    } roots[] = {{"$WORKSPACE", workspace}, {"~", runtime->home}};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        /* A workspace at or above the home directory is only where the command happened to start. */
        bool is_accidental = i == 0 && workspace && runtime->home && path_covers(workspace, runtime->home);
        if (roots[i].value && roots[i].value[1] && !is_accidental && path_covers(roots[i].value, path)) {
            text_append(text, roots[i].name);
            return path + strlen(roots[i].value);
        }
    }
    return path;
}

static enum status propose_grant(struct path_needs *state, const struct grant *grant)
{
    struct learning *learning = state->learning;
    AUTO_TEXT struct text value = {0};
    const char *rest = append_root(&value, path_context_runtime(learning->narrow->context), grant->path);
    bool exact = pattern_append_literal(&value, rest);
    text_append(&value, grant->creates && exact ? "/" : "");
    struct proposal proposal = {
        .source.kind = grant->kind == QUERY_READ    ? RULE_ALLOW_READ
                       : grant->kind == QUERY_WRITE ? RULE_ALLOW_WRITE
                                                    : RULE_ALLOW_UNIX,
        .source.value = value.failed ? NULL : arena_copy(&learning->arena, text_string(&value)),
        .note = exact ? grant->note : "each ? stands for a character that a policy cannot hold",
    };
    return proposal.source.value ? learning_propose(learning, proposal, state->error)
                                 : error_no_memory(state->error);
}

static enum status propose_grants(struct path_needs *state)
{
    TRY(grants_fold(state->learning, &state->grants, state->error));
    state->learning->proposals.count = 0;
    FOR_EACH(grant, &state->grants)
        TRY(propose_grant(state, grant));
    return STATUS_OK;
}

enum round {
    ROUND_LINKS, /* first, since a rule that names a link grants what it leads to as well */
    ROUND_ALL,
    ROUND_LAST,
};

/* Adds a grant for each need that the proposals so far do not meet. */
static enum status run_round(struct path_needs *state, enum round round, bool *complete)
{
    struct learning *learning = state->learning;
    CLEANUP(sandbox_free_pointer) struct sandbox *trial = NULL;
    AUTO_LOCATED struct located located = {0};
    struct path_runtime runtime = *path_context_runtime(learning->narrow->context);
    runtime.environment = learning->environment;
    TRY(learning_trial(learning, &trial, state->error));
    TRY(locate_paths(trial, &runtime, &located, state->error));

    *complete = true;
    FOR_EACH(need, &state->needs) {
        struct grant grant = *need;
        TRY(find_lack(state, &located, need, &grant.path));
        *complete &= !grant.path;
        if (!grant.path || (round == ROUND_LINKS && strcmp(grant.path, grant.real) == 0))
            continue;
        if (round == ROUND_LAST)
            TRY(learning_omit(learning, state->error, "no rule was found that lets it %s %s",
                              need->kind == QUERY_UNIX ? "connect to" : query_kind_name(need->kind),
                              need->path));
        else if (!LIST_APPEND(&learning->arena, &state->grants, grant))
            return error_no_memory(state->error);
    }
    return *complete ? STATUS_OK : propose_grants(state);
}

enum status learn_paths(struct learning *learning, struct error *error)
{
    struct path_needs state = {.learning = learning, .error = error};
    TRY(gather_needs(&state));
    bool complete = state.needs.count == 0;
    for (int i = 0; i <= MOST_ROUNDS && !complete; i++)
        TRY(run_round(&state, i == 0 ? ROUND_LINKS : i < MOST_ROUNDS ? ROUND_ALL : ROUND_LAST, &complete));
    return STATUS_OK;
}

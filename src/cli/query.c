/* Puts each kind of `explain` query to the decision function that a run would ask. */
#include "cli/query.h"

#include <string.h>

#include "base/suggestion.h"
#include "host/git/advice.h"
#include "host/git/survey.h"
#include "policy/environment.h"
#include "policy/explanation.h"
#include "policy/limit.h"
#include "policy/syscalls.h"

enum {
    MAX_KNOWN_ADDRESSES = 64
};

struct question {
    const struct loaded *loaded;
    const char *const *arguments;
    size_t argument_count;
    struct arena *arena;
};

static const struct address loopback = {{[10] = 0xff, 0xff, 127, 0, 0, 1}};
static const struct address loopback6 = {{[15] = 1}};

/* Returns 0 for a name that only DNS could answer. */
static size_t known_addresses(const struct loaded *loaded, const struct destination *destination,
                              struct address addresses[MAX_KNOWN_ADDRESSES])
{
    size_t count = 0;
    if (!destination->name[0])
        addresses[count++] = destination->address;
    FOR_EACH(answer, &loaded->answers)
        if (count < MAX_KNOWN_ADDRESSES && strcmp(answer->name, destination->name) == 0)
            addresses[count++] = answer->address;
    if (count == 0 && strcmp(destination->name, "localhost") == 0) {
        addresses[count++] = loopback;
        addresses[count++] = loopback6;
    }
    return count;
}

struct decision query_decide_connection(const struct loaded *loaded, const struct destination *destination,
                                        const struct request *request)
{
    struct address addresses[MAX_KNOWN_ADDRESSES];
    struct resolved resolved = {destination, addresses, known_addresses(loaded, destination, addresses)};
    return request ? decide_request(loaded->sandbox, &resolved, request)
                   : decide_tunnel(loaded->sandbox, &resolved);
}

/* What git makes of a path depends on the repositories that are there now. */
static enum status ask_git(const struct question *question, struct answer *answer, struct error *error)
{
    const struct path_context *paths = question->loaded->located.context;
    const struct rule *rule = answer->kind == QUERY_WRITE ? git_protection(paths, answer->target) : NULL;
    struct git_survey survey = {question->arena, paths, .runtime = &question->loaded->config.runtime.paths};
    struct git_file file = {0};
    if (rule)
        TRY(git_survey_path(&survey, answer->target, &file, error));
    if (!rule || file.role <= GIT_DATA)
        return STATUS_OK;
    answer->note = git_role_reason(file.role);
    if (git_role_is_frozen(file.role) || file.role == GIT_CONFIG || (file.kept && file.role != GIT_POINTER))
        answer->decision = decision_denied_by(rule);
    else
        answer->note = arena_format(question->arena, "only a harmless change passes: %s", answer->note);
    return answer->note ? STATUS_OK : error_no_memory(error);
}

static enum status ask_path(const struct question *question, struct answer *answer, struct error *error)
{
    const char *given = question->arguments[0];
    const char *current = question->loaded->config.runtime.paths.current;
    /* `..` is left for the walk, which reads it as a program inside would. */
    const char *path = given[0] == '/' ? given : arena_format(question->arena, "%s/%s", current, given);
    if (given[0] == '~' || given[0] == '\0')
        TRY(path_from_argument(current, given, question->arena, &path, error));
    if (!path)
        return error_no_memory(error);
    struct located_answer located;
    TRY(locate_decide(&question->loaded->located, answer->kind, path, question->arena, &located, error));
    *answer = (struct answer){answer->kind, located.real, located.decision, located.note};
    const struct path_context *paths = question->loaded->located.context;
    if (answer->kind == QUERY_READ && path_rule_covering(paths, RULE_BLANK, answer->target) &&
        !path_rule_covering(paths, RULE_DENY_READ, answer->target))
        answer->note = "it is blank: inside a granted directory, the file opens and reads as empty";
    return ask_git(question, answer, error);
}

static void ask_destination(const struct question *question, const struct destination *destination,
                            const struct request *request, struct answer *answer)
{
    struct address addresses[MAX_KNOWN_ADDRESSES];
    answer->decision = query_decide_connection(question->loaded, destination, request);
    if (answer->decision.verdict == VERDICT_ALLOW &&
        known_addresses(question->loaded, destination, addresses) == 0)
        answer->note =
            "this assumes that the name resolves to a public address; `--resolve NAME=ADDRESS` tries another";
}

static enum status ask_tcp(const struct question *question, struct answer *answer, struct error *error)
{
    struct destination destination;
    char target[DESTINATION_TEXT_SIZE];
    TRY(destination_parse(question->arguments[0], 0, &destination, error));
    destination_format(&destination, target);
    answer->target = arena_copy(question->arena, target);
    ask_destination(question, &destination, NULL, answer);
    return STATUS_OK;
}

static enum status ask_http(const struct question *question, struct answer *answer, struct error *error)
{
    static const struct {
        const char *prefix;
        uint16_t port;
    } schemes[] = {{"https://", 443}, {"http://", 80}, {"wss://", 443}, {"ws://", 80}};
    const char *method = question->arguments[0];
    const char *url = question->arguments[1];
    size_t scheme = 0;
    while (scheme < COUNT_OF(schemes) &&
           strncasecmp(url, schemes[scheme].prefix, strlen(schemes[scheme].prefix)) != 0)
        scheme++;
    if (scheme == COUNT_OF(schemes))
        return error_set(error, STATUS_INVALID, "`%s` is not a URL that starts with https:// or http://",
                         url);

    const char *authority = url + strlen(schemes[scheme].prefix);
    const char *path = authority + strcspn(authority, "/?#");
    const char *host = arena_copy_bytes(question->arena, authority, (size_t)(path - authority));
    const char *target =
        arena_format(question->arena, "%s%.*s", path[0] == '/' ? "" : "/", (int)strcspn(path, "?#"), path);
    if (!host || !target)
        return error_no_memory(error);
    struct destination destination;
    TRY(destination_parse(host, schemes[scheme].port, &destination, error));
    answer->target = arena_format(question->arena, "%s %s://%s%s", method,
                                  schemes[scheme].port == 443 ? "https" : "http", host, target);
    ask_destination(question, &destination, &(struct request){method, .target = target}, answer);
    return STATUS_OK;
}

static enum status ask_inbound(const struct question *question, struct answer *answer, struct error *error)
{
    const char *text = question->arguments[0];
    unsigned long port = text[strspn(text, "0123456789")] == '\0' ? strtoul(text, NULL, 10) : 0;
    if (port == 0 || port > UINT16_MAX)
        return error_set(error, STATUS_INVALID, "`%s` is not a port from 1 to 65535", text);
    answer->decision = decide_inbound(question->loaded->sandbox, (uint16_t)port);
    return STATUS_OK;
}

static enum status ask_env(const struct question *question, struct answer *answer, struct error *error)
{
    const char *name = question->arguments[0];
    if (name[0] == '\0' || strchr(name, '='))
        return error_set(error, STATUS_INVALID, "`%s` is not the name of a variable", name);
    answer->decision = decide_variable(question->loaded->sandbox, name);
    return STATUS_OK;
}

/* The filter refuses some arguments of calls that the policy allows. The answer is for a call's usual use. */
static void mind_arguments(struct answer *answer)
{
    static const struct {
        const char *name;
        bool usually_refused;
        const char *note;
    } calls[] = {
        {"unshare", true, "it works only with flags that make no namespace, such as CLONE_FS"},
        {"clone", false, "it fails with a flag that makes a namespace"},
        {"ioctl", false, "TIOCSTI, TIOCLINUX and TIOCSETD fail"},
        {"socket", false, "it fails for families other than Unix, IP and netlink"},
        {"socketpair", false, "it fails for families other than Unix and IP"},
        {"setpriority", false, "it fails for a whole process group"},
        {"ioprio_set", false, "it fails for a whole process group"},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (strcmp(answer->target, calls[i].name) != 0)
            continue;
        answer->note = calls[i].note;
        if (calls[i].usually_refused)
            answer->decision = (struct decision){.reason = REASON_NEVER};
    }
}

static enum status ask_syscall(const struct question *question, struct answer *answer, struct error *error)
{
    const char *name = question->arguments[0];
    if (syscall_class(name) != SYSCALL_UNKNOWN) {
        answer->decision = decide_syscall(question->loaded->sandbox, name);
        if (answer->decision.verdict == VERDICT_ALLOW)
            mind_arguments(answer);
        return STATUS_OK;
    }
    const char *nearest = syscall_suggestion(name);
    if (nearest)
        return error_set(error, STATUS_INVALID, "unknown system call `%s`: did you mean `%s`?", name,
                         nearest);
    return error_set(error, STATUS_INVALID, "unknown system call `%s`", name);
}

/* Without an amount, the question is what the limit is. */
static enum status ask_limit(const struct question *question, struct answer *answer, struct error *error)
{
    const char *name = question->arguments[0];
    enum limit_kind kind = 0;
    while (kind < LIMIT_COUNT && strcmp(name, limit_name(kind)) != 0)
        kind++;
    if (kind == LIMIT_COUNT)
        return error_set(error, STATUS_INVALID, "`%s` is not `processes`, `scratch` or `memory`", name);
    struct limit limit = sandbox_limit(question->loaded->sandbox, kind);
    uint64_t amount = limit.amount;
    if (question->argument_count > 1)
        TRY(limit_parse_amount(kind, question->arguments[1], &amount, error));
    char text[LIMIT_TEXT_SIZE];
    limit_format_amount(kind, amount, text);
    answer->target =
        arena_format(question->arena, "%s %s", name, amount == LIMIT_NONE ? "without limit" : text);
    answer->decision = decide_limit(question->loaded->sandbox, kind, amount);
    limit_format_amount(kind, limit.amount, text);
    if (!limit.rule && limit.amount != LIMIT_NONE &&
        !(answer->note = arena_format(question->arena, "the default limit on this machine is %s", text)))
        return error_no_memory(error);
    return STATUS_OK;
}

static const struct query_form {
    enum query_kind kind;
    size_t argument_count;
    const char *arguments;
    enum status (*ask)(const struct question *question, struct answer *answer, struct error *error);
} forms[] = {
    {QUERY_READ, 1, "PATH", ask_path},    {QUERY_WRITE, 1, "PATH", ask_path},
    {QUERY_TCP, 1, "HOST:PORT", ask_tcp}, {QUERY_HTTP, 2, "METHOD URL", ask_http},
    {QUERY_UNIX, 1, "PATH", ask_path},    {QUERY_INBOUND, 1, "PORT", ask_inbound},
    {QUERY_ENV, 1, "NAME", ask_env},      {QUERY_SYSCALL, 1, "NAME", ask_syscall},
    {QUERY_DEVICE, 1, "PATH", ask_path},  {QUERY_LIMIT, 2, "NAME [AMOUNT]", ask_limit},
};

enum status query_answer(const struct loaded *loaded, const char *const *words, size_t word_count,
                         struct arena *arena, struct answer *answer, struct error *error)
{
    struct suggestion suggestion = {.typed = word_count > 0 ? words[0] : ""};
    for (const struct query_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        const char *name = query_kind_name(form->kind);
        suggestion_offer(&suggestion, name);
        if (strcmp(name, suggestion.typed) != 0)
            continue;
        size_t optional = string_ends_with(form->arguments, "]");
        if (word_count > form->argument_count + 1 || word_count + optional < form->argument_count + 1)
            return error_set(error, STATUS_INVALID, "this query is written `%s %s`", name, form->arguments);
        *answer = (struct answer){form->kind, .target = words[1]};
        TRY(form->ask(&(struct question){loaded, words + 1, word_count - 1, arena}, answer, error));
        return answer->target ? STATUS_OK : error_no_memory(error);
    }
    if (suggestion.best)
        return error_set(error, STATUS_INVALID, "unknown query `%s`: did you mean `%s`?", suggestion.typed,
                         suggestion.best);
    return error_set(error, STATUS_INVALID, "unknown query `%s`: `wardcell explain --help` lists them",
                     suggestion.typed);
}

/* Puts decisions into words: the reason, and the next step. The gateway sends these words to the command. */
#include "policy/explanation.h"

#include <string.h>

#include "base/path.h"
#include "base/shell.h"
#include "policy/address_class.h"
#include "policy/pattern_text.h"
#include "policy/rule_text.h"
#include "policy/syscall_names.h"
#include "policy/typos.h"

const char *query_kind_name(enum query_kind kind)
{
    static const char *const names[QUERY_KIND_COUNT] = {
        [QUERY_READ] = "read", [QUERY_WRITE] = "write",     [QUERY_TCP] = "tcp",
        [QUERY_HTTP] = "http", [QUERY_UNIX] = "unix",       [QUERY_INBOUND] = "inbound",
        [QUERY_ENV] = "env",   [QUERY_SYSCALL] = "syscall", [QUERY_DEVICE] = "device",
        [QUERY_DNS] = "dns",   [QUERY_LIMIT] = "limit",
    };
    return names[kind];
}

/* An injected value may be a secret, and these words can reach the sandbox. */
static void append_rule(struct text *text, const struct rule *rule)
{
    struct rule_source source = rule->source;
    if (source.kind == RULE_INJECT_HEADER)
        source.value = "...";
    text_append(text, "`");
    rule_append_text(text, &source);
    text_append(text, "` (");
    rule_append_place(text, &source);
    text_append(text, ")");
}

enum status rule_error(struct error *error, enum status status, const struct rule *rule, const char *problem,
                       const struct rule *other)
{
    AUTO_TEXT struct text message = {0};
    append_rule(&message, rule);
    text_format(&message, " %s%s", problem, other ? " " : "");
    if (other)
        append_rule(&message, other);
    TRY(text_status(&message, error));
    error_format(error, status, "%s", text_string(&message));
    error_locate(error, rule->source.origin.file, rule->source.origin.line, rule->source.origin.column);
    return status;
}

static void append_ceiling(struct text *text, const struct sandbox *sandbox, uint32_t constraint)
{
    const struct origin *origin = &sandbox_constraint(sandbox, constraint)->origin;
    if (origin->fragment)
        text_format(text, "ceiling '%s'", origin->fragment);
    else
        text_format(text, "ceiling %u", constraint);
    if (origin->file)
        text_format(text, " (%s:%u)", origin->file, origin->line);
}

void decision_append_reason(struct text *text, const struct sandbox *sandbox, const struct decision *decision)
{
    static const struct {
        const char *alone;
        const char *before_rule;
    } words[REASON_COUNT] = {
        [REASON_NO_GRANT] = {"no grant", NULL},
        [REASON_DENY_RULE] = {"denied by a rule", "denied by "},
        [REASON_CEILING] = {"no grant in ", NULL},
        [REASON_NOT_LOCAL] =
            {"the name resolves to an address that is not public, with no `allow_local` for it", NULL},
        [REASON_INSPECTED] = {"only HTTP may pass here", "only HTTP may pass here, because of "},
        [REASON_NEVER] = {"no rule can allow this", NULL},
        [REASON_UNVERIFIED] = {"the server's certificate was refused", NULL},
        [REASON_GRANTED] = {"allowed", "allowed by "},
        [REASON_PRIVATE] = {"private to the sandbox", "private to the sandbox, by "},
        [REASON_BUILT_IN] = {"every sandbox has this", NULL},
    };
    if (decision->verdict == VERDICT_EXTERNAL) {
        text_append(text, "left to an external owner");
    } else if (decision->rule_count > 0 && words[decision->reason].before_rule) {
        text_append(text, words[decision->reason].before_rule);
        append_rule(text, decision->rules[0]);
    } else {
        text_append(text, words[decision->reason].alone);
        bool ceiling_lacks_local = decision->reason == REASON_NOT_LOCAL && decision->constraint > 0;
        if (ceiling_lacks_local)
            text_append(text, " in ");
        if (ceiling_lacks_local || decision->reason == REASON_CEILING)
            append_ceiling(text, sandbox, decision->constraint);
    }
}

/* Appends a grant with the blocks around it. */
static void append_grant(struct text *text, const struct rule_source *source)
{
    const char *block = rule_field(source->kind)->block;
    bool is_native = strcmp(block, "linux") == 0;
    text_format(text, "`%s%s { ", is_native ? "native { " : "", block);
    struct rule_source spelt = *source;
    const char **host = source->kind == RULE_ALLOW_TCP ? &spelt.value : &spelt.host;
    AUTO_TEXT struct text literal = {0};
    if (*host) {
        host_append_literal(&literal, *host);
        *host = text_string(&literal);
    }
    rule_append_text(text, &spelt);
    text->failed |= literal.failed;
    text_append(text, is_native ? " } }`" : " }`");
}

static void append_grant_command(struct text *text, const struct rule_source *source)
{
    AUTO_TEXT struct text argument = {0};
    rule_append_argument(&argument, source);
    text_format(text, "`wardcell grant --%s ", source->host ? "http" : "tcp");
    shell_append_word(text, text_string(&argument));
    text_append(text, "`");
    text->failed |= argument.failed;
}

typedef void grant_writer(struct text *text, const struct rule_source *source);

/* `target` is `METHOD scheme://host[:port]/path`. */
static void append_request_grant(struct text *text, const char *target, grant_writer *write_grant)
{
    const char *scheme_end = strstr(target, "://");
    const char *authority = scheme_end ? scheme_end + 3 : strchrnul(target, ' ');
    authority += *authority == ' ';
    const char *path = strchrnul(authority, '/');
    AUTO_FREE char *host = strndup(authority, (size_t)(path - authority));
    AUTO_FREE char *bare_path = strndup(path, strcspn(path, "?"));
    AUTO_TEXT struct text value = {0};
    if (!host || !bare_path) {
        text->failed = true;
        return;
    }
    /* From where the readings of a path part ways, only a double star allows them all. */
    char *fork = strpbrk(bare_path, "%;\\");
    char *doubled = strstr(bare_path, "//");
    if (doubled && (!fork || doubled < fork))
        fork = doubled + 1;
    if (fork)
        *(char *)memrchr(bare_path, '/', (size_t)(fork - bare_path)) = '\0';
    method_append_literal(&value, target, strcspn(target, " "));
    text_append(&value, " ");
    pattern_append_literal(&value, bare_path);
    text_append(&value, fork ? "/**" : *bare_path ? "" : "/");
    text->failed |= value.failed;
    write_grant(
        text, &(struct rule_source){.kind = RULE_ALLOW_REQUEST, .host = host, .value = text_string(&value)});
}

static void append_missing_grant(struct text *text, enum query_kind kind, const char *target)
{
    static const enum rule_kind grants[QUERY_KIND_COUNT] = {
        [QUERY_READ] = RULE_ALLOW_READ,       [QUERY_WRITE] = RULE_ALLOW_WRITE,
        [QUERY_TCP] = RULE_ALLOW_TCP,         [QUERY_UNIX] = RULE_ALLOW_UNIX,
        [QUERY_INBOUND] = RULE_ALLOW_INBOUND, [QUERY_ENV] = RULE_ENV_ALLOW,
        [QUERY_SYSCALL] = RULE_ALLOW_SYSCALL, [QUERY_DEVICE] = RULE_ALLOW_DEVICE,
    };
    if (kind == QUERY_HTTP) {
        append_request_grant(text, target, append_grant);
    } else if (kind == QUERY_LIMIT) {
        text_append(text, "a higher one to `limits` in a fragment");
    } else if (kind == QUERY_DNS) {
        append_grant(text,
                     &(struct rule_source){.kind = RULE_ALLOW_REQUEST, .host = target, .value = "GET /**"});
        text_append(text, ", or an `allow_tcp` with the port");
    } else {
        struct rule_source source = {.kind = grants[kind], .value = target};
        source.literal = rule_field(source.kind)->is_path;
        if ((kind == QUERY_READ || kind == QUERY_WRITE) && path_covers("/dev", target) &&
            !path_covers("/dev/shm", target))
            source.kind = RULE_ALLOW_DEVICE;
        append_grant(text, &source);
    }
}

static void append_addresses(struct text *text, const struct decision *decision, const char *quote)
{
    for (size_t i = 0; i < decision->local_count; i++) {
        char address[ADDRESS_TEXT_SIZE];
        address_format(&decision->local[i], address);
        text_format(text, "%s%s%s%s", i > 0 ? ", " : "", quote, address, quote);
    }
}

static void append_local_grant(struct text *text, const struct decision *decision)
{
    bool several = decision->local_count > 1;
    text_append(text, "if you expect it at ");
    append_addresses(text, decision, "");
    text_format(text, ", add `net { allow_local %s", several ? "[" : "");
    append_addresses(text, decision, "\"");
    text_format(text, "%s }`", several ? "]" : "");
}

static void append_syscall_hint(struct text *text, const char *name)
{
    if (strcmp(name, "unshare") == 0 || strcmp(name, "clone") == 0)
        text_append(text, "a sandbox cannot make namespaces: switch off the program's own sandbox, as with "
                          "Chromium's --no-sandbox, or run it outside");
    else if (strcmp(name, SYSCALL_32_BIT) == 0)
        text_append(text, "32-bit programs do not run in a sandbox: use a 64-bit build, or run it outside");
}

static void append_deny_hint(struct text *text, const struct rule *rule)
{
    if (rule->source.origin.layer == LAYER_PROTECTED) {
        text_append(text,
                    "a sandbox never changes Wardcell's policy, trust or log files: do this outside it");
        return;
    }
    const char *fragment = rule->source.origin.fragment;
    if (rule->source.origin.layer == LAYER_FRAGMENT && is_default_protection(fragment)) {
        text_format(
            text,
            "programs outside the sandbox run what this holds: change it outside, or add `--without %s` "
            "and review the result",
            fragment);
        return;
    }
    if (rule->source.kind == RULE_BLANK) {
        text_append(text,
                    "a blanked file cannot be changed, and git cannot read it: do this outside the sandbox, "
                    "or have git ignore the file; a virtualenv needs another name, such as .venv");
        return;
    }
    if (rule_field(rule->source.kind)->is_limit) {
        text_append(text, "the lowest limit wins: raise the one in ");
        rule_append_place(text, &rule->source);
        return;
    }
    if (rule->source.kind == RULE_PROTECT_GIT) {
        text_append(text, "your own git would act on this later: do it outside the sandbox");
        return;
    }
    text_append(text, "no grant overrides a deny: do this outside the sandbox, or change the rule in ");
    rule_append_place(text, &rule->source);
}

static bool lacks_only_a_tunnel(const struct decision *decision)
{
    return decision->reason == REASON_INSPECTED && decision->rule_count == 1 && decision->constraint == 0 &&
           decision->rules[0]->source.kind == RULE_ALLOW_REQUEST;
}

void decision_append_hint(struct text *text, const struct sandbox *sandbox, enum query_kind kind,
                          const char *target, const struct decision *decision)
{
    if (decision->verdict != VERDICT_DENY)
        return;
    switch (decision->reason) {
    case REASON_NO_GRANT:
        text_append(text, "add ");
        append_missing_grant(text, kind, target);
        break;
    case REASON_CEILING:
        text_append(text, "only the owner of ");
        append_ceiling(text, sandbox, decision->constraint);
        text_append(text, " can allow this");
        break;
    case REASON_NOT_LOCAL:
        append_local_grant(text, decision);
        if (decision->constraint > 0) {
            text_append(text, " in ");
            append_ceiling(text, sandbox, decision->constraint);
        }
        break;
    case REASON_INSPECTED:
        if (lacks_only_a_tunnel(decision)) {
            text_append(text, "for another protocol, add ");
            append_missing_grant(text, QUERY_TCP, target);
        }
        break;
    case REASON_UNVERIFIED:
        text_append(text,
                    "if the server is genuine, name its authority in SSL_CERT_FILE where wardcell starts");
        break;
    case REASON_NEVER:
        if (kind == QUERY_SYSCALL)
            append_syscall_hint(text, target);
        break;
    case REASON_DENY_RULE:
        if (decision->rule_count > 0)
            append_deny_hint(text, decision->rules[0]);
        break;
    default:
        break;
    }
}

void decision_append_grant_command(struct text *text, const char *lead, enum query_kind kind,
                                   const char *target, const struct decision *decision)
{
    bool lacks_tunnel = kind == QUERY_TCP && lacks_only_a_tunnel(decision);
    if (decision->verdict != VERDICT_DENY || (decision->reason != REASON_NO_GRANT && !lacks_tunnel) ||
        (kind != QUERY_TCP && kind != QUERY_HTTP && kind != QUERY_DNS))
        return;
    text_append(text, lead);
    if (kind == QUERY_HTTP)
        append_request_grant(text, target, append_grant_command);
    else if (kind == QUERY_TCP)
        append_grant_command(text, &(struct rule_source){RULE_ALLOW_TCP, .value = target});
    else
        append_grant_command(text,
                             &(struct rule_source){RULE_ALLOW_REQUEST, .host = target, .value = "GET /**"});
}

void record_append_hint(struct text *text, const struct sandbox *sandbox, const struct record *record)
{
    const char *slash = strrchr(record->target, '/');
    bool needs_parent = record->kind == QUERY_WRITE && record->changes_directory && slash &&
                        !path_covers("/dev", record->target);
    AUTO_FREE char *target =
        strndup(record->target, !needs_parent             ? SIZE_MAX
                                : slash == record->target ? 1
                                                          : (size_t)(slash - record->target));
    if (target)
        decision_append_hint(text, sandbox, record->kind, target, &record->decision);
    else
        text->failed = true;
}

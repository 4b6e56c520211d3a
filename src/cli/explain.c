/* `wardcell explain`: answers one query, with the deciding rules and the next step. */
#include <sys/stat.h>

#include "base/path.h"
#include "cli/new_file.h"
#include "cli/output.h"
#include "cli/query.h"
#include "policy/explanation.h"
#include "policy/rule_text.h"

static bool is_allowed(const struct answer *answer)
{
    return answer->decision.verdict == VERDICT_ALLOW;
}

static json_t *answer_to_json(const struct answer *answer, const struct text *reason, const struct text *hint)
{
    AUTO_JSON json_t *rules = json_array();
    for (size_t i = 0; i < answer->decision.rule_count; i++)
        if (json_array_append_new(rules, json_from_rule(answer->decision.rules[i])) < 0)
            return NULL;
    return json_pack("{s:s, s:O, s:o, s:o, s:o, s:o}", "decision", is_allowed(answer) ? "allow" : "deny",
                     "rules", rules, "hint", json_from_text(hint->length > 0 ? hint->data : NULL), "target",
                     json_from_text(answer->target), "reason", json_from_text(text_string(reason)), "note",
                     json_from_text(answer->note));
}

static enum status print_answer(const struct answer *answer, const struct text *reason,
                                const struct text *hint, struct error *error)
{
    print_line(stdout, "%s: %s %s", is_allowed(answer) ? "allowed" : "denied", query_kind_name(answer->kind),
               answer->target);
    print_line(stdout, "  %s", text_string(reason));
    /* The reason has named the first. */
    for (size_t i = 1; i < answer->decision.rule_count; i++) {
        AUTO_TEXT struct text line = {0};
        rule_append_text(&line, &answer->decision.rules[i]->source);
        text_append(&line, "` at ");
        rule_append_place(&line, &answer->decision.rules[i]->source);
        TRY(text_status(&line, error));
        print_line(stdout, "  and `%s", line.data);
    }
    if (answer->note)
        print_line(stdout, "  note: %s", answer->note);
    if (hint->length > 0)
        print_line(stdout, "  hint: %s", hint->data);
    return STATUS_OK;
}

/* A file that is absent cannot be granted: it takes its directory, which a final slash creates. */
static const char *choose_grant(const struct answer *answer, struct arena *arena)
{
    struct stat info;
    if (answer->kind != QUERY_WRITE || lstat(answer->target, &info) == 0 ||
        path_covers("/dev", answer->target))
        return answer->target;
    const char *parent = path_parent(arena, answer->target);
    return parent && lstat(parent, &info) < 0 ? arena_format(arena, "%s/", parent) : parent;
}

static enum status report(const struct loaded *loaded, const struct answer *answer, bool json,
                          struct error *error)
{
    AUTO_TEXT struct text reason = {0};
    AUTO_TEXT struct text hint = {0};
    decision_append_reason(&reason, loaded->sandbox, &answer->decision);
    AUTO_ARENA struct arena arena = {0};
    const char *grant = choose_grant(answer, &arena);
    if (!grant)
        return error_no_memory(error);
    if (answer->kind == QUERY_WRITE && answer->decision.verdict == VERDICT_DENY &&
        answer->decision.reason == REASON_NO_GRANT && grant != answer->target &&
        new_file_needs_own_grant(loaded, answer->target))
        new_file_append_hint(&hint, answer->target);
    else if (!is_allowed(answer))
        decision_append_hint(&hint, loaded->sandbox, answer->kind, grant, &answer->decision);
    TRY(text_status(&reason, error));
    TRY(text_status(&hint, error));
    return json ? print_json(stdout, answer_to_json(answer, &reason, &hint), error)
                : print_answer(answer, &reason, &hint, error);
}

static int explain(struct invocation *invocation)
{
    AUTO_LOADED struct loaded loaded = {0};
    if (!load_policy(invocation, &loaded))
        return EXIT_ERROR;
    struct answer answer;
    struct error error;
    if (query_answer(&loaded, (const char *const *)invocation->operands, invocation->operand_count,
                     &invocation->arena, &answer, &error) != STATUS_OK ||
        report(&loaded, &answer, option_given(invocation, "json"), &error) != STATUS_OK)
        return command_fail(invocation, &error);
    return is_allowed(&answer) ? EXIT_YES : EXIT_NO;
}

static const struct command_option options[] = {
    {"json", .help = "Print the answer as JSON"},
    ASSUME_TRUSTED_OPTION,
    {0},
};

const struct command command_explain = {
    .name = "explain",
    .summary = "Say whether one access is allowed, and by which rules",
    .operands = "QUERY",
    .details = "Queries:\n"
               "  read PATH        write PATH         unix PATH       device PATH\n"
               "  tcp HOST:PORT    http METHOD URL    inbound PORT\n"
               "  env NAME         syscall NAME       limit NAME [AMOUNT]\n\n"
               "The exit status is 0 for allowed, 1 for denied and 2 after an error.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = OPERANDS_UNLIMITED,
    .takes_policy = true,
    .run = explain,
};

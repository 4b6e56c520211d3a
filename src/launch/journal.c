/* Writes the files in /dev/wardcell. The command reads them, so they hold no value that could be a secret.
 * Their mount is read-only, and only the launcher has the file of denials open for writing. */
#include "launch/journal.h"

#include "base/escape.h"
#include "policy/explanation.h"
#include "policy/path_context.h"
#include "policy/rule_text.h"
#include "protocol/grants.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_JOURNAL_SIZE = 128 * 1024
};

/* Moves `line` to the end of `text`, as one line whatever it holds. */
static void end_line(struct text *text, struct text *line)
{
    text_append_escaped(text, text_string(line));
    text_append(text, "\n");
    text->failed |= line->failed;
    text_truncate(line, 0);
}

void journal_describe_policy(const struct path_context *paths, struct text *text)
{
    const struct sandbox *sandbox = path_context_sandbox(paths);
    AUTO_TEXT struct text line = {0};
    text_append(text,
                "# Something is allowed only if every section allows it and none denies it.\n"
                "# Recent denials are in " JOURNAL_DENIALS_PATH ". A path with no grant looks absent.\n");
    FOR_EACH(workspace, &path_context_runtime(paths)->workspaces) {
        text_format(&line, "# $WORKSPACE is %s", *workspace);
        end_line(text, &line);
    }
    for (size_t i = 0; i < sandbox_constraint_count(sandbox); i++) {
        text_append(text, i == 0 ? "\n[request]\n" : "\n[ceiling]\n");
        FOR_EACH(rule, &sandbox_constraint(sandbox, i)->rules) {
            /* A literal header may be a secret, and so may a value that a deny or a ceiling keeps out. */
            struct rule_source shown = (*rule)->source;
            if (rule_field(shown.kind)->named)
                shown.value = "...";
            rule_append_text(&line, &shown);
            text_append(&line, "  # ");
            rule_append_place(&line, &shown);
            end_line(text, &line);
        }
    }
}

/* The command can cause denials without end, so the file has a size limit. It is cut at the end of a line. */
static enum status add_line(struct journal *journal, struct text *line, struct error *error)
{
    struct text *lines = &journal->lines;
    size_t start = lines->length;
    end_line(lines, line);
    TRY(text_status(lines, error));
    if (lines->length > MAX_JOURNAL_SIZE) {
        const char *kept = strchr(lines->data + MAX_JOURNAL_SIZE / 2, '\n') + 1;
        size_t length = strlen(kept);
        memmove(lines->data, kept, length);
        text_truncate(lines, length);
        start = 0;
    }
    size_t size = lines->length - start;
    if (pwrite(journal->file, lines->data + start, size, (off_t)start) != (ssize_t)size ||
        (start == 0 && ftruncate(journal->file, (off_t)size) < 0))
        return error_system(error, "cannot write " JOURNAL_DENIALS_PATH);
    return STATUS_OK;
}

enum status journal_add(struct journal *journal, const struct sandbox *sandbox, const struct record *record,
                        struct error *error)
{
    if (journal->file < 0 || record->decision.verdict == VERDICT_ALLOW)
        return STATUS_OK;
    AUTO_TEXT struct text line = {0};
    text_format(&line, "%s %s: ", query_kind_name(record->kind), record->target);
    decision_append_reason(&line, sandbox, &record->decision);
    size_t reason_end = line.length;
    text_append(&line, "; ");
    record_append_hint(&line, sandbox, record);
    if (line.length == reason_end + 2)
        text_truncate(&line, reason_end);
    if (journal->takes_grants)
        decision_append_grant_command(&line, GRANT_WHILE_RUNNING, record->kind, record->target,
                                      &record->decision);
    return add_line(journal, &line, error);
}

enum status journal_add_grant(struct journal *journal, const struct rule *rule, struct error *error)
{
    AUTO_TEXT struct text line = {0};
    text_append(&line, "# The user has now granted ");
    grant_append_words(&line, &rule->source);
    return journal->file < 0 ? STATUS_OK : add_line(journal, &line, error);
}

void journal_release(struct journal *journal)
{
    close_descriptor(&journal->file);
    text_release(&journal->lines);
}

/* Under the Landlock backend, the file is there only for an open. */
bool journal_is_present(void)
{
    AUTO_CLOSE int policy = open(JOURNAL_POLICY_PATH, O_RDONLY | O_CLOEXEC);
    return policy >= 0;
}

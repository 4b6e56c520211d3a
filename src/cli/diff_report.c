/* The part of `wardcell diff` that `wardcell trust` shares: compare, then print. */
#include "cli/diff.h"

#include "cli/output.h"
#include "cli/query.h"
#include "policy/path_context.h"
#include "policy/rule_text.h"

/* A query of `explain` can take time in proportion to the policy. Later witnesses rest on the decision code.
 */
enum {
    MOST_EXPLAINED = 5000
};

static enum status explain_allows(const struct loaded *loaded, const struct change *change, bool *allowed,
                                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct answer answer;
    size_t count = 0;
    while (change->example[count])
        count++;
    TRY(query_answer(loaded, change->example, count, &arena, &answer, error));
    *allowed = answer.decision.verdict == VERDICT_ALLOW;
    return STATUS_OK;
}

/* `explain` also follows this machine's links and heeds --resolve, so it has the last word on what is a
 * witness. The change stands either way. */
static enum status check_witnesses(const struct changes *changes, const struct loaded *before,
                                   const struct loaded *after, struct error *error)
{
    for (size_t i = 0; i < changes->count && i < MOST_EXPLAINED; i++) {
        struct change *change = changes->items[i];
        bool was_allowed = true;
        bool is_allowed = false;
        if (!change->is_witness && !change->resolve)
            continue;
        enum status status = explain_allows(before, change, &was_allowed, error);
        if (status == STATUS_OK)
            status = explain_allows(after, change, &is_allowed, error);
        if (status == STATUS_NO_MEMORY)
            return status;
        change->is_witness = is_allowed && !was_allowed;
        if (change->is_witness)
            change->resolve = NULL;
    }
    return STATUS_OK;
}

static enum status bind_elsewhere(const struct loaded *loaded, const struct scenario *scenario,
                                  struct path_context **context, struct error *error)
{
    AUTO_LOCATED struct located located = {0};
    AUTO_FREE char *home = realpath(scenario->runtime.home, NULL);
    TRY(locate_paths(loaded->sandbox, &scenario->runtime, &located, error));
    return scenario_bind(scenario, located.context, home ? home : scenario->runtime.home, context, error);
}

static enum status compare_elsewhere(const struct loaded *old, const struct loaded *new,
                                     const struct scenario *scenario, struct difference *difference,
                                     struct error *error)
{
    CLEANUP(path_context_free_pointer) struct path_context *old_paths = NULL;
    CLEANUP(path_context_free_pointer) struct path_context *new_paths = NULL;
    TRY(bind_elsewhere(old, scenario, &old_paths, error));
    TRY(bind_elsewhere(new, scenario, &new_paths, error));
    return compare_in_scenario(&(struct sides){old_paths, new_paths}, scenario, difference, error);
}

enum status diff_compare(const struct loaded *old, const struct loaded *new, struct difference *difference,
                         struct error *error)
{
    struct sides sides = {old->located.context, new->located.context};
    struct scenarios scenarios = {0};
    TRY(compare_sides(&sides, difference, error));
    TRY(check_witnesses(&difference->widens, old, new, error));
    TRY(check_witnesses(&difference->narrows, new, old, error));
    TRY(compare_scenarios(&sides, difference, &scenarios, error));
    FOR_EACH(scenario, &scenarios)
        TRY(compare_elsewhere(old, new, scenario, difference, error));
    difference_sort(difference);
    return STATUS_OK;
}

static void append_rule(struct text *line, const struct rule_source *source)
{
    rule_append_text(line, source);
    text_append(line, "  (");
    rule_append_place(line, source);
    text_append(line, ")");
}

/* Adds a rule's spelling to a table, and sets `is_first`, unless NULL, to whether it was lacking. */
static enum status note_spelling(struct table *spellings, struct arena *arena, const struct rule *rule,
                                 bool *is_first, struct error *error)
{
    AUTO_TEXT struct text key = {0};
    rule_append_text(&key, &rule->source);
    void **place = key.failed ? NULL : table_place(spellings, arena, key.data, key.length);
    if (!place)
        return error_no_memory(error);
    if (is_first)
        *is_first = !*place;
    *place = spellings;
    return STATUS_OK;
}

enum status diff_warn_of_idle_denies(const struct loaded *old, const struct loaded *new,
                                     const struct difference *difference, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct table known = {0};
    const struct rule *rule;
    for (uint32_t id = 0; (rule = sandbox_rule(new->sandbox, id)); id++)
        TRY(note_spelling(&known, &arena, rule, NULL, error));
    FOR_EACH(change, &difference->widens)
        if ((*change)->rule)
            TRY(note_spelling(&known, &arena, (*change)->rule, NULL, error));
    for (uint32_t id = 0; (rule = sandbox_rule(old->sandbox, id)); id++) {
        bool is_gone = false;
        if (rule_field(rule->source.kind)->effect == EFFECT_DENY)
            TRY(note_spelling(&known, &arena, rule, &is_gone, error));
        if (!is_gone)
            continue;
        AUTO_TEXT struct text line = {0};
        append_rule(&line, &rule->source);
        print_warning("%s is gone. That permits nothing new with these grants; with more, it may",
                      text_string(&line));
    }
    return STATUS_OK;
}

static json_t *json_from_example(const struct change *change, bool wanted)
{
    if (!wanted || !change->example[0])
        return json_null();
    json_t *words = json_array();
    for (const char *const *word = change->example; *word; word++)
        if (json_array_append_new(words, json_from_text(*word)) < 0) {
            json_decref(words);
            return NULL;
        }
    return words;
}

static json_t *json_from_changes(const struct changes *changes)
{
    AUTO_JSON json_t *array = json_array();
    FOR_EACH(item, changes) {
        const struct change *change = *item;
        json_t *object =
            json_pack("{so so so so so}", "query", json_from_example(change, change->is_witness), "rule",
                      json_from_rule(change->rule), "example", json_from_example(change, true), "resolve",
                      json_from_text(change->resolve), "note", json_from_text(change->note));
        if (json_array_append_new(array, object) < 0)
            return NULL;
    }
    return TAKE(array);
}

static void append_example(struct text *line, const struct change *change)
{
    for (const char *const *word = change->example; *word; word++)
        text_format(line, "%s%s", word == change->example ? "" : " ", *word);
    if (change->resolve)
        text_format(line, ", with --resolve %s", change->resolve);
    if (change->note)
        text_format(line, "%s%s", change->example[0] ? ": " : "", change->note);
}

static enum status print_changes(const char *heading, const struct changes *changes, struct error *error)
{
    if (changes->count > 0)
        print_line(stdout, "%s", heading);
    FOR_EACH(change, changes) {
        AUTO_TEXT struct text line = {0};
        if ((*change)->rule && (change == changes->items || change[-1]->rule != (*change)->rule)) {
            append_rule(&line, &(*change)->rule->source);
            print_line(stdout, "  %c %s", (*change)->rule_is_old ? '-' : '+', text_string(&line));
            text_truncate(&line, 0);
        }
        append_example(&line, *change);
        TRY(text_status(&line, error));
        print_line(stdout, "%*s%s", (*change)->rule ? 6 : 2, "", text_string(&line));
    }
    return STATUS_OK;
}

enum status diff_show(const struct difference *difference, bool json, struct error *error)
{
    if (json)
        return print_json(stdout,
                          json_pack("{so so}", "widens", json_from_changes(&difference->widens), "narrows",
                                    json_from_changes(&difference->narrows)),
                          error);
    TRY(print_changes("Wider. Only the new policy permits:", &difference->widens, error));
    if (difference->widens.count == 0)
        print_line(stdout, "%s",
                   difference->narrows.count > 0 ? "No wider." : "No change in what is permitted.");
    return print_changes("Only the old policy permits:", &difference->narrows, error);
}

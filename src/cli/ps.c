/* `wardcell ps`: lists the user's running sandboxes. */
#include "cli/ps.h"

#include <string.h>

#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "protocol/grants.h"

enum {
    SHOWN_COMMAND_BYTES = 200
};

static const char *first_workspace(const struct run_entry *run)
{
    return run->workspaces.count > 0 ? run->workspaces.items[0] : NULL;
}

static void append_command(struct text *text, const struct run_entry *run)
{
    FOR_EACH(argument, &run->arguments) {
        text_append(text, argument == run->arguments.items ? "" : " ");
        shell_append_word(text, *argument);
    }
    if (text->length > SHOWN_COMMAND_BYTES) {
        text_truncate(text, SHOWN_COMMAND_BYTES);
        text_append(text, "...");
    }
}

/* Fills `words` with each rule that has been granted, as in `tcp localhost:8080`. */
static bool describe_grants(const struct run_entry *run, struct arena *arena, struct strings *words)
{
    FOR_EACH(grant, &run->grants)
        for (struct cursor message = *grant; message.left > 0 && !message.failed;) {
            struct rule_source source = grant_decode(&message);
            AUTO_TEXT struct text text = {0};
            grant_append_words(&text, &source);
            const char *kept = text.failed ? NULL : arena_copy(arena, text.data);
            if (!kept || !LIST_APPEND(arena, words, kept))
                return false;
        }
    return true;
}

void print_runs(FILE *stream, const struct run_entries *runs)
{
    int width = (int)strlen("WORKSPACE");
    FOR_EACH(run, runs)
        if (first_workspace(run) && (int)strlen(first_workspace(run)) > width)
            width = (int)strlen(first_workspace(run));
    print_line(stream, "%-8s %-12s  %-*s  COMMAND", "ID", "STARTED", width, "WORKSPACE");
    FOR_EACH(run, runs) {
        char started[32];
        struct tm fields;
        strftime(started, sizeof started, "%b %d %H:%M", localtime_r(&run->started, &fields));
        AUTO_TEXT struct text command = {0};
        append_command(&command, run);
        print_line(stream, "%-8d %-12s  %-*s  %s", run->id, started, width,
                   first_workspace(run) ? first_workspace(run) : "-", text_string(&command));
        AUTO_ARENA struct arena arena = {0};
        struct strings grants = {0};
        if (!describe_grants(run, &arena, &grants))
            print_warning("cannot list the grants of %d: out of memory", run->id);
        FOR_EACH(grant, &grants)
            print_line(stream, "%8s granted %s", "", *grant);
    }
}

static json_t *json_from_strings(const struct strings *strings)
{
    AUTO_JSON json_t *list = json_array();
    FOR_EACH(string, strings)
        if (json_array_append_new(list, json_from_text(*string)) < 0)
            return NULL;
    return TAKE(list);
}

static json_t *json_from_run(const struct run_entry *run, struct arena *arena)
{
    char started[32];
    struct tm fields;
    struct strings grants = {0};
    strftime(started, sizeof started, "%FT%TZ", gmtime_r(&run->started, &fields));
    if (!describe_grants(run, arena, &grants))
        return NULL;
    return json_pack("{si ss so so so so sb so}", "id", run->id, "started", started, "workspace",
                     json_from_text(first_workspace(run)), "workspaces", json_from_strings(&run->workspaces),
                     "directory", json_from_text(run->directory), "command",
                     json_from_strings(&run->arguments), "takes_grants", run->address.length > 0, "grants",
                     json_from_strings(&grants));
}

static enum status print_as_json(const struct run_entries *runs, struct arena *arena, struct error *error)
{
    AUTO_JSON json_t *list = json_array();
    FOR_EACH(run, runs)
        if (json_array_append_new(list, json_from_run(run, arena)) < 0)
            return error_no_memory(error);
    return print_json(stdout, TAKE(list), error);
}

static int ps(struct invocation *invocation)
{
    struct error error;
    struct run_entries runs = {0};
    if (run_entries_find(&invocation->arena, &runs, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    if (!option_given(invocation, "json"))
        print_runs(stdout, &runs);
    else if (print_as_json(&runs, &invocation->arena, &error) != STATUS_OK)
        return command_fail(invocation, &error);
    return EXIT_YES;
}

const struct command command_ps = {
    .name = "ps",
    .summary = "List your running sandboxes",
    .options = (const struct command_option[]){JSON_OPTION, {0}},
    .run = ps,
};

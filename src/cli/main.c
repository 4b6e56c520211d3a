/* The wardcell command: finds the subcommand, reads its arguments, and runs it. */
#include <string.h>

#include "base/suggestion.h"
#include "cli/arguments.h"
#include "cli/output.h"

extern const struct command command_apply, command_changes, command_check, command_discard, command_cache,
    command_diff, command_doctor, command_explain, command_fmt, command_grant, command_ps, command_init,
    command_learn, command_list, command_run, command_show, command_trust;

static const struct command *const commands[] = {
    &command_run,   &command_changes, &command_apply,   &command_discard, &command_ps,     &command_grant,
    &command_check, &command_show,    &command_explain, &command_diff,    &command_learn,  &command_init,
    &command_trust, &command_list,    &command_fmt,     &command_cache,   &command_doctor,
};

static void print_overview(FILE *stream)
{
    fputs(
        "Usage: wardcell COMMAND [OPTION...]\n\n"
        "Runs programs in a sandbox that has only the files, network and variables that a policy grants.\n\n"
        "Commands:\n",
        stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart in a project with `wardcell run -- make`. See also `wardcell COMMAND --help`,\n"
          "`wardcell --version`, `man wardcell` and `man wardcell.sbx`.\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        suggestion_offer(&suggestion, commands[i]->name);
    }
    if (name[0] == '-')
        print_line(stderr, "wardcell: a command comes before `%s`, as in `wardcell run -- make`", name);
    else if (suggestion.best)
        print_line(stderr, "wardcell: unknown command `%s`: did you mean `%s`?", name, suggestion.best);
    else
        print_line(stderr, "wardcell: unknown command `%s`: to run it in a sandbox, use `wardcell run -- %s`",
                   name, name);
    print_line(stderr, "See `wardcell --help`.");
    return NULL;
}

static int show_help(const char *topic)
{
    const struct command *command = topic ? find_command(topic) : NULL;
    if (command)
        arguments_print_help(command);
    else if (!topic)
        print_overview(stdout);
    return topic && !command ? EXIT_ERROR : EXIT_YES;
}

static int dispatch(char **arguments)
{
    const char *name = arguments[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return show_help(arguments[1]);
    if (strcmp(name, "--version") == 0) {
        puts("wardcell " WARDCELL_VERSION);
        return EXIT_YES;
    }
    struct invocation invocation = {.command = find_command(name)};
    if (!invocation.command)
        return EXIT_ERROR;
    int status = failure_status(&invocation);
    if (arguments_read(&invocation, arguments + 1))
        status = option_given(&invocation, "help") ? show_help(name) : invocation.command->run(&invocation);
    arena_release(&invocation.arena);
    return status;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_ERROR;
    }
    int status = dispatch(arguments + 1);
    if (fflush(stdout) == 0 && !ferror(stdout) && !output_was_lost())
        return status;
    perror("wardcell: cannot write the output");
    return status > EXIT_ERROR ? status : EXIT_ERROR;
}

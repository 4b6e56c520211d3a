/* Reads a subcommand's options. Not getopt_long(): that takes abbreviations, which a later option would
 * break, and prints what the user typed without escaping it. */
#include "cli/arguments.h"

#include <string.h>

#include "base/suggestion.h"
#include "cli/load.h"
#include "cli/output.h"

static const struct command_option help_option[] = {
    {"help", .help = "Print this help", .letter = 'h', .repeatable = true}, {0}};

/* The command's own options, then --help, then the policy options. NULL past the last. */
static const struct command_option *option_at(const struct command *command, size_t index)
{
    const struct command_option *tables[] = {command->options, help_option,
                                             command->takes_policy ? policy_options : NULL};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct command_option *option = tables[i]; option && option->name; option++)
            if (index-- == 0)
                return option;
    return NULL;
}

/* Sets `value` to what is attached, as in `--name=value` or `-nvalue`. */
static const struct command_option *find_option(const struct command *command, const char *word,
                                                const char **value)
{
    const struct command_option *option;
    for (size_t i = 0; (option = option_at(command, i)); i++) {
        if (word[1] == option->letter && (word[2] == '\0' || option->value)) {
            *value = word[2] ? word + 2 : NULL;
            return option;
        }
        size_t length = strlen(option->name);
        if (word[1] == '-' && strncmp(word + 2, option->name, length) == 0 && strchr("=", word[2 + length])) {
            *value = word[2 + length] ? word + 3 + length : NULL;
            return option;
        }
    }
    return NULL;
}

static void report_unknown(struct invocation *invocation, const char *word)
{
    const char *name = word + strspn(word, "-");
    struct suggestion suggestion = {.typed = arena_copy_bytes(&invocation->arena, name, strcspn(name, "="))};
    const struct command_option *option;
    for (size_t i = 0; suggestion.typed && (option = option_at(invocation->command, i)); i++)
        suggestion_offer(&suggestion, option->name);
    if (suggestion.best)
        command_misused(invocation, "unknown option `%s`: did you mean `--%s`?", word, suggestion.best);
    else
        command_misused(invocation, "unknown option `%s`", word);
}

/* Moves `next` past the option and its value. */
static bool read_option(struct invocation *invocation, char ***next)
{
    const char *word = *(*next)++;
    struct given_option given = {0};
    const struct command_option *option = given.option = find_option(invocation->command, word, &given.value);
    if (option && option->value && !given.value && **next && strcmp(**next, "--") != 0)
        given.value = *(*next)++;

    if (!option)
        report_unknown(invocation, word);
    else if (option->value && (!given.value || !given.value[0]))
        command_misused(invocation, "`--%s` needs a value: %s", option->name, option->value);
    else if (!option->value && given.value)
        command_misused(invocation, "`--%s` takes no value", option->name);
    else if (option->value && !option->repeatable && option_given(invocation, option->name))
        command_misused(invocation, "`--%s` may be given only once", option->name);
    else if (!LIST_APPEND(&invocation->arena, &invocation->options, given))
        command_misused(invocation, "out of memory");
    else
        return true;
    return false;
}

static bool check_operands(const struct invocation *invocation)
{
    const struct command *command = invocation->command;
    if (invocation->operand_count < command->least_operands)
        command_misused(invocation, "missing arguments: it takes `%s`", command->operands);
    else if (invocation->operand_count > command->most_operands)
        command_misused(
            invocation, "unexpected argument `%s`%s", invocation->operands[command->most_operands],
            command->takes_policy && command->most_operands == 0 ? ": name a policy file with `-f`" : "");
    else
        return true;
    return false;
}

bool arguments_read(struct invocation *invocation, char **arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    invocation->operands = arena_allocate(&invocation->arena, count + 1, sizeof *arguments);
    if (!invocation->operands) {
        command_misused(invocation, "out of memory");
        return false;
    }
    for (bool ended = false; *arguments;) {
        if (ended || (*arguments)[0] != '-' || (*arguments)[1] == '\0') {
            invocation->operands[invocation->operand_count++] = *arguments++;
            ended = ended || invocation->command->runs_program;
        } else if (strcmp(*arguments, "--") == 0) {
            ended = true;
            arguments++;
        } else if (!read_option(invocation, &arguments)) {
            return false;
        }
    }
    return option_given(invocation, "help") || check_operands(invocation);
}

static void print_options(const struct command_option *options)
{
    enum {
        HELP_COLUMN = 30
    };
    for (const struct command_option *option = options; option && option->name; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width +=
            printf("--%s%s%s", option->name, option->value ? " " : "", option->value ? option->value : "");
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}

void arguments_print_help(const struct command *command)
{
    printf("Usage: wardcell %s [OPTION...]%s%s\n\n%s.\n\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "", command->summary);
    print_options(command->options);
    print_options(help_option);
    if (command->takes_policy) {
        puts("\nPolicy options (all but --profile may be repeated):");
        print_options(policy_options);
    }
    if (command->details)
        printf("\n%s", command->details);
}

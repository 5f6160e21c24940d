#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/wording.h"

enum {
    OPTION_TEXT_COLUMN = 30,
    LINE_WIDTH = 80,
};

/* Goes on from `column`, keeps the text right of `indent`, and ends the line. */
static void print_wrapped(const char *text, int column, int indent)
{
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, text, " ");
    for (size_t i = 0; i < words.count; i++) {
        if (column + 1 + (int)strlen(words.items[i]) > LINE_WIDTH) {
            printf("\n");
            column = 0;
        }
        column +=
            printf("%*s%s", column < indent ? indent - column : column > 0, "", words.items[i]);
    }
    printf("\n");
}

static void print_general(void)
{
    printf("mcpcage runs an MCP server in a sandbox, where it can touch only what it was given.\n\n"
           "Usage: mcpcage COMMAND [ARGUMENTS]\n\nCommands:\n");
    for (size_t i = 0; i < command_count; i++)
        printf("  %-11s %s\n", command_table[i].name, command_table[i].summary);
    printf("\nExample:\n"
           "  mcpcage run --write ~/notes -- \\\n"
           "      npx -y @modelcontextprotocol/server-filesystem ~/notes\n\n"
           "'mcpcage COMMAND --help' lists a command's options, and --version the version.\n");
}

static char *label_of(const CommandFlag *flag)
{
    return xasprintf("  %s%s%s%s%s", flag->flag, flag->alias ? ", " : "", flag->alias ?: "",
                     flag->argument ? " " : "", flag->argument ?: "");
}

static void print_flags(const CommandFlag *flags)
{
    int widest = 0;

    for (const CommandFlag *flag = flags; flag->flag; flag++) {
        AUTO_FREE char *label = label_of(flag);

        if ((int)strlen(label) > widest)
            widest = (int)strlen(label);
    }
    for (const CommandFlag *flag = flags; flag->flag; flag++) {
        AUTO_FREE char *label = label_of(flag);
        AUTO_FREE char *text = wording_flag(flag);

        if (flag == flags)
            printf("\n");
        print_wrapped(text, printf("%s", label), widest + 2);
    }
}

static void print_option(const Option *option)
{
    AUTO_FREE char *words = wording_option(option);
    AUTO_FREE char *text =
        option->variable ? xasprintf("%s [%s]", words, option->variable) : xstrdup(words);

    print_wrapped(text, printf("  %s %s", option->flag, option->argument ?: ""),
                  OPTION_TEXT_COLUMN);
}

static void print_options(void)
{
    for (const Option *option = options; option < options + option_count; option++) {
        if (wording_section(option))
            printf("\n%s:\n", wording_section(option));
        if (option->flag && option->help)
            print_option(option);
    }
    printf("\n");
    print_wrapped(VALUES_NOTE " A name in [ ] is an environment variable for the option.", 0, 0);
}

int command_help(int argc, char **argv)
{
    const CommandInfo *command = argc > 0 ? command_by_name(argv[0]) : NULL;
    AUTO_STRLIST StrList forms = {0};

    if (!command) {
        print_general();
        return 0;
    }
    strlist_split(&forms, command->usage, "\n");
    for (size_t i = 0; i < forms.count; i++)
        printf("%-6s mcpcage %s\n", i == 0 ? "Usage:" : "", forms.items[i]);
    printf("\n");
    print_wrapped(command->details, 0, 0);
    print_flags(command->flags);
    /* The options of export are those of run, as its details say, but without their variables. */
    if (command->takes_policy && !command->verbs)
        print_options();
    return 0;
}

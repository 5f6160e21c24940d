/* mcpcage __manual TEMPLATE: prints a man page of data/man, with its @PART@ lines filled in from
 * the tables. The build runs it. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/wording.h"

enum {
    TEMPLATE_MAX_BYTES = 1024 * 1024,
    SOURCE_WIDTH = 60,
};

/* Formatters turn a bare - or ' into a typographer's, which cannot be pasted into a shell. */
static void print_character(char character)
{
    static const char escapes[][8] = {"-\\-", "'\\(aq", "~\\(ti", "^\\(ha", "\\\\e"};

    for (size_t i = 0; i < ARRAY_LEN(escapes); i++) {
        if (character == escapes[i][0]) {
            printf("%s", escapes[i] + 1);
            return;
        }
    }
    printf("%c", character);
}

static void print_in_font(char font, const char *text)
{
    printf("\\f%c", font);
    for (; *text; text++)
        print_character(*text);
    printf("\\fR");
}

static void print_text(const char *text)
{
    int column = 0;

    for (; *text; text++) {
        if (*text == ' ' && (column > SOURCE_WIDTH || (column > 0 && text[-1] == '.'))) {
            printf("\n");
            column = 0;
            continue;
        }
        if (column++ == 0 && *text == '.')
            printf("\\&");
        print_character(*text);
    }
    printf("\n");
}

static void print_item(const char *name, const char *alias, const char *argument, const char *text)
{
    printf(".TP\n");
    print_in_font('B', name);
    if (alias) {
        printf(", ");
        print_in_font('B', alias);
    }
    if (argument) {
        printf(" ");
        print_in_font('I', argument);
    }
    printf("\n");
    print_text(text);
}

static void print_command(const CommandInfo *command)
{
    AUTO_STRLIST StrList forms = {0};

    printf(".SS %s\n.nf\n", command->name);
    strlist_split(&forms, command->usage, "\n");
    for (size_t i = 0; i < forms.count; i++) {
        AUTO_FREE char *form = xasprintf("mcpcage %s", forms.items[i]);

        print_in_font('B', form);
        printf("\n");
    }
    printf(".fi\n.PP\n");
    print_text(command->details);
    if (command->takes_policy)
        printf("See \\fBPOLICY OPTIONS\\fR.\n");
    for (const CommandFlag *flag = command->flags; flag->flag; flag++) {
        AUTO_FREE char *text = wording_flag(flag);

        print_item(flag->flag, flag->alias, flag->argument, text);
    }
}

static void print_commands(void)
{
    for (size_t i = 0; i < command_count; i++)
        print_command(&command_table[i]);
}

static void print_options(void)
{
    print_text(VALUES_NOTE);
    for (const Option *option = options; option < options + option_count; option++) {
        if (wording_section(option))
            printf(".SS %s\n", wording_section(option));
        if (!option->flag || !option->help)
            continue;

        AUTO_FREE char *text = wording_option(option);

        print_item(option->flag, NULL, option->argument, text);
    }
}

static void print_variables(void)
{
    for (const Option *option = options; option < options + option_count; option++) {
        if (!option->variable || !option->flag)
            continue;

        AUTO_FREE char *text =
            xasprintf("Sets %s%s%s.", option->flag, option->variable_unit ? ", by default in " : "",
                      option->variable_unit ?: "");

        /* It answers another question than the flag does. */
        print_item(option->variable, NULL, NULL,
                   text_equal(option->key, "network.mode")
                       ? "True means --net none, and false means --net full."
                       : text);
    }
}

static char *form_of_value(const Option *option)
{
    AUTO_STRLIST StrList choices = {0};

    for (size_t i = 0; option->choices && option->choices[i]; i++)
        strlist_add(&choices, option->choices[i]);

    AUTO_FREE char *joined = strlist_join(&choices, "|");
    const char *one = choices.count               ? joined
                      : option->kind == KIND_BOOL ? "true|false"
                                                  : option->argument ?: "TEXT";

    return option_is_list(option) ? xasprintf("[%s, ...]", one) : xstrdup(one);
}

static void print_keys(void)
{
    for (const Option *option = options; option < options + option_count; option++) {
        if (wording_section(option))
            printf(".SS %s\n", wording_section(option));
        if (option->traits & OPTION_NO_KEY)
            continue;

        AUTO_FREE char *key = xasprintf("%s:", option->key);
        AUTO_FREE char *form = form_of_value(option);
        AUTO_FREE char *meaning = option_key_meaning(option);

        print_item(key, NULL, form, meaning);
        if (option->initial)
            printf("The default is %s.\n", option->initial);
        if (option->traits & OPTION_REPLACES)
            printf("The list replaces that of a lower level.\n");
    }
}

static void print_line(const char *line)
{
    const char *version = strstr(line, "@VERSION@");

    if (text_equal(line, "@COMMANDS@"))
        print_commands();
    else if (text_equal(line, "@OPTIONS@"))
        print_options();
    else if (text_equal(line, "@VARIABLES@"))
        print_variables();
    else if (text_equal(line, "@KEYS@"))
        print_keys();
    else if (version)
        printf("%.*s" MCPCAGE_VERSION "%s\n", (int)(version - line), line,
               version + strlen("@VERSION@"));
    else
        printf("%s\n", line);
}

int command_manual(int argc, char **argv)
{
    const char *path = NULL;
    const Flag no_flags[] = {{0}};
    AUTO_FREE char *template = NULL;
    AUTO_STRLIST StrList lines = {0};
    Error err;

    if (!arguments_read(&(Syntax){"__manual", no_flags, &path, "name a template"}, argc, argv))
        return EXIT_USAGE;
    if (file_read(AT_FDCWD, path, TEMPLATE_MAX_BYTES, &template, NULL, &err) < 0)
        return exit_status_of(-1, &err);
    strlist_split(&lines, template, "\n");
    for (size_t i = 0; i < lines.count; i++)
        print_line(lines.items[i]);
    return 0;
}

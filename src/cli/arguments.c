#include "cli/arguments.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "policy/spelling.h"

static int unknown_flag(const Syntax *syntax, const char *name, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    for (const Flag *flag = syntax->flags; flag->name; flag++)
        strlist_add(&names, flag->name);
    error_fill(err, EINVAL, "'%s' has no option '%s'", syntax->command, name);
    return spelling_mend(err, name, &names, "its options are");
}

/* Reads the flag at argv[*at], and moves on to its value if that stands apart. */
static int read_flag(const Syntax *syntax, int argc, char **argv, int *at, Error *err)
{
    const char *equals = strchr(argv[*at], '=');
    AUTO_FREE char *name = xstrndup(argv[*at], strcspn(argv[*at], "="));
    const Flag *flag = syntax->flags;

    while (flag->name && !text_equal(flag->name, name))
        flag++;
    if (!flag->name)
        return unknown_flag(syntax, name, err);
    if (flag->on && equals)
        return error_set(err, EINVAL, "%s takes no value", name);
    if (!flag->on && !equals && (*at + 1 == argc || text_starts_with(argv[*at + 1], "--")))
        return error_set(err, EINVAL, "%s needs a value", name);
    if (flag->on)
        *flag->on = true;
    else if (flag->values)
        strlist_add(flag->values, equals ? equals + 1 : argv[++*at]);
    else
        *flag->value = equals ? equals + 1 : argv[++*at];
    return 0;
}

static int read_all(const Syntax *syntax, int argc, char **argv, StrList *operands, Error *err)
{
    bool flags_ended = false;

    for (int at = 0; at < argc; at++) {
        const char *word = argv[at];

        if ((flags_ended || word[0] != '-') && operands) {
            strlist_add(operands, word);
        } else if (flags_ended || word[0] != '-') {
            if (!syntax->operand || *syntax->operand)
                return error_set(err, EINVAL, "unexpected argument '%s'", word);
            *syntax->operand = word;
        } else if (text_equal(word, "--")) {
            flags_ended = true;
        } else if (read_flag(syntax, argc, argv, &at, err) < 0) {
            return -1;
        }
    }
    if (syntax->missing && syntax->operand && !*syntax->operand)
        return error_set(err, EINVAL, "%s", syntax->missing);
    return 0;
}

bool arguments_read(const Syntax *syntax, int argc, char **argv)
{
    return arguments_read_many(syntax, argc, argv, NULL);
}

bool arguments_read_many(const Syntax *syntax, int argc, char **argv, StrList *operands)
{
    Error err;

    if (read_all(syntax, argc, argv, operands, &err) == 0)
        return true;
    if (!err.mend[0])
        error_add_mend(&err, "see 'mcpcage %s --help'", syntax->command);
    error_print(&err);
    return false;
}

bool arguments_take_switch(int *argc, char **argv, const char *name)
{
    int count = *argc;

    for (int i = 0; i < *argc && !text_equal(argv[i], "--");) {
        if (text_equal(argv[i], name))
            memmove(&argv[i], &argv[i + 1], (size_t)((*argc)-- - i) * sizeof(char *));
        else
            i++;
    }
    return *argc < count;
}

int exit_status_of(int result, const Error *err)
{
    if (result >= 0)
        return EXIT_SUCCESS;
    (void)fflush(stdout); /* So that the error comes last. main reports a failure to write. */
    error_print(err);
    return EXIT_PROBLEM;
}

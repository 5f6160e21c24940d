/* The arguments of `run` and `explain`, as a level. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/container/line.h"
#include "policy/level.h"
#include "policy/load.h"
#include "policy/quantity.h"
#include "policy/spelling.h"

#define COMMAND_ORIGIN "command line"

static int unknown_flag(const char *flag, Error *err)
{
    AUTO_STRLIST StrList flags = {0};

    for (size_t i = 0; i < option_count; i++)
        if (options[i].flag)
            strlist_add(&flags, options[i].flag);

    const char *nearest = spelling_nearest(flag, &flags);

    /* A short option may have its value joined to it, as in -eSECRET. */
    error_fill(err, POLICY_WRONG_USAGE, "unknown option '%.*s'", flag[1] == '-' || nearest ? 64 : 2,
               flag);
    if (nearest)
        return error_mend(err, "did you mean '%s'?", nearest);
    return error_mend(err,
                      "the server's own options go after '--'; ours are in 'mcpcage run --help'");
}

static int read_switch(const Option *option, const char *value, Level *level, Error *err)
{
    bool on = true;

    if (value && bool_parse(value, &on, err) < 0)
        return error_wrap(err, "%s", option->flag);
    if (option->traits & OPTION_INVERTED)
        on = !on;
    level_add(level, option, on ? "true" : "false", option->flag);
    return 0;
}

/* Reads the flag at argv[*at], and moves on to its value if that stands apart. */
static int read_flag(int argc, char **argv, int *at, Level *level, Error *err)
{
    const char *word = argv[*at];
    size_t length = strcspn(word, "= ");
    AUTO_FREE char *flag = xstrndup(word, length);
    const char *value = word[length] ? word + length + 1 : NULL;
    const Option *option = option_by_flag(flag);

    if (!option)
        return unknown_flag(flag, err);
    if (word[length] == ' ') {
        error_fill(err, POLICY_WRONG_USAGE, "%s and what follows it came as one argument", flag);
        return error_mend(err, "give each as an argument of its own");
    }
    if (!option->argument)
        return read_switch(option, value, level, err);
    if (!value && *at + 1 < argc && !text_starts_with(argv[*at + 1], "--"))
        value = argv[++*at];
    if (!value) {
        error_fill(err, POLICY_WRONG_USAGE, "%s needs a value", flag);
        return error_mend(err, "write %s %s", flag, option->argument);
    }
    level_add(level, option, value, option->flag);
    return 0;
}

static int read_command(int argc, char **argv, Level *level, Error *err)
{
    const Option *args = option_by_key("args");

    if (argc == 0)
        return error_set(err, POLICY_WRONG_USAGE, "no command follows '--'");
    level_add(level, option_by_key("command"), argv[0], COMMAND_ORIGIN);
    if (argc == 1)
        level_add_pair(level, args, NULL, NULL, COMMAND_ORIGIN);
    for (int i = 1; i < argc; i++)
        level_add(level, args, argv[i], COMMAND_ORIGIN);
    return 0;
}

static bool follows_env(char **argv, int at)
{
    return (at >= 2 && text_equal(argv[at - 2], "--env")) ||
           (at >= 1 && text_starts_with(argv[at - 1], "--env="));
}

/* `stray` is not shown where it follows --env, since it may be the rest of a secret. */
static int misplaced_word(char **argv, int stray, bool has_command, Error *err)
{
    if (follows_env(argv, stray)) {
        error_fill(err, POLICY_WRONG_USAGE, "a stray argument follows --env");
        return error_mend(err, "write --env NAME=VALUE, with '--' before the command");
    }
    if (has_command) {
        error_fill(err, POLICY_WRONG_USAGE, "unexpected argument '%.*s' before '--'",
                   (int)strcspn(argv[stray], "="), argv[stray]);
        return error_mend(err, "repeat an option for each value, and name a server with --name");
    }
    error_fill(err, POLICY_WRONG_USAGE, "a command needs '--' before it");
    return error_mend(err, "write mcpcage run [OPTIONS] -- COMMAND [ARG...]");
}

static int read_arguments(int argc, char **argv, Level *level, Operand *operand, Error *err)
{
    Error later;
    Error *fault = err; /* Only the first is kept. */
    int server = -1;
    int end = 0;

    while (end < argc && !text_equal(argv[end], "--"))
        end++;
    for (int at = 0; at < end; at++) {
        if (argv[at][0] == '-' && (server < 0 || argv[at][1] == '-')) {
            if (read_flag(end, argv, &at, level, fault) < 0)
                fault = &later;
        } else if (end < argc) {
            misplaced_word(argv, at, true, fault);
            fault = &later;
        } else if (server >= 0) {
            return misplaced_word(argv, server, false, fault); /* The rest may be a command's. */
        } else {
            server = at;
        }
    }
    if (end < argc && read_command(argc - end - 1, argv + end + 1, level, fault) < 0)
        fault = &later;
    if (server >= 0) {
        operand->text = argv[server];
        operand->may_be_secret = follows_env(argv, server) || fault != err;
        operand->is_last = server == argc - 1;
    }
    return fault == err ? 0 : -1;
}

static void blank_env_values(int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        char *equals = NULL;

        if (text_equal(argv[i], "--")) {
            line_blank_values(argc - i - 1, argv + i + 1);
            return;
        }
        if (text_starts_with(argv[i], "--env="))
            equals = strchr(argv[i] + strlen("--env="), '=');
        else if (i > 0 && text_equal(argv[i - 1], "--env"))
            equals = strchr(argv[i], '=');
        if (equals)
            explicit_bzero(equals + 1, strlen(equals + 1));
    }
}

int level_from_flags(int argc, char **argv, Level *level, Operand *operand, Error *err)
{
    level->source = SOURCE_FLAGS;

    int result = read_arguments(argc, argv, level, operand, err);

    blank_env_values(argc, argv);
    return result;
}

#include "policy/container/line.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/quantity.h"
#include "policy/spelling.h"

typedef struct {
    const StrList *args;
    size_t at;
} Cursor;

size_t line_prefix_length(const char *command, const StrList *args)
{
    static const char *const engines[] = {"docker", "podman", NULL};
    size_t at = args->count && text_equal(args->items[0], "container");

    if (!text_is_one_of(path_name(command), engines) || at >= args->count)
        return 0;
    return text_equal(args->items[at], "run") ? at + 1 : 0;
}

void line_set(Line *line, const char *key, const char *text)
{
    level_add(&line->level, option_by_key(key), text, line->origin);
}

/* To an engine, a bare number is in bytes. */
int line_read_size(const char *text, uint64_t *ret, Error *err)
{
    return size_parse(text, "B", ret, err);
}

static int unknown_option(const Line *line, const char *name, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    for (const LineOption *option = LINE_OPTIONS; option->name; option++)
        strlist_add(&names, option->name);

    const char *nearest = name[1] == '-' ? spelling_nearest(name, &names) : NULL;

    error_fill(err, EINVAL,
               "%s run: mcpcage does not know the option '%.64s', so it cannot tell what that "
               "would grant",
               line->engine, name);
    if (nearest)
        return error_mend(err, "did you mean '%s'?", nearest);
    return error_mend(err, "leave it out; mcpcage's own options go before '--'");
}

static const LineOption *find_option(const char *name)
{
    for (const LineOption *option = LINE_OPTIONS; option->name; option++)
        if (name[1] == '-' ? text_equal(name, option->name) : name[1] == option->letter)
            return option;
    return NULL;
}

static int apply_option(Line *line, const LineOption *option, const char *value, Error *err)
{
    bool is_on = true;

    if (option->is_switch && value && bool_parse(value, &is_on, err) < 0)
        return -1;
    if (!is_on)
        return 0;
    if (option->refusal) {
        error_fill(err, ENOTSUP, "it cannot be used under mcpcage");
        return error_mend(err, "%s", option->refusal);
    }
    if (option->key)
        line_set(line, option->key, value);
    return option->read ? option->read(line, value, err) : 0;
}

/* `value` is what was joined to the name, or NULL. */
static int read_option(Line *line, const char *name, const char *value, Cursor *cursor, Error *err)
{
    const LineOption *option = find_option(name);

    if (!option)
        return unknown_option(line, name, err);
    text_format(line->origin, sizeof line->origin, "%s run %s", line->engine, name);
    if (!value && !option->is_switch && cursor->at == cursor->args->count)
        return error_set(err, EINVAL, "%s needs a value", line->origin);
    if (!value && !option->is_switch)
        value = cursor->args->items[cursor->at++];
    return apply_option(line, option, value, err) < 0 ? error_wrap(err, "%s", line->origin) : 0;
}

/* Such as -it, -eTOKEN and -p=80. */
static int read_letters(Line *line, const char *letters, Cursor *cursor, Error *err)
{
    for (; *letters; letters++) {
        const char name[] = {'-', *letters == '-' ? '?' : *letters, '\0'};
        const LineOption *option = find_option(name);
        bool has_value = letters[1] == '=' || (letters[1] && option && !option->is_switch);

        if (has_value)
            return read_option(line, name, letters + 1 + (letters[1] == '='), cursor, err);
        if (read_option(line, name, NULL, cursor, err) < 0)
            return -1;
    }
    return 0;
}

static int read_options(Line *line, Cursor *cursor, Error *err)
{
    while (cursor->at < cursor->args->count && cursor->args->items[cursor->at][0] == '-' &&
           cursor->args->items[cursor->at][1]) {
        const char *word = cursor->args->items[cursor->at++];
        size_t length = strcspn(word, "= ");
        AUTO_FREE char *name = xstrndup(word, length);

        if (text_equal(word, "--"))
            break;
        if (word[length] == ' ') {
            error_fill(err, EINVAL, "%s run: an option and what follows it came as one argument",
                       line->engine);
            return error_mend(err, "give each as an argument of its own");
        }
        if ((word[1] == '-'
                 ? read_option(line, name, word[length] ? word + length + 1 : NULL, cursor, err)
                 : read_letters(line, word + 1, cursor, err)) < 0)
            return -1;
    }
    return 0;
}

/* An engine takes the sum of memory and swap. */
static int settle_swap(Line *line, Error *err)
{
    char swap[32] = "unlimited";

    if (!line->memory_and_swap)
        return 0;
    text_format(line->origin, sizeof line->origin, "%s run --memory-swap", line->engine);
    if (!line->memory || line->memory > line->memory_and_swap) {
        error_fill(err, EINVAL,
                   "%s: it counts memory too, so it needs a --memory that is no larger",
                   line->origin);
        return error_mend(err, "add that to the line, or give --swap before '--'");
    }
    if (line->memory_and_swap != UNLIMITED)
        text_format(swap, sizeof swap, "%" PRIu64 "B", line->memory_and_swap - line->memory);
    line_set(line, "limits.swap", swap);
    return 0;
}

int line_read(const char *command, const StrList *args, Line *line, Error *err)
{
    Cursor cursor = {args, line_prefix_length(command, args)};
    AUTO_FREE char *origin = xasprintf("%s run", path_name(command));

    line->engine = path_name(command);
    line->level.source = line->command.source = SOURCE_FLAGS;
    level_add(&line->level, option_by_key("isolation.type"), "container", origin);
    level_add(&line->level, option_by_key("isolation.engine"), line->engine, origin);
    if (read_options(line, &cursor, err) < 0 || settle_swap(line, err) < 0)
        return -1;
    if (cursor.at == args->count) {
        error_fill(err, EINVAL, "%s names no image", origin);
        return error_mend(err, "write %s [OPTIONS] IMAGE [ARG...]", origin);
    }
    level_add(&line->level, option_by_key("isolation.image"), args->items[cursor.at++], origin);

    const Setting *entry = level_find(&line->command, option_by_key("command"));

    /* --entrypoint '' clears the image's own, so the first argument is the program. */
    if (entry && !*entry->text) {
        if (cursor.at == args->count)
            return error_set(err, EINVAL, "%s has an empty --entrypoint, and no command", origin);
        level_clear(&line->command);
        line->command.source = SOURCE_FLAGS;
        level_add(&line->command, option_by_key("command"), args->items[cursor.at++], origin);
    }
    while (cursor.at < args->count)
        level_add(&line->command, option_by_key("args"), args->items[cursor.at++], origin);
    return 0;
}

void line_clear(Line *line)
{
    level_clear(&line->level);
    level_clear(&line->command);
}

/* Where the NAME=VALUE starts in a word such as --env=A=B or -ieA=B; NULL in any other word. */
static char *after_env_option(char *word)
{
    if (text_equal(word, "--env"))
        return word + strlen(word);
    if (text_starts_with(word, "--env="))
        return word + strlen("--env=");
    if (word[0] != '-')
        return NULL;
    word += 1 + strspn(word + 1, "itq");
    return *word == 'e' ? word + 1 + (word[1] == '=') : NULL;
}

void line_blank_values(int argc, char **argv)
{
    if (argc < 1 || !line_prefix_length(argv[0], &(StrList){argv + 1, (size_t)argc - 1}))
        return;
    for (int i = 1; i < argc; i++) {
        char *assignment = after_env_option(argv[i]);

        if (assignment && !*assignment && i + 1 < argc)
            assignment = argv[++i];

        char *equals = assignment ? strchr(assignment, '=') : NULL;

        if (equals)
            explicit_bzero(equals + 1, strlen(equals + 1));
    }
}

/* Variables' names, and env files in the format that dotenv libraries and Compose share. */
#include "policy/env.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/encoding.h"
#include "policy/load.h"

#define BLANKS " \t"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

int env_name_check(const char *name, bool has_value, Error *err)
{
    /* Some programs read names with dots and hyphens. Alone, such a word is more often a token. */
    size_t length = strspn(name, has_value ? NAME_LETTERS ".-" : NAME_LETTERS);

    if (!name[length] && (isalpha((unsigned char)name[0]) || name[0] == '_'))
        return 0;
    error_fill(err, EINVAL, "that is not a variable's name");
    return error_mend(err, "a name has letters, digits and '_', and comes first, as in NAME=VALUE");
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

static char *copy_trimmed(const char *start, const char *end)
{
    while (end > start && isblank((unsigned char)end[-1]))
        end--;
    return xstrndup(start, (size_t)(end - start));
}

static void unescape(char *text)
{
    static const char letters[] = "nrt\"\\$";
    static const char meanings[] = "\n\r\t\"\\$";
    char *to = text;

    for (const char *from = text; *from; from++) {
        const char *letter = *from == '\\' && from[1] ? strchr(letters, from[1]) : NULL;

        if (letter)
            from++;
        *to++ = *(letter ? &meanings[letter - letters] : from);
    }
    *to = '\0';
}

static int read_quoted(const char **cursor, char **ret, Error *err)
{
    char quote = **cursor;
    const char *start = *cursor + 1;
    const char *end = start;

    while (*end && *end != quote)
        end += quote == '"' && *end == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return error_set(err, EINVAL, "the value's quote is never closed");

    const char *after = skip_blanks(end + 1);

    if (*after && *after != '\n' && *after != '#')
        return error_set(err, EINVAL, "more text follows the value's closing quote");
    *ret = xstrndup(start, (size_t)(end - start));
    if (quote == '"')
        unescape(*ret);
    *cursor = after;
    return 0;
}

/* Starts just after the '='. */
static int read_value(const char **cursor, char **ret, Error *err)
{
    const char *start = skip_blanks(*cursor);
    const char *end = start;

    if (*start == '"' || *start == '\'') {
        *cursor = start;
        return read_quoted(cursor, ret, err);
    }
    while (*end && *end != '\n' && !(*end == '#' && isblank((unsigned char)end[-1])))
        end++;
    *ret = copy_trimmed(start, end);
    *cursor = end;
    return 0;
}

static int read_assignment(const char **cursor, EnvRule *ret, Error *err)
{
    const char *start = *cursor;

    if (text_starts_with(start, "export ") || text_starts_with(start, "export\t"))
        start = skip_blanks(start + strlen("export"));

    const char *equals = start + strcspn(start, "=\n");

    /* A bare name does not pass on the caller's variable, as it does for Docker: the file often
     * lies in a project that the server can write. */
    if (*equals != '=') {
        error_fill(err, EINVAL, "the line is not NAME=VALUE");
        return error_mend(err,
                          "quote a value of several lines; pass on a variable with --env NAME");
    }

    AUTO_FREE char *name = copy_trimmed(start, equals);

    *cursor = equals + 1;
    if (env_name_check(name, true, err) < 0 || read_value(cursor, &ret->value, err) < 0)
        return -1;
    ret->name = TAKE_PTR(name);
    return 0;
}

int env_file_parse(const char *text, size_t size, const char *path, EnvRules *rules, Error *err)
{
    AUTO_FREE char *decoded = NULL;
    size_t line = 1;

    if (text_decode(text, size, &decoded, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    for (const char *at = skip_blanks(decoded); *at; at = skip_blanks(at)) {
        const char *start = at;

        if (*at != '\n' && *at != '#') {
            EnvRule rule = {0};

            if (read_assignment(&at, &rule, err) < 0)
                return error_wrap(err, "%s:%zu", path, line);
            rule.origin = xasprintf("%s:%zu", path, line);
            *LIST_APPEND(rules) = rule;
        }
        at += strcspn(at, "\n");
        at += *at == '\n';
        for (; start < at; start++)
            line += *start == '\n';
    }
    return 0;
}

void env_rules_clear(EnvRules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->items[i].name);
        free(rules->items[i].value);
        free(rules->items[i].origin);
        free(rules->items[i].file);
    }
    free(rules->items);
    *rules = (EnvRules){0};
}

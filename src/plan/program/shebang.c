#include "plan/program/shebang.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

size_t env_command_index(const StrList *words)
{
    static const char *const bare[] = {"-", "--", "-i", "-v", "--ignore-environment", NULL};

    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if (text_equal(word, "-u") || text_equal(word, "--unset"))
            i++;
        else if (text_starts_with(word, "-u") || text_starts_with(word, "--unset=") ||
                 text_is_one_of(word, bare))
            continue;
        else if (word[0] == '-')
            break; /* It may change what the words after it mean. */
        else if (!strchr(word, '='))
            return i;
    }
    return words->count;
}

static char *env_command(const char *argument)
{
    AUTO_STRLIST StrList words = {0};

    if (text_starts_with(argument, "-S"))
        argument += strlen("-S");
    else if (text_starts_with(argument, "--split-string="))
        argument += strlen("--split-string=");
    strlist_split(&words, argument, " \t\"'");

    size_t index = env_command_index(&words);

    return index < words.count ? xstrdup(words.items[index]) : NULL;
}

/* pip, uv and conda start a script with a line that is both shell and Python, where the path of
 * the interpreter is too long for a shebang, has a space, or is relative to the script. */
static char *polyglot_command(const char *line, const char *folder)
{
    static const char opening[] = "'''exec' ";
    static const char own_folder[] = "\"$(dirname -- \"$(realpath -- \"$0\")\")\"/";

    if (!text_starts_with(line, opening))
        return NULL;
    line += strlen(opening);

    bool relative = text_starts_with(line, own_folder);

    if (relative)
        line += strlen(own_folder);

    const char *end = *line == '"' ? "\"\n" : *line == '\'' ? "'\n" : " \n";

    line += *line == '"' || *line == '\'';

    AUTO_FREE char *path = xstrndup(line, strcspn(line, end));

    if (!*path)
        return NULL;
    return relative ? path_join(folder, path) : TAKE_PTR(path);
}

bool shebang_parse(const char *text, const char *folder, Shebang *ret)
{
    if (!text_starts_with(text, "#!"))
        return false;

    const char *word = text + 2 + strspn(text + 2, " \t");
    size_t length = strcspn(word, " \t\n");
    const char *rest = word + length + strspn(word + length, " \t");
    const char *second_line = strchr(rest, '\n');
    AUTO_FREE char *argument = xstrndup(rest, strcspn(rest, "\n"));

    if (length == 0)
        return false;
    *ret = (Shebang){.interpreter = xstrndup(word, length)};
    if (text_equal(path_name(ret->interpreter), "env"))
        ret->next = env_command(argument);
    else if (text_equal(path_name(ret->interpreter), "sh") && second_line)
        ret->next = polyglot_command(second_line + 1, folder);
    return true;
}

void shebang_clear(Shebang *shebang)
{
    free(shebang->interpreter);
    free(shebang->next);
    *shebang = (Shebang){0};
}

#include "plan/program/wrapper.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/executable.h"
#include "plan/program/operand.h"
#include "plan/program/places.h"
#include "plan/program/script.h"
#include "plan/program/uv.h"

enum {
    MAX_WRAPPER_SIZE = 16 << 10, /* A longer script is a program in its own right. */
};

/* Reads a word without its quotes. A $(...) stays in one piece. */
static char *read_word(const char **at)
{
    char *word = xcalloc(strlen(*at) + 1, 1);
    char *end = word;
    char quote = '\0';
    int depth = 0;

    for (; **at && (quote || depth > 0 || !strchr(" \t\n;&|", **at)); ++*at) {
        char next = **at;

        if (depth > 0 || (next == '(' && end > word && end[-1] == '$'))
            depth += (next == '(') - (next == ')');
        if (depth == 0 && (quote ? next == quote : next == '"' || next == '\''))
            quote = (char)(quote ? '\0' : next);
        else
            *end++ = next;
    }
    return word;
}

/* Reads one simple command, without what stands before the program's name. */
static void read_command(const char **at, StrList *words)
{
    static const char *const prefixes[] = {"exec", "env", "then", "else", NULL};

    while (**at && !strchr("\n;&|", **at)) {
        if (**at == '#') {
            *at += strcspn(*at, "\n");
        } else if (strchr(" \t", **at) || text_starts_with(*at, "\\\n")) {
            *at += **at == '\\' ? 2 : 1;
        } else {
            AUTO_FREE char *word = read_word(at);

            if (words->count > 0 || (!text_is_one_of(word, prefixes) && !strchr(word, '=')))
                strlist_add(words, word);
        }
    }
    *at += **at != '\0';
}

/* Any variable but HOME is taken for the wrapper's own folder, as in "$DIR/server.js". */
static char *path_of(const Finder *finder, const Found *wrapper, const char *cwd, const char *word)
{
    static const char *const homes[] = {"~/", "$HOME/", "${HOME}/", NULL};

    for (const char *const *home = homes; *home; home++)
        if (text_starts_with(word, *home))
            return path_join(finder->query->home, word + strlen(*home));
    if (word[0] != '$')
        return path_absolute(cwd, word);

    AUTO_FREE char *folder = path_parent(wrapper->path.real);
    const char *rest = strchr(strrchr(word, ')') ?: word, '/');

    return path_join(folder, rest ? rest + 1 : "");
}

static bool is_runtime(const char *name)
{
    static const char *const runners[] = {"bunx", "npm", "npx", "pnpm", "uv", "uvx", "yarn", NULL};
    Language language = language_of(name);

    return (language != LANGUAGE_OTHER && language != LANGUAGE_SHELL) ||
           text_is_one_of(name, runners);
}

/* A package can ship a wrapper, so this has to be a source that is near it or in a project. */
static void show_operand(Finder *finder, const Found *wrapper, const char *cwd,
                         const Operand *operand)
{
    AUTO_FREE char *path = path_of(finder, wrapper, cwd, operand->value);
    AUTO_FREE char *folder = path_parent(wrapper->path.real);
    AUTO_FOUND Found script = {0};

    if (!finder_try(finder, wrapper, path, &script) || !found_is_file(&script) ||
        !language_has_source(operand->language, script.path.real))
        return;

    AUTO_FREE char *parent = path_parent(script.path.real);
    AUTO_FREE char *marker =
        place_find_marker(finder->query, parent, language_markers(operand->language));

    if (!marker && !text_equal(parent, folder) && !finder_shows(finder, script.path.real)) {
        finder_leave_out(finder, script.path.real, "a script names it and it is in no project");
        return;
    }
    script_show(finder, &script, operand->language, false);
    finder_show(finder, &script, "the script that it launches", false);
}

static void show_project(Finder *finder, const Found *wrapper, const char *cwd,
                         const Operand *operand)
{
    AUTO_FOUND Found folder = {0};
    AUTO_FOUND Found project = {0};

    if (!finder_try(finder, wrapper, cwd, &folder) || !found_is_folder(&folder))
        return;
    if (operand->under_uv)
        uv_show_project(finder, &folder, folder.path.real);
    else
        script_show_project(finder, &folder, folder.path.real, operand->language, &project);
    if (finder_shows(finder, folder.path.real))
        finder_show(finder, &folder, "its project", true); /* For the links on the way. */
}

static void follow_command(Finder *finder, const Found *wrapper, const char *cwd,
                           const StrList *words)
{
    const char *name = words->items[0];
    Operand operand = operand_find(path_name(name), words->items + 1, words->count - 1);
    AUTO_FREE char *program = path_of(finder, wrapper, cwd, name);
    AUTO_FREE char *start = path_of(finder, wrapper, cwd, operand.directory ?: ".");

    if (strchr(name, '/'))
        executable_show_optional(finder, wrapper, program);
    else
        executable_show_helper(finder, wrapper, name);
    if (operand.kind == OPERAND_SCRIPT)
        show_operand(finder, wrapper, start, &operand);
    if (operand.kind == OPERAND_TASK || operand.under_uv)
        show_project(finder, wrapper, start, &operand);
}

void wrapper_follow(Finder *finder, const Found *wrapper)
{
    if (wrapper->path.status.st_size > MAX_WRAPPER_SIZE ||
        place_is_distribution(wrapper->path.real) ||
        !finder_first_visit(finder, "wrapper", wrapper->path.real))
        return;

    AUTO_FOUND Found file = {0};
    AUTO_FREE char *text = finder_read(finder, wrapper, wrapper->path.real, &file);
    AUTO_FREE char *cwd = path_parent(wrapper->path.real);

    for (const char *at = text ?: ""; *at;) {
        AUTO_STRLIST StrList words = {0};

        read_command(&at, &words);
        if (words.count > 1 && text_equal(words.items[0], "cd")) {
            AUTO_FREE char *before = cwd;

            cwd = path_of(finder, wrapper, before, words.items[1]);
        } else if (words.count > 0 && is_runtime(path_name(words.items[0]))) {
            follow_command(finder, wrapper, cwd, &words);
        }
    }
}

#include "clients/subject.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/container/line.h"
#include "policy/runner.h"

static const char *const ENGINES[] = {"docker", "podman", NULL};
static const char *const SHELLS[] = {"sh", "bash", "dash", "zsh", "fish", NULL};
static const char *const NODES[] = {"node", "nodejs", "bun", NULL};
static const char *const ESCAPES[] = {
    "bwrap",    "distrobox", "doas",          "docker-compose",
    "firejail", "flatpak",   "flatpak-spawn", "nix",
    "pkexec",   "snap",      "srt",           "ssh",
    "su",       "sudo",      "toolbox",       NULL,
};

/* PyPI takes case, '_' and '.' for the same as '-'. */
static char *python_name(const char *text)
{
    char *name = xstrdup(text);

    for (char *at = name; *at; at++)
        *at = (char)(strchr("_.", *at) ? '-' : tolower((unsigned char)*at));
    return name;
}

static char *without_version(const char *spec)
{
    return xstrndup(spec, *spec ? 1 + strcspn(spec + 1, "@=<>[:") : 0);
}

/* The package that a script below node_modules is part of, or NULL. */
static char *package_of_script(const char *path)
{
    AUTO_STRLIST StrList parts = {0};

    strlist_split(&parts, path, "/");
    for (size_t i = parts.count; i >= 2; i--) {
        char **at = parts.items + i - 2;

        if (!text_equal(at[0], "node_modules"))
            continue;
        if (at[2] && *at[1] == '@')
            return xasprintf("%s/%s", at[1], at[2]);
        return xstrdup(at[2] && text_equal(at[1], ".bin") ? at[2] : at[1]);
    }
    return NULL;
}

static char **first_operand(char **args)
{
    while (*args && **args == '-')
        args++;
    return args;
}

static char **after_word(char **args, const char *word)
{
    while (*args && !text_equal(*args, word))
        args++;
    return *args ? first_operand(args + 1) : args;
}

/* For launchers that policy/runner.h does not read. Moves *args past the word that gave the name.
 */
static char *name_from_launcher(const char *program, char ***args)
{
    char **at = first_operand(*args);
    char *name = NULL;

    if (text_starts_with(program, "python") && **args && text_equal(**args, "-m") && *at) {
        name = python_name(*at);
    } else if (text_is_one_of(program, NODES) && *at) {
        name = package_of_script(*at);
    } else if ((text_equal(program, "bunx") || text_equal(program, "pnpx")) && *at) {
        name = without_version(*at);
    } else if (text_equal(program, "uv") || text_equal(program, "pipx")) {
        at = after_word(*args, "run");
        name = *at && !strchr(*at, '/') ? without_version(*at) : NULL;
    }
    if (name)
        *args = at + 1;
    return name;
}

bool command_is_engine(const char *command)
{
    return text_is_one_of(path_name(command), ENGINES);
}

static SubjectKind kind_of(const char *command, const StrList *args)
{
    const char *program = path_name(command);

    if (command_is_engine(command))
        return line_prefix_length(command, args) ? SUBJECT_CONTAINER : SUBJECT_ESCAPE;
    if (text_is_one_of(program, ESCAPES) || text_starts_with(command, "/snap/bin/"))
        return SUBJECT_ESCAPE;
    if (text_is_one_of(program, SHELLS) && args->count && *args->items[0] == '-' &&
        text_ends_with(args->items[0], "c"))
        return SUBJECT_SHELL_LINE;
    return SUBJECT_SERVER;
}

static void add_all(StrList *list, char **words)
{
    for (; words && *words; words++)
        strlist_add(list, *words);
}

Subject subject_read(const StrList *words)
{
    AUTO_STRLIST StrList rest = {0};
    char **at = words->items;

    if (text_equal(path_name(*at), "env") && at[1])
        for (at++; at[1] && strchr(*at, '=');)
            at++;

    const char *command = *at++;

    add_all(&rest, at);

    Subject subject = {.kind = kind_of(command, &rest)};
    AUTO_RUNNER Runner runner = runner_parse(command, &rest);

    if (runner_is_understood(&runner)) {
        const char *name = runner.specs.items[0].name;

        if (name)
            subject.name = runner.tool == RUNNER_UV ? python_name(name) : xstrdup(name);
        at = runner.args.items;
    } else {
        subject.name = name_from_launcher(path_name(command), &at);
    }
    /* `run` reads an engine's line only where it is the whole command. */
    if (subject.kind == SUBJECT_CONTAINER && command != words->items[0])
        subject.kind = SUBJECT_ESCAPE;
    if (!subject.name)
        subject.name = xstrdup(path_name(command));
    if (subject.kind == SUBJECT_SERVER)
        add_all(&subject.args, at);
    return subject;
}

void subject_clear(Subject *subject)
{
    free(subject->name);
    strlist_clear(&subject->args);
}

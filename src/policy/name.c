/* Nothing here looks at the disk, and the lists below are frozen: a change would rename servers,
 * and so part them from their state. */
#include "policy/name.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    NAME_MAX_BYTES = 64,
    STEM_MAX_BYTES = 40,
};

/* Their first operand is a package. */
static const char *const package_runners[] = {"npx", "uvx", "bunx", "pnpx", "pipx", NULL};
/* Their first operand is a file. */
static const char *const interpreters[] = {"node",    "nodejs", "python", "pypy", "tsx",
                                           "ts-node", "ruby",   "perl",   "php",  "java",
                                           "sh",      "bash",   "dash",   "zsh",  NULL};
/* They work on the project in the working folder, unless a subcommand fetches a package. */
static const char *const project_tools[] = {"npm", "pnpm",  "yarn",   "uv",   "poetry", "pdm",
                                            "go",  "cargo", "dotnet", "deno", "bun",    NULL};
static const char *const fetching_subcommands[] = {"dlx", "x", "tool", NULL};
static const char *const other_subcommands[] = {"run", "exec", "start", NULL};
static const char *const folder_options[] = {"--directory", "--project", "--prefix", "--dir",
                                             "--cwd",       "-C",        NULL};
static const char *const valued_options[] = {"--from",      "--with",     "--python",   "--package",
                                             "-p",          "--spec",     "--registry", "--index",
                                             "--index-url", "--require",  "-r",         "--import",
                                             "--loader",    "--env-file", "-cp",        NULL};
static const char *const inline_code_options[] = {"-c", "-e", "--eval", NULL};
static const char *const script_endings[] = {".js", ".mjs", ".cjs", ".ts", ".mts", ".py",
                                             ".rb", ".pl",  ".php", ".sh", ".jar", NULL};
static const char *const bland_words[] = {"index", "main", "__main__", "server", "cli",
                                          "app",   "mcp",  "dist",     "build",  "src",
                                          "lib",   "bin",  "out",      NULL};

typedef struct {
    const char *subject; /* What the name should speak of. */
    const char *folder;  /* The folder that an option moves the tool to, or NULL. */
    bool is_local;       /* The subject, if relative, is found from the working folder. */
} Reading;

bool server_name_is_valid(const char *name)
{
    size_t length = strspn(name, LETTERS_AND_DIGITS "._-");

    return strspn(name, LETTERS_AND_DIGITS) > 0 && !name[length] && length <= NAME_MAX_BYTES;
}

int server_name_check(const char *name, Error *err)
{
    if (server_name_is_valid(name))
        return 0;
    error_fill(err, EINVAL, "'%.*s' is not a server name", (int)strcspn(name, "="), name);
    return error_mend(err,
                      "use up to %d letters, digits, '.', '_' and '-', starting with a letter "
                      "or digit",
                      NAME_MAX_BYTES);
}

static size_t script_ending_length(const char *word)
{
    for (const char *const *ending = script_endings; *ending; ending++)
        if (text_ends_with(word, *ending))
            return strlen(*ending);
    return 0;
}

/* Turns /usr/bin/python3.12 into python. */
static char *program_family(const char *command)
{
    const char *name = path_name(command);
    size_t length = strlen(name);

    while (length && (isdigit((unsigned char)name[length - 1]) || name[length - 1] == '.'))
        length--;
    return xstrndup(name, length);
}

/* Moves *at to the launcher's first operand, or to the end. */
static void skip_to_operand(const StrList *args, bool has_subcommands, size_t *at, Reading *reading)
{
    bool may_fetch = has_subcommands;

    for (; *at < args->count; ++*at) {
        const char *arg = args->items[*at];
        AUTO_FREE char *option = xstrndup(arg, strcspn(arg, "="));
        const char *joined = strchr(arg, '=');

        if (text_is_one_of(option, folder_options))
            reading->folder = joined ? joined + 1 : args->items[++*at];
        else if (text_is_one_of(arg, valued_options))
            ++*at;
        else if (text_equal(arg, "-m") || (may_fetch && text_is_one_of(arg, fetching_subcommands)))
            reading->is_local = false;
        else if (has_subcommands && text_is_one_of(arg, other_subcommands))
            may_fetch = false;
        else if (arg[0] != '-')
            return;
        else if (!has_subcommands && text_is_one_of(arg, inline_code_options))
            *at = args->count;
    }
}

static Reading read_command_line(const char *command, const StrList *args)
{
    AUTO_FREE char *family = program_family(command);
    bool is_tool = text_is_one_of(family, project_tools);
    Reading reading = {.is_local = is_tool || text_is_one_of(family, interpreters)};
    size_t at = 0;

    if (!reading.is_local && !text_is_one_of(family, package_runners))
        return (Reading){.subject = command, .is_local = strchr(command, '/') != NULL};
    skip_to_operand(args, is_tool || text_equal(family, "pipx"), &at, &reading);
    if (at >= args->count)
        return is_tool ? (Reading){".", reading.folder, true} : (Reading){.subject = command};
    reading.subject = args->items[at];
    /* As in `npx tsx server.ts` and `uv run python server.py`. */
    if (at + 1 < args->count && text_is_one_of(reading.subject, interpreters) &&
        script_ending_length(args->items[at + 1])) {
        reading.subject = args->items[at + 1];
        reading.is_local = true;
    }
    if (reading.subject[0] == '.')
        reading.is_local = true;
    else if (strchr(reading.subject, ':')) /* A URL, or npm:package. */
        reading.is_local = false;
    return reading;
}

bool command_fetches_package(const char *command, const StrList *args)
{
    AUTO_FREE char *family = program_family(command);

    return text_is_one_of(family, package_runners) ||
           (text_is_one_of(family, project_tools) && args->count &&
            text_is_one_of(args->items[0], fetching_subcommands));
}

static char *clean_word(const char *word)
{
    word += strcspn(word, LETTERS_AND_DIGITS "_");

    size_t length = strcspn(word, "@=<>[?#"); /* A version, or the like. */
    char *clean = xstrndup(word, length);

    clean[length - script_ending_length(clean)] = '\0';
    for (char *at = clean; *at; at++)
        if (!strchr(LETTERS_AND_DIGITS "._", *at))
            *at = '-';
    return clean;
}

/* The last part of a path that says something: "weather" in weather/dist/index.js. */
static char *stem_of(const char *path)
{
    AUTO_STRLIST StrList parts = {0};

    strlist_split(&parts, path, "/:");
    for (size_t i = parts.count; i > 0; i--) {
        AUTO_FREE char *word = clean_word(parts.items[i - 1]);
        const char *start = word + strcspn(word, LETTERS_AND_DIGITS);

        if (*start && !text_is_one_of(word, bland_words))
            return xstrndup(start, STEM_MAX_BYTES);
    }
    return xstrdup("server");
}

/* Whether a program that we know nothing of is given a script by a relative path. */
static bool names_relative_script(const StrList *args)
{
    for (size_t i = 0; i < args->count; i++)
        if (!strchr("/-~", args->items[i][0]) && script_ending_length(args->items[i]))
            return true;
    return false;
}

char *server_name_for_command(const char *command, const StrList *args, const char *cwd)
{
    Reading reading = read_command_line(command, args);
    const char *folder = reading.folder ? reading.folder : ".";
    AUTO_FREE char *start = path_absolute(cwd, folder);
    AUTO_FREE char *subject =
        reading.is_local ? path_absolute(start, reading.subject) : xstrdup(reading.subject);
    AUTO_FREE char *stem = stem_of(subject);
    uint64_t hash = text_hash_word(TEXT_HASH_START, command);

    for (size_t i = 0; i < args->count; i++)
        hash = text_hash_word(hash, args->items[i]);
    if ((strchr(command, '/') && command[0] != '/') ||
        (reading.is_local && reading.subject[0] != '/' && folder[0] != '/') ||
        (reading.subject == command && names_relative_script(args)))
        hash = text_hash(hash, cwd, strlen(cwd));
    return xasprintf("%s-%08" PRIx32, stem, (uint32_t)(hash ^ hash >> 32));
}

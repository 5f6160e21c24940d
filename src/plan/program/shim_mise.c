/* asdf and mise, which both keep a tool in installs/TOOL/VERSION and read .tool-versions. */
#include "plan/program/shim.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/places.h"

enum {
    MAX_TOOLS = 256
};

typedef struct {
    const ShimQuery *query;
    bool is_mise;
    StrList decided; /* Tools whose version has been chosen, which farther files cannot change. */
    bool use_system;
} Choice;

static bool is_made(const Choice *choice)
{
    return choice->query->ret->named || choice->use_system;
}

/* mise keeps "npm:@scope/name" in npm-scope-name. */
static char *folder_name(const Choice *choice, const char *tool)
{
    if (choice->is_mise && (text_equal(tool, "nodejs") || text_equal(tool, "golang")))
        return xstrdup(tool[0] == 'n' ? "node" : "go");

    char *name = xcalloc(strlen(tool) + 1, 1);

    for (char *end = name; *tool; tool++)
        if (*tool != '@')
            *end++ = (char)(*tool == ':' || *tool == '/' ? '-' : *tool);
    return name;
}

static bool some_version_has_tool(const ShimQuery *query, const char *folder)
{
    AUTO_FREE char *program = path_join("bin", query->name);
    AUTO_STRLIST StrList installs = {0};

    place_list(folder, "*", DT_DIR, &installs);
    for (size_t i = 0; i < installs.count; i++)
        if (place_has(installs.items[i], program))
            return true;
    return false;
}

/* `words` is a tool and its versions, in order of preference. */
static int try_entry(Choice *choice, const Found *settings, const StrList *words)
{
    const ShimQuery *query = choice->query;

    if (words->count < 2 || choice->decided.count >= MAX_TOOLS)
        return 0;

    AUTO_FREE char *tool = folder_name(choice, words->items[0]);
    AUTO_FREE char *folder = xasprintf("%s/installs/%s", query->root, tool);

    if (!shim_word_is_safe(tool) || strlist_has(&choice->decided, tool))
        return 0;
    strlist_add(&choice->decided, tool);
    for (size_t i = 1; i < words->count && i <= SHIM_MAX_VERSIONS && !is_made(choice); i++) {
        if (text_equal(words->items[i], "system"))
            choice->use_system = some_version_has_tool(query, folder);
        else if (shim_try_version(query, settings, folder, words->items[i]) < 0)
            return -1;
    }
    if (!is_made(choice) && some_version_has_tool(query, folder))
        return shim_not_installed(query, words->items[1],
                                  settings ? settings->named : "the environment");
    return 0;
}

/* Reads `tool = "1"`, `tool = ["1", "2"]` and `tool = { version = "1" }`. */
static void split_toml_entry(char *line, StrList *words)
{
    char *value = strchr(line, '=');

    if (!value)
        return;
    *value++ = '\0';
    strlist_split(words, line, " \t\"'");
    if (strchr(value, '{') && strstr(value, "version")) {
        value = strstr(value, "version") + strlen("version");
        value[strcspn(value, ",}")] = '\0';
    }
    strlist_split(words, value, " \t\"'[],=");
}

static int try_file(Choice *choice, const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO_FOUND Found settings = {0};
    AUTO_FREE char *text =
        is_made(choice) ? NULL : finder_read(choice->query->finder, NULL, path, &settings);
    AUTO_STRLIST StrList lines = {0};
    bool in_tools = false;

    strlist_split(&lines, text ? text : "", "\r\n");
    for (size_t i = 0; i < lines.count && !is_made(choice); i++) {
        char *line = lines.items[i] + strspn(lines.items[i], " \t");
        AUTO_STRLIST StrList words = {0};

        line[strcspn(line, "#")] = '\0';
        if (!text_ends_with(name, ".toml"))
            strlist_split(&words, line, " \t");
        else if (line[0] == '[')
            in_tools = text_starts_with(line, "[tools]");
        else if (in_tools)
            split_toml_entry(line, &words);
        if (try_entry(choice, &settings, &words) < 0)
            return -1;
    }
    return 0;
}

/* ASDF_NODEJS_VERSION, MISE_NODE_VERSION and their like. */
static int try_variables(Choice *choice)
{
    AUTO_FREE char *installs = path_join(choice->query->root, "installs");
    AUTO_STRLIST StrList tools = {0};

    place_list(installs, "*", DT_DIR, &tools);
    for (size_t i = 0; i < tools.count && !is_made(choice); i++) {
        const char *tool = path_name(tools.items[i]);
        AUTO_FREE char *name = xasprintf("%s_%s_VERSION", choice->is_mise ? "MISE" : "ASDF", tool);
        AUTO_STRLIST StrList words = {0};

        for (char *at = name; *at; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));

        const char *versions = getenv(name);

        strlist_add(&words, tool);
        strlist_split(&words, versions ? versions : "", " ");
        if (try_entry(choice, NULL, &words) < 0)
            return -1;
    }
    return 0;
}

static int choose(Choice *choice)
{
    static const char *const mise_files[] = {
        "mise.local.toml",  ".mise.local.toml",  "mise.toml",         ".mise.toml",
        "mise/config.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml",
    };
    const ProgramQuery *program = choice->query->finder->query;
    AUTO_FREE char *folder = xstrdup(program->cwd);
    AUTO_FREE char *config = place_from_variable(program, "XDG_CONFIG_HOME", ".config");

    if (try_variables(choice) < 0)
        return -1;
    do {
        for (size_t i = 0; choice->is_mise && i < ARRAY_LEN(mise_files); i++)
            if (try_file(choice, folder, mise_files[i]) < 0)
                return -1;
        if (try_file(choice, folder, ".tool-versions") < 0)
            return -1;
    } while (!is_made(choice) && place_go_up(&folder));
    if (choice->is_mise && try_file(choice, config, "mise/config.toml") < 0)
        return -1;
    return try_file(choice, program->home, ".tool-versions");
}

int shim_resolve_tool_versions(const ShimQuery *query, bool is_mise)
{
    Choice choice = {.query = query, .is_mise = is_mise};
    int result = choose(&choice);

    strlist_clear(&choice.decided);
    return result;
}

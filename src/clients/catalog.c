#include "clients/catalog.h"

#include <glob.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/places.h"
#include "policy/spelling.h"

#define CLINE_IN_EDITOR \
    "/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"

/* clang-format off */
const Client clients[] = {
    {.id = "claude-desktop", .key = "mcpServers",
     .user_files = {"Claude/claude_desktop_config.json"}},
    {.id = "claude-code", .key = "mcpServers", .expands = EXPANDS_BRACED,
     .has_projects = true, .writes_back = true,
     .user_files = {"~/.claude.json", "$CLAUDE_CONFIG_DIR/.claude.json"},
     .project_files = {".mcp.json"}},
    {.id = "cursor", .key = "mcpServers", .expands = EXPANDS_ENV | EXPANDS_EDITOR,
     .has_cwd = true, .has_env_file = true,
     .user_files = {"~/.cursor/mcp.json"},
     .project_files = {".cursor/mcp.json"}},
    {.id = "vscode", .syntax = SYNTAX_JSONC, .key = "servers",
     .expands = EXPANDS_ENV | EXPANDS_EDITOR, .has_cwd = true, .has_env_file = true,
     .user_files = {"Code/User/mcp.json", "Code/User/profiles/*/mcp.json",
                    "Code - Insiders/User/mcp.json", "Code - OSS/User/mcp.json",
                    "VSCodium/User/mcp.json", "~/.vscode-server/data/User/mcp.json"},
     .project_files = {".vscode/mcp.json"}},
    {.id = "windsurf", .key = "mcpServers", .expands = EXPANDS_ENV,
     .user_files = {"~/.codeium/windsurf/mcp_config.json", "devin/mcp_config.json"}},
    {.id = "zed", .syntax = SYNTAX_JSONC, .key = "context_servers", .inner = "command",
     .user_files = {"zed/settings.json"},
     .project_files = {".zed/settings.json"}},
    {.id = "codex", .syntax = SYNTAX_TOML, .key = "mcp_servers", .has_cwd = true,
     .user_files = {"~/.codex/config.toml", "$CODEX_HOME/config.toml"},
     .project_files = {".codex/config.toml"}},
    {.id = "gemini", .key = "mcpServers", .expands = EXPANDS_BRACED | EXPANDS_BARE, .has_cwd = true,
     .user_files = {"~/.gemini/settings.json"},
     .project_files = {".gemini/settings.json"}},
    {.id = "cline", .key = "mcpServers", .expands = EXPANDS_ENV, .has_cwd = true,
     .inner = "transport",
     .user_files = {"~/.cline/data/settings/cline_mcp_settings.json", "*" CLINE_IN_EDITOR,
                    "~/.vscode-server/data" CLINE_IN_EDITOR}},
    {.id = "opencode", .syntax = SYNTAX_JSONC, .key = "mcp", .expands = EXPANDS_NO_DOLLAR,
     .has_cwd = true, .may_nest = true,
     .user_files = {"opencode/opencode.json", "opencode/opencode.jsonc"},
     .project_files = {".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json",
                       "opencode.jsonc"}},
};
/* clang-format on */

const size_t client_count = ARRAY_LEN(clients);

int client_by_id(const char *id, const Client **ret, Error *err)
{
    AUTO_STRLIST StrList ids = {0};

    for (const Client *client = clients; client < clients + client_count; client++) {
        if (text_equal(client->id, id)) {
            *ret = client;
            return 0;
        }
        strlist_add(&ids, client->id);
    }
    error_fill(err, EINVAL, "'%s' is not a client that mcpcage knows", id);
    return spelling_mend(err, id, &ids, "the clients are");
}

/* Leaves out a file that the client has already, under whatever name, and a project's file that is
 * one of the user's own. */
static void add(Locations *locations, const Client *client, const char *path, const char *project)
{
    AUTO_FREE char *real = realpath(path, NULL);

    for (size_t i = 0; real && i < locations->count; i++) {
        AUTO_FREE char *other = realpath(locations->items[i].path, NULL);

        if (other && text_equal(real, other) &&
            (locations->items[i].client == client || (project && !locations->items[i].project)))
            return;
    }
    *LIST_APPEND(locations) = (Location){client, xstrdup(path), project ? xstrdup(project) : NULL};
}

/* Gives NULL where the pattern's variable names no folder. */
static char *pattern_start(const Places *places, const char **pattern)
{
    const char *first = *pattern;
    size_t length = strcspn(first, "/");

    if (*first != '~' && *first != '$')
        return path_parent(places->config_folder);
    *pattern += length + 1;

    AUTO_FREE char *variable = xstrndup(first + 1, length - 1);
    const char *folder = *first == '~' ? places->home : getenv(variable);

    return folder && *folder == '/' ? path_tidy(folder) : NULL;
}

static void add_matches(Locations *locations, const Places *places, const Client *client,
                        const char *pattern)
{
    AUTO_FREE char *folder = pattern_start(places, &pattern);
    glob_t found = {0};

    if (!folder)
        return;

    AUTO_FREE char *literal = xcalloc(strlen(folder) + 1, 2);

    for (char *from = folder, *to = literal; *from; *to++ = *from++)
        if (strchr("*?[\\", *from))
            *to++ = '\\';

    AUTO_FREE char *whole = path_join(literal, pattern);

    if (glob(whole, 0, NULL, &found) == GLOB_NOSPACE)
        out_of_memory();
    for (size_t i = 0; i < found.gl_pathc; i++)
        add(locations, client, found.gl_pathv[i], NULL);
    globfree(&found);
}

static void add_project(Locations *locations, const char *folder)
{
    for (const Client *client = clients; client < clients + client_count; client++) {
        for (const char *const *name = client->project_files; *name; name++) {
            AUTO_FREE char *path = path_join(folder, *name);

            if (access(path, F_OK) == 0)
                add(locations, client, path, folder);
        }
    }
}

char *location_find_other_reader(const Location *location, const char *real)
{
    __attribute__((cleanup(locations_clear))) Locations all = {0};

    add_project(&all, location->project);
    for (Location *each = all.items; each < all.items + all.count; each++) {
        AUTO_FREE char *other = realpath(each->path, NULL);

        if (each->client != location->client && !text_equal(each->path, location->path) && other &&
            text_equal(other, real))
            return TAKE_PTR(each->path);
    }
    return NULL;
}

/* The length of `path` without the components `ending`, or -1 if it does not end with them. */
static ssize_t length_before(const char *path, const char *ending)
{
    AUTO_FREE char *tail = xasprintf("/%s", ending);

    return text_ends_with(path, tail) ? (ssize_t)(strlen(path) - strlen(tail)) : -1;
}

static char *project_of(const Client *client, const char *path)
{
    for (const char *const *name = client->project_files; *name; name++) {
        ssize_t length = length_before(path, *name);
        AUTO_FREE char *folder = length < 0 ? NULL : xstrndup(path, (size_t)length ?: 1);

        if (folder)
            return realpath(folder, NULL) ?: TAKE_PTR(folder);
    }
    return NULL;
}

static bool is_named_like(const Client *client, const char *path)
{
    AUTO_FREE char *project = project_of(client, path);

    if (project || (client->syntax == SYNTAX_TOML && text_ends_with(path, ".toml")))
        return true;
    for (const char *const *pattern = client->user_files; *pattern; pattern++) {
        const char *name = path_name(*pattern);
        bool is_telling = !text_equal(name, "mcp.json") && !text_equal(name, "settings.json");

        if (length_before(path, is_telling ? name : *pattern) >= 0)
            return true;
    }
    return false;
}

static int find_named(const Locations *own, const Client *client, const char *file, Locations *ret,
                      Error *err)
{
    AUTO_FREE char *parent = path_parent(file);
    AUTO_FREE char *folder = realpath(parent, NULL);
    AUTO_FREE char *real = folder ? realpath(file, NULL) : NULL;

    if (!real)
        return error_errno(err, "cannot read %s", file);

    AUTO_FREE char *path = path_join(folder, path_name(file));

    for (const Location *known = own->items; known < own->items + own->count; known++) {
        AUTO_FREE char *other = realpath(known->path, NULL);

        if (other && text_equal(other, real) && (!client || client == known->client)) {
            add(ret, known->client, known->path, NULL);
            return 0;
        }
    }
    for (size_t i = 0; !client && i < client_count; i++)
        if (is_named_like(&clients[i], path))
            client = &clients[i];
    if (!client) {
        error_fill(err, EINVAL, "the name of %s does not tell which client reads it", file);
        return error_mend(err, "add --client NAME");
    }

    AUTO_FREE char *project = NULL;

    for (size_t i = 0; !project && i < client_count; i++)
        project = project_of(&clients[i], path);
    add(ret, client, path, project);
    return 0;
}

int locations_find(const Client *client, const char *file, Locations *ret, Error *err)
{
    __attribute__((cleanup(locations_clear))) Locations all = {0};
    AUTO_PLACES Places places = {0};
    AUTO_FREE char *cwd = getcwd(NULL, 0);

    if (places_find(&places, err) < 0)
        return -1;
    for (const Client *each = clients; each < clients + client_count; each++)
        for (const char *const *pattern = each->user_files; *pattern; pattern++)
            add_matches(&all, &places, each, *pattern);
    if (file)
        return find_named(&all, client, file, ret, err);
    if (cwd)
        add_project(&all, cwd);
    for (const Location *each = all.items; each < all.items + all.count; each++)
        if (!client || client == each->client)
            add(ret, each->client, each->path, each->project);
    return 0;
}

void locations_clear(Locations *locations)
{
    for (size_t i = 0; i < locations->count; i++) {
        free(locations->items[i].path);
        free(locations->items[i].project);
    }
    free(locations->items);
    *locations = (Locations){0};
}

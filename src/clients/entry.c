#include "clients/entry.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/syntax/jsonc.h"
#include "policy/syntax/toml.h"

typedef struct {
    const Client *client;
    const Tree *tree;
    Entries *entries;
    Error *err;
} Reader;

static bool is_word(const Value *value, const char *word)
{
    return value && value->kind == VALUE_WORD && text_equal(value->text, word);
}

static const char *string_of(const Value *value)
{
    return value && value->kind == VALUE_STRING && *value->text ? value->text : NULL;
}

/* Clients differ on which of two equal keys counts, so the one that we wrap may not be it. */
static int check_map(const Reader *reader, const Value *map, const char *problem)
{
    if (map->kind != VALUE_MAP)
        return tree_error(reader->tree, map->start, problem, reader->err);
    if (map->repeated)
        return tree_error(reader->tree, map->repeated->member_start, "this key is defined twice",
                          reader->err);
    return 0;
}

static int add_words(const Reader *reader, const Value *list, StrList *words)
{
    if (list->kind != VALUE_LIST || list->making != MADE_INLINE)
        return tree_error(reader->tree, list->start, "the arguments must be a list", reader->err);
    if (list->children.count > ENTRY_MAX_WORDS)
        return tree_error(reader->tree, list->start, "there are too many arguments", reader->err);
    for (size_t i = 0; i < list->children.count; i++) {
        const Value *item = list->children.items[i];

        if (!item->text)
            return tree_error(reader->tree, item->start, "an argument must be text", reader->err);
        strlist_add(words, item->text);
    }
    return 0;
}

static int read_command_line(const Reader *reader, Entry *entry)
{
    const Value *command = entry->command;

    if (command->kind == VALUE_LIST && command->children.count) {
        entry->args = NULL;
        return add_words(reader, command, &entry->words);
    }
    if (command->kind != VALUE_STRING)
        return tree_error(reader->tree, command->start, "this is not a command", reader->err);
    strlist_add(&entry->words, command->text);
    return entry->args ? add_words(reader, entry->args, &entry->words) : 0;
}

/* With two maps, the client might use the one that we did not vet. */
static int find_variables(const Reader *reader, Entry *entry)
{
    const Value *maps[] = {
        value_get(entry->holder, "env"),
        value_get(entry->holder, "environment"),
        entry->holder == entry->value ? NULL : value_get(entry->value, "env"),
    };

    for (size_t i = 0; i < ARRAY_LEN(maps); i++) {
        if (!maps[i] || is_word(maps[i], "null"))
            continue;
        if (check_map(reader, maps[i], "the variables must be a map") < 0)
            return -1;
        if (!maps[i]->children.count)
            continue;
        if (entry->env)
            return tree_error(reader->tree, maps[i]->member_start,
                              "this entry has two maps of variables", reader->err);
        entry->env = maps[i];
    }
    return 0;
}

static int read_environment(const Reader *reader, Entry *entry)
{
    const Value *passed = value_get(entry->holder, "env_vars");

    if (find_variables(reader, entry) < 0)
        return -1;
    if ((entry->env ? entry->env->children.count : 0) + (passed ? passed->children.count : 0) >
        ENTRY_MAX_WORDS)
        return tree_error(reader->tree, entry->value->start, "there are too many variables",
                          reader->err);
    for (size_t i = 0; passed && i < passed->children.count; i++) {
        const Value *item = passed->children.items[i];
        const char *name = string_of(item) ?: string_of(value_get(item, "name"));

        if (name)
            strlist_add_once(&entry->passed, name);
    }
    if (reader->client->has_cwd)
        entry->cwd = string_of(value_get(entry->holder, "cwd"));
    if (reader->client->has_env_file)
        entry->env_file = string_of(value_get(entry->holder, "envFile"));
    return 0;
}

/* Cline may keep the command in `transport`, and an older Zed in a map under `command`. To any
 * other client such a map means nothing, so it must not draw us away from the command that runs. */
static int find_command(const Reader *reader, Entry *entry)
{
    const char *key = reader->client->inner;
    const Value *inner = key ? value_get(entry->value, key) : NULL;
    const Value *outer = value_get(entry->value, "command");

    entry->holder = entry->value;
    entry->command = outer;
    if (inner && inner->kind == VALUE_MAP) {
        const Value *command = value_get(inner, inner == outer ? "path" : "command");

        if (command && outer && inner != outer)
            return tree_error(reader->tree, outer->member_start, "this entry has two commands",
                              reader->err);
        if (command || !outer) {
            entry->holder = inner;
            entry->command = command;
        }
    }
    entry->args = value_get(entry->holder, "args");
    return 0;
}

static int read_entry(const Reader *reader, const Value *value, const char *scope)
{
    static const char problem[] = "a server's entry must be a map";
    static const char *const url_keys[] = {"url", "serverUrl", "httpUrl"};

    if (value->text) /* A setting, or a remark, among the servers. */
        return 0;
    if (reader->entries->count == ENTRIES_MAX)
        return tree_error(reader->tree, value->start, "there are too many servers", reader->err);

    Entry *entry = LIST_APPEND(reader->entries);

    *entry = (Entry){
        .kind = ENTRY_NO_COMMAND,
        .value = value,
        .name = value->key,
        .scope = scope,
        .is_disabled = is_word(value_get(value, "disabled"), "true") ||
                       is_word(value_get(value, "enabled"), "false"),
        .has_client_sandbox = text_equal(reader->client->id, "vscode") &&
                              is_word(value_get(value, "sandboxEnabled"), "true"),
    };
    if (find_command(reader, entry) < 0 || check_map(reader, value, problem) < 0 ||
        check_map(reader, entry->holder, problem) < 0)
        return -1;
    if (entry->command && !is_word(entry->command, "null") &&
        (entry->command->kind != VALUE_STRING || *entry->command->text)) {
        entry->kind = ENTRY_COMMAND;
        return read_command_line(reader, entry) < 0 ? -1 : read_environment(reader, entry);
    }
    for (size_t i = 0; i < ARRAY_LEN(url_keys); i++)
        if (value_get(entry->holder, url_keys[i]))
            entry->kind = ENTRY_REMOTE;
    return 0;
}

static int read_servers(const Reader *reader, const Value *servers, const Value *except,
                        const char *scope)
{
    if (!servers || is_word(servers, "null"))
        return 0;
    if (check_map(reader, servers, "the servers must be a map from each name to its entry") < 0)
        return -1;
    for (size_t i = 0; i < servers->children.count; i++)
        if (servers->children.items[i] != except &&
            read_entry(reader, servers->children.items[i], scope) < 0)
            return -1;
    return 0;
}

/* Other keys than the one that we read may come twice: that is the client's business. */
static int find_once(const Reader *reader, const Value *map, const char *key, const Value **ret)
{
    *ret = value_get(map, key);
    for (size_t i = 0; *ret && map->repeated && i < map->children.count; i++)
        if (map->children.items[i] != *ret && text_equal(map->children.items[i]->key, key))
            return tree_error(reader->tree, (*ret)->member_start, "this key is defined twice",
                              reader->err);
    return 0;
}

static int read_projects(const Reader *reader)
{
    const Value *projects = NULL;

    if (find_once(reader, reader->tree->root, "projects", &projects) < 0)
        return -1;
    for (size_t i = 0; projects && projects->kind == VALUE_MAP && i < projects->children.count;
         i++) {
        const Value *project = projects->children.items[i];
        const Value *servers = NULL;

        if (find_once(reader, project, reader->client->key, &servers) < 0 ||
            read_servers(reader, servers, NULL, project->key) < 0)
            return -1;
    }
    return 0;
}

/* A server may itself be named "servers": its `type` or `command` then is no entry. */
static const Value *nested_servers(const Value *servers)
{
    const Value *nested = value_get(servers, "servers");

    for (size_t i = 0; nested && i < nested->children.count; i++)
        if (nested->children.items[i]->kind != VALUE_MAP)
            return NULL;
    return nested;
}

int entries_read(const Client *client, const char *text, size_t size, const char *name, Tree *tree,
                 Entries *entries, Error *err)
{
    const Reader reader = {client, tree, entries, err};
    const Value *servers = NULL;

    if ((client->syntax == SYNTAX_TOML ? toml_parse : jsonc_parse)(text, size, name, tree, err) < 0)
        return -1;
    if (client->syntax == SYNTAX_JSON && tree->trailing_comma)
        return tree_error(tree, tree->trailing_comma,
                          "this client does not accept a comma before a closing bracket", err);
    if (tree->root->kind != VALUE_MAP)
        return tree_error(tree, tree->root->start, "the file must hold a map", err);
    if (find_once(&reader, tree->root, client->key, &servers) < 0)
        return -1;

    const Value *nested = client->may_nest ? nested_servers(servers) : NULL;

    if (read_servers(&reader, servers, nested, NULL) < 0 ||
        read_servers(&reader, nested, NULL, NULL) < 0)
        return -1;
    return client->has_projects ? read_projects(&reader) : 0;
}

void entries_clear(Entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        strlist_clear(&entries->items[i].words);
        strlist_clear(&entries->items[i].passed);
    }
    free(entries->items);
    *entries = (Entries){0};
}

const char *entry_variable(const Entry *entry, const char *name)
{
    const Value *value = value_get(entry->env, name);

    return value && !is_word(value, "null") ? value->text : NULL;
}

void entry_list_variables(const Entry *entry, StrList *names)
{
    for (size_t i = 0; entry->env && i < entry->env->children.count; i++)
        if (entry_variable(entry, entry->env->children.items[i]->key))
            strlist_add_once(names, entry->env->children.items[i]->key);
}

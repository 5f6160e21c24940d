#include "policy/config.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/encoding.h"
#include "policy/entry.h"
#include "policy/name.h"
#include "policy/quantity.h"
#include "policy/spelling.h"

int config_check_version(const Node *root, const char *file, Error *err)
{
    for (size_t i = 0; i < root->children.count; i += 2) {
        const Node *value = root->children.items[i + 1];
        uint64_t version = 0;

        if (!text_equal(root->children.items[i]->text, "version"))
            continue;
        if (value->kind == NODE_TEXT && integer_parse(value->text, 1, 1, &version, err) == 0)
            return 0;
        error_fill(err, EPROTONOSUPPORT,
                   "%s:%u:%u: this mcpcage reads only version 1 of the format", file, value->line,
                   value->column);
        return error_mend(err, "write 'version: 1', or use a newer mcpcage");
    }
    error_fill(err, EINVAL, "%s:%u:%u: the key 'version' is missing", file, root->line,
               root->column);
    return error_mend(err, "start the file with 'version: 1'");
}

static void read_servers(Config *config, EntryReader reader, const Node *servers)
{
    Error err;

    if (servers->kind != NODE_MAP) {
        error_fill(&err, EINVAL, "servers takes a map from each server's name to its entry");
        if (!node_is_null(servers))
            entry_report(&reader, servers, &err);
        return;
    }
    for (size_t i = 0; i < servers->children.count; i += 2) {
        const Node *name = servers->children.items[i];
        ServerEntry *server = LIST_APPEND(&config->servers);

        if (server_name_check(name->text, &err) < 0)
            entry_report(&reader, name, &err);
        server->name = xstrdup(name->text);
        server->level = (Level){.source = SOURCE_FILE, .folder = config->folder};
        reader.level = &server->level;
        entry_read(&reader, servers->children.items[i + 1]);
    }
}

static void report_unknown(const EntryReader *reader, const Node *key)
{
    AUTO_STRLIST StrList keys = {0};
    Error err;

    strlist_split(&keys, "version store defaults servers", " ");
    error_fill(&err, EINVAL, "unknown key '%.*s'", key_shown_length(key->text), key->text);
    if (spelling_nearest(key->text, &keys))
        spelling_mend(&err, key->text, &keys, "");
    else
        error_add_mend(&err, "the keys here are version, store, defaults and servers; options go "
                             "below defaults or servers.NAME");
    entry_report(reader, key, &err);
}

static void read_root(Config *config, const Node *root, const char *file, Problems *problems)
{
    size_t setting_count = 0;
    const EntryReader top = {file, &config->top, problems, &setting_count};
    const EntryReader defaults = {file, &config->defaults, problems, &setting_count};

    config->is_readable = true;
    config->top = config->defaults = (Level){.source = SOURCE_FILE, .folder = config->folder};
    for (size_t i = 0; i < root->children.count && !problems_full(problems); i += 2) {
        const Node *key = root->children.items[i];
        const Node *value = root->children.items[i + 1];

        if (text_equal(key->text, "store"))
            entry_read_option(&top, option_by_key("store"), value);
        else if (text_equal(key->text, "defaults"))
            entry_read(&defaults, value);
        else if (text_equal(key->text, "servers"))
            read_servers(config, top, value);
        else if (!text_equal(key->text, "version") && !text_equal(key->text, "$schema") &&
                 !text_starts_with(key->text, "x-")) /* A place for anchors, as in Compose. */
            report_unknown(&top, key);
    }
}

/* Keeps the links on the way where it can, since a server must not get to change them either. */
static char *name_of_file(const char *path, const char *real_folder)
{
    AUTO_FREE char *start = path[0] == '/' ? xstrdup("/") : getcwd(NULL, 0);

    if (start && !path_has_dot_dot(path))
        return path_absolute(start, path);
    return path_join(real_folder, path_name(path));
}

static int read_document(const char *path, Config *config, Document *ret, Error *err)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *bytes = NULL;
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    if (file_read(AT_FDCWD, path, CONFIG_MAX_BYTES, &bytes, &size, err) < 0) {
        if (err->code == EFBIG)
            error_fill(err, EFBIG, "%s is larger than 4 MiB, the most for a config file", path);
        return error_mend(err, "name the config file with --config or MCPCAGE_CONFIG");
    }
    config->folder = realpath(parent, NULL);
    if (!config->folder)
        return error_errno(err, "cannot find the folder of %s", path);
    config->path = name_of_file(path, config->folder);
    if (text_decode(bytes, size, &text, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    if (document_parse(text, path, ret, err) < 0)
        return -1;
    if (ret->root && ret->root->kind == NODE_MAP)
        return 0;
    if (ret->root)
        error_fill(err, EINVAL, "%s:%u:%u: a config file is a map of keys and values", path,
                   ret->root->line, ret->root->column);
    else
        error_fill(err, EINVAL, "%s:1:1: the file is empty", path);
    return error_mend(err, "start the file with 'version: 1'");
}

void config_read(const char *path, Config *config, Problems *problems)
{
    Document document = {0};
    Error err;

    if (read_document(path, config, &document, &err) < 0) {
        problems_add(problems, &err);
    } else if (config_check_version(document.root, path, &err) == 0) {
        read_root(config, document.root, path, problems);
    } else {
        /* Where `version` is mistyped, the unknown key says more than the missing one. */
        if (err.code != EPROTONOSUPPORT)
            read_root(config, document.root, path, problems);
        problems_add(problems, &err);
    }
    document_clear(&document);
}

const ServerEntry *config_find_server(const Config *config, const char *name)
{
    for (size_t i = 0; i < config->servers.count; i++)
        if (text_equal(config->servers.items[i].name, name))
            return &config->servers.items[i];
    return NULL;
}

void config_clear(Config *config)
{
    for (size_t i = 0; i < config->servers.count; i++) {
        free(config->servers.items[i].name);
        level_clear(&config->servers.items[i].level);
    }
    free(config->servers.items);
    level_clear(&config->top);
    level_clear(&config->defaults);
    free(config->path);
    free(config->folder);
    *config = (Config){0};
}

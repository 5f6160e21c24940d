#include "learn/import.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "learn/changes.h"
#include "learn/config_save.h"
#include "learn/importer.h"
#include "learn/lesson.h"
#include "net/scope.h"
#include "plan/sensitive.h"
#include "plan/system.h"
#include "policy/config.h"
#include "policy/encoding.h"
#include "policy/load.h"
#include "policy/name.h"
#include "policy/places.h"
#include "policy/quantity.h"
#include "policy/yaml_text.h"

enum {
    LIST_MAX_ITEMS = 2000
};

void importer_note(Importer *importer, const Node *where, Difference difference, const char *format,
                   ...)
{
    static const char *const labels[] = {"WIDER", "narrower", "unknown", "note"};
    char place[32] = "";
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    if (where)
        text_format(place, sizeof place, "line %u: ", where->line);

    AUTO_FREE char *line = xasprintf("%s: %s%s", labels[difference], place, text);

    strlist_take(difference == DIFFERS_WIDER ? &importer->wider : &importer->others,
                 text_revealed(line));
}

void importer_refuse(Importer *importer, const Node *where, const char *key, const char *wanted)
{
    Error err;

    error_fill(&err, EINVAL, "%s:%u:%u: %s takes %s", importer->file, where->line, where->column,
               key, wanted);
    problems_add(&importer->problems, &err);
}

static bool asks_for_nothing(const Node *value)
{
    if (value->kind != NODE_TEXT)
        return !value->children.count;
    return node_is_null(value) || (value->is_plain && text_equal(value->text, "false"));
}

void importer_check_keys(Importer *importer, const Node *map, const ForeignKey *keys)
{
    for (size_t i = 0; map && i < map->children.count; i += 2) {
        const Node *key = map->children.items[i];
        const ForeignKey *known = keys;

        while (known->key && !text_equal(known->key, key->text))
            known++;
        if (!known->key && !text_equal(key->text, "$schema"))
            importer_note(importer, key, DIFFERS_UNKNOWN,
                          "%.*s: left out; if it forbids something, this policy does not",
                          key_shown_length(key->text), key->text);
        else if (known->why && !asks_for_nothing(map->children.items[i + 1]))
            importer_note(importer, key, known->difference, "%s: %s", key->text, known->why);
    }
}

const Node *importer_find(const Node *map, const char *key)
{
    for (size_t i = 0; map && i < map->children.count; i += 2)
        if (text_equal(map->children.items[i]->text, key))
            return node_is_null(map->children.items[i + 1]) ? NULL : map->children.items[i + 1];
    return NULL;
}

const Node *importer_map(Importer *importer, const Node *map, const char *key)
{
    const Node *value = importer_find(map, key);

    if (!value || value->kind == NODE_MAP)
        return value;
    importer_refuse(importer, value, key, "an object");
    return NULL;
}

Nodes importer_list(Importer *importer, const Node *map, const char *key, NodeKind kind)
{
    const Node *list = importer_find(map, key);
    const Node *wrong =
        list && (list->kind != NODE_LIST || list->children.count > LIST_MAX_ITEMS) ? list : NULL;

    for (size_t i = 0; list && !wrong && i < list->children.count; i++) {
        const Node *item = list->children.items[i];

        if (item->kind != kind || (kind == NODE_TEXT && (!*item->text || node_is_null(item))))
            wrong = item;
    }
    if (wrong)
        importer_refuse(importer, wrong, key,
                        kind == NODE_MAP ? "a list of up to 2000 objects"
                                         : "a list of up to 2000 values, none of them empty");
    return list && !wrong ? list->children : (Nodes){0};
}

bool importer_switch(Importer *importer, const Node *map, const char *key)
{
    const Node *value = importer_find(map, key);
    bool is_on = false;
    Error ignored;

    if (value && (value->kind != NODE_TEXT || bool_parse(value->text, &is_on, &ignored) < 0))
        importer_refuse(importer, value, key, "true or false");
    return is_on;
}

char *importer_path(Importer *importer, const Node *where, const char *text)
{
    bool is_in_home = text_equal(text, "~") || text_starts_with(text, "~/");
    bool is_relative = !is_in_home && text[0] != '/';
    AUTO_FREE char *here = is_relative ? getcwd(NULL, 0) : NULL;
    AUTO_STRLIST StrList parts = {0};
    char *path = xstrdup(is_in_home ? importer->home : here ?: "/");

    if (is_relative && !here)
        importer_refuse(importer, where, "a relative path", "a working folder that exists");
    /* Both tools drop a ".." with the name before it, whatever links there are. */
    strlist_split(&parts, text + is_in_home, "/");
    for (size_t i = 0; i < parts.count; i++) {
        AUTO_FREE char *before = path;

        path = text_equal(parts.items[i], "..") ? path_parent(before)
                                                : path_absolute(before, parts.items[i]);
    }
    if (is_relative)
        importer_note(importer, where, DIFFERS_NOTE, "%s is taken from this folder, as %s", text,
                      path);
    return path;
}

void importer_grant(Importer *importer, const Node *where, const char *key, const char *path,
                    const char *target)
{
    bool writes = text_equal(key, KEY_WRITE);
    const char *doubt = sensitive_doubt(importer->home, path, writes);

    if (system_is_kernel_tree(path)) {
        importer_note(importer, where, DIFFERS_NARROWER,
                      "%s: left out, since the sandbox has its own /dev and /proc", path);
        return;
    }
    if ((writes && path_is_within(importer->home, path)) ||
        sensitive_is_engine_socket(path_name(path)))
        importer_note(importer, where, DIFFERS_NARROWER,
                      "%s: an unsafe grant, so nothing runs until you remove it or add allowUnsafe",
                      path);
    else if (doubt)
        importer_note(importer, where, DIFFERS_NOTE, "%s is granted, though %s", path, doubt);
    if (access(path, F_OK) < 0)
        importer_note(importer, where, DIFFERS_NOTE,
                      "%s is not there, and nothing runs until it is", path);

    json_t *source = changes_path(importer->home, path);

    changes_add(importer->changes, key,
                target && !text_equal(target, path)
                    ? yaml_pack("{so so}", "source", source, "target", changes_path("/", target))
                    : source);
}

bool importer_host(Importer *importer, const Node *where, const char *key, const char *text)
{
    bool allows = text_equal(key, KEY_HOSTS);
    HostRule rule = {0};
    Error err;

    if (host_rule_parse(text, &rule, &err) < 0) {
        importer_note(importer, where, allows ? DIFFERS_NARROWER : DIFFERS_WIDER, "left out: %s",
                      err.message);
        return false;
    }
    if (allows && rule.kind == HOST_RULE_RANGE && address_scope(&rule.address) != SCOPE_PUBLIC)
        importer_note(importer, where, DIFFERS_NARROWER, "%s is local, and takes %s", rule.text,
                      address_is_loopback(&rule.address) ? "the rule localhost:PORT"
                                                         : "network.denyLocal: false");
    changes_add(importer->changes, key, yaml_string(rule.text));
    host_rule_clear(&rule);
    return true;
}

static int read_document(const char *path, Document *ret, Error *err)
{
    AUTO_FREE char *bytes = NULL;
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    if (file_read(AT_FDCWD, path, CONFIG_MAX_BYTES, &bytes, &size, err) < 0)
        return -1;
    if (text_decode(bytes, size, &text, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    if (document_parse(text, path, ret, err) < 0)
        return -1;
    if (!ret->root || ret->root->kind != NODE_MAP)
        return error_set(err, EINVAL, "%s:%u: the file holds no object of settings", path,
                         ret->root ? ret->root->line : 1);
    return 0;
}

static char *choose_name(const Importer *importer)
{
    const char *file = path_name(importer->file) + strspn(path_name(importer->file), ".");
    AUTO_FREE char *stem = xstrndup(file, strcspn(file, "."));

    if (importer->name && server_name_is_valid(importer->name))
        return xstrdup(importer->name);
    return xstrdup(server_name_is_valid(stem) ? stem : "imported");
}

static void importer_clear(Importer *importer)
{
    free(importer->name);
    json_decref(importer->changes);
    strlist_clear(&importer->wider);
    strlist_clear(&importer->others);
    problems_clear(&importer->problems);
}

static char *with_comments(const Imported *imported, const char *config)
{
    AUTO_STRLIST StrList lines = {0};

    strlist_addf(&lines, "# Start the server with: mcpcage run --name %s -- COMMAND [ARG...]",
                 imported->name);
    for (size_t i = 0; i < imported->findings.count; i++)
        strlist_addf(&lines, "# %s", imported->findings.items[i]);
    strlist_add(&lines, config);
    return strlist_join(&lines, "\n");
}

int import_file(ImportFormat format, const char *path, const char *name, Imported *ret, Error *err)
{
    __attribute__((cleanup(document_clear))) Document document = {0};
    AUTO_PLACES Places places = {0};
    AUTO_FREE char *config = NULL;

    if ((name && server_name_check(name, err) < 0) || places_find(&places, err) < 0 ||
        read_document(path, &document, err) < 0)
        return -1;

    __attribute__((cleanup(importer_clear)))
    Importer importer = {.file = path, .home = places.home, .changes = json_new_object()};

    (format == IMPORT_SRT ? import_srt : import_toolhive)(&importer, document.root);

    AUTO_FREE char *chosen = name ? xstrdup(name) : choose_name(&importer);

    if (problems_first(&importer.problems, err) < 0 ||
        config_render(chosen, importer.changes, &config, err) < 0)
        return -1;
    *ret = (Imported){.name = TAKE_PTR(chosen), .findings = importer.wider};
    importer.wider = (StrList){0};
    for (size_t i = 0; i < importer.others.count; i++)
        strlist_add_once(&ret->findings, importer.others.items[i]);
    ret->text = with_comments(ret, config);
    return 0;
}

void imported_clear(Imported *imported)
{
    free(imported->name);
    free(imported->text);
    strlist_clear(&imported->findings);
}

#include "policy/entry.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/spelling.h"

enum {
    JOINED_LIST_MAX_BYTES = 64 * 1024,
    FILE_MAX_SETTINGS = 512 * 1024,
};

void entry_report(const EntryReader *reader, const Node *node, Error *err)
{
    error_add_context(err, "%s:%u:%u", reader->file, node->line, node->column);
    problems_add(reader->problems, err);
}

static void report_shape(const EntryReader *reader, const Node *node, const char *key,
                         const char *wanted)
{
    Error err;

    error_fill(&err, EINVAL, "%s takes %s", key, wanted);
    entry_report(reader, node, &err);
}

static char *origin_of(const EntryReader *reader, const Node *node)
{
    return xasprintf("%s:%u:%u", reader->file, node->line, node->column);
}

/* YAML reads a bare ~ as nothing, and a person as the home folder. Neither is a safe guess. */
static bool refuse_bare_tilde(const EntryReader *reader, const Option *option, const Node *node)
{
    Error err;

    if (node->kind != NODE_TEXT || !node->is_plain || !text_equal(node->text, "~") ||
        (option->kind != KIND_PATH && option->kind != KIND_PATHS && option->kind != KIND_ENV))
        return false;
    error_fill(&err, EINVAL, "%s: in YAML, a bare ~ means no value", option->key);
    error_add_mend(&err, "write \"~\" in quotes for the home folder, or leave it out");
    entry_report(reader, node, &err);
    return true;
}

static bool check_text(const EntryReader *reader, const Option *option, const Node *node)
{
    if (refuse_bare_tilde(reader, option, node))
        return false;
    if (node->kind == NODE_TEXT &&
        (!node_is_null(node) || (option->kind == KIND_ARGS && *node->text)))
        return true;
    if (option_is_list(option))
        report_shape(reader, node, option->key, "text for each item; put this one in quotes");
    else if (option->kind == KIND_COMMAND && node->kind != NODE_TEXT)
        report_shape(reader, node, option->key, "one program; its arguments go in args");
    else
        report_shape(reader, node, option->key, node->kind == NODE_TEXT ? "a value" : "one value");
    return false;
}

static void read_env_map(const EntryReader *reader, const Option *option, const Node *map)
{
    for (size_t i = 0; i < map->children.count; i += 2) {
        const Node *name = map->children.items[i];
        const Node *value = map->children.items[i + 1];
        AUTO_FREE char *origin = origin_of(reader, name);

        if (value->kind != NODE_TEXT)
            report_shape(reader, value, option->key, "text for each value; put this one in quotes");
        else if (!refuse_bare_tilde(reader, option, value))
            level_add_pair(reader->level, option, name->text,
                           node_is_null(value) ? NULL : value->text, origin);
    }
}

static void read_grant_map(const EntryReader *reader, const Option *option, const Node *map)
{
    AUTO_STRLIST StrList keys = {0};
    AUTO_FREE char *origin = origin_of(reader, map);
    const char *source = NULL;
    const char *target = NULL;
    Error err;

    strlist_split(&keys, "source target", " ");
    for (size_t i = 0; i < map->children.count; i += 2) {
        const Node *key = map->children.items[i];
        const Node *value = map->children.items[i + 1];

        if (!strlist_has(&keys, key->text)) {
            error_fill(&err, EINVAL, "unknown key '%.*s' in %s", key_shown_length(key->text),
                       key->text, option->key);
            spelling_mend(&err, key->text, &keys, "the keys here are");
            entry_report(reader, key, &err);
            return;
        }
        if (!check_text(reader, option, value))
            return;
        *(text_equal(key->text, "source") ? &source : &target) = value->text;
    }
    if (source)
        level_add_pair(reader->level, option, source, target, origin);
    else
        report_shape(reader, map, option->key, "a path, or {source: PATH, target: PATH}");
}

/* Commas make many settings of one value, which the document's own bounds do not see. */
static void add_text(const EntryReader *reader, const Option *option, const Node *node)
{
    AUTO_FREE char *origin = origin_of(reader, node);
    size_t before = reader->level->count;
    Error err;

    if (option_takes_commas(option) && strlen(node->text) > JOINED_LIST_MAX_BYTES) {
        report_shape(reader, node, option->key, "a list; this item is too long");
    } else if (*reader->setting_count > FILE_MAX_SETTINGS) {
        error_fill(&err, E2BIG, "%s has too many values", reader->file);
        problems_add(reader->problems, &err);
    } else {
        level_add(reader->level, option, node->text, origin);
        *reader->setting_count += reader->level->count - before;
    }
}

static void read_item(const EntryReader *reader, const Option *option, const Node *node)
{
    if (node->kind == NODE_MAP && option->kind == KIND_ENV) {
        read_env_map(reader, option, node);
    } else if (node->kind == NODE_MAP && option->traits & OPTION_TAKES_TARGET) {
        read_grant_map(reader, option, node);
    } else if (check_text(reader, option, node)) {
        add_text(reader, option, node);
    }
}

/* Without one, everything is allowed. So one whose items are all commented out is empty, not
 * absent.
 */
static bool is_allow_list(const Option *option)
{
    return text_equal(option->key, "network.allowedHosts") ||
           text_equal(option->key, "tools.allow");
}

void entry_read_option(const EntryReader *reader, const Option *option, const Node *value)
{
    bool is_list = option_is_list(option);

    if (is_list && value->kind == NODE_LIST) {
        AUTO_FREE char *origin = origin_of(reader, value);

        if (!value->children.count)
            level_add_pair(reader->level, option, NULL, NULL, origin);
        for (size_t i = 0; i < value->children.count; i++)
            read_item(reader, option, value->children.items[i]);
    } else if (is_allow_list(option) && node_is_null(value)) {
        AUTO_FREE char *origin = origin_of(reader, value);

        level_add_pair(reader->level, option, NULL, NULL, origin);
    } else if (is_list && node_is_null(value)) {
        refuse_bare_tilde(reader, option, value);
    } else if (option->kind == KIND_ARGS) {
        report_shape(reader, value, option->key, "a list, such as [-y, some-server]");
    } else {
        read_item(reader, option, value);
    }
}

/* The full key of the option that `word` is the last part of, or nearly so; or NULL. */
static const char *key_elsewhere(const char *word)
{
    AUTO_STRLIST StrList endings = {0};

    for (size_t i = 0; i < option_count; i++) {
        const char *dot = strchr(options[i].key, '.');

        strlist_add(&endings, options[i].traits & OPTION_NO_KEY ? ""
                              : dot                             ? dot + 1
                                                                : options[i].key);
    }

    const char *nearest = spelling_nearest(word, &endings);

    for (size_t i = 0; nearest && *nearest && i < option_count; i++)
        if (endings.items[i] == nearest)
            return options[i].key;
    return NULL;
}

/* The keys that may stand below `prefix`, which is empty or like "limits.". */
static void list_keys(const char *prefix, StrList *keys)
{
    for (size_t i = 0; i < option_count; i++) {
        if (options[i].traits & OPTION_NO_KEY || !text_starts_with(options[i].key, prefix))
            continue;

        const char *rest = options[i].key + strlen(prefix);
        AUTO_FREE char *key = xstrndup(rest, strcspn(rest, "."));

        strlist_add_once(keys, key);
    }
}

static void report_unknown(const EntryReader *reader, const char *prefix, const Node *key)
{
    AUTO_STRLIST StrList keys = {0};
    const char *dot = strrchr(key->text, '.');
    const char *elsewhere = key_elsewhere(dot ? dot + 1 : key->text);
    Error err;

    list_keys(prefix, &keys);
    error_fill(&err, EINVAL, "unknown key '%s%.*s'", prefix, key_shown_length(key->text),
               key->text);
    if (elsewhere && (dot || !spelling_nearest(key->text, &keys)))
        error_add_mend(&err, "did you mean '%s'?", elsewhere);
    else
        spelling_mend(&err, key->text, &keys, "the keys here are");
    entry_report(reader, key, &err);
}

static bool is_section(const char *key)
{
    size_t length = strlen(key);

    for (size_t i = 0; i < option_count; i++)
        if (text_starts_with(options[i].key, key) && options[i].key[length] == '.')
            return true;
    return false;
}

static void read_key(const EntryReader *reader, const char *prefix, const Node *key,
                     const Node *value)
{
    AUTO_FREE char *full = xasprintf("%s%s", prefix, key->text);
    bool is_old_mode = text_equal(full, "network.isolation");
    const Option *option = option_by_key(is_old_mode ? "network.mode" : full);
    Error err;

    if (!option || option->traits & OPTION_NO_KEY) {
        report_unknown(reader, prefix, key);
        return;
    }

    const Setting *earlier = level_find(reader->level, option);

    if (earlier) {
        error_fill(&err, EINVAL, "%s is set twice, first at %s", option->key, earlier->origin);
        entry_report(reader, key, &err);
    } else if (is_old_mode &&
               (value->kind != NODE_TEXT || strcasecmp(value->text, "partial") != 0)) {
        /* "isolation: none" and "isolation: full" read as the opposites of those modes. */
        report_shape(reader, value, full, "only partial; write network.mode: full or none");
    } else {
        entry_read_option(reader, option, value);
    }
}

static void read_section(const EntryReader *reader, const char *name, const Node *section)
{
    AUTO_FREE char *prefix = xasprintf("%s.", name);

    if (section->kind == NODE_MAP) {
        for (size_t i = 0; i < section->children.count && !problems_full(reader->problems); i += 2)
            read_key(reader, prefix, section->children.items[i], section->children.items[i + 1]);
    } else if (!node_is_null(section)) {
        AUTO_STRLIST StrList keys = {0};

        list_keys(prefix, &keys);

        AUTO_FREE char *all = strlist_join(&keys, ", ");
        AUTO_FREE char *wanted = xasprintf("a map, with the keys %s", all);

        report_shape(reader, section, name, wanted);
    }
}

void entry_read(const EntryReader *reader, const Node *entry)
{
    if (node_is_null(entry))
        return;
    if (entry->kind != NODE_MAP) {
        report_shape(reader, entry, "an entry", "a map, with keys such as command and limits");
        return;
    }
    for (size_t i = 0; i < entry->children.count && !problems_full(reader->problems); i += 2) {
        const Node *key = entry->children.items[i];
        const Node *value = entry->children.items[i + 1];

        if (is_section(key->text))
            read_section(reader, key->text, value);
        else
            read_key(reader, "", key, value);
    }
}

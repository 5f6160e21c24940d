/* The file's meaning is read as a tree, and the changes are made there. Then the text is changed
 * one splice at a time, and read again, until it means the same. */
#include "learn/config_edit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "learn/changes.h"
#include "learn/splice.h"
#include "policy/config.h"
#include "policy/encoding.h"
#include "policy/options.h"
#include "policy/yaml_text.h"

enum {
    SPLICES_FOR_A_KEY = 5, /* An alias at each level, and the value. */
};

static json_t *meaning_of(const Node *node) // NOLINT(misc-no-recursion)
{
    const Nodes *children = &node->children;

    /* A bare ~ is an error in some places, and `null` is text among arguments. */
    if (node->kind == NODE_TEXT)
        return node_is_null(node) && !text_equal(node->text, "~") ? json_null()
                                                                  : yaml_string(node->text);

    json_t *value = node->kind == NODE_MAP ? json_new_object() : json_new_array();

    for (size_t i = 0; i < children->count; i++) {
        if (node->kind == NODE_LIST)
            json_push(value, meaning_of(children->items[i]));
        else if (i % 2)
            json_put(value, children->items[i - 1]->text, meaning_of(children->items[i]));
    }
    return value;
}

static int read_meaning(const char *text, size_t size, const char *name, json_t **ret, Error *err)
{
    __attribute__((cleanup(document_clear))) Document document = {0};
    AUTO_FREE char *plain = NULL;

    if (text_decode(text, size, &plain, err) < 0)
        return error_wrap(err, "cannot read %s", name);
    if (document_parse(plain, name, &document, err) < 0)
        return -1;
    if (!document.root || document.root->kind != NODE_MAP) {
        error_fill(err, EINVAL, "%s:1:1: a config file is a map of keys and values", name);
        return error_mend(err, "start the file with 'version: 1'");
    }
    if (config_check_version(document.root, name, err) < 0)
        return -1;
    *ret = meaning_of(document.root);
    return 0;
}

/* What is there and is no map either counts as none, or is refused when the file is loaded. */
static json_t *section_of(json_t *map, const char *key)
{
    const json_t *old = json_object_get(map, key);

    if (!old || json_is_null(old) || text_equal(json_string_value(old) ?: "", "~"))
        json_put(map, key, json_new_object());
    return json_is_object(json_object_get(map, key)) ? json_object_get(map, key) : NULL;
}

static void extend(json_t *holder, const char *key, const Option *option, const json_t *items)
{
    json_t *old = json_object_get(holder, key);
    bool is_env_map = option->kind == KIND_ENV && json_is_object(old);

    if (json_is_null(old))
        json_object_del(holder, key);
    else if (old && json_equal(old, json_array_get(items, 0)) && json_array_size(items) == 1)
        return;
    else if (old && !json_is_array(old) && !is_env_map)
        json_put(holder, key, yaml_pack("[O]", old));
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);

        if (!is_env_map)
            changes_add(holder, key, json_incref(item));
        else if (!json_object_get(old, json_string_value(item)))
            json_put(old, json_string_value(item), json_null());
    }
}

static bool apply(json_t *entry, const char *key, json_t *value)
{
    const Option *option = option_by_key(key);
    const char *dot = json_object_get(entry, key) ? NULL : strchr(key, '.');
    AUTO_FREE char *section = xstrndup(key, strcspn(key, "."));

    /* That is the mode's other spelling, and says partial. */
    if (text_equal(key, "network.mode") && text_equal(json_string_value(value) ?: "", "partial") &&
        (json_object_get(entry, "network.isolation") ||
         json_object_get(json_object_get(entry, section), "isolation")))
        return true;

    json_t *holder = dot ? section_of(entry, section) : entry;

    if (holder && option_is_list(option) && !(option->traits & OPTION_REPLACES))
        extend(holder, dot ? dot + 1 : key, option, value);
    else if (holder)
        json_put(holder, dot ? dot + 1 : key, json_incref(value));
    return holder != NULL;
}

static bool apply_all(json_t *root, const char *server, json_t *changes)
{
    static const char *const of_command[] = {"command", "args", "cwd", NULL};
    json_t *servers = section_of(root, "servers");
    json_t *entry = servers ? section_of(servers, server) : NULL;
    bool keeps_command = json_object_get(entry, "command") && json_object_get(changes, "command");
    const char *key;
    json_t *value;

    json_object_foreach(changes, key, value)
    {
        if (!entry ||
            (!(keeps_command && text_is_one_of(key, of_command)) && !apply(entry, key, value)))
            return false;
    }
    return entry != NULL;
}

/* The items that `wanted` has after all those of `now`, or NULL if it differs otherwise. */
static json_t *items_after(const json_t *now, const json_t *wanted)
{
    AUTO_JSON json_t *more = json_new_array();

    for (size_t i = 0; i < json_array_size(wanted); i++) {
        if (i >= json_array_size(now))
            json_push(more, json_incref(json_array_get(wanted, i)));
        else if (!json_equal(json_array_get(now, i), json_array_get(wanted, i)))
            return NULL;
    }
    return json_array_size(more) ? TAKE_PTR(more) : NULL;
}

/* Mends the first difference. Returns the new text or NULL, and the line that it looked at. */
static char *splice_map(const Page *page, const Piece *map, // NOLINT(misc-no-recursion)
                        const json_t *now, json_t *wanted, size_t *line)
{
    const char *key;
    json_t *value;

    json_object_foreach(wanted, key, value)
    {
        const json_t *old = json_object_get(now, key);
        const Piece *written = piece_find(map, key);

        if (json_equal(old, value))
            continue;
        *line = (written ? written - 1 : map)->line;
        if (!written)
            return splice_append(page, map, key, value);
        if (json_is_object(old) && json_is_object(value))
            return written->kind == PIECE_MAP ? splice_map(page, written, old, value, line)
                                              : splice_open_alias(page, written);

        AUTO_JSON json_t *more = written->kind == PIECE_LIST ? items_after(old, value) : NULL;

        return more ? splice_append(page, written, NULL, more)
                    : splice_replace(page, map, written, value);
    }
    return NULL;
}

/* Whether all but the server's entry means the same in both. */
static bool others_agree(json_t *now, json_t *wanted, const char *server)
{
    json_t *trees[] = {must_have(json_deep_copy(now)), must_have(json_deep_copy(wanted))};

    for (size_t i = 0; i < ARRAY_LEN(trees); i++)
        json_object_del(section_of(trees[i], "servers"), server);

    bool agree = json_equal(trees[0], trees[1]);

    json_decref(trees[0]);
    json_decref(trees[1]);
    return agree;
}

static int refuse(const char *name, size_t line, const char *why, Error *err)
{
    error_fill(err, EINVAL, "%s:%zu: cannot add to what is written here%s", name, line, why);
    return error_mend(err, "the file is unchanged; add the proposed lines yourself");
}

static int edit_text(char **text, const char *name, const char *server, json_t *wanted,
                     size_t most_splices, Error *err)
{
    size_t line = 1;

    for (size_t count = 0; count <= most_splices; count++) {
        __attribute__((cleanup(piece_clear))) Piece root = {0};
        AUTO_JSON json_t *now = NULL;

        if (read_meaning(*text, strlen(*text), name, &now, err) < 0)
            break;
        if (json_equal(now, wanted))
            return 0;
        if (!others_agree(now, wanted, server))
            return refuse(name, line, ", since an alias shares it with another entry", err);

        char *next = pieces_read(*text, &root)
                         ? splice_map(&(Page){*text, &root}, &root, now, wanted, &line)
                         : NULL;

        if (!next)
            break;
        free(*text);
        *text = next;
    }
    return refuse(name, line, "", err);
}

int config_edit(const ConfigText *old, const char *name, const char *server, json_t *changes,
                ConfigText *ret, Error *err)
{
    const char *encoding = text_wide_encoding(old->bytes, old->size);
    AUTO_FREE char *dumped = json_dumps(changes, JSON_COMPACT);
    AUTO_JSON json_t *wanted = NULL;
    AUTO_FREE char *text = NULL;
    size_t size = old->size;

    if (!dumped)
        return error_set(err, EILSEQ, "a path or an argument is not UTF-8, as a config file is");
    if (read_meaning(old->bytes, old->size, name, &wanted, err) < 0)
        return -1;
    if (!apply_all(wanted, server, changes)) {
        error_fill(err, EINVAL, "%s: the entry of %s is not a map of options", name, server);
        return error_mend(err, "'mcpcage check' shows the line");
    }
    if (!encoding)
        text = xstrndup(old->bytes, size);
    else if (text_convert(encoding, "UTF-8", old->bytes, &size, &text, err) < 0)
        return -1;
    if (edit_text(&text, name, server, wanted, SPLICES_FOR_A_KEY * (json_object_size(changes) + 1),
                  err) < 0)
        return -1;
    ret->size = strlen(text);
    if (encoding)
        return text_convert("UTF-8", encoding, text, &ret->size, &ret->bytes, err);
    ret->bytes = TAKE_PTR(text);
    return 0;
}

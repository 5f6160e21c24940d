#include "policy/syntax/toml.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/syntax/toml_scalar.h"

#define BARE_KEY "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define DEFINED_TWICE "this key is defined twice"

typedef struct {
    Tree *tree;
    const char *text;
    size_t at;
    Error *err;
} Parser;

/* The last part of a dotted key, and the map that the parts before it lead to. */
typedef struct {
    Value *map;
    char *name;
    size_t start, name_start;
} Key;

static void key_clear(Key *key)
{
    free(key->name);
}

#define AUTO_KEY __attribute__((cleanup(key_clear)))

static int fail(const Parser *parser, const char *problem)
{
    return tree_error(parser->tree, parser->at,
                      parser->text[parser->at] ? problem : "the file ends too early", parser->err);
}

static bool take(Parser *parser, const char *wanted)
{
    if (!text_starts_with(parser->text + parser->at, wanted))
        return false;
    parser->at += strlen(wanted);
    return true;
}

static void skip_blanks(Parser *parser)
{
    parser->at += strspn(parser->text + parser->at, " \t");
}

static bool take_line_end(Parser *parser)
{
    skip_blanks(parser);
    if (parser->text[parser->at] == '#')
        parser->at += strcspn(parser->text + parser->at, "\r\n");
    return take(parser, "\n") || take(parser, "\r\n");
}

static void skip_empty_lines(Parser *parser)
{
    while (take_line_end(parser))
        continue;
}

static int read_key_part(Parser *parser, Key *key)
{
    skip_blanks(parser);

    const char *here = parser->text + parser->at;
    size_t length = strspn(here, BARE_KEY);

    key->name_start = parser->at;
    if (length) {
        key->name = xstrndup(here, length);
        parser->at += length;
    } else if (*here == '\r') {
        return fail(parser, "TOML's lines end with LF or CR LF, not with CR alone");
    } else if ((*here != '"' && *here != '\'') || (here[1] == *here && here[2] == *here)) {
        return fail(parser, "a key is expected here");
    } else if (toml_read_string(parser->tree, &parser->at, &key->name, parser->err) < 0) {
        return -1;
    }
    skip_blanks(parser);
    return 0;
}

static void put(Key *key, Value *member)
{
    member->member_start = key->start;
    member->name_start = key->name_start;
    value_put(key->map, TAKE_PTR(key->name), member);
}

static int find_or_make(Parser *parser, Key *key, ValueKind kind, Making making, Value **ret)
{
    *ret = value_get(key->map, key->name);
    if (*ret)
        return 0;
    if (tree_add(parser->tree, kind, key->name_start, ret, parser->err) < 0)
        return -1;
    (*ret)->making = making;
    put(key, *ret);
    return 0;
}

/* `making` is MADE_ON_THE_WAY in a header, and else MADE_BY_DOTS. */
static int read_key(Parser *parser, Value *from, Making making, Key *key)
{
    *key = (Key){.map = from, .start = parser->at};
    for (;;) {
        Value *next = NULL;

        if (read_key_part(parser, key) < 0)
            return -1;
        if (!take(parser, "."))
            return 0;
        if (find_or_make(parser, key, VALUE_MAP, making, &next) < 0)
            return -1;
        if (next->making == MADE_INLINE ||
            (making == MADE_BY_DOTS && next->making == MADE_BY_HEADER))
            return tree_error(parser->tree, key->name_start, DEFINED_TWICE, parser->err);
        key->map = next->kind == VALUE_LIST ? next->children.items[next->children.count - 1] : next;
        free(TAKE_PTR(key->name));
    }
}

static int read_value(Parser *parser, unsigned depth, Value **ret);

static int read_pair(Parser *parser, unsigned depth, Value *map)
{
    AUTO_KEY Key key = {0};
    Value *value = NULL;

    if (read_key(parser, map, MADE_BY_DOTS, &key) < 0)
        return -1;
    if (!take(parser, "="))
        return fail(parser, "'=' is expected here");
    if (value_get(key.map, key.name))
        return tree_error(parser->tree, key.name_start, DEFINED_TWICE, parser->err);
    skip_blanks(parser);
    if (read_value(parser, depth, &value) < 0)
        return -1;
    value->is_statement = depth == 0;
    put(&key, value);
    return 0;
}

static int read_children(Parser *parser, unsigned depth, Value *parent)
{
    bool is_map = parent->kind == VALUE_MAP;
    const char *closer = is_map ? "}" : "]";

    if (depth == TREE_MAX_DEPTH)
        return fail(parser, "the values are nested too deeply");
    parser->at++;
    do {
        Value *item = NULL;

        skip_empty_lines(parser);
        if (take(parser, closer))
            return 0;
        if ((is_map ? read_pair(parser, depth + 1, parent) : read_value(parser, depth + 1, &item)) <
            0)
            return -1;
        if (item)
            value_append(parent, item);
        skip_empty_lines(parser);
    } while (take(parser, ","));
    if (take(parser, closer))
        return 0;
    return fail(parser, is_map ? "',' or '}' is expected here" : "',' or ']' is expected here");
}

static int read_value(Parser *parser, unsigned depth, Value **ret)
{
    char first = parser->text[parser->at];
    ValueKind kind = first == '{'                    ? VALUE_MAP
                     : first == '['                  ? VALUE_LIST
                     : first == '"' || first == '\'' ? VALUE_STRING
                                                     : VALUE_WORD;
    Value *value = NULL;
    int result = 0;

    if (tree_add(parser->tree, kind, parser->at, &value, parser->err) < 0)
        return -1;
    if (kind == VALUE_STRING)
        result = toml_read_string(parser->tree, &parser->at, &value->text, parser->err);
    else if (kind == VALUE_WORD)
        result = toml_read_word(parser->tree, &parser->at, &value->text, parser->err);
    else
        result = read_children(parser, depth, value);
    value->end = parser->at;
    *ret = value;
    return result;
}

/* Starts after the opening bracket, and gives the table that the next lines fill. */
static int read_header(Parser *parser, Value **ret)
{
    ValueKind kind = take(parser, "[") ? VALUE_LIST : VALUE_MAP;
    AUTO_KEY Key key = {0};
    Value *table = NULL;

    if (read_key(parser, parser->tree->root, MADE_ON_THE_WAY, &key) < 0)
        return -1;
    if (!take(parser, kind == VALUE_LIST ? "]]" : "]"))
        return fail(parser, "the table's name must end here, with its bracket");
    if (find_or_make(parser, &key, kind, MADE_ON_THE_WAY, &table) < 0)
        return -1;
    if (table->kind != kind || (table->making != MADE_ON_THE_WAY &&
                                (kind == VALUE_MAP || table->making != MADE_BY_HEADER)))
        return tree_error(parser->tree, key.name_start, DEFINED_TWICE, parser->err);
    table->making = MADE_BY_HEADER;
    *ret = table;
    if (kind == VALUE_MAP)
        return 0;
    if (tree_add(parser->tree, VALUE_MAP, key.name_start, ret, parser->err) < 0)
        return -1;
    value_append(table, *ret);
    return 0;
}

int toml_parse(const char *text, size_t size, const char *name, Tree *tree, Error *err)
{
    Parser parser = {.tree = tree, .text = text, .err = err};

    if (tree_begin(tree, text, size, name, &parser.at, err) < 0 ||
        tree_add(tree, VALUE_MAP, parser.at, &tree->root, err) < 0)
        return -1;

    Value *table = tree->root;

    for (skip_empty_lines(&parser); parser.at < size; skip_empty_lines(&parser)) {
        if ((take(&parser, "[") ? read_header(&parser, &table) : read_pair(&parser, 0, table)) < 0)
            return -1;
        if (!take_line_end(&parser) && parser.at < size)
            return fail(&parser, "the line must end here, with LF or CR LF");
    }
    return 0;
}

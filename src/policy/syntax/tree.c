#include "policy/syntax/tree.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/encoding.h"

#define NO_BREAK_SPACE "\xc2\xa0"

int tree_begin(Tree *tree, const char *text, size_t size, const char *name, size_t *ret_start,
               Error *err)
{
    *tree = (Tree){.text = text, .size = size, .name = name};
    if (text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff") ||
        (size > 3 && (!text[0] != !text[1]) && (!text[2] || !text[3]))) {
        tree_fill_error(tree, 0, "the file is in UTF-16 or UTF-32, which clients do not read", err);
        return error_mend(err, "save it as UTF-8");
    }
    if (strlen(text) < size)
        return tree_error(tree, strlen(text), "there is a NUL byte here", err);
    *ret_start = text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return 0;
}

int tree_add(Tree *tree, ValueKind kind, size_t start, Value **ret, Error *err)
{
    if (tree->all.count == TREE_MAX_VALUES)
        return tree_error(tree, start, "the file has too many values", err);

    Value *value = xcalloc(1, sizeof *value);

    *value = (Value){.kind = kind, .start = start, .end = start};
    *LIST_APPEND(&tree->all) = value; // NOLINT(bugprone-sizeof-expression)
    *ret = value;
    return 0;
}

void tree_clear(Tree *tree)
{
    for (size_t i = 0; i < tree->all.count; i++) {
        Value *value = tree->all.items[i];

        free(value->text);
        free(value->key);
        free(value->children.items);
        json_decref(value->places);
        free(value);
    }
    free(tree->all.items);
    *tree = (Tree){0};
}

void tree_locate(const Tree *tree, size_t offset, size_t *ret_line, size_t *ret_column)
{
    const char *text = tree->text;
    size_t at = text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

    *ret_line = *ret_column = 1;
    for (; at < offset; at++) {
        if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) {
            ++*ret_line;
            *ret_column = 1;
        } else {
            *ret_column += (text[at] & 0xc0) != 0x80;
        }
    }
}

void tree_fill_error(const Tree *tree, size_t offset, const char *problem, Error *err)
{
    size_t line = 0;
    size_t column = 0;

    tree_locate(tree, offset, &line, &column);
    if (text_starts_with(tree->text + offset, NO_BREAK_SPACE))
        problem = "there is a no-break space here, in place of a plain one";
    error_fill(err, EINVAL, "%s:%zu:%zu: %s", tree->name, line, column, problem);
    error_add_mend(err, "the file was left as it is; mend it, and try again");
}

void value_append(Value *list, Value *item)
{
    *LIST_APPEND(&list->children) = item; // NOLINT(bugprone-sizeof-expression)
}

void value_put(Value *map, char *key, Value *member)
{
    if (!map->places)
        map->places = json_new_object();
    if (!map->repeated && json_object_get(map->places, key))
        map->repeated = member;
    if (json_object_set_new_nocheck(map->places, key,
                                    json_integer((json_int_t)map->children.count)))
        out_of_memory();
    member->key = key;
    value_append(map, member);
}

Value *value_get(const Value *map, const char *key)
{
    const json_t *place = map && map->places ? json_object_get(map->places, key) : NULL;

    return place ? map->children.items[json_integer_value(place)] : NULL;
}

char *utf8_put(char *to, unsigned point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = point ? (point >= 0x80) + (point >= 0x800) + (point >= 0x10000) : 1;

    *to++ = (char)(leads[more] | point >> (6 * more));
    while (more--)
        *to++ = (char)(0x80 | (point >> (6 * more) & 0x3f));
    return to;
}

bool hex_read(const char *from, size_t count, unsigned *ret)
{
    unsigned number = 0;

    for (size_t i = 0; i < count; i++) {
        int digit = tolower((unsigned char)from[i]);

        if (!isxdigit(digit))
            return false;
        number = number << 4 | (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *ret = number;
    return true;
}

/* Another program's config file, as a tree that knows which bytes each value came from. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"

enum {
    TREE_MAX_DEPTH = 200,
    TREE_MAX_VALUES = 2 * 1000 * 1000,
};

typedef enum {
    VALUE_STRING,
    VALUE_WORD, /* A number, a date, true, false or null. */
    VALUE_LIST,
    VALUE_MAP,
} ValueKind;

/* How a TOML map or list came to be, which decides what may still be added to it. */
typedef enum {
    MADE_INLINE,
    MADE_BY_HEADER,
    MADE_ON_THE_WAY, /* To a header's table. */
    MADE_BY_DOTS,
} Making;

typedef struct Value Value;

typedef struct {
    Value **items;
    size_t count;
} Values;

struct Value {
    ValueKind kind;
    Making making;
    size_t start, end;
    char *text; /* Of a string, with escapes undone and U+0000 as C0 80; of a word; else NULL. */

    char *key;           /* This and the next three are for a member of a map. */
    size_t member_start; /* Where its key begins. */
    size_t name_start;   /* Where the last part of a dotted key begins. */
    bool is_statement;   /* It is a line of a TOML table. */

    Values children;
    json_t *places;        /* From each key to its place among the children. */
    const Value *repeated; /* The first member whose key came before. */
};

typedef struct {
    const char *text; /* Not owned. A NUL follows it. */
    size_t size;
    const char *name; /* For errors. Not owned. */
    Value *root;      /* An empty map for a file without a value. */
    Values all;
    size_t trailing_comma; /* Where the first is in JSON, or 0. */
} Tree;

/* Refuses bytes that are not 8-bit text, and gives where that begins, after a byte order mark. */
int tree_begin(Tree *tree, const char *text, size_t size, const char *name, size_t *ret_start,
               Error *err);
int tree_add(Tree *tree, ValueKind kind, size_t start, Value **ret, Error *err);
void tree_clear(Tree *tree);

#define AUTO_TREE __attribute__((cleanup(tree_clear)))

/* Both count from 1. A column counts characters. */
void tree_locate(const Tree *tree, size_t offset, size_t *ret_line, size_t *ret_column);

/* Fills the error with "NAME:LINE:COLUMN: problem". No error quotes the file: it holds secrets. */
void tree_fill_error(const Tree *tree, size_t offset, const char *problem, Error *err);
#define tree_error(...) (tree_fill_error(__VA_ARGS__), error_result())

void value_append(Value *list, Value *item);

/* Takes over `key`. */
void value_put(Value *map, char *key, Value *member);

/* NULL where there is no such member, or `map` is NULL or no map. */
Value *value_get(const Value *map, const char *key);

/* Writes a code point as UTF-8, and returns the end. */
char *utf8_put(char *to, unsigned point);

/* Reads `count` hexadecimal digits. */
bool hex_read(const char *from, size_t count, unsigned *ret);

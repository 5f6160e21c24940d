/* Changes to the text of a YAML or JSON file, in the style of what stands around them. */
#pragma once

#include "base/json.h"
#include "learn/pieces.h"

/* Each of these returns the whole new text. Values hold only UTF-8. */
typedef struct {
    const char *text;
    const Piece *root;
} Page;

/* Adds a member to a map, or with a NULL `key` the items of `value` to a list. */
char *splice_append(const Page *page, const Piece *holder, const char *key, const json_t *value);

/* `old` is a value of `map`. NULL where a comment would be lost. */
char *splice_replace(const Page *page, const Piece *map, const Piece *old, const json_t *value);

/* Turns the alias of a map into a map that merges it, which can take more keys. */
char *splice_open_alias(const Page *page, const Piece *alias);

/* A YAML or JSON file as a tree that remembers where each value stood.
 *
 * Aliases and merge keys are resolved, and duplicate keys refused. The tree is bounded as if each
 * alias were written out, so walking all of it is cheap. No error shows a value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum {
    DOCUMENT_MAX_DEPTH = 64
};

typedef enum {
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

typedef struct Node Node;

typedef struct {
    Node **items;
    size_t count;
} Nodes;

struct Node {
    NodeKind kind;
    unsigned line, column; /* From 1. */
    bool is_plain;         /* Text without quotes. */
    char *text;
    Nodes children; /* For a map, keys and values in turn. Keys are text. */
    size_t weight;  /* About its size in bytes, and its depth, with aliases written out. */
    unsigned height;
};

typedef struct {
    const Node *root; /* NULL for a file without a value. */
    Nodes all;
} Document;

/* `text` is UTF-8. `name` is the file's name, for errors. */
int document_parse(const char *text, const char *name, Document *ret, Error *err);
void document_clear(Document *document);

/* Whether the value was left out, or is `null` or `~`. */
bool node_is_null(const Node *node);

/* How much of a key is safe to show. One like NAME=VALUE is a variable in the wrong place. */
int key_shown_length(const char *key);

/* A YAML or JSON file as it is written: a tree of byte ranges, with aliases left as they are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    PIECE_SCALAR,
    PIECE_ALIAS,
    PIECE_LIST,
    PIECE_MAP,
} PieceKind;

typedef struct Piece Piece;

struct Piece {
    PieceKind kind;
    size_t start, end; /* A block list or map ends where its last value does. */
    size_t line;       /* From 1. */
    bool is_flow;
    char *text;   /* Of a scalar. */
    Piece *items; /* For a map, keys and values in turn. */
    size_t count;
};

/* Finds the first map at the top of a file that document_parse accepts. `text` is UTF-8, with any
 * line ends and byte order marks. */
bool pieces_read(const char *text, Piece *ret);
void piece_clear(Piece *piece);

/* The value that is written for `key`, or NULL. Its key is the piece before it. */
const Piece *piece_find(const Piece *map, const char *key);

/* What the readers of the formats share. */
#pragma once

#include "base/json.h"
#include "base/strlist.h"
#include "policy/document.h"
#include "policy/problems.h"

/* How our policy differs from the file's, where something has no equal. */
typedef enum {
    DIFFERS_WIDER,
    DIFFERS_NARROWER,
    DIFFERS_UNKNOWN,
    DIFFERS_NOTE,
} Difference;

typedef struct {
    const char *file;
    const char *home;
    char *name; /* The one that the file gives itself, or NULL. */
    json_t *changes;
    StrList wider, others;
    Problems problems;
} Importer;

typedef struct {
    const char *key;
    Difference difference;
    const char *why; /* NULL for a key that the caller reads. */
} ForeignKey;

void import_srt(Importer *importer, const Node *root);
void import_toolhive(Importer *importer, const Node *root);

/* `where` gives the line, and may be NULL. */
void importer_note(Importer *importer, const Node *where, Difference difference, const char *format,
                   ...) __attribute__((format(printf, 4, 5)));
void importer_refuse(Importer *importer, const Node *where, const char *key, const char *wanted);

/* Notes each key of `map` that asks for something without an equal, or that `keys` lacks. A NULL
 * key ends those. */
void importer_check_keys(Importer *importer, const Node *map, const ForeignKey *keys);

/* These take a NULL `map`, and give nothing for a missing key, or for a value of the wrong kind,
 * which they refuse. */
const Node *importer_find(const Node *map, const char *key);
const Node *importer_map(Importer *importer, const Node *map, const char *key);
Nodes importer_list(Importer *importer, const Node *map, const char *key, NodeKind kind);
bool importer_switch(Importer *importer, const Node *map, const char *key);

/* An absolute path, with ~ expanded, and a relative one taken from the working folder. */
char *importer_path(Importer *importer, const Node *where, const char *text);

/* `target` may be NULL. */
void importer_grant(Importer *importer, const Node *where, const char *key, const char *path,
                    const char *target);

/* Returns whether the rule was added. */
bool importer_host(Importer *importer, const Node *where, const char *key, const char *text);

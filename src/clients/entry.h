/* The servers in a client's file. Pure: nothing here looks at the disk. */
#pragma once

#include "base/strlist.h"
#include "clients/catalog.h"
#include "policy/syntax/tree.h"

enum {
    ENTRIES_MAX = 2000,
    ENTRY_MAX_WORDS = 1000,
};

typedef enum {
    ENTRY_COMMAND,
    ENTRY_REMOTE,     /* It has a URL. */
    ENTRY_NO_COMMAND, /* An extension provides it, or it only adjusts another entry. */
} EntryKind;

/* Its pointers lead into the tree. */
typedef struct {
    EntryKind kind;
    const Value *value;
    const char *name;
    const char *scope; /* The folder of the one project that it is for, or NULL. */
    bool is_disabled;
    bool has_client_sandbox;

    const Value *holder;  /* The map that holds the next three. */
    const Value *command; /* A string, or a list that holds the arguments too. */
    const Value *args;    /* A list, or NULL. */
    const Value *env;     /* A map, or NULL. */
    StrList words;        /* The command and its arguments. */
    StrList passed;       /* Variables that the client is told to hand on. */
    const char *cwd;
    const char *env_file;
} Entry;

typedef struct {
    Entry *items;
    size_t count;
} Entries;

/* Clear both the tree and the entries whatever the result. */
int entries_read(const Client *client, const char *text, size_t size, const char *name, Tree *tree,
                 Entries *entries, Error *err);
void entries_clear(Entries *entries);

#define AUTO_ENTRIES __attribute__((cleanup(entries_clear)))

/* The value that the entry gives a variable, or NULL. */
const char *entry_variable(const Entry *entry, const char *name);

/* Adds the names of the variables that the entry sets. */
void entry_list_variables(const Entry *entry, StrList *names);

/* The keys of a server's entry, or of `defaults`, as a level. */
#pragma once

#include "policy/document.h"
#include "policy/level.h"
#include "policy/problems.h"

typedef struct {
    const char *file; /* Its name in origins. */
    Level *level;
    Problems *problems;
    size_t *setting_count; /* Of the whole file. */
} EntryReader;

void entry_read(const EntryReader *reader, const Node *entry);

/* Reads the value of one option. */
void entry_read_option(const EntryReader *reader, const Option *option, const Node *value);

/* Records `err` as a problem at `node`. */
void entry_report(const EntryReader *reader, const Node *node, Error *err);

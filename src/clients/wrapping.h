/* Entries that start mcpcage, and the names that `wrap` gives them. */
#pragma once

#include "clients/entry.h"

typedef struct {
    bool is_wrapped; /* Its program is named mcpcage, and is told to `run`. */
    bool is_by_wrap; /* As opposed to by hand. */
    size_t first;    /* The place of the server's command among the words; 0 without a "--". */
} Wrapping;

Wrapping wrapping_read(const Entry *entry, const char *own_program);

/* ENTRY.CLIENT-HASH, or ENTRY.project-HASH. The hash is of where the entry stands, not of its
 * command, so a new version or argument keeps the server's state. The same input must give the
 * same name for ever. The caller frees it. */
char *wrapping_name(const Location *location, const Entry *entry);

/* The absolute path of this program: by a link on PATH if there is one, which outlasts an update.
 */
int own_program_find(char **ret, Error *err);

/* Whether `command`, as a client would look it up, is this program. */
bool own_program_is(const char *command);

/* A ${VAR} that was not looked up, inside a path or a value. Its name stands between two bytes that
 * UTF-8 never holds, so no text of a config file can pass for one. */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

#define REFERENCE_START '\xff'
#define REFERENCE_END '\xfe'

char *reference_to(const char *name);
bool reference_is_in(const char *text);

/* Adds each name that `text` refers to, unless the list has it. */
void reference_add_names(const char *text, StrList *names);

/* How a kind of file writes a reference, and what it would mistake for the start of one. */
typedef struct {
    const char *before, *after;
    const char *special, *escaped;
} ReferenceStyle;

/* That of the config file. */
extern const ReferenceStyle REFERENCE_IN_CONFIG;

char *reference_spell(const char *text, const ReferenceStyle *style);

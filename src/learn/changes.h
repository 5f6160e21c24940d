/* What a server's entry is to gain: an object from each key, such as "filesystem.read", to a text
 * or a list. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "plan/plan.h"

void changes_set(json_t *changes, const char *key, const char *text);

/* Takes over `item`, and adds it unless the list has it. */
void changes_add(json_t *changes, const char *key, json_t *item);

/* An absolute path, as the config file spells it. */
json_t *changes_path(const char *home, const char *path);

/* Adds what the command line gave, so that the entry can stand in for it, but for values that may
 * be secret. `notes` gets a line for each of those. */
int changes_from_flags(json_t *changes, const Policy *policy, StrList *notes, Error *err);

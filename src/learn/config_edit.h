/* Adds to one server's entry in a config file, and leaves every other byte as it is. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define CONFIG_EMPTY "version: 1\n"

typedef struct {
    char *bytes; /* Followed by a NUL. */
    size_t size;
} ConfigText;

/* `changes` is as in learn/changes.h. A list gains the items that it lacks, unless it is of the
 * kind that replaces; an entry that has a command keeps it, with its arguments and working folder.
 *
 * It touches no file: `name` is for errors. It succeeds only if the result reads as the old file
 * with exactly those changes, so nothing reaches another server through an anchor. */
int config_edit(const ConfigText *old, const char *name, const char *server, json_t *changes,
                ConfigText *ret, Error *err);

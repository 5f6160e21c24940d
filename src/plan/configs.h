/* The store's list of config files that have been used. A config can grant anything, so it is
 * hidden from every server, and not only from those that it starts. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define CONFIGS_RECORD "configs.json"
enum {
    CONFIGS_KEPT = 256
};

/* Adds their real paths, oldest first. A missing list is an empty one. */
int configs_read(const char *store, StrList *paths, Error *err);

/* The warning for the first use of the config file `real`, or NULL if no server could write it. */
char *configs_doubt(char *store, const char *real);

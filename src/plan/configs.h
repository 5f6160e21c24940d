/* The store's list of config files that have been used. A config can grant anything, so it is
 * hidden from every server, and not only from those that it starts. */
#pragma once

#include "base/strlist.h"

#define CONFIGS_RECORD "configs.json"
enum {
    CONFIGS_KEPT = 256
};

/* Adds their real paths, oldest first. A missing or damaged list is an empty one. */
void configs_read(const char *store, StrList *paths);

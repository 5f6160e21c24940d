/* The config file, as levels. */
#pragma once

#include "policy/document.h"
#include "policy/level.h"
#include "policy/problems.h"

enum {
    CONFIG_MAX_BYTES = 4 * 1024 * 1024
};

typedef struct {
    char *name;
    Level level;
} ServerEntry;

typedef struct {
    ServerEntry *items;
    size_t count;
} ServerEntries;

typedef struct {
    char *path;       /* Absolute; NULL where there is no file. */
    char *folder;     /* Real path of the folder that it is in. */
    bool is_readable; /* Its syntax is right, though its keys may not be. */
    Level top;        /* What stands beside `defaults`: the store. */
    Level defaults;
    ServerEntries servers;
} Config;

/* Reads the keys and the shapes of their values, and goes on after a problem where it can. The
 * values themselves are checked when a level is applied. */
void config_read(const char *path, Config *config, Problems *problems);

/* Checks the key `version` of a map at the top of a file. */
int config_check_version(const Node *root, const char *file, Error *err);
const ServerEntry *config_find_server(const Config *config, const char *name);
void config_clear(Config *config);

#define AUTO_CONFIG __attribute__((cleanup(config_clear)))

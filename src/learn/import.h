/* Another sandbox's policy file, as a config file of ours. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

typedef enum {
    IMPORT_SRT,
    IMPORT_TOOLHIVE,
} ImportFormat;

typedef struct {
    char *name;
    char *text;       /* The config file, with the findings as comments. */
    StrList findings; /* A line for each thing that has no equal. Safe on a terminal. */
} Imported;

/* `name` is the server's, or NULL to take one from the file. */
int import_file(ImportFormat format, const char *path, const char *name, Imported *ret, Error *err);
void imported_clear(Imported *imported);

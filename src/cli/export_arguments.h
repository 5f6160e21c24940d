/* The arguments of `export`: its own flags, among those of a policy and the servers' names. */
#pragma once

#include "export/export.h"

typedef struct {
    ExportRequest request;
    const char *output;   /* NULL for standard output. */
    const char *config;   /* The value of --config, or NULL. */
    const char *store;    /* That of --store. */
    char *source;         /* What request.source points to. */
    StrList names;        /* Of servers. */
    StrList policy_words; /* For policy_load: the flags, and a command if there is one. */
    bool names_server;    /* They do, by a command or by --name. */
} ExportArguments;

/* A failure is wrong usage. The result needs clearing either way. */
int export_arguments_read(int argc, char **argv, ExportArguments *ret, Error *err);
void export_arguments_clear(ExportArguments *arguments);

/* Servers' names. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

int server_name_check(const char *name, Error *err);

/* A readable stem, and a hash of the command line. `cwd` counts only where it decides which program
 * runs. The name picks the server's stored state, so the same input must give it for ever. */
char *server_name_for_command(const char *command, const StrList *args, const char *cwd);

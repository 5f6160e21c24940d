/* Servers' names. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

int server_name_check(const char *name, Error *err);

/* Whether the command is one such as npx, which may download the server before it starts it. */
bool command_fetches_package(const char *command, const StrList *args);

/* A readable stem, and a hash of the command line. `cwd` counts only where it decides which program
 * runs. The name picks the server's stored state, so the same input must give it for ever. */
char *server_name_for_command(const char *command, const StrList *args, const char *cwd);

/* From a path or a variable's value as it was written to what it means. */
#pragma once

#include "policy/level.h"

/* The error's code where ${VAR} is not set. */
#define EXPAND_UNSET ENODATA

/* Expands ${VAR} and a leading ~ in a variable's value from the file. No error shows the value. */
int expand_value(const Level *level, const char *text, const char *home, char **ret, Error *err);

/* Gives an absolute, tidy path without "..". A leading ~ expands at every level, since MCP clients
 * start their servers without a shell; ${VAR} only in the file. */
int expand_path(const Level *level, const Option *option, const char *text, const char *home,
                char **ret, Error *err);

/* The same for a path inside the sandbox, which cannot be relative. */
int expand_target(const Level *level, const char *text, const char *home, char **ret, Error *err);

/* A command of the file: a bare name stays one, and a path becomes absolute. */
int expand_command(const Level *level, const char *text, const char *home, char **ret, Error *err);

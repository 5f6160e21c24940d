/* Changes, as learn/changes.h has them, on their way to a config file. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A file of their own, which `run` would load. The caller frees it. */
int config_render(const char *server, json_t *changes, char **ret_text, Error *err);

/* Adds them to a file, which is made if need be. It is replaced only by one that `run` would load.
 * Returns 1, or 0 if it had them all, or -1. */
int config_save(const char *path, const char *server, json_t *changes, Error *err);

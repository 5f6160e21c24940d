/* The JSON files that say what is installed, and what a server is pinned to. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* In STORE/servers/NAME: {version, request, install, package, packageVersion}. It is no
 * package.json, which npm would take for the project around a workspace that stays in place. */
#define PIN_RECORD "package-pin.json"

/* Sets *ret to NULL where there is no such file. A damaged one is EBADMSG. */
int record_read(int dir_fd, const char *path, json_t **ret, Error *err);

/* Adds the format's version, and replaces the file atomically. */
int record_write(int dir_fd, const char *name, json_t *record, Error *err);

/* The pin of the server `name`, or NULL. */
int pin_read(const char *store, const char *name, json_t **ret, Error *err);

/* Looking after the store: what is installed, removing what no server uses, and wiping a server. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"

/* An array of {id, tool, package, version, bytes, installedAt, servers, running}. The fields of an
 * install that is not whole are null. The store need not exist. */
int inventory_list(const char *store, json_t **ret, Error *err);

/* Removes the installs that no server is pinned to or runs, and gives those as inventory_list does.
 */
int inventory_prune(const char *store, bool is_dry_run, json_t **ret, Error *err);

/* Removes the download caches in the store. Refuses while something is being installed. */
int inventory_prune_caches(const char *store, Error *err);

/* Removes all in STORE/servers/NAME but the log. Refuses while the server runs. */
int inventory_reset(int server_fd, const char *name, Error *err);

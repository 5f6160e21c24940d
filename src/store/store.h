/* A server's folder in the store:
 *
 *   STORE/servers/NAME/{home,workspace}   mounted into that server alone
 *   STORE/writable/HASH                   one for each folder that a server was ever able to write
 *   STORE/configs.json                    the config files that have been used
 */
#pragma once

#include "base/notice.h"
#include "plan/plan.h"

typedef struct {
    int root_fd;
    int fd;      /* STORE/servers/NAME */
    int lock_fd; /* See server_lock.h. */
} ServerStore;

#define SERVER_STORE_NONE ((ServerStore){.root_fd = -1, .fd = -1, .lock_fd = -1})

/* Opens the folder of the server `name`, making it and the store if need be. */
int store_open(const char *path, const char *name, ServerStore *ret, Error *err);

/* Notes the plan's writable folders and config file, for later starts to know. */
int store_record(const ServerStore *store, Plan *plan, const Notifier *notifier, Error *err);

/* Makes what the plan needs in the server's folder, and notes in its mounts which folders the state
 * is. EBUSY: another copy is in the way, and the call can be repeated. */
int store_prepare(ServerStore *store, Plan *plan, const Notifier *notifier, Error *err);

/* Keeps `reset` off the server until store_close. `path` is the store's. */
int store_mark_installing(ServerStore *store, const char *path, Error *err);

/* For when the sandbox is gone. The last copy of a server to end takes its mount points away. */
void store_close(ServerStore *store);

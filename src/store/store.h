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

/* Makes what the plan needs on disk, and notes in its mounts which folders the state is. */
int store_prepare(ServerStore *store, Plan *plan, const Notifier *notifier, Error *err);

/* For when the sandbox is gone. The last copy of a server to end takes its mount points away. */
void store_close(ServerStore *store);

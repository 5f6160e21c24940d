/* What the processes that share a server's folder tell each other, each by a byte of its file
 * `lock`. `reset` locks the whole file. */
#pragma once

#include "store/store.h"

typedef enum {
    LOCK_WORKING,   /* Changing the folder. One at a time. */
    LOCK_RUNNING,   /* From a start's first mount point to its end. */
    LOCK_WITH_TREE, /* For as long: with grants mounted in the server's home, */
    LOCK_IN_PLACE,  /* or with links to them there. */
    LOCK_INSTALLING,
    LOCK_STARTED, /* Its back end works, so it will not fall back. */
} ServerLock;

/* `type` is F_RDLCK, F_WRLCK or F_UNLCK. */
bool server_lock_try(const ServerStore *store, ServerLock lock, short type);

/* As the above, but waits for a bounded time. */
int server_lock_take(const ServerStore *store, ServerLock lock, short type, Error *err);

/* By another process. */
bool server_lock_is_held(const ServerStore *store, ServerLock lock);

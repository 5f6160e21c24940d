/* What has to be arranged ahead of bubblewrap, in a mount namespace that only it inherits:
 *
 *  - Device nodes belong to root, and a read-only mount is all that keeps a server that root
 *    started from changing their mode. bubblewrap cannot make one that still works as a device.
 *  - Under --user, bubblewrap is that user, and cannot walk through root's folders to the store.
 *  - Before version 0.7, bubblewrap cannot cap a tmpfs.
 *
 * All of it runs in the forked child. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const Plan *plan;
    bool makes_tmpfs;
    const char *folder; /* Where sources are put; NULL while there are none. */
} Stage;

/* Sets up the namespace, if one is needed. */
int stage_begin(Stage *stage, Error *err);

/* The path from which bubblewrap is to bind mount number `index`. The caller frees it. */
int stage_source(const Stage *stage, size_t index, char **ret, Error *err);

/* Becomes the server's host user. */
int stage_finish(const Stage *stage, Error *err);

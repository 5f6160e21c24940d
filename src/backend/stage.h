/* What has to be arranged ahead of bubblewrap, in a mount namespace that only it inherits:
 *
 *  - A server that root starts must not own the host's device nodes; see devices.h.
 *  - Under --user, bubblewrap is that user, and cannot walk through root's folders to the store.
 *    Nor can root walk through another user's closed folder, once it is in a user namespace.
 *  - Before version 0.7, bubblewrap cannot cap a tmpfs.
 *
 * All of it runs in the forked child. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const Plan *plan;
    bool makes_tmpfs;
    const char *folder; /* Where sources are put; NULL while there are none. */
    char devices[32];   /* A /dev that is ready to be bound; empty where bubblewrap makes it. */
} Stage;

/* Sets up the namespace, if one is needed. */
int stage_begin(Stage *stage, Error *err);

/* The path from which bubblewrap is to bind mount number `index`. The caller frees it. */
int stage_source(const Stage *stage, size_t index, char **ret, Error *err);

/* Becomes the server's host user. */
int stage_finish(const Stage *stage, Error *err);

/* The mounter's FUSE mounts, and the rules on where they may be. All of it runs in the sandbox's
 * mount namespace. */
#pragma once

#include "backend/fuse_connection.h"
#include "plan/plan.h"

enum {
    FUSE_MAX_AT_ONCE = 16,
    FUSE_MAX_IN_ALL = 1000,
};

typedef struct {
    int root;  /* O_PATH. */
    int abort; /* FUSE_FD_ABORT, or -1. */
    long id;
} FuseMount;

typedef struct {
    const Plan *plan;
    FuseSources sources;
    int host_proc; /* The sandbox's own /proc does not know us. */
    struct {
        long *items;
        size_t count;
    } own; /* The ids of the mounts that are the server's alone. */
    FuseMount items[FUSE_MAX_AT_ONCE];
    size_t count;
    unsigned made;
} FuseMounts;

/* Call it before the server runs, while each path still leads where the plan says. */
int fuse_mounts_survey(FuseMounts *mounts, Error *err);

/* The request is hostile, but its strings must end. `ret_device` is for the daemon. */
int fuse_mounts_add(FuseMounts *mounts, const FuseRequest *request, int *ret_device, Error *err);
int fuse_mounts_remove(FuseMounts *mounts, const FuseRequest *request, Error *err);

/* Unmounts them all, and fails each call that waits for a daemon. */
void fuse_mounts_cut(FuseMounts *mounts);

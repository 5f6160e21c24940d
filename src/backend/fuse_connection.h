/* Makes one FUSE file system that is not yet mounted anywhere. For the mounter. */
#pragma once

#include "base/error.h"
#include "base/fdpass.h"
#include "base/fuse_protocol.h"

typedef struct {
    int devices;        /* The host's /dev. */
    int connections;    /* The host's /sys/fs/fuse/connections, or -1. */
    int user_namespace; /* The server's. */
} FuseSources;

enum {
    FUSE_FD_DEVICE, /* For the daemon. */
    FUSE_FD_MOUNT,  /* For move_mount. */
    FUSE_FD_ABORT,  /* A write cuts the connection. Missing where the host has no such files. */
};

/* `ret` is indexed by FUSE_FD_*. */
int fuse_connection_make(const FuseSources *sources, const FuseRequest *request, Attachments *ret,
                         Error *err);

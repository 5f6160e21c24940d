/* What the stand-in for fusermount3, inside, and the mounter, outside, say to each other:
 * one FuseRequest on each connection, and one Error back, whose code is 0 for success. A mount's
 * reply has the descriptor of its connection attached. */
#pragma once

#include <limits.h>
#include <stdint.h>

#define FUSE_SOCKET_FOLDER "/mcp-fuse/run"
#define FUSE_SOCKET FUSE_SOCKET_FOLDER "/mounter"

typedef enum {
    FUSE_MOUNT,
    FUSE_UNMOUNT,
    FUSE_UNMOUNT_LAZILY,
} FuseVerb;

typedef enum {
    FUSE_READ_ONLY = 1 << 0,
    FUSE_NO_EXEC = 1 << 1,
    FUSE_NO_ATIME = 1 << 2,
    FUSE_SYNC = 1 << 3,
    FUSE_DIR_SYNC = 1 << 4,
    FUSE_DEFAULT_PERMISSIONS = 1 << 5,
} FuseFlags;

typedef struct {
    uint32_t verb, flags;
    uint32_t max_read; /* 0 for the kernel's default. */
    char source[256], subtype[64];
    char path[PATH_MAX]; /* Absolute, and without links. */
} FuseRequest;

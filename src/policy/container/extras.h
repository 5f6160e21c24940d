/* What a `docker run` line can ask for that no option of ours says. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

typedef enum {
    SHARE_DEVICES, /* --privileged */
    SHARE_NETWORK,
    SHARE_PROCESSES,
    SHARE_IPC,
    SHARE_HOSTNAME,
    SHARE_USERS,
    SHARE_CGROUPS,
    SHARE_COUNT
} Sharing;

typedef struct {
    char *name; /* Of the engine's volume; NULL for a tmpfs. */
    char *target;
    char *origin;
    bool is_read_only;
    uint64_t size; /* Of a tmpfs; 0 for filesystem.tmpSize. */
} Volume;

typedef struct {
    uint16_t outside, inside;
} PortPair;

typedef struct {
    char *engine_folder;       /* Where the line says that the engine is, or NULL. */
    char *name;                /* Its --name, or NULL. */
    char *shares[SHARE_COUNT]; /* The origin of each unsafe grant, or NULL. */
    char *network;             /* With SHARE_NETWORK: host, or the name of the one to join. */
    StrList name_service;      /* --add-host and --dns, as arguments for the engine. */
    struct {
        Volume *items;
        size_t count;
    } volumes;
    struct {
        PortPair *items;
        size_t count;
    } ports; /* Those of network.publish that have another number inside. */
} LineExtras;

void line_extras_clear(LineExtras *extras);

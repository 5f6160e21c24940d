/* What passes between the gateway and a worker besides the standard streams. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    HANDOVER_FD_SNAPSHOT = 3,
    HANDOVER_FD_REPORT,
    HANDOVER_FD_CGROUP, /* A cgroup's folder to move into, or /dev/null. */
    HANDOVER_FD_END,
};

/* A small file that the worker maps, and the gateway reads when it likes. So a flood of denials
 * costs the gateway nothing, no count is lost, and no word of a server's is taken for mcpcage's. */
typedef struct {
    uint64_t denials;
    bool has_failed;  /* mcpcage refused the server, or ended it for a fault. */
    bool was_stopped; /* By `mcpcage stop`, or at the end of its lifetime. */
    char limit[32];   /* The key of the limit that ended it. */
    char cause[1024];
} WorkerReport;

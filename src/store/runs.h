/* The registry of live runs. Each supervisor listens on a unix socket in STORE/runs, which no
 * sandbox sees. A socket that refuses connections marks a dead run, so no pid is ever trusted. */
#pragma once

#include <event2/event.h>

#include "base/error.h"
#include "base/json.h"

/* The whole protocol: the caller sends one of these. The first is answered by a line of JSON. After
 * the second, the connection stays open until the run is over. */
#define RUNS_FOLDER "runs"
#define RUNS_REQUEST_STATUS "status\n"
#define RUNS_REQUEST_STOP "stop\n"

typedef struct {
    /* A new object: {name, pid, startedAt, uptimeMs, network, limits}. */
    json_t *(*status)(void *context);
    /* Begins to end the run. It may be called again, and must not call runs_unregister itself. */
    void (*stop)(void *context);
    void *context;
} RunHandlers;

typedef struct RunEntry RunEntry;

/* Also sweeps away the entries of dead runs. `store_fd` stays the caller's. */
int runs_register(int store_fd, const char *name, struct event_base *base,
                  const RunHandlers *handlers, RunEntry **ret, Error *err);

/* Call it once the server is gone, since `mcpcage stop` returns then, and before freeing the event
 * base. Takes NULL. */
void runs_unregister(RunEntry *entry);

/* The registry of live runs. Each supervisor listens on a unix socket in STORE/runs, which no
 * sandbox sees. A socket that refuses connections marks a dead run, so no pid is ever trusted. */
#pragma once

#include <event2/event.h>

#include "base/error.h"
#include "base/json.h"
#include "base/strlist.h"

typedef struct {
    /* A new object: {name, pid, startedAt, uptimeMs, network, limits}. */
    json_t *(*status)(void *context);
    /* Begins to end the run. It may be called again, and must not call runs_hang_up itself. */
    void (*stop)(void *context);
    void *context;
} RunHandlers;

/* A run's socket as a file. All zero, it is none. */
typedef struct {
    int folder_fd;
    char *file_name;
} RunListing;

/* Also sweeps away the entries of dead runs. `store_fd` stays the caller's. */
int runs_enter(int store_fd, const char *name, RunListing *ret, int *ret_listener, Error *err);
void runs_leave(RunListing *listing);

typedef struct RunEntry RunEntry;

/* Takes over `listener`, which another process may have made, and answers those who call. */
int runs_answer(int listener, struct event_base *base, const RunHandlers *handlers, RunEntry **ret,
                Error *err);

/* Call it once the server is gone, since `mcpcage stop` returns then, and before freeing the event
 * base. Takes NULL. */
void runs_hang_up(RunEntry *entry);

/* The status of each live run, sorted by name, with `responding` added. A run that gives no answer
 * within `wait_ms` has only `name` and `pid` beside that. */
int runs_list(int store_fd, uint64_t wait_ms, json_t **ret, Error *err);

/* The names of the live runs, sorted, each once. */
int runs_names(int store_fd, StrList *names, Error *err);

/* Asks every run of `name` to end, and waits for that; beyond `wait_ms` it fails with ETIMEDOUT. */
int runs_stop(int store_fd, const char *name, uint64_t wait_ms, size_t *ret_count, Error *err);

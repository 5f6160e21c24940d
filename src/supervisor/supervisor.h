/* One run of one server: an event loop that relays its streams, holds it to its limits, carries its
 * network, and ends its whole tree when the client goes. */
#pragma once

#include "base/error.h"
#include "base/notice.h"
#include "plan/plan.h"

/* Returns what `run` exits with, having reported whatever went wrong. */
int supervise(const Policy *policy);

/* Who is shown what a server tries. It has no say in what is allowed. */
typedef struct {
    /* Called before the server starts, while forking is safe. `listener` is borrowed: see
     * base/path_calls.h. So is `server_fd`, the server's folder in the store. */
    int (*begin)(void *context, const Plan *plan, int listener, int server_fd, Error *err);
    void (*started)(void *context);                    /* The server runs. */
    void (*hear)(void *context, const Notice *notice); /* All that the broker reports. */
    void *context;
    const pid_t *helpers[2]; /* What `begin` forks, which the supervisor stays able to kill. */
} Observer;

/* The policy must allow no back end but bubblewrap. */
int supervise_observed(const Policy *policy, const Observer *observer);

/* Logs why a server has no policy, since some clients discard standard error. Shows nothing, and
 * does nothing where the log cannot be opened. */
void supervise_log_refusal(const char *store_path, const char *name, const Error *refusal);

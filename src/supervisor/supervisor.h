/* One run of one server: an event loop that relays its streams, holds it to its limits, carries its
 * network, and ends its whole tree when the client goes. */
#pragma once

#include "base/error.h"
#include "policy/policy.h"

/* Returns what `run` exits with, having reported whatever went wrong. */
int supervise(const Policy *policy);

/* Logs why a server has no policy, since some clients discard standard error. Shows nothing, and
 * does nothing where the log cannot be opened. */
void supervise_log_refusal(const char *store_path, const char *name, const Error *refusal);
